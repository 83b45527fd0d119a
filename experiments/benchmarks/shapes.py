"""Synthetic proportional-hazards cohorts, seen through kinds of censoring that strain a solver."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import bracket, intervals

COEF = np.array([0.5, -0.5, 0.25, 0.0, 0.7])
WEIBULL_SHAPE = 1.5


class Shape(NamedTuple):
    visits: int = 8
    mean_gap: float = 0.25
    rounded_to: float = 0.0
    exact_share: float = 0.0
    delayed: bool = False
    rows_a_person: int = 1


SHAPES = {
    "irregular visits": Shape(),
    "heavy ties": Shape(rounded_to=0.5),
    "current status": Shape(visits=1, mean_gap=1.0),
    "narrow intervals": Shape(visits=200, mean_gap=0.01),
    "80% exact": Shape(exact_share=0.8),
    "95% censored": Shape(visits=6, mean_gap=0.015),
    "delayed entry": Shape(delayed=True),
    "delayed entry, 80% exact": Shape(delayed=True, exact_share=0.8),
    "two alike rows a person": Shape(rows_a_person=2),
}


def draw(name: str, n: int, seed: int = 0) -> Cohort:
    """Four normal predictors and a binary one, whose log hazard ratios are ``COEF``."""
    shape, rng = SHAPES[name], np.random.default_rng(seed)
    person = np.arange(n) // shape.rows_a_person
    X = np.column_stack([rng.normal(size=(n, 4)), rng.integers(2, size=n) - 0.5])[person]
    # Most rows share their person's luck, which leaves each row's own distribution as it is.
    luck = np.where(rng.random(n) < 0.8, rng.exponential(size=n)[person], rng.exponential(size=n))
    entry = rng.uniform(0, 1.5, n) * shape.delayed
    time = (entry**WEIBULL_SHAPE + luck / np.exp(X @ COEF)) ** (1 / WEIBULL_SHAPE)

    return Cohort(pd.DataFrame(X, columns=list("abcde")), observe(shape, time, entry, rng), person)


def observe(shape: Shape, time: Floats, entry: Floats, rng: np.random.Generator) -> Outcomes:
    """What visits of this shape see of each event ``time``."""
    gaps = rng.exponential(shape.mean_gap, (len(time), shape.visits))
    visits = entry[:, None] + gaps.cumsum(axis=1)
    if shape.rounded_to:
        visits = np.ceil(visits / shape.rounded_to) * shape.rounded_to
    left, right = bracket(time, visits)
    exact = (rng.random(len(time)) < shape.exact_share) & np.isfinite(right)
    return intervals(np.where(exact, time, left), np.where(exact, time, right), entry)
