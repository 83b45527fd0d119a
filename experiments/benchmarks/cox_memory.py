"""Time and peak memory of the Cox models on large cohorts, each in a process of its own."""

import multiprocessing
import resource
import sys

from threadpoolctl import threadpool_limits
from timing import cpu_seconds, print_table

import intervalbench as ib
from intervalbench.models.registry import make_model

JOBS = [("cox-i", 100_000, 20), *((name, 7803, 1497) for name in ("cox-i", "cox-ridge", "alasso"))]
BYTES_A_UNIT = 1 if sys.platform == "darwin" else 1024


def measure(job: tuple[str, int, int]) -> list[object]:
    name, n, p = job
    cohort, model = ib.simulate("s1", n, p, calibrated=True), make_model(name)
    with threadpool_limits(1):
        seconds = cpu_seconds(lambda: model.fit(cohort.X, cohort.y), repeats=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES_A_UNIT
    return [*job, seconds, round(peak / 1e6)]


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        print_table(["Model", "n", "p", "Seconds", "Peak (MB)"], pool.imap(measure, JOBS))
