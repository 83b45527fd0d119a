"""Ranking a wide table's columns cheaply, so that only a shortlist gets the full leak checks.

Sorting the rows by a leaking column puts similar outcomes side by side. That holds whether the
column is a copy, a code with many levels or a pattern of blanks, so one measure ranks them all.
"""

from collections.abc import Mapping

import numpy as np
import scipy

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.identifiers import FEWEST_PEOPLE
from intervalbench.data.leakage import outcome_times
from intervalbench.data.outcomes import has_event

EXAMINED = 100
"""A table with no more columns than this has all of them checked in full."""
SAMPLE_ROWS = 150
"""The ranking uses this many rows with the event, and as many without."""
COLUMNS_A_BLOCK = 500


def shortlist(columns: Mapping[str, Floats], y: Outcomes | None) -> set[str]:
    """The columns that may be empty or identifiers, and those that follow the outcome best."""
    names = np.array(list(columns), dtype=object)
    if len(names) <= EXAMINED:
        return set(names)
    n = len(columns[names[0]])
    event = np.zeros(n, dtype=bool) if y is None else has_event(y)
    shuffled = np.random.default_rng(0).permutation(n)
    sides = [np.flatnonzero(event[shuffled] == side)[:SAMPLE_ROWS] for side in (True, False)]
    rows = shuffled[np.sort(np.concatenate(sides))]
    found: set[str] = set()
    scores = []
    for start in range(0, len(names), COLUMNS_A_BLOCK):
        some = names[start : start + COLUMNS_A_BLOCK]
        block = np.array([columns[name][rows] for name in some])
        order = np.argsort(block, axis=1)
        ordered = np.take_along_axis(block, order, axis=1)
        varied = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + 1 >= FEWEST_PEOPLE * 0.75
        whole = ~(block > np.floor(block)).any(axis=1)
        found.update(some[(varied & whole) | np.isnan(ordered[:, 0])])
        if y is not None:
            scores.append(_scores(block, order, y[rows]))
    for score in np.hstack(scores) if scores else ():
        found.update(names[np.argsort(score)[: EXAMINED // 5]])
    return found


def _scores(block: Floats, order: np.ndarray, y: Outcomes) -> Floats:
    """For each column, several measures that are low if the column follows the outcome."""
    times, event = outcome_times(y), has_event(y)
    ranks = [scipy.stats.rankdata(np.nan_to_num(times[kind])) for kind in ("last seen", "width")]
    steps = [np.abs(np.diff(each.astype(np.int16)[order])).sum(axis=1) for each in (event, *ranks)]
    # An indicator of one rare kind of event hardly changes the order, but all its rows are events.
    marked = (block > np.fmin.reduce(block, axis=1)[:, None]).astype(np.float32)
    size, ill = marked.sum(axis=1), marked @ event.astype(np.float32)
    one_sided = -size * ((ill >= 0.95 * size) | (ill <= 0.05 * size))
    with np.errstate(invalid="ignore"):
        # An entry time is never past the left end, and is often not far below it.
        past = (block > np.where(y["left"] > 0, y["left"], np.inf)).any(axis=1)
        entry_like = np.where(past, 0, -np.nansum(block, axis=1))
    return np.array([*steps, one_sided, entry_like])
