"""The interval likelihood, with entry times and exact times, in terms of cumulative hazard."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import has_event, is_exact

TINY = 1e-30


class Kinds(NamedTuple):
    """Which rows have an event inside an interval, and which at an exact time."""

    bracketed: Tensor
    exact: Tensor

    @classmethod
    def of(cls, y: Outcomes, device: torch.device) -> Self:
        masks = has_event(y) & ~is_exact(y), is_exact(y)
        return cls(*(torch.as_tensor(mask, device=device) for mask in masks))

    def take(self, rows: Tensor) -> Self:
        return type(self)(self.bracketed[rows], self.exact[rows])


def finite_ends(y: Outcomes) -> Floats:
    """Entry, left and right as a (3, n) array. A right-censored row ends at its left."""
    return np.stack([y["entry"], y["left"], np.where(has_event(y), y["right"], y["left"])])


def event_rate(y: Outcomes) -> float:
    """Events over time at risk, with each event in the middle of its interval."""
    entry, left, right = finite_ends(y)
    return float(has_event(y).sum() / ((left + right) / 2 - entry).sum())


def interval_nll(before: Tensor, within: Tensor, hazard: Tensor, kinds: Kinds) -> Tensor:
    """Each row's -log P(left < T <= right | T > entry), or its -log density if T is exact.

    ``before`` is H(left) - H(entry), ``within`` is H(right) - H(left), and ``hazard`` is the
    hazard at left. The last two need only be finite in the rows that don't use them.
    """
    chance = torch.where(kinds.bracketed, -torch.expm1(-within), 1.0)
    return before - torch.where(kinds.exact, hazard, chance).clamp_min(TINY).log()


def nll_slopes(within: Tensor, hazard: Tensor, kinds: Kinds) -> tuple[Tensor, Tensor]:
    """The derivatives of `interval_nll` in ``within`` and ``hazard``. That in ``before`` is 1."""
    return (
        torch.where(kinds.bracketed, -1 / torch.expm1(within).clamp_min(TINY), 0.0),
        torch.where(kinds.exact, -1 / hazard.clamp_min(TINY), 0.0),
    )
