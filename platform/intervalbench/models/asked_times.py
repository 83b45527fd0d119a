"""The times at which a model is asked to predict: checking them, and the awkward ones."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from intervalbench.arrays import Curves, Floats
from intervalbench.data.states import States, state_probabilities
from intervalbench.errors import InputError

ROWS_A_BLOCK = 1000


def checked_times(times: ArrayLike, rows: int) -> Floats:
    """The times as an array of shape (1, k) or (rows, k)."""
    grid = np.atleast_2d(np.asarray(times, dtype=float))
    if grid.ndim != 2 or len(grid) not in (1, rows):
        raise InputError(f"times must have shape (k,) or ({rows}, k), not {grid.shape}.")
    if not (grid >= 0).all():
        raise InputError("times must be numbers, none of them negative.")
    return grid


def checked_start(start: ArrayLike, rows: int) -> Floats:
    """The time from which a risk counts, as an array of shape (1,) or (rows,)."""
    since = np.atleast_1d(np.asarray(start, dtype=float))
    if since.shape not in ((1,), (rows,)):
        raise InputError(f"start must be one number, or have shape ({rows},), not {since.shape}.")
    if not (np.isfinite(since) & (since >= 0)).all():
        raise InputError("start must be finite, and not negative.")
    return since


def checked_curves(
    hazards_of: Callable[[Floats], Curves], matrix: Floats, leading: tuple[int, ...] = ()
) -> Callable[[ArrayLike], Floats]:
    """The rows' cumulative hazards at a user's times, which may be wrong, empty or infinite."""
    rows, hazard = len(matrix), hazards_of(matrix) if len(matrix) else None

    def at(times: ArrayLike) -> Floats:
        grid = checked_times(times, rows)
        if hazard is None or not grid.size:
            return np.empty((*leading, rows, grid.shape[1]))
        if (never := np.isinf(grid)).any():
            return np.where(never, np.inf, hazard(np.where(never, 0.0, grid)))
        return hazard(grid)

    return at


def states_by_block(
    hazards_of: Callable[[Floats], Curves],
    matrix: Floats,
    times: ArrayLike,
    start: ArrayLike,
    grid: Floats,
) -> States:
    """`state_probabilities` for a block of rows at a time, since each row needs the whole grid."""
    at, since = checked_times(times, len(matrix)), checked_start(start, len(matrix))
    found = np.empty((len(States._fields), len(matrix), at.shape[1]))
    for first in range(0, len(matrix) if at.size else 0, ROWS_A_BLOCK):
        rows = slice(first, first + ROWS_A_BLOCK)
        own_times, own_start = (each if len(each) == 1 else each[rows] for each in (at, since))
        found[:, rows] = state_probabilities(hazards_of(matrix[rows]), own_times, own_start, grid)
    return States(*found)
