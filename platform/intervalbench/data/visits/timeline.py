"""Each person's visits in order: which is the baseline, and which two bracket the event."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.codes import likely_codes, placeholder_dates
from intervalbench.data.event_status import split_condition
from intervalbench.data.tables import Table
from intervalbench.data.tables.cells import Cells
from intervalbench.data.tables.dates import holds_dates, read_days, read_split_days
from intervalbench.data.tables.filters import rows_with
from intervalbench.data.visits.deaths import Deaths, find_deaths, within_reporting
from intervalbench.data.visits.placeholders import placeholder_times
from intervalbench.data.visits.recipe import Recipe
from intervalbench.errors import InputError

PER_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}


class Records(NamedTuple):
    """Arrays with one entry for each row of the table of visits."""

    person: Integers
    elapsed: Floats
    """The time since the person's baseline visit."""
    free: Mask
    """Whether the row found the person free of the event."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """Arrays with one entry for each person, in order of id. Times run from the baseline visit."""

    baseline: Table
    """Each person's row at the baseline visit."""
    left: Floats
    right: Floats
    faults: dict[str, Mask]
    """Each reason why a person's visits can't be used, with the people it applies to."""
    reverted: Mask
    """Whether the person was free of the event again after having it."""
    in_years: bool
    """Whether the times are known to be in years."""
    start: Floats
    """The baseline visit's time, as the file counts it."""
    age: Floats
    """Age at the baseline visit. NaN if it is unknown, or the recipe names no age."""
    last: Floats
    """The time of the person's last visit."""
    visits: Integers
    """How many rows the person has."""
    dated: bool
    """Whether the file's times are dates."""
    deaths: Deaths | None
    """None if the recipe names no deaths."""
    records: Records


def build_timeline(table: Table, recipe: Recipe) -> Timeline:
    """Put each person's visits in order, and find the interval in which onset lies."""
    person = number_ids(table, recipe)
    time, per_year, dated = read_times(table, recipe, person)
    event, free = read_statuses(table, recipe)
    count, usable = person.max() + 1, (event | free) & ~np.isnan(time)

    def earliest(times: Floats, rows: Mask) -> Floats:
        least = np.full(count, np.inf)
        np.minimum.at(least, person[rows], times[rows])
        return least

    def anywhere(rows: Mask) -> Mask:
        return np.bincount(person[rows], minlength=count) > 0

    start, onset = earliest(time, usable), earliest(time, usable & event)
    last_free = -earliest(-time, usable & free & (time < onset[person]))
    faults = {
        "no visit with both a time and a status": np.isinf(start),
        "the event is recorded only at a visit with no time": anywhere(event) & np.isinf(onset),
        "two statuses at one visit disagree about the event": anywhere(
            free & (time == onset[person])
        ),
    }
    repeats = pd.DataFrame({"person": person, "time": time})[usable].duplicated().sum()
    table.notes.append(
        f"{len(table):,} visits. Skipped, having no time or no status: {(~usable).sum():,}. "
        f"Repeated: {repeats:,}."
    )
    baseline = _baseline(table, person, (time == start[person]) | np.isinf(start)[person], usable)
    age = np.full(count, np.nan)
    if recipe.age is not None:
        rows = np.flatnonzero(time <= start[person])
        rows = rows[np.lexsort((~usable[rows], time[rows]))]
        since = (start[person[rows]] - time[rows]) / (per_year or 1)
        # The age may date from an earlier visit that had no status, so it is carried forward.
        ages = pd.Series(_ages(table.take(rows), recipe, per_year is not None) + since)
        age = ages.groupby(person[rows]).first().reindex(range(count)).to_numpy()
    start, age = np.where(np.isinf(start), 0, start), np.where(np.isinf(start), np.nan, age)
    ends = last_free, onset, -earliest(-time, ~np.isnan(time))
    left, right, last = ((each - start) / (per_year or 1) for each in ends)
    deaths = None
    if recipe.died is not None:
        found = find_deaths(
            table, recipe, person, time, usable, partial(missing_codes, table, recipe)
        )
        if recipe.deaths_known_for:
            # On a calendar, nothing is known of the time after the file's last record.
            final = float(np.nanmax(found.end)) if dated else np.inf
            span = recipe.deaths_known_for * (per_year or 1)
            found = within_reporting(found, span, final, table.notes)
        end, visit = ((each - start) / (per_year or 1) for each in (found.end, found.last_visit))
        deaths = Deaths(end, found.died, visit)
    return Timeline(
        baseline=baseline,
        left=left.clip(min=0),
        right=right,
        faults=faults,
        reverted=anywhere(free & (time > onset[person])),
        in_years=per_year is not None,
        start=start,
        age=age,
        last=last,
        visits=np.bincount(person),
        dated=dated,
        deaths=deaths,
        records=Records(person, (time - start[person]) / (per_year or 1), free),
    )


def _ages(table: Table, recipe: Recipe, in_years: bool) -> Floats:
    column = str(recipe.age)
    if not in_years and table.name(column) != table.name(recipe.time[0]):
        raise InputError(
            f"To add '{recipe.time[0]}' to an age, give its unit with --unit (`unit`)."
        )
    if table.name(column) == table.name(recipe.time[0]) and recipe.unit not in (None, "years"):
        raise InputError(f"'{column}' can't be both an age in years and a time in {recipe.unit}.")
    age = table.numbers(column, missing_codes(table, recipe, column))
    if (impossible := (age < 0) | (age > 130)).any():
        raise table.fault(impossible, column, "is not an age in years")
    return age


def number_ids(table: Table, recipe: Recipe) -> Integers:
    """Each row's person, numbered in order of id so that the order of the rows doesn't matter."""
    ranks = []
    for column in recipe.id:
        codes, ids = pd.factorize(table.id_keys(column))
        order = sorted(range(len(ids)), key=lambda j: (len(ids[j]), ids[j]))
        ranks.append(np.argsort(order)[codes])
    return np.unique(
        np.ravel_multi_index(ranks, [r.max() + 1 for r in ranks]), return_inverse=True
    )[1]


def read_times(table: Table, recipe: Recipe, person: Integers) -> tuple[Floats, float | None, bool]:
    """Each visit's time, how many of its units make a year (if known), and if it is a date."""
    column, split = recipe.time[0], len(recipe.time) == 3
    missing = missing_codes(table, recipe, column)
    if split or holds_dates(table, column):
        days = (
            read_split_days(table, recipe.time, missing)
            if split
            else read_days(table, column, recipe.date_order, missing)
        )
        _refuse_placeholders(table, recipe, days, placeholder_dates(days))
        return days, PER_YEAR["days"], True
    times = table.numbers(column, missing)
    if np.isinf(times).any():
        raise table.fault(np.isinf(times), column, "is infinite")
    _refuse_placeholders(table, recipe, times, placeholder_times(times, person))
    # A date that has lost its format in Excel, SAS or R is a count of days since some origin.
    serial = not ((times < 5000) | (times > 100_000)).any() and "date" in column.lower()
    if serial and recipe.unit is None:
        return times, PER_YEAR["days"], True
    return times, None if recipe.unit is None else PER_YEAR[recipe.unit], False


def _refuse_placeholders(
    table: Table, recipe: Recipe, times: Floats, suspects: Iterable[tuple[float, str]]
) -> None:
    for time, code in suspects:
        if code not in recipe.real_times:
            advice = (
                f"If so, declare it with --missing {code} (`missing`), and the visit is skipped. "
                f"If it is a real time, say so with --real-times {code} (`real_times`)."
            )
            problem = "looks like a placeholder for an unknown time"
            raise table.fault(times == time, recipe.time[0], problem, advice)


def missing_codes(table: Table, recipe: Recipe, column: str) -> list[str]:
    """The codes that are declared for this column, or for every column with "*"."""
    own = (
        codes for name, codes in recipe.missing.items() if table.find(name) == table.name(column)
    )
    return [*recipe.missing.get("*", []), *(code for codes in own for code in codes)]


def read_statuses(table: Table, recipe: Recipe, needs_events: bool = True) -> tuple[Mask, Mask]:
    """Which visits found the event, and which found the person free of it."""
    column = recipe.status
    labels = table.labels(column, missing_codes(table, recipe, column))
    ignored = rows_with(table, column, recipe.ignore)
    died, death_values = split_condition(recipe.died or "")
    if death_values and table.name(died) == table.name(column):
        ignored |= rows_with(table, column, death_values)
    known = ~labels.isna() & ~ignored
    event = known & rows_with(table, column, recipe.event)
    if needs_events and not event.any():
        raise InputError(
            f"No visit has {' or '.join(recipe.event)} in column '{table.name(column)}'. "
            f"Its values are: {', '.join(labels.categories[:20])}."
        )
    free = known & ~event
    if re.match("[<>]", recipe.event[0]):
        status = np.where(known, table.numbers(column), np.nan)
        for code in likely_codes(status):
            # On a scale that is cut at 9, such as AMD severity, 9 is a real value.
            if not any(str(int(code)) in each for each in (*recipe.event, *recipe.event_free)):
                advice = f"List {code:.0f} under one of `event`, `event_free` and `ignore`."
                raise table.fault(status == code, column, 'looks like a code for "unknown"', advice)
    others = labels[free].remove_unused_categories().categories
    if recipe.event_free:
        if (stray := free & ~rows_with(table, column, recipe.event_free)).any():
            advice = "List it under one of `event`, `event_free` and `ignore`."
            raise table.fault(stray, column, "is an unknown status", advice)
    elif len(others) > 1 and not ignored.any() and not re.match("[<>]", recipe.event[0]):
        raise InputError(
            f"Besides the event, column '{table.name(column)}' has {', '.join(others[:20])}. List "
            "those that mean free of the event with --event-free, and any that say nothing about "
            "it, such as death or unknown, with --ignore."
        )
    return event, free


def _baseline(table: Table, person: Integers, first: Mask, usable: Mask) -> Table:
    """Each person's first visit. If it is recorded twice, one row fills the other's blanks."""
    rows = np.flatnonzero(first)
    rows = rows[np.lexsort((~usable[rows], person[rows]))]
    leading = rows[np.append(True, np.diff(person[rows]) > 0)]
    if len(leading) == len(rows):
        return table.take(rows)
    filled = table.cells.take(rows).frame().groupby(person[rows]).first()
    return replace(table, cells=Cells.from_frame(filled.set_axis(table.cells.row_numbers[leading])))
