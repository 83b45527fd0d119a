"""What the benchmarks share: a clock, and a way to print results."""

import math
import time
from collections.abc import Callable, Iterable, Sequence


def cpu_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time that ``job`` takes in this many runs."""
    best = math.inf
    for _ in range(repeats):
        start = time.process_time()
        job()
        best = min(best, time.process_time() - start)
    return best


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row at a time, with floats to three significant digits."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in row)
        print(f"| {' | '.join(cells)} |", flush=True)
