"""Each row's own steps from time 0 through its entry, left and right.

Time is cut into zones that take an equal share of the steps. The cuts start where the data are,
and move after each epoch, so that zones are short where the solve's errors arise.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from intervalbench.arrays import Floats

ZONES = 12
CUTS = np.arange(ZONES + 1.0)
# This share of the steps always follows the first cuts, so that no stretch of time is starved.
ANCHORED = 0.2


class Steps(NamedTuple):
    """The steps of some rows. Each field has shape (steps, folds, batch, 1)."""

    start: Tensor
    length: Tensor
    before: Tensor
    """1 for a step between entry and left, otherwise 0."""
    within: Tensor
    """1 for a step between left and right, otherwise 0."""
    zone: Tensor


class Mesh:
    """The same number of steps for every row, at least 3, with a node on each of its ends."""

    def __init__(self, ends: Floats, origin: float, count: int, device: torch.device) -> None:
        """``ends`` holds entry, left and right, of shape (3, n), as time since ``origin``."""
        self._ends, self._origin, self._device = ends, origin, device
        self._first_cuts = self._cuts = _first_cuts(ends)
        self.table = torch.as_tensor(self._lay_out(count), device=device)

    @property
    def count(self) -> int:
        return self.table.shape[1]

    def take(self, rows: Tensor) -> Steps:
        return Steps(*self.table[:, :, rows, None])

    def move_cuts(self, errors: Floats) -> None:
        """Move toward equal errors, given each zone's largest. `rebuild` puts it into effect."""
        if not errors.any():
            return
        # A long step is booked to the zone of its middle, but its neighbours share the blame.
        padded = np.pad(errors / errors.max(), 1)
        blame = np.max([padded[1:-1], padded[:-2] / 4, padded[2:] / 4], axis=0)
        shares = np.append(0, np.maximum(blame, 0.01) ** 0.3).cumsum()
        anchor = np.interp(self._cuts, self._first_cuts, CUTS)
        progress = (1 - ANCHORED) * ZONES * shares / shares[-1] + ANCHORED * anchor
        self._cuts = np.interp(CUTS, progress, self._cuts)

    def rebuild(self, count: int) -> None:
        table = torch.as_tensor(self._lay_out(count), device=self._device)
        # In place where it can be, so that a CUDA graph that reads the table stays valid.
        self.table = self.table.copy_(table) if count == self.count else table

    def _lay_out(self, count: int) -> Floats:
        knots = np.vstack([np.zeros(self._ends.shape[1]), self._ends])
        graded = np.interp(knots, self._cuts, CUTS)
        # A span that isn't empty gets one step, and the rest go by the zones that it covers.
        needed = np.cumsum(np.diff(knots, axis=0) > 0, axis=0)
        last = needed + np.rint((count - needed[-1]) * graded[1:] / graded[-1]).astype(int)
        first = np.vstack([np.zeros_like(last[0]), last[:-1]])
        strides = np.diff(graded, axis=0) / np.maximum(last - first, 1)

        step, rows = np.arange(count)[:, None], np.arange(knots.shape[1])
        span = (step >= last[0]).astype(int) + (step >= last[1])
        at = span * len(rows) + rows
        place, stride = step - first.take(at), strides.take(at)
        progress = graded.take(at) + place * stride
        start = np.where(place == 0, knots.take(at), np.interp(progress, CUTS, self._cuts))
        length = np.diff(start, axis=0, append=knots[-1:])
        zone = np.minimum(progress + stride / 2, ZONES - 1)
        fields = self._origin + start, length, span == 1, span == 2, zone
        return np.stack(fields, dtype=np.float32)


def _first_cuts(ends: Floats) -> Floats:
    """Half even in time, and half even among the data's ends."""
    seen = ends[1:][ends[1:] > 0]
    times = np.append(0.0, np.unique(np.quantile(seen, CUTS[1:] / ZONES)))
    progress = times / times[-1] + np.linspace(0, 1, len(times))
    return np.interp(CUTS, progress * ZONES / 2, times)
