"""A fit's inner folds as a leading tensor dimension, and the average of their models."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from intervalbench.arrays import Floats, Integers, Outcomes
from intervalbench.data.folds import person_folds

PARTS_FOR_A_HOLD_OUT = 5


class StackedFolds:
    """Row numbers for every fold at once. One fold means a single 20% hold-out."""

    def __init__(
        self,
        y: Outcomes,
        groups: NDArray[Any] | None,
        n_folds: int,
        seed: int | None,
        device: torch.device,
    ) -> None:
        fold = person_folds(y, groups, n_folds if n_folds > 1 else PARTS_FOR_A_HOLD_OUT, seed)
        # Events are dealt from fold 0 up, so holding out the last leaves some to train on.
        parts = range(n_folds) if n_folds > 1 else [PARTS_FOR_A_HOLD_OUT - 1]
        self.device = device
        self.training = [np.flatnonzero(fold != part) for part in parts]
        held_out = [np.flatnonzero(fold == part) for part in parts]
        sizes = np.array([[len(rows)] for rows in held_out])
        self.validation = torch.as_tensor(_filled(held_out, sizes.max()), device=device)
        shares = (np.arange(sizes.max()) < sizes) / sizes / n_folds
        self._shares = torch.as_tensor(shares, device=device)

    def batches(self, batch_size: int, rng: np.random.Generator) -> Tensor:
        """One epoch's shuffled rows, of shape (batches, folds, at most ``batch_size``).

        All batches have one size. A fold that can't fill them starts its rows again.
        """
        longest = max(len(rows) for rows in self.training)
        count = math.ceil(longest / batch_size)
        shuffled = [rng.permutation(rows) for rows in self.training]
        rows = _filled(shuffled, count * math.ceil(longest / count))
        by_batch = rows.reshape(len(rows), count, -1).swapaxes(0, 1)
        return torch.as_tensor(np.ascontiguousarray(by_batch), device=self.device)

    def mean(self, losses: Tensor) -> Tensor:
        """The mean over folds of each fold's mean loss, given one for each of ``validation``."""
        return (losses * self._shares).sum()


def average_curves(cumulative_hazards: Floats) -> Floats:
    """The cumulative hazard of the mean survival curve, over the first axis."""
    if len(cumulative_hazards) == 1:
        return cumulative_hazards[0]
    least = cumulative_hazards.min(axis=0)
    return least - np.log1p(np.expm1(least - cumulative_hazards).mean(axis=0))


def _filled(rows: Sequence[Integers], length: int) -> Integers:
    return np.stack([np.resize(each, length) for each in rows])
