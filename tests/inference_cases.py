"""Synthetic cohorts with known hazard ratios, for the tests of intervals and tests."""

import numpy as np
import pandas as pd

import intervalbench as ib
from intervalbench.data.outcomes import bracket


def seen_at_visits(time, rng, entry=None, visits=6, gap=0.3):
    """The outcome that irregular visits give, starting at each row's entry."""
    entry = np.zeros(len(time)) if entry is None else entry
    at = entry[:, None] + rng.uniform(gap / 3, 5 * gap / 3, (len(time), visits)).cumsum(axis=1)
    return ib.intervals(*bracket(time, at), entry)


def cohort(n, seed=0, delayed=False, log_hazard=lambda X: 0.7 * X["x"] - 0.5 * X["z"], shape=None):
    """Weibull onsets. ``shape`` gives each row's own, which makes hazards not proportional."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "site": rng.choice(["a", "b", "c"], n)})
    X["z"] = 1.0 * (0.6 * X["x"] + rng.normal(size=n) > 0)
    entry = rng.uniform(0, 0.8, n) if delayed else np.zeros(n)
    power = 1.5 if shape is None else np.asarray(shape(X))
    wait = rng.exponential(size=n) / (0.6 * np.exp(np.asarray(log_hazard(X))))
    return X, seen_at_visits((entry**power + wait) ** (1 / power), rng, entry)
