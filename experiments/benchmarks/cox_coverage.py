"""How often Cox-I's 95% intervals hold the true hazard ratio, on synthetic cohorts."""

import argparse
import warnings

import numpy as np
from shapes import COEF, SHAPES, draw
from threadpoolctl import threadpool_limits
from timing import print_table

import intervalbench as ib
from intervalbench.arrays import Floats
from intervalbench.data.cohort import Cohort
from intervalbench.models import IntervalCox
from intervalbench.models.npmle.model import NotIdentifiedWarning


def cohort_and_truth(design: str, n: int, seed: int) -> tuple[Cohort, Floats]:
    if design in SHAPES:
        return draw(design, n, seed), COEF
    cohort = ib.simulate("s1", n, seed=seed)
    log_hazard = np.log(-np.log(cohort.true_survival([1.0])[:, 0]))
    return cohort, np.linalg.lstsq(np.column_stack([np.ones(n), cohort.X]), log_hazard)[0][1:]


def coverage(design: str, n: int, replicates: int) -> list[object]:
    covered = []
    for seed in range(replicates):
        cohort, coef = cohort_and_truth(design, n, seed)
        table = IntervalCox().fit(cohort.X, cohort.y, cohort.groups).summary()
        covered.append((table["lower"] <= np.exp(coef)) & (np.exp(coef) <= table["upper"]))
    percent = 100 * np.mean(covered, axis=0)
    return [design, f"{percent.mean():.1f}", f"{percent.min():.1f}", f"{percent.max():.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=1000)
    parser.add_argument("--replicates", type=int, default=600)
    options = vars(parser.parse_args())
    warnings.simplefilter("ignore", NotIdentifiedWarning)
    with threadpool_limits(1):
        header = ["Design", "Coverage (%)", "Lowest coefficient", "Highest"]
        print_table(header, (coverage(each, **options) for each in [*SHAPES, "S1, p = 20"]))
