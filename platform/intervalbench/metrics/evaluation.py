"""The one evaluator, which scores any model from its ``predict_survival`` alone."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from intervalbench.arrays import Curves, Floats, Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import as_outcomes, has_follow_up
from intervalbench.errors import InputError, unknown
from intervalbench.metrics.catalogue import METRICS
from intervalbench.metrics.concordance import concordance, mean_survival
from intervalbench.metrics.curves import given_survival_to
from intervalbench.metrics.likelihood import row_nll
from intervalbench.metrics.medians import median_distances, median_shares
from intervalbench.metrics.squared_error import (
    at_interval_ends,
    integrated_brier_score,
    mean_squared_error,
)

ROUNDING = 1e-6
LARGEST_RISE = 1e-3
"""What a numerical solver may be forgiven."""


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
    all_rows = as_outcomes(y)
    survival, y = held_out_curves(model, X, all_rows)
    ends = cache(lambda: at_interval_ends(survival, y))

    scores: dict[str, float] = {}
    for name in wanted:
        if name in scores:
            continue
        if name == "nll":
            scores[name] = float(row_nll(survival, y).mean())
        elif name == "mse":
            scores[name] = _distance_to_truth(survival, all_rows, truth)
        elif name == "ibs":
            scores[name] = integrated_brier_score(survival, y, ends())
        elif name == "concordance":
            scores[name] = concordance(mean_survival(survival, y), y)
        elif name.startswith("d_out"):
            scores |= median_distances(survival, y, ends())
        else:
            scores |= median_shares(y, ends())
    return {name: scores[name] for name in wanted}


def held_out_curves(model: Any, X: Predictors, y: Outcomes) -> tuple[Curves, Outcomes]:
    """The rows that have follow-up: their predicted curves given entry, and their outcomes."""
    if len(X) != len(y):
        raise InputError(f"X has {len(X)} rows, but y has {len(y)}.")
    followed = has_follow_up(y)
    if not followed.any():
        raise InputError("No row has any follow-up, so there is nothing to score.")
    while not hasattr(model, "predict_survival") and hasattr(model, "steps"):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    # The model is always asked about all of X, so that it may know its rows by position.
    kept = slice(None) if followed.all() else followed
    nearest_followed = np.maximum(followed.cumsum() - 1, 0)

    def survival(times: Floats) -> Floats:
        if times.ndim == 2 and not followed.all():
            times = times[nearest_followed]
        return _checked(model.predict_survival(X, times), len(y), times)[kept]

    return given_survival_to(survival, y["entry"][kept]), y[kept]


def _checked(predicted: Any, rows: int, times: Floats) -> Floats:
    values, shape = np.asarray(predicted, dtype=float), (rows, times.shape[-1])
    if values.shape != shape:
        raise InputError(f"predict_survival returned shape {values.shape}, not {shape}.")
    if not (values.min() >= -ROUNDING and values.max() <= 1 + ROUNDING):
        raise InputError("predict_survival returned NaN, or values outside [0, 1].")
    if times.ndim == 1 and (np.diff(values[:, np.argsort(times)]) > LARGEST_RISE).any():
        raise InputError("predict_survival returned a curve that rises. It must give P(T > t).")
    return values


def _distance_to_truth(survival: Curves, y: Outcomes, truth: Cohort | None) -> float:
    if truth is None or truth.event_time is None or len(truth) != len(y):
        raise InputError("mse needs `truth`: the simulated cohort that these rows belong to.")
    followed = has_follow_up(y)
    truth = truth.take(followed)
    assert truth.event_time is not None
    entry = y["entry"][followed]
    true_curves = given_survival_to(truth.true_survival, entry)
    return mean_squared_error(survival, true_curves, entry, truth.event_time)
