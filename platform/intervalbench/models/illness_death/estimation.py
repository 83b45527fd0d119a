"""The two ways to fit the illness-death model: by maximum likelihood, and with a penalty."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Floats, Mask
from intervalbench.data.states import TRANSITIONS
from intervalbench.models.illness_death.covariance import parameter_covariance
from intervalbench.models.illness_death.newton import Problem, TransitionFit, maximise_transitions
from intervalbench.models.illness_death.transitions import seen_events, starting_fit
from intervalbench.models.illness_death.tuning import ROUGH_GAIN, tune_strengths


class Penalties(NamedTuple):
    """For each transition, whether its penalty is a lasso, and a strength that is NaN to tune."""

    lasso: Mask
    strength: Floats


def fit_unpenalised(
    problem: Problem, groups: NDArray[Any] | None, names: NDArray[Any]
) -> tuple[TransitionFit, Floats | None, str | None]:
    """The fit with free coefficients and its covariance or, if there is none, the reason why."""
    links, fit = problem.likelihood.links, starting_fit(problem)
    events = seen_events(problem.likelihood.y) @ links
    labels = np.array(TRANSITIONS)[links.argmax(axis=0)]
    if len(names) >= events.min():
        few = f"{events.min():.0f} event(s) of {labels[events.argmin()]}"
        return fit, None, f"there are {len(names)} predictors for {few}"
    if problem.likelihood.baselines.scale["weibull"]:
        # The vague priors steer the first steps, and are then dropped to give the plain maximum.
        fit = maximise_transitions(problem, fit, tolerance=ROUGH_GAIN)
        fit = replace(fit, precision=np.zeros_like(fit.precision))
    fit = maximise_transitions(problem, fit, learn=True)
    if fit.converged and (covariance := parameter_covariance(problem, fit, groups)) is not None:
        return fit, covariance, None
    effects = np.abs(fit.coef) * np.ptp(problem.columns, axis=1)
    if effects.max(initial=0) < 10:
        return fit, None, "the data don't determine every parameter"
    transition, column = np.unravel_index(effects.argmax(), effects.shape)
    reason = f"the predictors separate the outcomes, '{names[column]}' in {labels[transition]} most"
    return fit, None, reason


def fit_penalised(
    problem: Problem, penalties: Penalties, groups: NDArray[Any] | None, seed: int | None
) -> TransitionFit:
    """The fit with these penalties, after tuning any that have no strength."""
    lasso, strength = (each[problem.likelihood.links.argmax(axis=0)] for each in penalties)
    empty = problem._replace(columns=problem.columns[:0])
    null = maximise_transitions(empty, starting_fit(empty), learn=True, tolerance=ROUGH_GAIN / 100)
    null = replace(null, coef=starting_fit(problem).coef)
    if np.isnan(strength).any() and len(problem.columns):
        strength = tune_strengths(problem, null, lasso, strength, groups, seed)
    strength = np.nan_to_num(strength)
    fit = replace(null, l1=strength * lasso, l2=strength * ~lasso)
    return maximise_transitions(problem, fit, learn=True)
