"""The two ways to fit the illness-death model: by maximum likelihood, and with a penalty."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Floats, Mask
from intervalbench.data.states import TRANSITIONS
from intervalbench.models.illness_death.covariance import parameter_covariance
from intervalbench.models.illness_death.likelihood import TransitionLikelihood
from intervalbench.models.illness_death.newton import (
    NEAR_MAXIMUM,
    TransitionFit,
    TransitionProblem,
    maximise_transitions,
)
from intervalbench.models.illness_death.transitions import seen_events, starting_fit
from intervalbench.models.illness_death.tuning import ROUGH_GAIN, tune_strengths

NO_PRIOR = 1e-14
"""A precision that changes nothing, but has a log."""
MORE_NODES = (36, 108)
QUADRATURE_ERROR = 0.01
"""The most that a row's log-likelihood may change when its nodes are tripled."""
LARGEST_DRIFT = 1.0
EXTREME_EFFECT = 5.0
"""In log hazard ratio: how far more nodes may move a row, and a predictor's whole effect."""


class Penalties(NamedTuple):
    """For each transition, whether its penalty is a lasso, and a strength that is NaN to tune."""

    lasso: Mask
    strength: Floats


class TransitionEstimate(NamedTuple):
    """A finished fit, with the problem at the quadrature that it ended on."""

    problem: TransitionProblem
    fit: TransitionFit
    covariance: Floats | None = None


def fit_unpenalised(
    problem: TransitionProblem,
    groups: NDArray[Any] | None,
    names: NDArray[Any],
    near: TransitionFit | None = None,
) -> TransitionEstimate | str:
    """The fit with free coefficients and its covariance or, if there is none, the reason why.

    ``near`` is such a fit to almost the same data, from which this one takes fewer steps.
    """
    links, fit = problem.likelihood.links, starting_fit(problem)
    events = seen_events(problem.likelihood.y) @ links
    labels = np.array(TRANSITIONS)[links.argmax(axis=0)]
    if len(names) >= events.min():
        few = f"{events.min():.0f} event(s) of {labels[events.argmin()]}"
        return f"there are {len(names)} predictors for {few}"
    # The vague priors steer the first steps, and are then dropped to give the plain maximum. Even a
    # spline's level loses its prior, which would hold back a coefficient that runs to infinity.
    if near is None or near.coef.shape != fit.coef.shape:
        near = maximise_transitions(problem, fit, tolerance=NEAR_MAXIMUM)
    precision = near.precision.copy()
    precision[:, : 2 if problem.likelihood.baselines.scale["weibull"] else 1] = NO_PRIOR
    fit = replace(near, precision=precision)
    problem, fit, settled = _maximise_accurately(problem, fit)
    covariance = parameter_covariance(problem, fit, groups) if settled and fit.converged else None
    if covariance is not None:
        return TransitionEstimate(problem, fit, covariance)
    effects = np.abs(fit.coef) * np.ptp(problem.columns, axis=1)
    if effects.max(initial=0) < EXTREME_EFFECT:
        return "the data don't determine every parameter"
    transition, column = np.unravel_index(effects.argmax(), effects.shape)
    culprit = f"'{names[column]}' in {labels[transition]}"
    return f"the predictors separate the outcomes, above all {culprit}"


def fit_penalised(
    problem: TransitionProblem, penalties: Penalties, groups: NDArray[Any] | None, seed: int | None
) -> TransitionEstimate:
    """The fit with these penalties, after tuning any that have no strength."""
    transitions = problem.likelihood.links.argmax(axis=0)
    lasso, strength = penalties.lasso[transitions], penalties.strength[transitions]
    empty = problem._replace(columns=problem.columns[:0])
    null = maximise_transitions(empty, starting_fit(empty), learn=True, tolerance=ROUGH_GAIN / 100)
    null = replace(null, coef=starting_fit(problem).coef)
    if np.isnan(strength).any() and len(problem.columns):
        strength = tune_strengths(problem, null, lasso, strength, groups, seed)
    strength = np.nan_to_num(strength)
    start = replace(null, l1=strength * lasso, l2=strength * ~lasso)
    problem, fit, _ = _maximise_accurately(problem, start)
    return TransitionEstimate(problem, fit)


def _maximise_accurately(
    problem: TransitionProblem, fit: TransitionFit
) -> tuple[TransitionProblem, TransitionFit, bool]:
    """Maximise, with more nodes while they are too few. Also says whether the fit then settled.

    The usual nodes are too few when the ill die much faster than the visits come round. A hazard
    that runs off to infinity stops only where the nodes lose sight of it, so it never settles.
    """
    fit = maximise_transitions(problem, fit, learn=True)
    for nodes in MORE_NODES:
        coarse, before = problem.likelihood, problem.linear_predictors(fit.coef)
        fine = TransitionLikelihood(coarse.y, coarse.baselines, coarse.links, nodes)
        errors = fine.row_values(fit.theta, before) - coarse.row_values(fit.theta, before)
        if np.abs(errors).max() < QUADRATURE_ERROR:
            return problem, fit, True
        problem = problem._replace(likelihood=fine)
        fit = maximise_transitions(problem, fit, learn=True)
    drift = np.abs(problem.linear_predictors(fit.coef) - before).max()
    return problem, fit, bool(drift < LARGEST_DRIFT)
