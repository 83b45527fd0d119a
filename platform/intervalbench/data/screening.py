"""Which of a table's columns must not become predictors unasked, and why.

The rules that look at values are in `identifiers`, `leakage` and `onset_columns`. Names are only a
second safeguard, for what values can't show, such as a column of deaths beside an outcome of onset.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data import leakage
from intervalbench.data.death_columns import DEATH_NAMES
from intervalbench.data.event_status import STATUS_NAMES
from intervalbench.data.identifiers import is_identifier, named_like_id
from intervalbench.data.outcomes import (
    deaths_as_events,
    has_delayed_entry,
    has_died,
    has_event,
    has_follow_up,
    without_death,
)
from intervalbench.data.shortlist import shortlist
from intervalbench.data.tables.spelling import name_key

Columns = Mapping[str, Floats | pd.Categorical]

MOST_ROWS = 20_000
"""A longer table is compared with its outcome on a random sample of this many rows."""
COLUMNS_COMPARED = 50
"""The rows that share a possible identifier are compared in this many other columns."""

_ENTRY_NAMES = re.compile(
    r"(delayed|study)?entry(time|age)?|(age|time)(at|of)?entry|(left)?trunc(ation)?(time|age)?"
    r"|t0|t?start|enter"
)
_TIME_NAMES = re.compile(
    r"censor(ed|ing)?(type|time)|(event|true|surv|survival|fu|onset)?time|timetoevent"
    r"|followup(time|days|months|years)?|midpoint"
)
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?([ T].*)?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\3\d{2,4}")


class Finding(NamedTuple):
    """Why a column is not a predictor."""

    reason: str
    """Words that follow the column's name, such as "tells who had the event"."""
    role: str | None = None
    """The role that it seems to have, if leaving it out would still give a wrong answer."""
    of_death: bool = False
    """Whether it seems to say who died, or when."""


def screen(columns: Columns, y: Outcomes | None) -> dict[str, Finding]:
    """The columns that are identifiers, dates or empty, or that give away the outcome ``y``."""
    numbers = {name: as_numbers(values) for name, values in columns.items()}
    labelled = {name for name, values in columns.items() if isinstance(values, pd.Categorical)}
    examined = shortlist(numbers, y)
    others = list(islice(numbers.values(), COLUMNS_COMPARED))
    found = {}
    for name, values in numbers.items():
        if name in labelled and _spelt_as_dates(columns[name]):
            found[name] = Finding("holds dates")
        elif name not in examined and not _has_telling_name(name):
            continue
        elif not len(present := values[np.isfinite(values)]):
            if np.isnan(values).all():
                found[name] = Finding("is empty")
        elif is_identifier(name, values, name in labelled, others):
            repeats = len(pd.unique(present)) < len(present)
            found[name] = Finding("looks like an identifier", "group" if repeats else None)
        else:
            examined.add(name)
    if y is not None:
        rest = {name: numbers[name] for name in numbers if name in examined and name not in found}
        found |= _outcome_findings(rest, labelled, without_death(y), len(columns))
        found |= _death_findings({k: v for k, v in columns.items() if k not in found}, y)
    return {name: found[name] for name in columns if name in found}


def outcome_leaks(columns: Columns, y: Outcomes) -> dict[str, str]:
    """Only the columns that give away the outcome, each with the reason."""
    numbers = {name: as_numbers(values) for name, values in columns.items()}
    labelled = {name for name, values in columns.items() if isinstance(values, pd.Categorical)}
    examined = shortlist(numbers, y)
    numbers = {k: values for k, values in numbers.items() if k in examined or _has_telling_name(k)}
    found = _outcome_findings(numbers, labelled, without_death(y), len(columns))
    found = _death_findings(columns, y) | found
    return {name: finding.reason for name, finding in found.items() if finding.role is None}


def as_numbers(values: Floats | pd.Categorical) -> Floats:
    """A column's numbers, or the positions of its categories, with NaN for blanks."""
    if isinstance(values, pd.Categorical):
        return np.where(values.codes < 0, np.nan, values.codes)
    return values


def _outcome_findings(
    numbers: Mapping[str, Floats], labelled: set[str], y: Outcomes, columns: int
) -> dict[str, Finding]:
    rows = np.flatnonzero(has_follow_up(y))
    if len(rows) > MOST_ROWS:
        rows = np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False)
    sample = {name: np.where(np.isinf(v[rows]), np.nan, v[rows]) for name, v in numbers.items()}
    found, delayed, followed = {}, has_delayed_entry(y), y[rows]
    for name, values in sample.items():
        key, distinct = name_key(name), len(pd.unique(values[~np.isnan(values)]))
        numeric, named_entry = name not in labelled, bool(_ENTRY_NAMES.fullmatch(key))
        if numeric and not delayed and leakage.looks_like_entry(numbers[name], y, named_entry):
            found[name] = Finding("looks like delayed-entry times", "entry")
        elif leakage.gives_status(values, not numeric, followed, columns):
            found[name] = Finding("tells who had the event")
        elif numeric and distinct > 3 and leakage.gives_times(values, followed):
            found[name] = Finding("follows the outcome's times")
        elif DEATH_NAMES.fullmatch(key):
            found[name] = Finding("is named like an outcome", of_death=True)
        elif numeric and leakage.looks_like_end(values, followed):
            found[name] = Finding("looks like the time of death or of last news", of_death=True)
        elif _named_like_outcome(key):
            found[name] = Finding("is named like an outcome")
    for group in _indicator_sets(sample, followed, columns):
        for name in group:
            rest = ", ".join(f"'{other}'" for other in group if other != name)
            found.setdefault(name, Finding(f"tells who had the event, together with {rest}"))
    return found


def _death_findings(columns: Columns, y: Outcomes) -> dict[str, Finding]:
    """The same rules again, with death as the event."""
    leaks = outcome_leaks(columns, deaths_as_events(y)) if has_died(y).any() else {}
    return dict.fromkeys(leaks, Finding("tells who died, or when", of_death=True))


def _indicator_sets(
    numbers: Mapping[str, Floats], y: Outcomes, columns: int
) -> Iterator[list[str]]:
    """Each set of two or more columns that together give the status."""
    event = has_event(y)
    for side in (event, ~event):
        marks = {name: leakage.one_sided_rows(values, side) for name, values in numbers.items()}
        marks = {name: rows for name, rows in marks.items() if rows.any()}
        while group := leakage.covering_columns(marks, side, columns):
            marks = {name: rows for name, rows in marks.items() if name not in group}
            if len(group) > 1:
                yield group


def _named_like_outcome(key: str) -> bool:
    return any(names.fullmatch(key) for names in (STATUS_NAMES, _TIME_NAMES, DEATH_NAMES))


def _has_telling_name(name: str) -> bool:
    key = name_key(name)
    return named_like_id(name) or _named_like_outcome(key) or bool(_ENTRY_NAMES.fullmatch(key))


def _spelt_as_dates(labels: Floats | pd.Categorical) -> bool:
    texts = labels.categories.tolist()[:20] if isinstance(labels, pd.Categorical) else []
    return bool(texts) and all(map(_DATE.fullmatch, texts))
