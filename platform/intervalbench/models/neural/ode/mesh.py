"""Each row's own steps from time 0 through its entry, left and right."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from intervalbench.arrays import Floats


class Steps(NamedTuple):
    """The steps of some rows. Each field has shape (steps, folds, batch, 1)."""

    start: Tensor
    length: Tensor
    before: Tensor
    """1 for a step between entry and left, otherwise 0."""
    within: Tensor
    """1 for a step between left and right, otherwise 0."""


class Mesh:
    """The same number of steps for every row, with a node on each of its ends."""

    def __init__(self, ends: Floats, origin: float, count: int, device: torch.device) -> None:
        """``ends`` holds entry, left and right, of shape (3, n), as time since ``origin``."""
        self.count = count
        knots = np.vstack([np.zeros(ends.shape[1]), ends])
        spans = np.diff(knots, axis=0)
        # A span that isn't empty gets one step, and the rest are shared out by length.
        needed = np.cumsum(spans > 0, axis=0)
        last = needed + np.rint((count - needed[-1]) * ends / ends[-1]).astype(int)
        first = np.vstack([np.zeros_like(last[0]), last[:-1]])
        step, rows = np.arange(count)[:, None], np.arange(ends.shape[1])
        span = (step >= last[0]).astype(int) + (step >= last[1])
        length = (spans / np.maximum(last - first, 1))[span, rows]
        start = origin + knots[span, rows] + (step - first[span, rows]) * length
        table = np.stack([start, length, span == 1, span == 2], dtype=np.float32)
        self._table = torch.as_tensor(table, device=device)

    def take(self, rows: Tensor) -> Steps:
        return Steps(*self._table[:, :, rows, None])
