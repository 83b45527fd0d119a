"""Time and peak memory of every model, metric, reader and command, at three sizes. Linux only.

The large input is ten times the usual one, so a growth above 10 is faster than the job's.
"""

import argparse
import re
import signal
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from threadpoolctl import threadpool_limits
from timing import Cost, call_cost, print_table, python_cost, recorded
from width_commands import commands, job_commands, model_commands
from width_inputs import SIZES, Size
from width_python import analyses, metrics, models, readers, stores

from intervalbench.errors import UnsupportedDataError

Part = Callable[[Size, Path], Iterator[tuple[str, str, Any]]]
PARTS: dict[str, Part] = {
    part.__name__: part
    for part in (models, metrics, readers, analyses, stores, model_commands, commands)
}
HEADER = ["Part", "Job", "Shape"]
HEADER += ["Small (s)", "Usual (s)", "Large (s)", "Growth", "Usual MB", "Large MB"]


class TooSlow(BaseException):
    """Not an Exception, which the job might catch."""


def measure(job: str | Callable[[], object], folder: Path, limit: int) -> Cost | str:
    if isinstance(job, str):
        return python_cost("-m", "intervalbench", *job.split(), folder=folder)
    signal.alarm(limit)
    try:
        return call_cost(job)
    except UnsupportedDataError:
        return "declined"
    except TooSlow:
        return f"> {limit}"
    finally:
        signal.alarm(0)


def rows(part: Part, sizes: list[Size], only: str, limit: int) -> Iterator[list[object]]:
    costs: dict[tuple[str, str], dict[Size, Cost | str]] = defaultdict(dict)
    # The first pass over the small inputs loads libraries and compiled code, and is overwritten.
    warm_up: list[Size] = [] if part in (model_commands, commands) else ["small"]
    for size in [*warm_up, *sizes]:
        with TemporaryDirectory() as folder:
            for name, shape, job in part(size, Path(folder)):
                if re.search(only, f"{name} {shape}"):
                    costs[name, shape][size] = measure(job, Path(folder), limit)
    for names, by_size in costs.items():
        _, usual, large = each = [by_size.get(size, "") for size in SIZES]
        both = isinstance(usual, Cost) and isinstance(large, Cost)
        yield [
            *names,
            *(cost.seconds if isinstance(cost, Cost) else cost for cost in each),
            f"{large.seconds / usual.seconds:.1f}" if both else "",
            *(round(cost.megabytes) if isinstance(cost, Cost) else "" for cost in (usual, large)),
        ]


def _too_slow(*_: object) -> None:
    raise TooSlow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--only", default="", help="a pattern for the job's name and shape")
    parser.add_argument("--limit", type=int, default=120, help="seconds for one call in Python")
    parser.add_argument("--address", help="a job server on this machine, to time `submit` too")
    parser.add_argument("--out", type=Path, help="a CSV file, whose other rows are kept")
    options = parser.parse_args()
    parts = {name: PARTS[name] for name in options.parts}
    if options.address:
        parts["job_commands"] = partial(job_commands, address=options.address)
    signal.signal(signal.SIGALRM, _too_slow)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for name, part in parts.items():
            found = ([name, *row] for row in rows(part, options.sizes, options.only, options.limit))
            print_table(HEADER, recorded(options.out, HEADER, found, keys=3))
            print()


if __name__ == "__main__":
    main()
