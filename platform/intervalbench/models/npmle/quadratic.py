"""The best move under a quadratic model, when some variables may not cross zero."""

import numpy as np
from scipy.linalg import LinAlgError

from intervalbench.arrays import Floats
from intervalbench.models.npmle.curvature import System

MOST_PIVOTS = 60
PATIENCE = 3
NEGLIGIBLE_SLOPE = 1e-7


def solve_lasso_step(system: System, slope: Floats, value: Floats, sign: Floats) -> Floats:
    """Maximise slope'd - d'Hd / 2, keeping sign * (value + d) >= 0, by block principal pivoting.

    Raises LinAlgError where H is too far from positive definite for that to settle.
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
            # What is left on the free variables shows how inexact the solution is.
            noise = NEGLIGIBLE_SLOPE + 2 * np.abs(left_over[free]).max(initial=0)
            wrong |= ~free & (sign * left_over > noise)
        count = int(wrong.sum())
        if not count:
            return move
        fewest, patience = (count, PATIENCE) if count < fewest else (fewest, patience - 1)
        # Swapping all at once can cycle. Swapping only the last can't.
        swapped = wrong if patience >= 0 else np.flatnonzero(wrong)[-1]
        free[swapped] = ~free[swapped]
    raise LinAlgError
