"""The covariance matrix of an unpenalised illness-death fit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from intervalbench.arrays import Floats
from intervalbench.models.illness_death.information import DenseInformation
from intervalbench.models.illness_death.newton import (
    TransitionFit,
    TransitionProblem,
    baseline_slopes,
    coefficient_slopes,
    is_negligible,
)
from intervalbench.models.sandwich import by_person, needs_sandwich

NO_INFORMATION = 1e3
"""A standard error this large, in log hazard for one SD, means that the likelihood is flat."""


def parameter_covariance(
    problem: TransitionProblem, fit: TransitionFit, groups: NDArray[Any] | None
) -> Floats | None:
    """The covariance of each set's baseline parameters and coefficients, with shape (s, q, s, q).

    It is the inverse of the observed information, to which a spline adds its prior. With sampling
    weights, or several rows a person, it is the sandwich. It is None if the likelihood is flat in
    some direction.
    """
    size, columns = fit.theta.shape[1], problem.columns
    eta = problem.linear_predictors(fit.coef)
    found = problem.likelihood.derivatives(fit.theta, eta, problem.weights)
    prior = np.append(fit.precision, np.zeros(fit.coef.size))
    information = DenseInformation(found, columns, np.ones(fit.coef.shape, dtype=bool)).matrix
    try:
        covariance = cho_solve(cho_factor(information + np.diag(prior)), np.eye(len(prior)))
    except LinAlgError, ValueError:
        return None
    # A damped step can look negligible on a slope that has no top. The full step can't.
    slopes = np.append(baseline_slopes(problem, fit, found), coefficient_slopes(problem, found))
    step = covariance @ slopes
    eta_step = step[fit.theta.size :].reshape(fit.coef.shape) @ columns
    flat = covariance.diagonal().max() > NO_INFORMATION**2
    if flat or not is_negligible(step[: fit.theta.size], eta_step):
        return None
    if needs_sandwich(problem.likelihood.y, groups):
        scores = np.vstack([found.scores, *(each * columns for each in found.scores[::size])])
        influence = by_person(scores.T, groups) @ covariance
        people = len(influence)
        spread = influence.T @ influence * people / max(people - 1, 1)
        covariance = spread + covariance * prior @ covariance
    theta, coef = np.split(np.arange(len(prior)), [fit.theta.size])
    order = np.hstack([theta.reshape(fit.theta.shape), coef.reshape(fit.coef.shape)])
    return covariance[order][..., order]
