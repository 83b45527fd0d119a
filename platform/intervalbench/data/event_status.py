"""A status column, which says who had the event when the times alone do not."""

import re
from collections.abc import Mapping
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from intervalbench.arrays import Floats, Mask
from intervalbench.data.tables import Table
from intervalbench.data.tables.filters import rows_with
from intervalbench.data.tables.spelling import name_key
from intervalbench.errors import InputError

MOST_STATUSES = 10
STATUS_NAMES = re.compile(
    r"(event|cens|censor|censoring|vital|fu)?(status|indicator)|event|delta|outcome|fustat"
    r"|cens|cnsr|censor(ed|ing)?|death|dead|died|fail(ed|ure)?|convert(ed|er)|conversion"
)
"""Names that status columns usually have, as name keys."""
_REVERSIBLE_NAMES = re.compile(r"cens|cnsr|alive|surviv|free|^no[nt]?event")
"""Under such a name, 1 means the event in some files and its absence in others."""
_EVENT_WORDS = {"yes", "y", "true", "event", "dead", "died", "death", "deceased", "failed"}
_NO_EVENT_WORDS = {"no", "n", "false", "noevent", "none", "censor", "censored", "alive"}


def _spelt_as_text(value: object) -> object:
    if not isinstance(value, Mapping) or len(value) != 1:
        return value
    ((column, values),) = value.items()
    return f"{column}={','.join(map(str, np.atleast_1d(values)))}"


type Condition = Annotated[str, BeforeValidator(_spelt_as_text)]
"""A column, perhaps with some values: ``"status"``, ``"status=2,3"`` or ``{"status": [2, 3]}``."""


def split_condition(text: str) -> tuple[str, list[str]]:
    """The column and any values, from ``status``, ``status=2,3`` or ``status>=2``."""
    if not (match := re.fullmatch(r"([^<=>]+?) *(?:=|(?=[<>]))(.+)", text)):
        return text, []
    return match[1], [value.strip() for value in match[2].split(",") if value.strip()]


def read_events(table: Table, condition: str, spans: Mask) -> Mask:
    """Which rows had the event, by the status column that `event` names.

    ``spans`` marks the rows whose times form a closed interval, as an event's usually do.
    """
    column, values = split_condition(condition)
    column, labels = table.name(column), table.labels(column)
    if labels.isna().any():
        advice = "Fill it in, or pick the other rows with `where` (--where)."
        raise table.fault(labels.isna(), column, "gives no status", advice)
    labels = labels.remove_unused_categories()
    listed = ", ".join(labels.categories[:20])
    event = rows_with(table, column, values) if values else _usual(table, column, labels, spans)
    if event is None:
        raise InputError(
            f"Column '{column}' has the values {listed}. Say which of them mean the event, with "
            f"`event: {column}=VALUE` (--event {column}=VALUE). Separate several with commas."
        )
    if values and not event.any():
        raise InputError(
            f"No row has {condition} in {table.source}. The values there are {listed}."
        )
    ill, well = (", ".join(np.unique(labels[rows])[:10]) or "none" for rows in (event, ~event))
    table.notes.append(f"In column '{column}', {ill} is the event and {well} is censoring.")
    return event


def refuse_unnamed_status(table: Table, columns: list[str], left: Floats, right: Floats) -> None:
    """Stop if censored rows would count as events, because their status column is not named.

    Such a column has a value that occurs only where right equals left or is open, and that every
    open row has. If no right end is open, a name such as "status" is evidence enough.
    """
    point, is_open = left == right, ~np.isfinite(right)
    closed, mixed = not is_open.any(), 0 < point.sum() < (~is_open).sum()
    found = {}
    for name in columns:
        named = closed and bool(STATUS_NAMES.fullmatch(name_key(name)))
        if not (named or mixed):
            continue
        codes, levels = pd.factorize(table.column(name))
        if 1 < len(levels) <= MOST_STATUSES:
            rows, points, opens = (np.bincount(codes + 1, each) for each in (None, point, is_open))
            censored = (points + opens >= 0.99 * rows) & (opens == is_open.sum())
            # This is minus the log of the chance that so many rows would all have right = left.
            surprise = -points[censored].max(initial=0) * np.log(point[~is_open].mean() or 1)
            if named or surprise > np.log(len(columns) * 1e4):
                found[name] = surprise
    if found:
        name = max(found, key=found.__getitem__)
        facts = "Every row has a right end, so every row counts as an event"
        if not closed:
            facts = f"{point.sum():,} rows have right equal to left, and count as events"
        raise InputError(
            f"{facts}, yet column '{name}' looks like an event status. If it is, name it with "
            f"`event: {name}` (--event {name}). Otherwise choose `drop: {name}` (--drop {name}) "
            f"or `keep: {name}` (--keep {name})."
        )


def _usual(table: Table, column: str, labels: pd.Categorical, spans: Mask) -> Mask | None:
    """The events, where the usual codes or the times show them and the two don't disagree."""
    if len(labels.categories) > 2:
        return None
    by_code = _by_convention(table, column, labels)
    first = labels.codes == 0
    split = (rows for rows in (first, ~first) if not spans[~rows].any() and (~rows).any())
    by_times = next((rows for rows in split if spans.any() and spans[rows].mean() > 0.5), None)
    if by_code is None or by_times is None:
        return by_times if by_code is None else by_code
    return by_code if np.array_equal(by_code, by_times) else None


def _by_convention(table: Table, column: str, labels: pd.Categorical) -> Mask | None:
    keys = [name_key(level) if level[0] != "-" else level for level in labels.categories]
    if _REVERSIBLE_NAMES.search(name_key(column)) and all(
        len(key) <= 3 or key in ("true", "false") for key in keys
    ):
        return None
    event, free = (np.isin(keys, list(words)) for words in (_EVENT_WORDS, _NO_EVENT_WORDS))
    if event.sum() == 1 or free.sum() == 1:
        return (event if event.sum() == 1 else ~free)[labels.codes]
    try:
        codes = table.numbers(column)
    except InputError:
        return None
    # As in R's Surv, the codes are 0 and 1, or else 1 and 2. The higher one is the event.
    return next((codes == k for k in (1, 2) if np.isin(codes, [k - 1, k]).all()), None)
