"""Newton's method for the penalised likelihood, which can also learn the baselines' smoothness."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError

from intervalbench.arrays import Floats, Mask
from intervalbench.models.illness_death.information import DenseInformation, ImplicitInformation
from intervalbench.models.illness_death.likelihood import (
    TransitionDerivatives,
    TransitionLikelihood,
)
from intervalbench.models.npmle.quadratic import solve_lasso_step
from intervalbench.models.smooth_baseline import BEND_SDS, likely_precision

MOST_STEPS = 80
NEGLIGIBLE_GAIN = 1e-7
NEGLIGIBLE_STEP = 0.02
"""Where no maximum exists the gains vanish, but the steps stay longer than this."""
LONGEST_STEP = 2.0
"""In log hazard for one SD. A longer step could leap to where a hazard is 0 and nothing changes."""
NEAR_MAXIMUM = 10.0
MOST_SMOOTHING_UPDATES = 8
FEWEST_ADDED = 50
"""A lasso step may bring in this many coefficients, or as many as are in use if that is more."""
MOST_DENSE, MOST_DENSE_FOR_RIDGE = 2000, 300
"""A ridge keeps the information well conditioned, so that conjugate gradients soon pay off."""


class TransitionProblem(NamedTuple):
    """The data of a fit."""

    likelihood: TransitionLikelihood
    columns: Floats
    """The standardised predictors, with shape (p, n)."""
    weights: Floats
    prior_mean: Floats
    """The baseline parameters are shrunk towards these, which are constant hazards."""

    def linear_predictors(self, coef: Floats) -> Floats:
        """``coef @ columns``, without reading the columns that a lasso has left out."""
        used = coef.any(axis=0)
        return (
            coef @ self.columns
            if 3 * used.sum() > used.size
            else coef[:, used] @ self.columns[used]
        )


@dataclass(frozen=True)
class TransitionFit:
    """The parameters of each set, and the penalties on them."""

    theta: Floats
    coef: Floats
    precision: Floats
    """The prior precision of each baseline parameter."""
    l1: Floats
    l2: Floats
    converged: bool = False

    def penalty(self, prior_mean: Floats) -> float:
        """What is subtracted from the log-likelihood."""
        squares = np.vdot(self.precision, (self.theta - prior_mean) ** 2)
        ridge = self.l2 @ (self.coef**2).sum(axis=1)
        return float((squares + ridge) / 2 + self.l1 @ np.abs(self.coef).sum(axis=1))


def maximise_transitions(
    problem: TransitionProblem,
    fit: TransitionFit,
    learn: bool = False,
    tolerance: float = NEGLIGIBLE_GAIN,
) -> TransitionFit:
    """Improve ``fit`` until a step gains less than ``tolerance``.

    With ``learn``, the prior precision of each spline's changes of slope is learnt on the way.
    """

    def log_likelihood(fit: TransitionFit, eta: Floats) -> float:
        return float(problem.weights @ problem.likelihood.row_values(fit.theta, eta))

    eta, gain = problem.linear_predictors(fit.coef), np.inf
    value, updates = log_likelihood(fit, eta), 0
    learn = learn and fit.theta.shape[1] > 2
    for _ in range(MOST_STEPS):
        found = problem.likelihood.derivatives(fit.theta, eta, problem.weights)
        # Far from the maximum, the normal approximation behind the smoothing would mislead.
        if learn and gain < NEAR_MAXIMUM and updates < MOST_SMOOTHING_UPDATES:
            fit, updates = _with_likely_smoothing(problem, fit, found), updates + 1
        try:
            theta_step, coef_step, gain = _newton_step(problem, fit, found)
        except LinAlgError:
            break
        eta_step = problem.linear_predictors(coef_step)
        longest = np.abs(np.append(theta_step, coef_step)).max()
        best = value - fit.penalty(problem.prior_mean)
        for length in LONGEST_STEP / max(longest, LONGEST_STEP) * 0.5 ** np.arange(30):
            theta, coef = fit.theta + length * theta_step, fit.coef + length * coef_step
            moved = replace(fit, theta=theta, coef=coef)
            reached = log_likelihood(moved, eta + length * eta_step)
            if reached - moved.penalty(problem.prior_mean) >= best - 1e-13 * abs(best):
                fit, eta, value = moved, eta + length * eta_step, reached
                break
        else:
            break
        if gain < tolerance and (updates or not learn):
            return replace(fit, converged=is_negligible(theta_step, eta_step))
    return replace(fit, converged=False)


def is_negligible(theta_step: Floats, eta_step: Floats) -> bool:
    """Whether a step would leave the baselines, and every row's hazard ratios, as they are."""
    return bool(np.abs(np.append(theta_step, eta_step)).max() < NEGLIGIBLE_STEP)


def baseline_slopes(
    problem: TransitionProblem, fit: TransitionFit, found: TransitionDerivatives
) -> Floats:
    """The penalised log-likelihood's gradient in ``theta.ravel()``."""
    return found.scores.sum(axis=1) - (fit.precision * (fit.theta - problem.prior_mean)).ravel()


def coefficient_slopes(problem: TransitionProblem, found: TransitionDerivatives) -> Floats:
    """The log-likelihood's gradient in the coefficients, with shape (sets, p)."""
    return found.scores[:: problem.likelihood.baselines.size] @ problem.columns.T


def _newton_step(
    problem: TransitionProblem, fit: TransitionFit, found: TransitionDerivatives
) -> tuple[Floats, Floats, float]:
    """The steps in theta and in the coefficients, and the gain that they promise."""
    l1, l2 = (np.broadcast_to(each[:, None], fit.coef.shape) for each in (fit.l1, fit.l2))
    slopes = coefficient_slopes(problem, found) - l2 * fit.coef
    chosen, count = _working_set(fit.coef, slopes, l1), fit.theta.size
    sign = np.sign(np.where(fit.coef == 0, slopes, fit.coef)) * (l1 > 0)
    slope = np.append(baseline_slopes(problem, fit, found), (slopes - l1 * sign)[chosen])
    value, sign = np.append(fit.theta, fit.coef[chosen]), np.append(np.zeros(count), sign[chosen])

    dense = len(slope) <= (MOST_DENSE_FOR_RIDGE if fit.l2.all() else MOST_DENSE)
    system = (DenseInformation if dense else ImplicitInformation)(found, problem.columns, chosen)
    # The likelihood isn't concave everywhere, so the step is damped just enough to climb.
    for damping in (1e-9, *10 ** np.arange(-2, 12, 0.5)):
        system.diagonal = np.append(fit.precision, l2[chosen]) + damping
        try:
            step = solve_lasso_step(system, slope, value, sign)
        except LinAlgError:
            continue
        if (gain := float(slope @ step) / 2) >= 0:
            coef_step = np.zeros(fit.coef.shape)
            coef_step[chosen] = step[count:]
            return step[:count].reshape(fit.theta.shape), coef_step, gain
    raise LinAlgError


def _working_set(coef: Floats, slopes: Floats, l1: Floats) -> Mask:
    """The coefficients that a step may move: those in use, and the keenest to leave 0."""
    in_use = (coef != 0) | (l1 == 0)
    excess = np.where(in_use, 0.0, np.abs(slopes) - l1)
    most = max(FEWEST_ADDED, int(np.count_nonzero(coef)))
    least = np.partition(excess, -most, axis=None)[-most] if excess.size > most else 0.0
    return in_use | ((excess > 0) & (excess >= least))


def _with_likely_smoothing(
    problem: TransitionProblem, fit: TransitionFit, found: TransitionDerivatives
) -> TransitionFit:
    """Choose each spline's smoothness in turn, by its marginal likelihood in Laplace's method."""
    values, vectors = np.linalg.eigh(found.information)
    information = vectors * values.clip(0) @ vectors.T
    pull = information @ (fit.theta - problem.prior_mean).ravel() + found.scores.sum(axis=1)
    precision = fit.precision
    for j in range(len(precision)):
        options = np.repeat(precision[None], len(BEND_SDS), axis=0)
        options[:, j, 2:] = BEND_SDS[:, None] ** -2
        chosen = likely_precision(options.reshape(len(options), -1), information, pull)
        precision = chosen.reshape(precision.shape)
    return replace(fit, precision=precision)
