"""Synthetic visits, at which a drifting marker is measured. Its true value sets the hazard."""

import numpy as np
import pandas as pd

import intervalbench as ib

SETTINGS = {"id": "who", "time": "year", "status": "ill", "event": 1, "landmarks": True}


def marker_visits(people=150, seed=0, drift=0.35, effect=1.0, visits=7):
    """Everyone stays until their last visit, which comes at random, even after onset."""
    rng = np.random.default_rng(seed)
    level, slope = rng.normal(size=(people, 1)), rng.normal(0, drift, (people, 1))
    grid = np.linspace(0, 1.5 * visits, 300)
    hazard = np.exp(-3 + effect * (level + slope * grid)).cumsum(axis=1) * grid[1]
    onset = np.append(grid + grid[1], np.inf)[(hazard < rng.exponential(size=(people, 1))).sum(1)]
    year = np.cumsum(rng.uniform(0.7, 1.3, (people, visits)), axis=1)
    year = (year - year[:, :1]).round(2)
    columns = {
        "who": rng.permutation(people)[:, None] * 7 + 1000,
        "year": year,
        "ill": (year >= onset[:, None]).astype(int),
        "marker": (level + slope * year + rng.normal(0, 0.2, year.shape)).round(2),
        "platelets": rng.integers(100, 500, (people, 1)) + rng.integers(-20, 20, year.shape),
        "smoker": rng.choice(["yes", "no"], year.shape),
        "age": (rng.uniform(60, 80, (people, 1)) + year).astype(int),
        "sex": rng.choice(["F", "M"], (people, 1)),
    }
    seen = np.arange(visits) < rng.integers(2, visits + 3, (people, 1))
    return pd.DataFrame({k: np.broadcast_to(v, year.shape)[seen] for k, v in columns.items()})


def landmark_rows(visits, **settings):
    return ib.prepare(visits, **SETTINGS | settings)
