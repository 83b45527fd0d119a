"""Synthetic cohorts whose onset times are known, and whose drop-out depends on the predictors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import brier_score_loss, roc_auc_score

import intervalbench as ib
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import bracket, has_follow_up


@dataclass
class Weibull:
    effects: dict
    scale: float = 18

    def ratio(self, X):
        return np.exp(X[list(self.effects)].to_numpy() @ list(self.effects.values()))

    def predict_survival(self, X, times):
        return np.exp(-self.ratio(X)[:, None] * (times / self.scale) ** 1.5)


RIGHT = Weibull({"a": 0.8, "b": 0.6})


def known_onsets(n, seed=0, delayed=False):
    """Those of ``n`` people who were event-free at entry and came to a visit."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "noise"])
    onset = RIGHT.scale * (rng.exponential(size=n) / RIGHT.ratio(X)) ** (1 / 1.5)
    entry, visits = rng.uniform(0, 6, n) * delayed, rng.uniform(1.5, 3.5, (n, 8)).cumsum(axis=1)
    stay = rng.exponential(15 * np.exp(-0.8 * X["b"]))
    left, right = bracket(onset, entry[:, None] + visits, visits < stay[:, None])
    kept = onset > entry
    y = ib.intervals(left[kept], right[kept], entry[kept])
    return Cohort(X[kept], y, event_time=onset[kept]).take(has_follow_up(y))


def true_scores(model, cohort, time):
    """The Brier score and AUC from the onset times, among the rows that entered before ``time``."""
    rows = cohort.take(cohort.y["entry"] < time)
    ends = np.column_stack([rows.y["entry"], np.full(len(rows), time)])
    at_entry, at_time = model.predict_survival(rows.X, ends).T
    status, risk = rows.event_time <= time, 1 - at_time / at_entry
    return [brier_score_loss(status, risk), roc_auc_score(status, risk)]
