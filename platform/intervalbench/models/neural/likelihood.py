"""The interval likelihood, with entry times and exact times, in terms of cumulative hazard.

The compiled kernel and PyTorch share these formulas. ``xp`` is the module ``numpy`` or ``torch``,
and the other arguments are that library's arrays, or plain numbers inside the kernel.
"""

from types import ModuleType
from typing import Any

import numpy as np

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import has_event, is_exact

TINY = 1e-30


def event_kinds(y: Outcomes) -> Floats:
    """Two columns of 0 and 1: whether the event is inside an interval, and whether it is exact."""
    return np.column_stack([has_event(y) & ~is_exact(y), is_exact(y)]).astype(np.float32)


def finite_ends(y: Outcomes) -> Floats:
    """Entry, left and right as a (3, n) array, with a right-censored row's right set to its
    left."""
    return np.stack([y["entry"], y["left"], np.where(has_event(y), y["right"], y["left"])])


def event_rate(y: Outcomes) -> float:
    """The number of events per unit of time at risk, with each event at its interval's middle."""
    entry, left, right = finite_ends(y)
    return float(has_event(y).sum() / ((left + right) / 2 - entry).sum())


def interval_nll(
    xp: ModuleType, before: Any, within: Any, hazard: Any, bracketed: Any, exact: Any
) -> Any:
    """Each row's -log P(left < T <= right | T > entry), or its -log density if T is exact.

    ``before`` is H(left) - H(entry), ``within`` is H(right) - H(left), and ``hazard`` is the
    hazard at left. The last two need only be finite in the rows that don't use them.
    ``bracketed`` and ``exact`` are the columns of `event_kinds`.
    """
    chance = (1 - bracketed - exact) - bracketed * xp.expm1(-within) + exact * hazard
    # Rounding can leave a very narrow interval's chance just below 0.
    return before - xp.log(abs(chance) + TINY)


def nll_slopes(
    xp: ModuleType, within: Any, hazard: Any, bracketed: Any, exact: Any
) -> tuple[Any, Any]:
    """The derivatives of `interval_nll` with respect to ``within`` and ``hazard``.

    The derivative with respect to ``before`` is always 1.
    """
    return -bracketed / (xp.expm1(within) + TINY), -exact / (hazard + TINY)
