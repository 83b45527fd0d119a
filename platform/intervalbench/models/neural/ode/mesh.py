"""Each row's own steps from time 0 through its entry, left and right."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from intervalbench.arrays import Floats

QUANTILES = np.linspace(0, 1, 17)


class Steps(NamedTuple):
    """The steps of some rows. Each field has shape (steps, folds, batch, 1)."""

    start: Tensor
    length: Tensor
    before: Tensor
    """1 for a step between entry and left, otherwise 0."""
    within: Tensor
    """1 for a step between left and right, otherwise 0."""


class Mesh:
    """The same number of steps for every row, at least 3, with a node on each of its ends."""

    def __init__(self, ends: Floats, origin: float, count: int, device: torch.device) -> None:
        """``ends`` holds entry, left and right, of shape (3, n), as time since ``origin``."""
        self.count = count
        times, progress = _grading(ends)
        knots = np.vstack([np.zeros(ends.shape[1]), ends])
        graded = np.interp(knots, times, progress)
        # A span that isn't empty gets one step, and the rest are shared out by graded length.
        needed = np.cumsum(np.diff(knots, axis=0) > 0, axis=0)
        last = needed + np.rint((count - needed[-1]) * graded[1:] / graded[-1]).astype(int)
        first = np.vstack([np.zeros_like(last[0]), last[:-1]])
        stride = np.diff(graded, axis=0) / np.maximum(last - first, 1)

        step, rows = np.arange(count)[:, None], np.arange(ends.shape[1])
        span = (step >= last[0]).astype(int) + (step >= last[1])
        place = step - first[span, rows]
        inside = np.interp(graded[span, rows] + place * stride[span, rows], progress, times)
        start = np.where(place == 0, knots[span, rows], inside)
        length = np.diff(start, axis=0, append=ends[-1:])
        table = np.stack([origin + start, length, span == 1, span == 2], dtype=np.float32)
        self._table = torch.as_tensor(table, device=device)

    def take(self, rows: Tensor) -> Steps:
        return Steps(*self._table[:, :, rows, None])


def _grading(ends: Floats) -> tuple[Floats, Floats]:
    """A polyline on which even steps are half even in time, and half even among the data's ends.

    The network bends where the data are. This takes a third fewer steps than even spacing.
    """
    quantiles = np.unique(np.quantile(ends[1:][ends[1:] > 0], QUANTILES[1:]))
    times = np.append(0.0, quantiles)
    return times, times / times[-1] + np.linspace(0, 1, len(times))
