"""Cohorts and closed forms for the tests of models that allow for death."""

import numpy as np
import pandas as pd

import intervalbench as ib
from support import shared


def paq1000():
    """The predictors and outcomes of the public Paq1000 cohort."""
    rows = pd.read_csv(shared("data/raw/Paq1000.txt"), sep=" ")
    right = rows["r"].where(rows["dementia"] == 1)
    y = ib.intervals(rows["l"], right, rows["e"], rows["t"], rows["death"])
    return rows[["certif", "gender"]], y


def every_kind_of_row():
    """Each way that onset can be seen, with and without a death."""
    inf = np.inf
    left = [1.0, 0.0, 1.5, 2.0, 0.5, 2.0] * 2
    right = [2.0, 1.0, 1.5, inf, inf, inf] * 2
    entry = [0.5, 0.0, 0.2, 1.0, 0.5, 0.0] * 2
    end = [3.0, 1.0, 2.5, 3.5, 2.0, 2.0] * 2
    return ib.intervals(left, right, entry, end, [0] * 6 + [1] * 6)


class ConstantHazards:
    """Someone's own illness-death model, which inherits from nothing."""

    def __init__(self, onset=0.3, death=0.2, death_ill=0.9):
        self.rates = np.array([onset, death, death_ill])

    def predict_transition_hazards(self, X, times):
        return self.rates[:, None, None] * np.atleast_2d(times) * np.ones((len(X), 1))

    def predict_survival(self, X, times):
        return np.exp(-self.predict_transition_hazards(X, times)[:2].sum(axis=0))

    def log_likelihoods(self, y):
        """The closed form, worked out by hand."""
        (a, b, c), end, diagnosed = self.rates, y["end"], np.isfinite(y["right"])
        first, last, k = y["left"], np.where(diagnosed, y["right"], end), c - a - b
        within = np.where(
            first == y["right"], np.exp(k * first), (np.exp(k * last) - np.exp(k * first)) / k
        )
        ill = a * within * np.exp(-c * end) * c ** y["died"]
        healthy = ~diagnosed * np.exp(-(a + b) * end) * b ** y["died"]
        return np.log(ill + healthy) + (a + b) * y["entry"]
