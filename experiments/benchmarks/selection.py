"""Forward selection at the size of the MCI paper's cohort: 3,529 rows and 195 measures."""

import argparse
import time
from collections.abc import Iterator

from threadpoolctl import threadpool_limits
from timing import cpu_seconds, print_table

import intervalbench as ib
from intervalbench.analysis.selection import DEFAULT_SPLITS, select
from intervalbench.models.stepwise import forward_selection


def rows(share: float, workers: int) -> Iterator[list[object]]:
    cohort = ib.simulate("s1", 3529, 195, calibrated=True)
    with threadpool_limits(1):
        once = cpu_seconds(lambda: forward_selection(cohort.X, cohort.y), repeats=2)
    yield ["One selection", "", once, once]
    for protocol, whole in DEFAULT_SPLITS.items():
        splits, start = max(round(share * whole), 1), time.perf_counter()
        select(cohort.X, cohort.y, protocol=protocol, splits=splits, workers=workers)
        seconds = time.perf_counter() - start
        job = f"{protocol.capitalize()} protocol, {whole} splits x 18 sizes, {workers} worker(s)"
        yield [job, splits, seconds, seconds * whole / splits]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=0.2, help="of the splits to run; 1 is all")
    parser.add_argument("--workers", type=int, default=2)
    print_table(
        ["Job", "Splits run", "Seconds", "Seconds for the whole job"],
        rows(**vars(parser.parse_args())),
    )
