"""What `predict` gives for a person, and its 95% limits."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats
from intervalbench.data.states import integration_grid
from intervalbench.metrics.held_out import last_step
from intervalbench.metrics.medians import unbounded_median
from intervalbench.models.adapter import AdaptedModel
from intervalbench.models.base import IntervalModel
from intervalbench.models.limits.delta_method import HazardBand
from intervalbench.models.limits.sensitivity import HasLimits

TAIL = 0.025
CELLS_A_BLOCK = 40_000
"""Rows times times, whose gradients are held at once."""
REFITTED_VALUES_A_BLOCK = 20_000_000
RISK_GRID_THINNING = 4
"""An error needs fewer digits than the risk itself, and so fewer cells."""


class Forecast(NamedTuple):
    """Predictions for people who are event-free at some start. Limits have a first axis of 2."""

    survival: Floats
    """Of shape (n, k)."""
    risk: Floats
    """The same shape. It is the absolute risk if the model allows for death."""
    median: Floats
    """Of shape (n, 1), or (n, 0) if it wasn't asked for."""


def forecast(
    model: IntervalModel, X: pd.DataFrame, times: Floats, start: Floats, *, median: bool = True
) -> Forecast:
    """The predictions at times of shape (k,) or (n, k). NaN if a row can't last until its start."""
    hazard = model.hazard_curves(X)
    # Differences of hazard stay exact where both survivals have rounded to zero.
    spent = hazard(start[:, None]) if start.any() else np.zeros((len(X), 1))

    def survival(t: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.exp(np.fmin(spent - hazard(t), 0))

    lasting = survival(times)
    risk = model.predict_risk(X, times, start) if model.allows_for_death_ else 1 - lasting
    middle = unbounded_median(survival, start, model.horizon_)[:, None] if median else spent[:, :0]
    return Forecast(*(np.where(np.isinf(spent), np.nan, v) for v in (lasting, risk, middle)))


def why_no_limits(model: IntervalModel) -> str | None:
    """The reason that a fitted model's predictions have no limits, or None if they have them."""
    if refits_of(model):
        return None
    own = own_estimator(model)
    if isinstance(own, HasLimits):
        return own._why_no_limits()
    return f"{type(own).__name__} has no formula for them"


def refits_of(model: IntervalModel) -> list[IntervalModel]:
    """The model's fits to bootstrap samples, if it was given any."""
    return vars(model).get("bootstrap_", [])


def own_estimator(model: Any) -> Any:
    """The estimator inside any adapters and Pipelines."""
    if isinstance(model, AdaptedModel):
        return own_estimator(model.estimator)
    return own_estimator(model[-1]) if hasattr(model, "steps") else model


def forecast_limits(
    model: IntervalModel, X: pd.DataFrame, times: Floats, start: Floats, estimate: Forecast
) -> Forecast:
    """The 95% limits of an ``estimate`` from `forecast`, for a model that has them."""
    refits, times = refits_of(model), np.broadcast_to(times, estimate.survival.shape)
    if refits:
        size = REFITTED_VALUES_A_BLOCK // (len(refits) * (2 * times.shape[1] + 1))
    else:
        size = CELLS_A_BLOCK // (times.shape[1] + 20 + 80 * model.allows_for_death_)
    limits = Forecast(*(np.full((2, *each.shape), np.nan) for each in estimate))
    for first in range(0, len(X), max(size, 1)):
        rows = slice(first, first + max(size, 1))
        some = Forecast(*(each[rows] for each in estimate))
        method = _by_bootstrap if refits else _by_delta_method
        found = method(model, X.iloc[rows], times[rows], start[rows], some)
        # Limits may rest on another curve than the estimate's: a smooth one beside a step
        # baseline, or a forest's refits. They are widened to hold the estimate.
        for whole, (low, high), value in zip(limits, found, some, strict=True):
            whole[:, rows] = np.minimum(low, value), np.maximum(high, value)
    own = own_estimator(model)
    if not (isinstance(own, HasLimits) and own._has_parametric_tail()):
        # The data can't rule out that a curve levels off once follow-up has ended.
        limits.median[1][limits.median[1] > model.horizon_] = np.inf
    return limits


def percentile_limits(values: Floats) -> Floats:
    """The 2.5th and 97.5th percentiles along the first axis, whose values may be infinite."""
    rank = max(int((len(values) + 1) * TAIL), 1)
    return np.sort(values, axis=0)[[rank - 1, -rank]]


def _by_bootstrap(
    model: IntervalModel, X: pd.DataFrame, times: Floats, start: Floats, estimate: Forecast
) -> Forecast:
    median, found = bool(estimate.median.size), []
    for refit in refits_of(model):
        # A sample may lack a rare category, which its refit would warn of.
        with warnings.catch_warnings(action="ignore"):
            survival, risk, middle = forecast(refit, X, times, start, median=median)
        # A refit that gives no chance of lasting until the start expects the event at once.
        lost = np.where(np.isnan(survival), times > start[:, None], risk)
        survival = np.where(np.isnan(survival), 1 - lost, survival)
        found.append((survival, lost, np.fmax(middle, start[:, None])))
    return Forecast(*(percentile_limits(np.array(each)) for each in zip(*found, strict=True)))


def _by_delta_method(
    model: Any, X: Any, times: Floats, start: Floats, estimate: Forecast
) -> Forecast:
    while isinstance(model, AdaptedModel):
        model, X = last_step(model.estimator, model._matrix(X))
    limits = Forecast(*(np.full((2, *each.shape), np.nan) for each in estimate))
    grid = integration_grid(model.first_endpoint_, model.horizon_)
    never, times = np.isinf(times), np.where(np.isinf(times), grid[-1], times)
    for rows, sensitivity in model._sensitivities(model._matrix(X)):
        # Far beyond follow-up a hazard may overflow. Its limits are then those of an earlier time.
        with np.errstate(over="ignore", invalid="ignore"):
            band = HazardBand(sensitivity, start[rows], model.horizon_)
            limits.survival[:, rows] = np.where(never[rows], 0.0, band.survival(times[rows]))
            if model.allows_for_death_ and times.size:
                coarse = grid[::RISK_GRID_THINNING]
                limits.risk[:, rows] = band.risk(estimate.risk[rows], times[rows], coarse)
            if estimate.median.size:
                limits.median[:, rows] = band.median()[..., None]
    return limits if model.allows_for_death_ else limits._replace(risk=1 - limits.survival[::-1])
