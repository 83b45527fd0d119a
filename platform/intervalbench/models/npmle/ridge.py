"""Ridge fits, with the penalty chosen by approximate leave-one-person-out likelihood."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular

from intervalbench.arrays import Floats, Integers
from intervalbench.data.folds import number_people
from intervalbench.metrics.likelihood import SMALLEST_PROBABILITY
from intervalbench.models.npmle.columns import row_span
from intervalbench.models.npmle.curvature import weighted_gram
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.likelihood import Likelihood
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.penalty import Penalty
from intervalbench.models.npmle.support import Support

HEAVIEST = 16.0
"""The first penalty tried is this times the number of rows or columns, whichever is larger."""
RATIO = 4.0
SMALLEST_L2 = 0.05
ROUGH_TOLERANCE = 0.1


def fit_ridge(
    support: Support, X: Floats, l2: float | None, groups: NDArray[Any] | None = None
) -> tuple[Estimate, float]:
    """The fit and its penalty, which is chosen here if ``l2`` is None."""
    # Every noise column adds to the variance of the predictions, so the first penalty must grow
    # with the original number of columns, before `row_span` reduces it.
    heaviest = HEAVIEST * max(float(support.weight.sum()), X.shape[1])
    X, rotation = row_span(X) if X.shape[1] > len(X) else (X, None)
    start = None
    if l2 is None:
        start, l2 = _best_penalty(support, X, heaviest, groups)
    estimate = maximise(support, X, Penalty(l2), start)
    return estimate if rotation is None else replace(estimate, coef=rotation @ estimate.coef), l2


def _best_penalty(
    support: Support, X: Floats, heaviest: float, groups: NDArray[Any] | None
) -> tuple[Estimate, float]:
    """Lower the penalty until the score has clearly peaked, then interpolate the peak."""
    people = _rows_of_people(number_people(groups, len(X)))
    fits: list[Estimate] = []
    scores: list[float] = []
    while (l2 := heaviest / RATIO ** len(fits)) >= SMALLEST_L2:
        fit = maximise(support, X, Penalty(l2), fits[-1] if fits else None, ROUGH_TOLERANCE)
        if fits and not fit.converged:
            break
        fits.append(fit)
        scores.append(_left_out_log_likelihood(support, X, fit, l2, people))
        if scores[-1] < max(scores) - 5:
            break
    best, offset = int(np.argmax(scores)), 0.0
    if 0 < best < len(scores) - 1:
        before, peak, after = scores[best - 1 : best + 2]
        offset = (after - before) / (2 * (2 * peak - before - after))
    return fits[best], heaviest / RATIO ** (best + offset)


def _rows_of_people(person: Integers) -> list[Integers]:
    """People's row indices, as one (people, k) array for each number k of rows that people have."""
    order = np.argsort(person, kind="stable")
    count = np.bincount(person)[person[order]]
    return [order[count == size].reshape(-1, size) for size in np.unique(count)]


def _left_out_log_likelihood(
    support: Support, X: Floats, fit: Estimate, l2: float, people: list[Integers]
) -> float:
    """Approximate the leave-one-person-out log-likelihood.

    Each person is scored after one Newton step from the full fit toward the fit without them.
    """
    predictor = X @ fit.coef
    slope, curvature = Likelihood(support, fit.levels, predictor).derivatives().by_row()
    curvature = np.maximum(curvature, 1e-300)
    centred = X - curvature @ X / curvature.sum()
    gram = weighted_gram(centred, curvature) + l2 * np.eye(X.shape[1])
    factor = cholesky(gram, lower=True).astype(np.float32)
    whitened = solve_triangular(factor, centred.astype(np.float32).T, lower=True).T
    if support.counted and len(people) == 1 and people[0].shape[1] == 1:
        # Only one of a row's people is left out.
        slope, curvature = slope / support.weight, curvature / support.weight
    for rows in people:
        own = whitened[rows].astype(float)
        across = own.transpose(0, 2, 1)
        weighted, pull = curvature[rows][:, :, None] * own, slope[rows][:, :, None]
        # Woodbury's identity gives the same step in two forms, so the smaller system is solved.
        if rows.shape[1] <= X.shape[1]:
            step = across @ np.linalg.solve(np.eye(rows.shape[1]) - weighted @ across, pull)
        else:
            step = np.linalg.solve(np.eye(X.shape[1]) - across @ weighted, across @ pull)
        predictor[rows] -= (own @ step)[:, :, 0]
    left_out = Likelihood(support, fit.levels, predictor).by_row
    in_sample = Likelihood(support, fit.levels, X @ fit.coef).by_row
    # As in the nll metric, no one row may cost more than a bounded amount.
    floor = in_sample + np.log(SMALLEST_PROBABILITY)
    return float(support.weight @ np.maximum(left_out, floor))
