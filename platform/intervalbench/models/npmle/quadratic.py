"""Maximising a quadratic approximation when some variables may not cross zero."""

import numpy as np
from scipy.linalg import LinAlgError

from intervalbench.arrays import Floats
from intervalbench.models.npmle.curvature import LinearSystem

MOST_PIVOTS = 60
PATIENCE = 3
NEGLIGIBLE_SLOPE = 1e-7


def solve_lasso_step(system: LinearSystem, slope: Floats, value: Floats, sign: Floats) -> Floats:
    """Maximise slope'd - d'Hd / 2, keeping sign * (value + d) >= 0, by block principal pivoting.

    Raises LinAlgError where H is too far from positive definite for that to converge.
    """
    free = np.ones(len(slope), dtype=bool)
    fewest, patience, move = len(slope) + 1, PATIENCE, np.zeros(len(slope))
    for _ in range(MOST_PIVOTS):
        guess, move = move, np.where(free, 0.0, -value)
        if free.any():
            target = slope - system.times(move) if move.any() else slope
            move[free] = system.solve(free, target[free], guess[free])
        wrong = sign * (value + move) < 0
        if not free.all():
            left_over = slope - system.times(move)
            # The residual of the free variables measures the error of the linear solve.
            noise = NEGLIGIBLE_SLOPE + 2 * np.abs(left_over[free]).max(initial=0)
            wrong |= ~free & (sign * left_over > noise)
        count = int(wrong.sum())
        if not count:
            return move
        fewest, patience = (count, PATIENCE) if count < fewest else (fewest, patience - 1)
        # Swapping all wrong variables at once can cycle. Murty's rule, which swaps only the last,
        # is slower but always ends.
        swapped = wrong if patience >= 0 else np.flatnonzero(wrong)[-1]
        free[swapped] = ~free[swapped]
    raise LinAlgError
