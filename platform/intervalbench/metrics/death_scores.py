"""The scores for an outcome that records death: its likelihood, and the error in absolute risk."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from intervalbench.arrays import Curves, Floats, Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import deaths_declined, has_follow_up, horizon, is_exact
from intervalbench.data.states import integration_grid, state_probabilities
from intervalbench.errors import InputError
from intervalbench.metrics.curves import between, given_survival_to, quadrature
from intervalbench.metrics.held_out import LARGEST_RISE, last_estimator, last_step, row_batches
from intervalbench.metrics.illness_death import NODES, log_likelihoods, row_paths
from intervalbench.metrics.likelihood import SMALLEST_PROBABILITY

WINDOW = 0.002
"""A hazard is read as the mean over this share of the follow-up, on each side of its time."""
RISK_NODES = 24


def death_row_scores(
    model: Any, X: Predictors, y: Outcomes, truth: Cohort | None, wanted: Sequence[str]
) -> dict[str, Floats]:
    """Each wanted metric's value for each row that has follow-up."""
    values, followed = {name: np.full(len(y), np.nan) for name in wanted}, has_follow_up(y)
    for estimator, some, rows in row_batches(model, X, y):
        last = horizon(y[followed])
        if "death_nll" in values:
            if not allows_for_death(estimator):
                raise deaths_declined(f"This {type(estimator).__name__}")
            hazards = partial(estimator.predict_transition_hazards, some)
            span = last - y["entry"][followed].min()
            values["death_nll"][rows] = row_death_nll(hazards, y[rows], span)
        if "risk_mse" in values and truth is not None:
            entry, (fractions, weights) = y["entry"][rows], quadrature(RISK_NODES)
            times = between(entry, np.full(len(entry), last), fractions)
            true = truth.take(np.arange(len(y))[rows]).true_risk(times, entry)
            error = _predicted_risk(estimator, some, times, entry) - true
            values["risk_mse"][rows] = error**2 @ weights
    return {name: each[followed] for name, each in values.items()}


def row_death_nll(hazards: Curves, y: Outcomes, span: float) -> Floats:
    """Minus each row's illness-death log-likelihood, from its three cumulative hazards alone.

    ``span`` is the length of the follow-up. It sets the window for a hazard, and lets the floor on
    a row's likelihood be the same in any unit of time.
    """
    times, log_weights, died = row_paths(y, 2 * NODES)
    half = np.minimum(WINDOW * span, times / 50)
    asked = np.hstack([times - half, times, times + half])
    values = np.asarray(hazards(asked), dtype=float)
    if values.shape != (3, *asked.shape) or np.isnan(values).any():
        raise InputError(
            f"predict_transition_hazards must return numbers of shape {(3, *asked.shape)}."
        )
    before, cumulative, after = np.split(values.clip(max=1e300), 3, axis=2)
    if (np.diff(cumulative) < -LARGEST_RISE * (1 + cumulative[..., 1:])).any():
        raise InputError("predict_transition_hazards returned a cumulative hazard that falls.")
    rates = np.divide(after - before, 2 * half, out=np.zeros_like(after), where=half > 0)
    found, _ = log_likelihoods(np, np.log(rates.clip(1e-300, 1e300)), cumulative, log_weights, died)
    return -np.maximum(found, np.log(SMALLEST_PROBABILITY) - (died + is_exact(y)) * np.log(span))


def held_out_risk(model: Any, X: Predictors, times: Floats, start: Floats) -> Floats:
    """Any model's risk of onset by each of the ``times``, counted from each row's ``start``."""
    each_row = np.maximum(times, start[:, None])
    risk = np.asarray(_predicted_risk(*last_step(model, X), each_row, start), dtype=float)
    if risk.shape != each_row.shape or np.isnan(risk).any():
        raise InputError(f"The model's risks must be numbers of shape {each_row.shape}.")
    return risk.clip(0, 1)


def _predicted_risk(model: Any, X: Predictors, times: Floats, start: Floats) -> Floats:
    """The model's own risk or, for a user's model with no such method, what its curves imply."""
    if hasattr(model, "predict_risk"):
        return model.predict_risk(X, times, start)
    if not allows_for_death(model):
        return 1 - given_survival_to(partial(model.predict_survival, X), start)(times)
    grid = integration_grid(float(start.min()), float(times.max()))
    return state_probabilities(
        partial(model.predict_transition_hazards, X), times, start, grid
    ).risk


def allows_for_death(model: Any) -> bool:
    """Whether the model, or the last step of a Pipeline, gives the three transitions' hazards."""
    model = last_estimator(model)
    return getattr(model, "allows_for_death_", hasattr(model, "predict_transition_hazards"))
