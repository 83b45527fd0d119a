"""Columns that must not become predictors unasked: identifiers, and the outcome in disguise."""

import re

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import has_event
from intervalbench.data.tables.spelling import name_key
from intervalbench.errors import InputError

ENOUGH_ROWS = 20
"""With fewer rows than this, a pattern in the values may be chance."""
SAMPLE_ROWS = 2000
MOST_STATUSES = 5

_ID_WORD = re.compile(r"(^|[\W_])(?i:id)$|^(?i:id)[\W_]|[a-z]I[Dd]$")
_ID_NAMES = re.compile(
    r"(r|p|s|i|f|e|u|pt|pat|nacc|u?subj|study|sample|record|case|fam|family)id|mrn|idno|identifier"
    r"|(subject|subj|patient|participant|person|individual)(id|no|nr|num|number|code)?"
    r"|row(name|names|number|num|id)?|obs"
)
_ROW_NUMBER_NAMES = re.compile(r"X(\.\d+)?|\.\.\.\d+")
_ENTRY_NAMES = re.compile(
    r"(delayed|study)?entry(time|age)?|(age|time)(at|of)?entry|(left)?trunc(ation)?(time|age)?"
    r"|t0|t?start|enter"
)
_STATUS_NAMES = re.compile(r"(event|cens|censor|censoring)?(status|indicator)|event|delta|outcome")
_OUTCOME_NAMES = re.compile(
    r"cens|censor(ed|ing)?(type|time)?|(event|true|surv|survival|fu|onset)?time|timetoevent"
    r"|followup(time|days|months|years)?|midpoint|death|dead|died|convert(ed|er)|conversion"
)
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?([ T].*)?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\3\d{2,4}")


def reason_to_leave_out(
    name: str, values: Floats | pd.Categorical, y: Outcomes | None, grouped: bool
) -> str | None:
    """Why this column is no predictor, or None if it is one.

    Raises where leaving it out would not be enough: people would straddle folds, or delayed entry
    or censoring would be ignored. A new rule here needs a first test in `suspects` too.
    """
    labelled = isinstance(values, pd.Categorical)
    numbers = as_numbers(values)
    present = numbers[~np.isnan(numbers)]
    if not len(present):
        return "is empty"
    if isinstance(values, pd.Categorical) and spelt_as_dates(values):
        return "holds dates"
    key = name_key(name)
    named_id = _ID_WORD.search(name) or _ID_NAMES.fullmatch(key)
    # A long column of measurements is no identifier, so its first rows say enough.
    measured = not named_id and (present[:SAMPLE_ROWS] != present[:SAMPLE_ROWS].round()).any()
    distinct = len(pd.unique(present[:SAMPLE_ROWS] if measured else present))
    if not (measured or labelled) and _like_row_numbers(name, present, distinct):
        return "looks like an identifier (R's row numbers)"
    if named_id or (not measured and _like_ids(present, distinct, labelled)):
        if distinct < len(present) and not grouped:
            raise InputError(
                f"Column '{name}' looks like an identifier, and its values repeat. If it names "
                f"the person, keep their rows in one fold with {_option('group', name)}. "
                f"Otherwise choose {_drop_or_keep(name)}."
            )
        return "looks like an identifier"
    return None if y is None else _reason_in_outcome(name, numbers, distinct, labelled, y)


def as_numbers(values: Floats | pd.Categorical) -> Floats:
    """A column's numbers, or the positions of its categories, with NaN for blanks."""
    if isinstance(values, pd.Categorical):
        return np.where(values.codes < 0, np.nan, values.codes)
    return values


def spelt_as_dates(labels: pd.Categorical) -> bool:
    return all(map(_DATE.fullmatch, labels.categories.tolist()[:20]))


def has_telling_name(name: str) -> bool:
    """Whether the name is one of an identifier, of row numbers or of an outcome."""
    named_id = _ID_WORD.search(name) or _ID_NAMES.fullmatch(name_key(name))
    return bool(named_id or _ROW_NUMBER_NAMES.fullmatch(name)) or named_like_outcome(name)


def outcome_times(y: Outcomes) -> tuple[Floats, ...]:
    """The times that a column might have copied."""
    event, left, right = has_event(y), y["left"], y["right"]
    last_seen, midpoint = np.where(event, right, left), np.where(event, (left + right) / 2, left)
    return left, right, last_seen, midpoint, right - left


def named_like_outcome(name: str) -> bool:
    key = name_key(name)
    return bool(_STATUS_NAMES.fullmatch(key) or _OUTCOME_NAMES.fullmatch(key))


def reason_in_values(numbers: Floats, distinct: int, labelled: bool, y: Outcomes) -> str | None:
    """How a column with this many ``distinct`` values gives away the outcome, if it does."""
    step = max(1, len(y) // SAMPLE_ROWS)
    if _gives_status(numbers, distinct, y):
        return "tells who had the event"
    if not labelled and distinct > 3 and _copies_times(numbers[::step], y[::step]):
        return "follows the outcome's times"
    return None


def _reason_in_outcome(
    name: str, numbers: Floats, distinct: int, labelled: bool, y: Outcomes
) -> str | None:
    key, step = name_key(name), max(1, len(y) // SAMPLE_ROWS)
    if not labelled and _like_entry(key, numbers[::step], y[::step]) and not y["entry"].any():
        raise InputError(
            f"Column '{name}' looks like delayed-entry times. If it is, name it with "
            f"{_option('entry', name)}. Otherwise choose {_drop_or_keep(name)}."
        )
    if _STATUS_NAMES.fullmatch(key) and distinct > 1 and has_event(y).all():
        raise InputError(
            f"Every row has a right end, so every row counts as an event, yet there is a column "
            f"'{name}'. Leave the right end blank where there was no event, or choose "
            f"{_drop_or_keep(name)}."
        )
    if named_like_outcome(name):
        return "is named like an outcome"
    return reason_in_values(numbers, distinct, labelled, y)


def _option(key: str, name: str) -> str:
    return f"`{key}: {name}` (--{key} {name})"


def _drop_or_keep(name: str) -> str:
    return f"{_option('drop', name)} or {_option('keep', name)}"


def _like_row_numbers(name: str, values: Floats, distinct: int) -> bool:
    """R gives these names to the row numbers of a file it wrote. Rows may since have moved."""
    if not _ROW_NUMBER_NAMES.fullmatch(name) or distinct < len(values) or values.min() < 0:
        return False
    return distinct >= ENOUGH_ROWS or bool((np.diff(values) > 0).all())


def _like_ids(values: Floats, distinct: int, labelled: bool) -> bool:
    if distinct < max(ENOUGH_ROWS, len(values) / 4):
        return False
    if labelled:
        return True
    if np.isinf(values).any() or (values % 1).any():
        return False
    gapless = np.ptp(values) + 1 == distinct
    in_order = bool((np.diff(values) >= 0).all())
    if distinct < len(values):
        evenly = len(values) % distinct == 0 and np.ptp(np.unique_counts(values).counts) == 0
        return bool(evenly or (gapless and in_order and values[0] <= 1))
    same_length = len(values) >= 100 and 10_000 <= values.min() > values.max() / 2
    return bool(gapless or in_order or same_length)


def _like_entry(key: str, values: Floats, y: Outcomes) -> bool:
    seen = (y["left"] > 0) & (values > 0)
    entry, left = values[seen], y["left"][seen]
    if not seen.any() or (entry > left).any() or (entry == left).all():
        return False
    if _ENTRY_NAMES.fullmatch(key):
        return True
    # People who were never seen again have left == entry, at all sorts of times.
    return len(np.unique(entry[entry == left])) >= ENOUGH_ROWS / 2 and np.mean(entry == left) < 0.5


def _gives_status(values: Floats, distinct: int, y: Outcomes) -> bool:
    event, blank = has_event(y), np.isnan(values)
    if len(y) < ENOUGH_ROWS or not 5 <= np.count_nonzero(event) <= len(y) - 5:
        return False
    if (blank == event).all() or (blank != event).all():
        return True
    # The first rows clear nearly every column.
    if distinct > MOST_STATUSES or set(values[:50][event[:50]]) & set(values[:50][~event[:50]]):
        return False
    with_event, without = pd.unique(values[event & ~blank]), pd.unique(values[~event & ~blank])
    return len(with_event) + len(without) == distinct > 1 and (~blank).sum() >= ENOUGH_ROWS


def _copies_times(values: Floats, y: Outcomes) -> bool:
    """Whether the column ranks the rows as one of the outcome's times does, in whatever unit."""
    event, left, right = has_event(y), y["left"], y["right"]
    for times in outcome_times(y):
        rows = np.isfinite(times) & np.isfinite(values)
        if rows.sum() >= 5 and np.array_equal(times[rows], values[rows]):
            return True
        if rows.sum() >= ENOUGH_ROWS:
            ordered = values[rows][np.argsort(times[rows], kind="stable")]
            steps = np.diff(ordered)
            up, down = steps.clip(min=0).sum(), -steps.clip(max=0).sum()
            if min(up, down) < 0.1 * max(up, down) and len(np.unique(times[rows])) >= 5:
                return True
    # The true onset, which a simulation may have left in the file, lies inside every interval.
    narrow = event & (left > 0) & ~np.isnan(values)
    low, high, values = left[narrow], right[narrow], values[narrow]
    if len(values) < ENOUGH_ROWS or not ((low <= values) & (values <= high)).all():
        return False
    # Intervals that are wide enough hold each other's values too.
    others = np.roll(values, len(values) // 2)
    return bool(np.ptp(low) > 0 and np.mean((low <= others) & (others <= high)) < 0.8)
