"""What the benchmarks share: clocks, peak memory, and ways to print and keep results."""

import csv
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cpu_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time that ``job`` takes in this many runs."""
    best = math.inf
    for _ in range(repeats):
        start = time.process_time()
        job()
        best = min(best, time.process_time() - start)
    return best


def call_cost(job: Callable[[], object]) -> Cost:
    """CPU time, and how far the process's memory rose at its peak. Linux with glibc only."""
    import ctypes

    import pyarrow as pa

    # Memory that earlier jobs freed would otherwise be reused unseen.
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _peak_megabytes()
    seconds = cpu_seconds(job, 1)
    rise = _peak_megabytes() - before
    return Cost(min(seconds, cpu_seconds(job, 2)) if seconds < 0.05 else seconds, rise)


def python_cost(*arguments: object, folder: Path | None = None) -> Cost:
    """Wall time of Python with these arguments, and the peak memory of its largest process."""
    # A child's peak starts from its parent's, so a small process stands in between.
    command = [sys.executable, __file__, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command[2:])} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row at a time, with floats to three significant digits."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(_cells(row))} |", flush=True)


def recorded(
    file: Path | None, header: Sequence[str], rows: Iterable[Sequence[object]], keys: int
) -> Iterator[Sequence[object]]:
    """Pass the rows on, and keep each in a CSV file if one is given.

    A row replaces the one that has the same first ``keys`` cells. The file's other rows stay, so
    that part of a long benchmark can be retaken.
    """
    if file is None:
        yield from rows
        return
    lines = file.read_text("utf-8").splitlines()[1:] if file.exists() else []
    table = {tuple(cells[:keys]): cells for cells in csv.reader(lines)}
    for row in rows:
        cells = _cells(row)
        table[tuple(cells[:keys])] = cells
        with file.open("w", encoding="utf-8") as opened:
            csv.writer(opened, lineterminator="\n").writerows([header, *table.values()])
        yield row


def _cells(row: Sequence[object]) -> list[str]:
    return [f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in row]


def _peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


if __name__ == "__main__":
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    print(time.perf_counter() - started, usage.ru_maxrss / 1024)
    sys.exit(bool(status))
