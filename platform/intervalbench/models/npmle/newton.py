"""Newton's method on the coefficients and a working set of baseline steps."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.models.npmle.curvature import (
    InformationBlocks,
    by_level_and_row,
    make_system,
    suffix_sums,
    weighted_gram,
)
from intervalbench.models.npmle.estimate import Estimate, first_estimate
from intervalbench.models.npmle.likelihood import Derivatives, Likelihood
from intervalbench.models.npmle.penalty import NO_PENALTY, Penalty
from intervalbench.models.npmle.quadratic import solve_lasso_step
from intervalbench.models.npmle.support import Support, positions, spanning

MOST_ITERATIONS = 200
HALVINGS = 30
LARGEST_CHANGE = 100.0
DAMPINGS = (1e-12, 1e-4, 1e-2, 0.1, 1.0, 10.0, 1e3, 1e6)
# If an iteration gains nothing but still changes a linear predictor by this much, the maximum is at
# infinity.
DRIFT = 0.01
# If every row's log-likelihood exceeds this, scaling up all the parameters takes the likelihood to
# 1, so there is no maximum.
SEPARATED = np.log1p(-np.exp(-1))
ABSURD_SPREAD = 15.0


class NewtonDirection(NamedTuple):
    """The changes in the steps and the coefficients that a full Newton iteration would make."""

    steps: Floats
    coef: Floats
    gain: float
    """The objective's directional derivative along these changes."""


def maximise(
    support: Support,
    X: Floats,
    penalty: Penalty = NO_PENALTY,
    start: Estimate | None = None,
    tolerance: float = 1e-7,
    offset: Floats | float = 0.0,
) -> Estimate:
    """Maximise the penalised likelihood, from an estimate on the same support if one is given.

    ``X`` should be standardised, and may have no columns. The result isn't ``converged`` where
    the maximum doesn't exist. ``offset`` is a fixed part of each row's linear predictor.
    """
    point = start or first_estimate(support, X.shape[1])
    can_diverge = X.shape[1] > 0 and not penalty
    if not len(support):
        return replace(point, log_likelihood=0.0, converged=not can_diverge)
    predictor: Floats = X @ point.coef + offset
    here = Likelihood(support, point.levels, predictor)
    if start and not np.isfinite(here.total):
        return maximise(support, X, penalty, None, tolerance, offset)
    converged = False
    for _ in range(MOST_ITERATIONS):
        if can_diverge and _is_separated(here, predictor, X.shape[1]):
            break
        direction = _newton_direction(here, X, penalty, point)
        if direction is None:
            break
        shift = X @ direction.coef
        found = _line_search(here, X, penalty, point, direction, shift, offset)
        if found:
            point, predictor, here = found
        if direction.gain < tolerance or not found:
            drifting = can_diverge and np.abs(shift).max() > DRIFT
            converged = direction.gain < 100 * tolerance and not drifting
            break
    return replace(point, log_likelihood=here.total, converged=bool(converged))


def _is_separated(here: Likelihood, predictor: Floats, p: int) -> bool:
    """Whether the predictors order the outcomes perfectly, or all but a few of them.

    Without this test, those few rows (for example, equal predictors with different outcomes) would
    keep the coefficients growing slowly for many iterations.
    """
    if here.support.entry is None and here.by_row.min() > SEPARATED:
        return True
    return bool(-here.total < p and predictor.std() > ABSURD_SPREAD)


def _newton_direction(
    here: Likelihood, X: Floats, penalty: Penalty, point: Estimate
) -> NewtonDirection | None:
    derivatives = here.derivatives()
    size = len(point.steps) + 1
    level_slope = np.sum(
        [np.bincount(e.position, e.slope, size) for e in derivatives.endpoints], axis=0
    )
    step_slope = suffix_sums(level_slope)
    working = _working_steps(point.jumps, step_slope)
    row_slope, row_curvature = derivatives.by_row()
    moving, coef_slope, coef_sign = penalty.smooth_part(point.coef, row_slope @ X)
    if len(moving) < X.shape[1]:
        X = X.take(moving, axis=1)

    position, k = positions(working), np.count_nonzero(working)
    gram = weighted_gram(X, row_curvature, rough=bool(penalty))
    blocks = _blocks(derivatives, here.support, position, X, gram)
    if here.support.entry is not None:
        # Entry times add negative curvature. Adding the positive part of the slope, which is 0 at
        # the maximum, keeps the block for the levels positive definite.
        blocks.own_curvature[:] += np.maximum(np.bincount(position, level_slope), 0)
    slope = np.append(step_slope[working], coef_slope)
    value = np.append(point.steps[working], point.coef[moving])
    sign = np.append(np.ones(k), coef_sign)
    sign[:1] *= np.isfinite(point.origin)
    for damping in DAMPINGS:
        with suppress(LinAlgError):
            direction = solve_lasso_step(
                make_system(_damped(blocks, penalty.l2, damping)), slope, value, sign
            )
            if not slope @ direction > -1e-9:
                continue  # Rounding has spoilt a nearly singular solve.
            steps, coef = np.zeros_like(point.steps), np.zeros_like(point.coef)
            steps[working], coef[moving] = direction[:k], direction[k:]
            return NewtonDirection(steps, coef, float(slope @ direction))
    return None


def _working_steps(jumps: Mask, slope: Floats) -> Mask:
    """The jumps to optimise: the current ones, and the steepest new one between each pair."""
    promise = np.where(jumps, 0.0, slope)
    opens = jumps.copy()
    opens[0] = True
    best = np.maximum.reduceat(promise, np.flatnonzero(opens))
    return jumps | ((promise > 0) & (promise == best[opens.cumsum() - 1]))


def _blocks(
    derivatives: Derivatives, support: Support, position: Integers, X: Floats, gram: Floats
) -> InformationBlocks:
    size = position[-1] + 1
    at = [position[end.position] for end in derivatives.endpoints]
    own_curvature = [
        np.bincount(p, e.curvature, size) for p, e in zip(at, derivatives.endpoints, strict=True)
    ]
    return InformationBlocks(
        left=at[0][support.events],
        right=at[1],
        coupling=derivatives.coupling,
        own_curvature=np.sum(own_curvature, axis=0),
        cross=by_level_and_row(derivatives, position, "curvature") @ X
        if X.size
        else np.empty((size, 0)),
        gram=gram,
        step_damping=np.zeros(size - 1),
    )


def _damped(blocks: InformationBlocks, l2: float, damping: float) -> InformationBlocks:
    """Add the ridge, and Marquardt's damping: with entry times the likelihood isn't concave."""
    gram = blocks.gram.copy()
    np.fill_diagonal(gram, gram.diagonal() * (1 + damping) + damping + l2)
    coupling = spanning(blocks.left, blocks.right, len(blocks.step_damping), blocks.coupling)
    return replace(blocks, gram=gram, step_damping=damping * (np.abs(coupling) + 1))


def _line_search(
    here: Likelihood,
    X: Floats,
    penalty: Penalty,
    point: Estimate,
    direction: NewtonDirection,
    shift: Floats,
    offset: Floats | float,
) -> tuple[Estimate, Floats, Likelihood] | None:
    """Halve the step until it gains enough. Return the estimate, predictor and likelihood there."""
    objective = here.total - penalty(point.coef)
    reach = max(np.abs(direction.steps.cumsum()).max(), np.abs(shift).max(), LARGEST_CHANGE)
    length = LARGEST_CHANGE / reach
    for _ in range(HALVINGS):
        trial = Estimate(
            point.coef + length * direction.coef,
            point.steps + length * direction.steps,
            point.origin,
        )
        moved = X @ trial.coef + offset
        there = Likelihood(here.support, trial.levels, moved)
        # Near the maximum a full step gains less than the rounding error, so that is allowed for.
        needed = 0.1 * length * direction.gain - 1e-13 * abs(objective) * (length == 1)
        if there.total - penalty(trial.coef) - objective >= needed:
            return trial, moved, there
        length /= 2
    return None
