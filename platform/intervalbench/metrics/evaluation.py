"""The one evaluator, which scores any model from its ``predict_survival`` alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from intervalbench.arrays import Floats, Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import as_outcomes, has_follow_up, horizon
from intervalbench.errors import InputError, unknown
from intervalbench.metrics.catalogue import METRICS
from intervalbench.metrics.concordance import concordance, concordance_influence, mean_survival
from intervalbench.metrics.curves import given_survival_to
from intervalbench.metrics.held_out import Block, held_out_blocks
from intervalbench.metrics.likelihood import common_knots, row_nll
from intervalbench.metrics.medians import (
    median_distances,
    median_misses,
    median_shares,
    median_sides,
)
from intervalbench.metrics.squared_error import (
    row_brier,
    row_squared_error,
)

_SHARED = {"d_out_all": "d_out"} | {name: "p_out" for name in METRICS if name.startswith("p_")}
"""Metrics that come from the same reading of each row as another."""


def evaluate(
    model: Any,
    X: Predictors,
    y: Outcomes,
    truth: Cohort | None = None,
    metrics: Iterable[str] | None = None,
) -> dict[str, float]:
    """Score a fitted model, or a Pipeline that ends in one, on held-out rows.

    Rows with no follow-up are left out. A metric that no row qualifies for is NaN.

    Parameters
    ----------
    truth
        The simulated cohort that ``X`` and ``y`` belong to. It adds ``mse``.
    metrics
        The names to compute. All of them by default.
    """
    return score_rows(model, X, y, truth, metrics).scores


@dataclass(frozen=True, eq=False)
class RowScores:
    """What each row with follow-up gives to each metric."""

    y: Outcomes
    values: dict[str, Floats]
    """A metric is the mean of those that aren't NaN. Concordance compares them in pairs."""

    @cached_property
    def scores(self) -> dict[str, float]:
        return {name: self._score(name) for name in self.values}

    def influence(self, name: str) -> Floats:
        """How much each row moves a metric that has a value. These add up to 0."""
        values = self.values[name]
        if name == "concordance":
            return concordance_influence(values, self.y)
        return np.nan_to_num(values - self.scores[name]) / np.count_nonzero(~np.isnan(values))

    def _score(self, name: str) -> float:
        values = self.values[name]
        if name == "concordance":
            return concordance(values, self.y)
        return np.nan if np.isnan(values).all() else float(np.nanmean(values))


def score_rows(
    model: Any,
    X: Predictors,
    y: Outcomes,
    truth: Cohort | None = None,
    metrics: Iterable[str] | None = None,
) -> RowScores:
    """`evaluate`, before the rows are summed up."""
    wanted = [m for m in METRICS if m != "mse" or truth] if metrics is None else list(metrics)
    for name in wanted:
        if name not in METRICS:
            raise unknown("metric", name, METRICS)
    y = as_outcomes(y)
    if "mse" in wanted and (truth is None or truth.event_time is None or len(truth) != len(y)):
        raise InputError("mse needs `truth`: the simulated cohort that these rows belong to.")
    followed = y[has_follow_up(y)]
    knots, last = cache(lambda: common_knots(followed)), cache(lambda: horizon(followed))
    start = cache(lambda: float(np.median(followed["entry"])))
    readings: dict[str, Callable[[Block], Floats]] = {
        "nll": lambda block: row_nll(block.survival, block.y, knots()),
        "mse": lambda block: _distance_to_truth(block, truth),
        "ibs": lambda block: row_brier(block.survival, block.y, block.ends, last()),
        "concordance": lambda block: mean_survival(block, start(), last()),
        "d_out": lambda block: median_misses(block.survival, block.y, block.ends, last()),
        "p_out": lambda block: median_sides(block.ends),
    }
    parts: dict[str, list[Floats]] = {_SHARED.get(name, name): [] for name in wanted}
    for block in held_out_blocks(model, X, y):
        for name, found in parts.items():
            found.append(readings[name](block))
    values = {name: np.concatenate(found) for name, found in parts.items()}
    if "d_out" in values:
        values |= median_distances(values["d_out"])
    if "p_out" in values:
        values |= median_shares(values["p_out"], followed)
    return RowScores(followed, {name: values[name] for name in wanted})


def _distance_to_truth(block: Block, truth: Cohort | None) -> Floats:
    assert truth is not None and truth.event_time is not None
    entry = block.y["entry"]
    true_curves = given_survival_to(truth.take(block.rows).true_survival, entry)
    return row_squared_error(block.survival, true_curves, entry, truth.event_time[block.rows])
