"""Newton's method on the coefficients and a working set of baseline steps."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.models.npmle.curvature import (
    Blocks,
    by_level_and_row,
    from_each_onward,
    make_system,
    weighted_gram,
)
from intervalbench.models.npmle.estimate import Estimate, first_estimate
from intervalbench.models.npmle.likelihood import Derivatives, Likelihood
from intervalbench.models.npmle.penalty import NO_PENALTY, Penalty
from intervalbench.models.npmle.quadratic import solve_lasso_step
from intervalbench.models.npmle.support import Support, positions, spanning

MOST_ITERATIONS = 200
HALVINGS = 30
LONGEST_MOVE = 100.0
DAMPINGS = (1e-12, 1e-4, 1e-2, 0.1, 1.0, 10.0, 1e3, 1e6)
# A move this long that gains nothing is heading for a maximum at infinity.
DRIFT = 0.01
# If every row is likelier than this, scaling all parameters up takes the likelihood to 1.
SEPARATED = np.log1p(-np.exp(-1))
ABSURD_SPREAD = 15.0


class Move(NamedTuple):
    steps: Floats
    coef: Floats
    gain: float
    """The objective's slope along the whole move."""


def maximise(
    support: Support,
    X: Floats,
    penalty: Penalty = NO_PENALTY,
    start: Estimate | None = None,
    tolerance: float = 1e-7,
) -> Estimate:
    """Maximise the penalised likelihood, from an estimate on the same support if one is given.

    ``X`` should be standardised, and may have no columns. The result isn't ``converged`` where
    the maximum doesn't exist.
    """
    point = start or first_estimate(support, X.shape[1])
    can_diverge = X.shape[1] > 0 and not penalty
    if not len(support):
        return replace(point, log_likelihood=0.0, converged=not can_diverge)
    predictor: Floats = X @ point.coef
    here = Likelihood(support, point.levels, predictor)
    if start and not np.isfinite(here.total):
        return maximise(support, X, penalty, None, tolerance)
    converged = False
    for _ in range(MOST_ITERATIONS):
        if can_diverge and _is_separated(here, predictor, X.shape[1]):
            break
        move = _newton_move(here, X, penalty, point)
        if move is None:
            break
        shift = X @ move.coef
        found = _line_search(here, X, penalty, point, move, shift)
        if found:
            point, predictor, here = found
        if move.gain < tolerance or not found:
            drifting = can_diverge and np.abs(shift).max() > DRIFT
            converged = move.gain < 100 * tolerance and not drifting
            break
    return replace(point, log_likelihood=here.total, converged=bool(converged))


def _is_separated(here: Likelihood, predictor: Floats, p: int) -> bool:
    """Whether the predictors order the outcomes perfectly, or all but a few of them.

    The few, such as equal rows that disagree, would keep the search crawling outward for long.
    """
    if here.support.entry is None and here.by_row.min() > SEPARATED:
        return True
    return bool(-here.total < p and predictor.std() > ABSURD_SPREAD)


def _newton_move(here: Likelihood, X: Floats, penalty: Penalty, point: Estimate) -> Move | None:
    derivatives = here.derivatives()
    size = len(point.steps) + 1
    level_slope = np.sum([np.bincount(e.position, e.slope, size) for e in derivatives.ends], axis=0)
    step_slope = from_each_onward(level_slope)
    working = _working_steps(point.jumps, step_slope)
    row_slope, row_curvature = derivatives.by_row()
    moving, coef_slope, coef_sign = penalty.smooth_part(point.coef, row_slope @ X)
    if len(moving) < X.shape[1]:
        X = X.take(moving, axis=1)

    position, k = positions(working), np.count_nonzero(working)
    gram = weighted_gram(X, row_curvature, rough=bool(penalty))
    blocks = _blocks(derivatives, here.support, position, X, gram)
    if here.support.entry is not None:
        # This much, which vanishes at the maximum, keeps the levels' block positive.
        blocks.ground[:] += np.maximum(np.bincount(position, level_slope), 0)
    slope = np.append(step_slope[working], coef_slope)
    value = np.append(point.steps[working], point.coef[moving])
    sign = np.append(np.ones(k), coef_sign)
    sign[:1] *= np.isfinite(point.origin)
    for damping in DAMPINGS:
        with suppress(LinAlgError):
            move = solve_lasso_step(
                make_system(_damped(blocks, penalty.l2, damping)), slope, value, sign
            )
            if not slope @ move > -1e-9:
                continue  # Rounding has spoilt a nearly singular solve.
            steps, coef = np.zeros_like(point.steps), np.zeros_like(point.coef)
            steps[working], coef[moving] = move[:k], move[k:]
            return Move(steps, coef, float(slope @ move))
    return None


def _working_steps(jumps: Mask, slope: Floats) -> Mask:
    """The present jumps, and between each two the new one that promises most."""
    promise = np.where(jumps, 0.0, slope)
    opens = jumps.copy()
    opens[0] = True
    best = np.maximum.reduceat(promise, np.flatnonzero(opens))
    return jumps | ((promise > 0) & (promise == best[opens.cumsum() - 1]))


def _blocks(
    derivatives: Derivatives, support: Support, position: Integers, X: Floats, gram: Floats
) -> Blocks:
    size = position[-1] + 1
    at = [position[end.position] for end in derivatives.ends]
    ground = [np.bincount(p, e.stiffness, size) for p, e in zip(at, derivatives.ends, strict=True)]
    return Blocks(
        left=at[0][support.events],
        right=at[1],
        tension=derivatives.tension,
        ground=np.sum(ground, axis=0),
        cross=by_level_and_row(derivatives, position, "stiffness") @ X
        if X.size
        else np.empty((size, 0)),
        gram=gram,
        links=np.zeros(size - 1),
    )


def _damped(blocks: Blocks, l2: float, damping: float) -> Blocks:
    """Add the ridge, and Marquardt's damping: with entry times the likelihood isn't concave."""
    gram = blocks.gram.copy()
    np.fill_diagonal(gram, gram.diagonal() * (1 + damping) + damping + l2)
    tension = spanning(blocks.left, blocks.right, len(blocks.links), blocks.tension)
    return replace(blocks, gram=gram, links=damping * (np.abs(tension) + 1))


def _line_search(
    here: Likelihood,
    X: Floats,
    penalty: Penalty,
    point: Estimate,
    move: Move,
    shift: Floats,
) -> tuple[Estimate, Floats, Likelihood] | None:
    """The first of ever shorter moves that gains enough, with its predictor and likelihood."""
    objective = here.total - penalty(point.coef)
    reach = max(np.abs(move.steps.cumsum()).max(), np.abs(shift).max(), LONGEST_MOVE)
    length = LONGEST_MOVE / reach
    for _ in range(HALVINGS):
        trial = Estimate(
            point.coef + length * move.coef, point.steps + length * move.steps, point.origin
        )
        moved = X @ trial.coef
        there = Likelihood(here.support, trial.levels, moved)
        # The last whole move gains less than rounding can hide.
        needed = 0.1 * length * move.gain - 1e-13 * abs(objective) * (length == 1)
        if there.total - penalty(trial.coef) - objective >= needed:
            return trial, moved, there
        length /= 2
    return None
