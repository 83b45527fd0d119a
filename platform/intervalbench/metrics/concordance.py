"""Concordance over pairs whose intervals don't overlap."""

import numpy as np

from intervalbench.arrays import Curves, Floats, Integers, Outcomes
from intervalbench.data.outcomes import has_delayed_entry, is_exact
from intervalbench.metrics.curves import between

GRID = (np.arange(128) + 0.5) / 128


def mean_survival(survival: Curves, y: Outcomes, horizon: float) -> Floats:
    """Each row's expected event time given entry, capped at the horizon, as a share of it."""
    entry = y["entry"] if has_delayed_entry(y) else np.zeros(1)
    times = between(entry, np.full(len(entry), horizon), GRID)
    after_entry = survival(times if len(times) == len(y) else times[0]).mean(axis=1)
    return after_entry + (1 - after_entry) * entry / horizon


def concordance(outlook: Floats, y: Outcomes) -> float:
    """The share of ordered pairs whose earlier event has the lower outlook. Ties count half."""
    by_right = np.argsort(y["right"])
    rights = y["right"][by_right]
    # An exact time lies inside an interval that ends on it; an interval that starts there doesn't.
    earlier = np.where(
        is_exact(y), np.searchsorted(rights, y["left"]), np.searchsorted(rights, y["left"], "right")
    )
    if not earlier.any():
        return np.nan
    # Rounding keeps equal curves tied when a matrix product sums rows in different orders.
    rank = np.unique(outlook.round(12), return_inverse=True)[1]
    return _lower_in_prefixes(rank[by_right], earlier, rank) / int(earlier.sum())


def _lower_in_prefixes(values: Integers, lengths: Integers, limits: Integers) -> float:
    """The count, over queries, of ``values[:length]`` below ``limit``, with equal ones as halves.

    Each prefix is a union of power-of-two blocks, as in a Fenwick tree; a level is one sort.
    """
    n, doubled = len(values), 0
    for level in range(n.bit_length()):
        keys = np.sort((np.arange(n) >> level) * n + values)
        asks = (lengths >> level) & 1 == 1
        block = (lengths[asks] >> level) - 1
        targets = block * n + limits[asks]
        positions = np.searchsorted(keys, targets) + np.searchsorted(keys, targets, "right")
        doubled += int((positions - 2 * (block << level)).sum())
    return doubled / 2
