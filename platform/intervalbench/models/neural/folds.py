"""The validation folds inside one neural fit, their batches, and the average of their curves."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Integers, Outcomes
from intervalbench.data.folds import person_folds

PARTS_FOR_A_HOLD_OUT = 5


class InnerFolds:
    """The training and validation rows of each fold. ``n_folds=1`` means a single 20% hold-out.

    Attributes
    ----------
    training : list of ndarray
        Each fold's training rows.
    validation : ndarray of shape (folds, rows)
        Each fold's held-out rows. A shorter fold is padded by repeating its rows.
    shares : ndarray of shape (folds, rows)
        Weights that give the mean over folds of each fold's mean. They are 0 for a repeated row.
    """

    def __init__(
        self, y: Outcomes, groups: NDArray[Any] | None, n_folds: int, seed: int | None
    ) -> None:
        fold = person_folds(y, groups, n_folds if n_folds > 1 else PARTS_FOR_A_HOLD_OUT, seed)
        # Events are assigned from fold 0 upward, so even a cohort with one event keeps it for
        # training if the last fold is the one held out.
        parts = range(n_folds) if n_folds > 1 else [PARTS_FOR_A_HOLD_OUT - 1]
        self.training = [np.flatnonzero(fold != part) for part in parts]
        held_out = [np.flatnonzero(fold == part) for part in parts]
        sizes = np.array([[len(rows)] for rows in held_out])
        self.validation = _filled(held_out, sizes.max())
        self.shares = (np.arange(sizes.max()) < sizes) / sizes / n_folds

    def __len__(self) -> int:
        return len(self.training)

    def epoch_shape(self, batch_size: int) -> tuple[int, int]:
        """The number of batches in an epoch, and their common size of at most ``batch_size``."""
        longest = max(len(rows) for rows in self.training)
        count = math.ceil(longest / batch_size)
        return count, math.ceil(longest / count)

    def batches(self, batch_size: int, rng: np.random.Generator) -> Integers:
        """One epoch's shuffled rows, of shape (batches, folds, rows).

        A fold with too few rows to fill its batches repeats its first rows.
        """
        count, size = self.epoch_shape(batch_size)
        rows = _filled([rng.permutation(rows) for rows in self.training], count * size)
        return rows.reshape(len(rows), count, size).swapaxes(0, 1)


def _filled(rows: Sequence[Integers], length: int) -> Integers:
    return np.array([each.take(np.arange(length), mode="wrap") for each in rows])
