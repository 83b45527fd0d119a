"""Telling the differences between values that mean something from those that rounding made.

To a nonparametric fit, (0.2, 0.1 + 0.2] and (0.3, 0.4] overlap, and the sliver that they share can
take all of their events. To a smooth fit, the probability of a very narrow interval is the
difference of two almost equal numbers. Both are mended here, once for every fit and score.
"""

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask

SAME_TIME = 1e-9
"""Two times are one if they differ by this share of the time or, if less, of all times' range."""
NARROW = 1e-5
"""An interval is an exact time if its width is this share, measured in the same way."""
DOUBLE_ROUNDING = 1e-13
SINGLE_ROUNDING = 2.5e-7
"""What a few steps of arithmetic may lose in each precision, as a share of the time."""
LONGEST_RUN = 4
"""A chain of near ties that spans more tolerances than this is dense data, and is left alone."""


def without_rounding(left: Floats, right: Floats, entry: Floats, *others: Floats) -> list[Floats]:
    """The times with near ties merged, and with intervals too narrow to resolve made exact.

    Times that differ only by rounding all become the earliest of them. Nothing else moves, and
    times that are invalid by more than rounding stay invalid. Any ``others``, such as the times of
    death, are merged along with the rest.
    """
    times = np.array([left, right, entry, *others])
    distinct = np.unique(times[(times > 0) & (times < np.inf)])
    if not len(distinct):
        return [left, right, entry, *others]
    span = distinct[-1] - distinct[0]

    # A start that should be 0, but came from a subtraction, has no size of its own to go by.
    nearly_zero = SAME_TIME * np.minimum(right, distinct[len(distinct) // 2])
    for start in (times[0], times[2]):
        start[np.abs(start) <= nearly_zero] = 0.0

    old, new = _near_ties(distinct, span)
    if len(old):
        flat = times.reshape(-1)
        found = pd.Index(old).get_indexer(pd.Index(flat))
        flat[found >= 0] = new[found[found >= 0]]

    # An event just after entry must stay after it, or the row would be impossible.
    right = np.where((times[1] == times[2]) & (right > entry), right, times[1])
    left, entry = times[0], times[2]
    start = np.where(left == 0, entry, left)
    narrow = (start <= right) & (start >= right - NARROW * np.minimum(right, span))
    return [np.where(narrow & (right < np.inf), right, left), right, entry, *times[3:]]


def level_constant_columns(X: Floats) -> None:
    """Make each column constant, in place, if its values differ only by rounding.

    Scaling would otherwise blow its last bits up into a predictor.
    """
    low, high = X.min(axis=0), X.max(axis=0)
    nearly = (low < high) & (high - low <= DOUBLE_ROUNDING * np.abs(high))
    X[:, nearly] = low[nearly]


def _near_ties(distinct: Floats, span: float) -> tuple[Floats, Floats]:
    """The times that differ from an earlier one only by rounding, and the earlier one of each."""
    # Only the few gaps that could be rounding are looked at closely.
    later = 1 + np.flatnonzero(np.diff(distinct) <= SINGLE_ROUNDING * distinct[1:])
    time, before = distinct[later], distinct[later - 1]
    tolerance = np.where(
        _is_single_precision(time) | _is_single_precision(before),
        SINGLE_ROUNDING * time,
        np.maximum(SAME_TIME * np.minimum(time, span), DOUBLE_ROUNDING * time),
    )
    tied = time - before <= tolerance
    later, time, before, tolerance = later[tied], time[tied], before[tied], tolerance[tied]

    opens_run = np.diff(later, prepend=-1) > 1
    run = opens_run.cumsum() - 1
    earliest = before[opens_run][run]
    short = ~np.isin(run, run[time - earliest > LONGEST_RUN * tolerance])
    return time[short], earliest[short]


def _is_single_precision(times: Floats) -> Mask:
    """Whether each was stored as float32, as Stata's numbers are. Whole numbers don't show it."""
    with np.errstate(over="ignore"):
        return (times.astype(np.float32) == times) & (times != np.rint(times))
