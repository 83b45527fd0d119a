"""A first look at all of a table's columns at once, which clears nearly all of them.

`screening` examines one column at a time, which takes seconds for thousands. Each test here is a
condition that one of its rules needs, so a column that fails them all would have passed there.
"""

from collections.abc import Mapping
from itertools import compress

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask, Outcomes
from intervalbench.data.outcomes import has_event
from intervalbench.data.screening import (
    ENOUGH_ROWS,
    MOST_STATUSES,
    SAMPLE_ROWS,
    as_numbers,
    has_telling_name,
    outcome_times,
    reason_to_leave_out,
    spelt_as_dates,
)

CELLS_A_BLOCK = 2**17


def columns_to_leave_out(
    columns: Mapping[str, Floats | pd.Categorical], y: Outcomes | None, grouped: bool
) -> dict[str, str]:
    """`reason_to_leave_out` for every column that has one."""
    suspects = set(filter(has_telling_name, columns))
    labelled = {name for name, values in columns.items() if isinstance(values, pd.Categorical)}
    suspects |= {name for name in labelled if spelt_as_dates(columns[name])}
    for names in (list(labelled), [name for name in columns if name not in labelled]):
        # A few columns at a time stay in the processor's cache.
        step = 1 + CELLS_A_BLOCK // len(columns[names[0]]) if names else 1
        for some in (names[j : j + step] for j in range(0, len(names), step)):
            block = np.array([as_numbers(columns[name]) for name in some])
            suspects.update(compress(some, _suspects(block, some[0] in labelled, y)))
    return {
        name: why
        for name, values in columns.items()
        if name in suspects and (why := reason_to_leave_out(name, values, y, grouped))
    }


def _suspects(columns: Floats, labelled: bool, y: Outcomes | None) -> Mask:
    """Which of these ``columns``, which lie along the first axis, need a closer look."""
    present, distinct = (~np.isnan(columns)).sum(axis=1), _distinct(columns)
    suspects = (present == 0) | np.isinf(columns).any(axis=1)
    many = distinct >= np.maximum(ENOUGH_ROWS, present / 4)
    suspects[many] |= labelled or _may_be_ids(columns[many], present[many], distinct[many])
    if y is None:
        return suspects
    suspects |= _may_give_status(columns, distinct, has_event(y))
    if not labelled:
        step = max(1, len(y) // SAMPLE_ROWS)
        sample, y, varied = columns[:, ::step], y[::step], (distinct > 3) & ~suspects
        suspects[varied] |= _may_copy_times(sample[varied], y)
        if not y["entry"].any():
            seen = (y["left"] > 0) & (sample > 0)
            suspects |= seen.any(axis=1) & ~(seen & (sample > y["left"])).any(axis=1)
    return suspects


def _distinct(columns: Floats) -> Floats:
    ordered = np.sort(columns, axis=1)
    return (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + (~np.isnan(ordered[:, :1])).sum(axis=1)


def _may_be_ids(columns: Floats, present: Floats, distinct: Floats) -> Mask:
    """Whole numbers that are in order, or of which each could occur equally often."""
    whole = ~(columns > np.floor(columns)).any(axis=1)
    in_order = ~(columns[:, 1:] < columns[:, :-1]).any(axis=1)
    return whole & (in_order | (present % distinct == 0))


def _may_give_status(columns: Floats, distinct: Floats, event: Mask) -> Mask:
    suspects = np.isin((np.isnan(columns) == event).sum(axis=1), [0, len(event)])
    few = distinct <= MOST_STATUSES
    ill, well = (_distinct(columns[few].compress(rows, axis=1)) for rows in (event, ~event))
    suspects[few] |= (ill + well == distinct[few]) & (distinct[few] > 1)
    return suspects


def _may_copy_times(columns: Floats, y: Outcomes) -> Mask:
    narrow = has_event(y) & (y["left"] > 0)
    values = columns[:, narrow]
    outside = (values < y["left"][narrow]) | (values > y["right"][narrow])
    suspects = ~outside.any(axis=1) & (narrow.sum() >= ENOUGH_ROWS)
    width = np.fmax.reduce(columns, axis=1) - np.fmin.reduce(columns, axis=1)
    for times in outcome_times(y):
        order = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
        # A column that mostly rises with the times travels little further than its own width.
        steps = np.abs(np.diff(columns.take(order, axis=1), axis=1))
        suspects |= (len(order) >= 5) & (np.fmax(steps, 0).sum(axis=1) <= 1.25 * width)
    return suspects
