"""The one evaluator, which scores any model from its ``predict_survival`` alone."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from intervalbench.arrays import Floats, Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import as_outcomes, has_follow_up, horizon
from intervalbench.errors import InputError, unknown
from intervalbench.metrics.catalogue import METRICS
from intervalbench.metrics.concordance import concordance, mean_survival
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
    wanted = [m for m in METRICS if m != "mse" or truth] if metrics is None else list(metrics)
    for name in wanted:
        if name not in METRICS:
            raise unknown("metric", name, METRICS)
    y = as_outcomes(y)
    if "mse" in wanted and (truth is None or truth.event_time is None or len(truth) != len(y)):
        raise InputError("mse needs `truth`: the simulated cohort that these rows belong to.")
    followed = y[has_follow_up(y)]
    knots, last = cache(lambda: common_knots(followed)), cache(lambda: horizon(followed))
    readings: dict[str, Callable[[Block], Floats]] = {
        "nll": lambda block: row_nll(block.survival, block.y, knots()),
        "mse": lambda block: _distance_to_truth(block, truth),
        "ibs": lambda block: row_brier(block.survival, block.y, block.ends, last()),
        "concordance": lambda block: mean_survival(block.survival, block.y, last()),
        "d_out": lambda block: median_misses(block.survival, block.y, block.ends, last()),
        "p_out": lambda block: median_sides(block.ends),
    }
    parts: dict[str, list[Floats]] = {_SHARED.get(name, name): [] for name in wanted}
    for block in held_out_blocks(model, X, y):
        for name, found in parts.items():
            found.append(readings[name](block))
    scores: dict[str, float] = {}
    for name, found in parts.items():
        scores |= _summary(name, np.concatenate(found), followed)
    return {name: scores[name] for name in wanted}


def _summary(name: str, by_row: Floats, y: Outcomes) -> dict[str, float]:
    match name:
        case "concordance":
            return {name: concordance(by_row, y)}
        case "d_out":
            return median_distances(by_row)
        case "p_out":
            return median_shares(by_row, y)
    return {name: float(by_row.mean())}


def _distance_to_truth(block: Block, truth: Cohort | None) -> Floats:
    assert truth is not None and truth.event_time is not None
    entry = block.y["entry"]
    true_curves = given_survival_to(truth.take(block.rows).true_survival, entry)
    return row_squared_error(block.survival, true_curves, entry, truth.event_time[block.rows])
