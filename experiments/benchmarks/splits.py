"""Training and test rows, for the benchmarks of accuracy."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import intervalbench as ib
from intervalbench.data.cohort import Cohort
from intervalbench.data.folds import person_folds

REAL_SETS = ("areds", "cav", "diabetes", "paq1000", "paquid", "pbc_ascites")

type Split = tuple[Cohort, Cohort]


def halves(cohort: Cohort, training_rows: int) -> Split:
    training = np.arange(len(cohort)) < training_rows
    return cohort.take(training), cohort.take(~training)


def flipped(split: Split) -> Split:
    """The same rows with a random half of the predictors negated: effects of both signs."""
    train, test = split
    signs = np.random.default_rng(0).choice([-1, 1], train.X.shape[1])
    return replace(train, X=train.X * signs), replace(test, X=test.X * signs)


def real_splits(folder: Path, name: str) -> dict[str, Split]:
    table = pd.read_csv(folder / f"{name}.csv")
    X = table.drop(columns=["id", "left", "right", "entry"], errors="ignore")
    y = ib.intervals(table["left"], table["right"], table.get("entry"))
    cohort = Cohort(X, y, table["id"].to_numpy() if "id" in table else None)
    fold = person_folds(y, cohort.groups, 5, seed=0)
    return {f"{name} {k}": (cohort.take(fold != k), cohort.take(fold == k)) for k in range(5)}
