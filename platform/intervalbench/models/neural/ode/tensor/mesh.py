"""Each row's own steps from time 0 through its entry, left and right.

Each network cuts time into zones that take an equal share of its steps. The cuts start where the
data are, and move after each epoch, so that zones are short where the solve's errors arise.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from intervalbench.arrays import Floats

ZONES = 12
# This share of the steps always follows the first cuts, so that every stretch of time gets some.
ANCHORED = 0.2


class Steps(NamedTuple):
    """The steps of some rows. Each field has shape (steps, networks, rows, 1)."""

    start: Tensor
    length: Tensor
    before: Tensor
    """1 for a step between entry and left, otherwise 0."""
    within: Tensor
    """1 for a step between left and right, otherwise 0."""
    zone: Tensor


class Mesh:
    """The steps of a stack of networks. Its tensors change in place, as a CUDA graph requires.

    Attributes
    ----------
    counts : Tensor of shape (networks,)
        How many steps each of a network's rows takes: at least 3, with a node on each of its ends.
    """

    def __init__(self, cuts: Tensor, count: int) -> None:
        """``cuts`` has each network's `first_cuts`."""
        self._first_cuts, self._cuts = cuts, cuts.clone()
        self._numbers = torch.arange(ZONES + 1).to(cuts)
        self.counts = torch.full((len(cuts),), count, device=cuts.device)

    def keep(self, networks: Tensor) -> None:
        """Drop every network but those at these indices."""
        self._first_cuts, self._cuts = self._first_cuts[networks], self._cuts[networks]
        self.counts = self.counts[networks]

    def move_cuts(self, errors: Tensor) -> None:
        """Move the cuts so as to even out ``errors``, each network's largest error in each zone."""
        largest = errors.amax(dim=1, keepdim=True)
        # A step's error is recorded in the zone of its middle. A long step also covers the zones
        # beside it, so they get a part of that error.
        padded = pad(errors / largest, (1, 1)).double()
        smoothed = padded[:, 1:-1].maximum(padded[:, :-2].maximum(padded[:, 2:]) / 4)
        shares = pad(smoothed.nan_to_num().clamp_min(0.01) ** 0.3, (1, 0)).cumsum(dim=1)
        numbers = self._numbers.repeat(len(errors), 1)
        anchor = _interpolate(self._cuts, self._first_cuts, numbers)
        progress = (1 - ANCHORED) * ZONES * shares / shares[:, -1:] + ANCHORED * anchor
        self._cuts.copy_(_interpolate(numbers, progress, self._cuts).where(largest > 0, self._cuts))

    def lay_out(self, ends: Tensor, origin: Tensor, depth: int, dtype: torch.dtype) -> Steps:
        """Place ``depth`` steps for each row. Steps past its network's count have length 0.

        ``ends`` holds entry, left and right as time since ``origin``: (networks, rows, 3).
        """
        knots, counts = pad(ends, (1, 0)), self.counts[:, None, None]
        numbers = self._numbers.expand_as(self._cuts)
        graded = _interpolate(knots.flatten(1), self._cuts, numbers).view_as(knots)
        # A span that isn't empty gets one step, and the rest go by the zones that it covers.
        needed = (knots.diff() > 0).cumsum(dim=2)
        last = needed + ((counts - needed[..., 2:]) * graded[..., 1:] / graded[..., 3:]).round()
        first = pad(last[..., :2], (1, 0))
        strides = graded.diff() / (last - first).clamp_min(1)

        step = torch.arange(depth, device=ends.device)
        span = (step >= last[..., :1]).long() + (step >= last[..., 1:2])
        place, stride = step - first.gather(2, span), strides.gather(2, span)
        progress = graded.gather(2, span).addcmul_(place, stride)
        zone = progress.flatten(1).long().clamp_max_(ZONES - 1)
        low, high = self._cuts.gather(1, zone), self._cuts.gather(1, zone + 1)
        inside = low.lerp_(high, progress.flatten(1) - zone).view_as(progress)
        start = knots.gather(2, span).where(place == 0, inside).where(step < counts, knots[..., 3:])
        length = start.diff(append=knots[..., 3:])
        middle = progress.add_(stride, alpha=0.5).floor_().clamp_max_(ZONES - 1)
        fields = origin + start, length, span == 1, span == 2, middle
        by_step = torch.stack([field.permute(2, 0, 1).to(dtype) for field in fields])
        return Steps(*by_step.contiguous()[..., None])


def first_cuts(ends: Floats) -> Floats:
    """The initial cuts between zones: a blend of even spacing and quantiles of the endpoints.

    ``ends`` holds each row's entry, left and right, in shape (rows, 3).
    """
    seen, numbers = ends[:, 1:][ends[:, 1:] > 0], np.arange(ZONES + 1)
    times = np.append(0.0, np.unique(np.quantile(seen, numbers[1:] / ZONES)))
    progress = times / times[-1] + np.linspace(0, 1, len(times))
    return np.interp(numbers, progress * ZONES / 2, times)


def _interpolate(x: Tensor, known: Tensor, values: Tensor) -> Tensor:
    """`numpy.interp` for each row of the three matrices."""
    high = torch.searchsorted(known, x).clamp_(1, known.shape[1] - 1)
    start, end = known.gather(1, high - 1), known.gather(1, high)
    share = ((x - start) / (end - start)).nan_to_num_().clamp_(0, 1)
    return values.gather(1, high - 1).lerp_(values.gather(1, high), share)
