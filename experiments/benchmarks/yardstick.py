"""Whether nll ranks predictors and not smoothness, on small synthetic cohorts of many shapes.

Models that see only noise should gain nothing on the yardstick, and Cox-I with strong true
predictors should beat every one of them.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from generators import Generator, bathtub, log_normal, proportional, two_peaks, weibull
from timing import print_table

from intervalbench.data.cohort import Cohort
from intervalbench.data.folds import person_folds
from intervalbench.data.outcomes import has_follow_up
from intervalbench.models.registry import YARDSTICK, make_model
from intervalbench.models.training import fit_to

BASELINES = {
    "Weibull": weibull,
    "log-normal": log_normal,
    "bathtub": bathtub,
    "two peaks": two_peaks,
}
ON_NOISE = ("weibull", "cox-i")


def nll(name: str, cohort: Cohort, seed: int) -> float:
    """The mean over five folds."""
    fold, scores = person_folds(cohort.y, None, 5, seed), []
    for k in range(5):
        test = cohort.take(fold == k)
        scores.append(-fit_to(make_model(name), cohort.take(fold != k)).score(test.X, test.y))
    return float(np.mean(scores))


def contest(generator: Generator, n: int, seed: int) -> pd.Series:
    """The nll of the yardstick, of each model on one noise column, and of Cox-I on the truth."""
    cohort = generator.draw(n, seed)
    cohort = cohort.take(has_follow_up(cohort.y))
    column = np.random.default_rng([seed, 1]).standard_normal(len(cohort))
    noise = replace(cohort, X=pd.DataFrame({"noise": column}))
    scores = {name: nll(name, noise, seed) for name in (YARDSTICK, *ON_NOISE)}
    return pd.Series(scores | {"truth": nll("cox-i", cohort, seed)})


def table(cohorts: int) -> Iterator[list[str]]:
    for n, observed, shape in product((100, 400), ("visits", "entry"), BASELINES):
        law = proportional(BASELINES[shape])
        generator = Generator(law, p=3, effects=3, spread=1.2, observed=observed)
        found = pd.DataFrame(contest(generator, n, seed) for seed in range(cohorts))
        gains = (f"{(found[YARDSTICK] - found[name]).mean():+.3f}" for name in ON_NOISE)
        wins = (found["truth"] < found[list(ON_NOISE)].min(axis=1)).mean()
        yield [str(n), "yes" if observed == "entry" else "no", shape, *gains, f"{wins:.0%}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=40)
    warnings.simplefilter("ignore")
    gains = [f"Gain of {name} on noise" for name in ON_NOISE]
    header = ["n", "Entry times", "Baseline", *gains, "True Cox-I beats both"]
    print_table(header, table(parser.parse_args().cohorts))
