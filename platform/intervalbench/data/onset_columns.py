"""Columns that hold the time of onset, perhaps on another clock, as age at diagnosis does."""

from collections.abc import Mapping
from itertools import islice

import numpy as np
import pandas as pd
import scipy

from intervalbench.arrays import Floats

FEWEST_EVENTS, MOST_EVENTS = 15, 200
MOST_COLUMNS = 60
"""Columns are tried in pairs, so in a wide table only this many are tried, starting with ages."""
UNITS = np.array([1, 12, 365.25 / 7, 365.25, 1 / 12, 7 / 365.25, 1 / 365.25])[:, None]


def onset_columns(
    X: pd.DataFrame,
    left: Floats,
    right: Floats,
    entry: Floats,
    starts: Mapping[str, Floats],
    event: str = "onset",
) -> dict[str, str]:
    """The columns that fall inside the events' intervals, each with the reason.

    A column is tried as it is, less each other column, and less each of ``starts``. The reason
    calls what the intervals hold ``event``.
    """
    # Intervals that start at 0 are passed over, since any small number lies inside them.
    rows = np.flatnonzero(np.isfinite(right) & (left > 0))
    if len(rows) < FEWEST_EVENTS:
        return {}
    rows = rows[:: -(-len(rows) // MOST_EVENTS)]
    left, right, entry = left[rows], right[rows], entry[rows]
    columns = _like_times(X.iloc[rows].select_dtypes("number"))
    bases = {f", less {name}": values[rows] for name, values in starts.items()}
    bases |= {f", less '{name}'": values for name, values in columns.items()}
    rounding = {words: _rounding(base) for words, base in bases.items()}
    reasons = {}
    for name, values in columns.items():
        own = UNITS * _rounding(values)
        # On the age scale, a baseline age may be the left end itself, so that end is open.
        trials = {"": (UNITS * values, np.where(left < right, left + 1e-9, left - own), own)}
        for words, base in bases.items():
            wider = np.maximum(own, UNITS * rounding[words])
            trials[words] = UNITS * (values - base), left - wider, wider
        for words, (onsets, low, slack) in trials.items():
            if _falls_inside(onsets, low, right + slack, entry + slack):
                reasons[name] = f"gives the time of {event}{words}"
                break
    return reasons


def _like_times(X: pd.DataFrame) -> dict[str, Floats]:
    """The columns that could be ages or times, which are never negative and take many values."""
    values = X.to_numpy(dtype=float)
    large, fractional = (values > 2).any(axis=0), (values > np.floor(values)).any(axis=0)
    possible = (large | fractional) & ~((values < 0) | np.isinf(values)).any(axis=0)
    names = X.columns.tolist()
    order = sorted(
        np.flatnonzero(possible), key=lambda j: ("age" not in names[j].lower(), ~large[j])
    )
    varied = (j for j in order if len(pd.unique(values[:, j])) > 5)
    return {names[j]: values[:, j] for j in islice(varied, MOST_COLUMNS)}


def _rounding(values: Floats) -> float:
    """The error that rounding may have left in these values, such as 1 for ages in whole years."""
    values = values[np.isfinite(values) & (values != 0)]
    steps = (step for step in (1, 0.1) if np.allclose(values / step, (values / step).round(), 0))
    return next(steps, 0.01) if len(values) else 0.01


def _falls_inside(onsets: Floats, low: Floats, high: Floats, entry: Floats) -> bool:
    """Whether nearly all onsets lie in their own row's interval, and far fewer in other rows'.

    Each array has a row for each of the `UNITS`, and one unit is enough.
    """
    known = ~np.isnan(onsets[0])
    count, hits = known.sum(), ((low <= onsets) & (onsets <= high)).sum(axis=1)
    for unit in np.flatnonzero(hits >= max(0.9 * count, FEWEST_EVENTS)):
        times = onsets[unit, known, None]
        chance = np.mean((low[unit, known] <= times) & (times <= high[unit, known]))
        after_entry = np.mean(times[:, 0] > entry[unit, known]) > 0.5
        if (
            after_entry
            and chance < 0.7
            and scipy.stats.binom.sf(hits[unit] - 1, count, chance) < 1e-7
        ):
            return True
    return False
