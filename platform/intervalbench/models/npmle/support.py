"""Where the baseline hazard can jump, and each row's place among those jumps."""

from dataclasses import dataclass, replace

import numpy as np

from intervalbench.arrays import Floats, Integers, Mask, Outcomes
from intervalbench.data.outcomes import has_delayed_entry, has_event, is_exact
from intervalbench.data.weights import row_weights, weight_kind


@dataclass(frozen=True, eq=False)
class Support:
    """Turnbull's innermost intervals (start, end], and the rows as positions among them.

    A time's position is the number of innermost intervals that have ended by then.
    """

    start: Floats
    end: Floats
    weight: Floats
    entry: Integers | None
    left: Integers
    events: Integers
    """The rows whose right end carries information about the finite jumps."""
    right: Integers
    """The position of the right end of each row in ``events``."""
    last: tuple[float, float] | None
    """The interval in which all remaining survival is lost, if there is one."""
    unidentified_from: float
    """The time past which delayed entry leaves only conditional survival known, or inf."""
    counted: bool = False
    """Whether each weight is the number of people that its row describes."""

    def __len__(self) -> int:
        return len(self.end)

    @property
    def first_jump_is_needed(self) -> bool:
        """Whether some event's interval holds only the first jump, which then can't be zero."""
        return bool((self.right == 1).any())


def find_support(y: Outcomes, weight: Floats | None = None) -> Support:
    """Find where the baseline can jump for these outcomes. Weights must be positive."""
    # An exact time is the narrowest interval that ends on it.
    left = np.where(is_exact(y), np.nextafter(y["left"], 0), y["left"])
    events, delayed = np.flatnonzero(has_event(y)), has_delayed_entry(y)
    right = y["right"][events]
    # A row is not at risk before its entry, so entry times also close innermost intervals.
    start, end = _innermost(left, np.append(right, y["entry"][left > y["entry"]]))
    at_left, at_right = (np.searchsorted(end, times, "right") for times in (left, right))
    at_entry = np.searchsorted(end, y["entry"], "right") if delayed else np.zeros_like(at_left)

    # In an interval that nobody is known to survive, the best jump is infinite. Every event that
    # spans such an interval then has probability 1, and drops out of the likelihood.
    certain = _covered(at_left[events], at_right, len(end)) & ~_covered(at_entry, at_left, len(end))
    passed = positions(certain)
    unexplained = passed[at_right] == passed[at_left[events]]
    events, at_right = events[unexplained], at_right[unexplained]
    final = certain & (end > y["entry"].max())
    breaks = np.append(start[certain & ~final], _first_unwatched_time(y) if delayed else np.inf)

    kept = _covered(at_left[events], at_right, len(end))
    position = positions(kept)
    return Support(
        start=start[kept],
        end=end[kept],
        weight=row_weights(y) if weight is None else weight,
        entry=position[at_entry] if delayed else None,
        left=position[at_left],
        events=events,
        right=position[at_right],
        last=(float(start[final][0]), float(end[final][0])) if final.any() else None,
        unidentified_from=float(breaks.min()),
        counted=weight_kind(y) == "counts",
    )


def merge_equal_rows(support: Support) -> Support:
    """Merge rows with the same positions into one weighted row, for a fit with no predictors."""
    right = np.zeros_like(support.left)
    right[support.events] = support.right
    size = len(support) + 1
    pair = support.left * size + right
    if support.entry is not None:
        pair = np.unique(pair, return_inverse=True)[1] * size + support.entry
    distinct, which = np.unique(pair, return_inverse=True)
    rows = np.empty_like(distinct)
    rows[which] = np.arange(len(which))
    events = np.flatnonzero(right[rows])
    return replace(
        support,
        weight=np.bincount(which, support.weight).astype(float),
        entry=None if support.entry is None else support.entry[rows],
        left=support.left[rows],
        events=events,
        right=right[rows[events]],
    )


def widest_intervals(support: Support) -> Support:
    """Widen each interval over the others to which its hazard could move with equal likelihood.

    This happens with delayed entry. Jumps with no event's endpoint between them differ only in the
    number of rows at risk, and that number is the same if one row enters as another leaves.
    """
    if support.entry is None or not len(support):
        return support
    opens = np.isin(np.arange(len(support)), [support.left[support.events], support.right])
    first, block = np.flatnonzero(opens), opens.cumsum() - 1
    at_risk = spanning(support.entry, support.left, len(support), support.weight)
    cheapest = at_risk <= np.minimum.reduceat(at_risk, first)[block] + 1e-9
    start = np.minimum.reduceat(np.where(cheapest, support.start, np.inf), first)
    end = np.maximum.reduceat(np.where(cheapest, support.end, 0.0), first)
    return replace(support, start=start[block], end=end[block])


def positions(kept: Mask) -> Integers:
    """What each position from 0 to ``len(kept)`` becomes once only these jumps are kept."""
    return np.concatenate([[0], kept.cumsum()])


def spanning(first: Integers, last: Integers, size: int, weight: Floats | None = None) -> Floats:
    """For each of ``size`` jumps, the total weight of the spans (first, last] that hold it."""
    change = np.bincount(first, weight, size + 1) - np.bincount(last, weight, size + 1)
    return change.cumsum()[:-1].astype(float)


def _covered(first: Integers, last: Integers, size: int) -> Mask:
    return spanning(first, last, size) > 0


def _innermost(opens: Floats, closes: Floats) -> tuple[Floats, Floats]:
    """Each opening time that is followed directly by a closing time, and that closing time."""
    opens, closes = np.sort(opens), np.sort(closes)
    opened = np.searchsorted(opens, closes)
    first = np.diff(opened, prepend=0) > 0
    return opens[opened[first] - 1], closes[first]


def _first_unwatched_time(y: Outcomes) -> float:
    """The first time at which all earlier entrants have left and a later row has yet to enter."""
    y = y[np.argsort(y["entry"])]
    watched_to = np.maximum.accumulate(np.where(has_event(y), y["right"], y["left"]))[:-1]
    return float(watched_to[watched_to < y["entry"][1:]].min(initial=np.inf))
