"""Each person's death or last news, from a table of visits.

A death may be a row of its own, or be given in columns that are repeated on any of a person's rows.
"""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.codes import placeholder_dates
from intervalbench.data.death_columns import FAR_PAST_VISITS, holds_times_of_death, read_died
from intervalbench.data.event_status import split_condition
from intervalbench.data.tables import Table
from intervalbench.data.tables.dates import holds_dates, read_days, read_split_days
from intervalbench.data.visits.recipe import Recipe
from intervalbench.errors import InputError

_EPOCH = date(1970, 1, 1).toordinal()


class Deaths(NamedTuple):
    """Arrays with one entry for each person."""

    end: Floats
    """The time of death or of the last news. It is NaN for a death whose time is unknown."""
    died: Mask
    last_visit: Floats
    """The time of the last visit that had a status, which may be after onset."""


class _Span(NamedTuple):
    """The earliest and the latest time that each row allows. They differ if it gives no day."""

    earliest: Floats
    latest: Floats
    column: str


def find_deaths(
    table: Table,
    recipe: Recipe,
    person: Integers,
    time: Floats,
    usable: Mask,
    missing: Callable[[str], list[str]],
) -> Deaths:
    """Who died, and everyone's end, in the file's own times.

    ``usable`` marks the visits that have a time and a status. ``missing`` gives a column's codes.
    """

    def latest(values: Floats, rows: Mask) -> Floats:
        found = np.full(person.max() + 1, np.nan)
        np.fmax.at(found, person[rows], values[rows])
        return found

    column, end = split_condition(str(recipe.died))[0], recipe.end
    news = _read_span(table, recipe, end, time, missing) if end else None
    if holds_times_of_death(table, str(recipe.died), end[0] if end else None, missing(column)):
        death = _read_span(table, recipe, [column], time, missing)
        marked = ~np.isnan(death.earliest)
    else:
        marked = read_died(table, str(recipe.died), missing(column)) == 1
        if news is None and table.name(column) != table.name(recipe.status):
            raise InputError(
                "`died` (--died) needs `end` (--end): the column with the time of death. If a "
                "death has a row of its own, give the column of the visits' times."
            )
        death = news or _Span(time, time, recipe.time[0])

    visit, died = latest(time, usable), latest(1.0 * marked, marked) == 1
    first, last = latest(death.earliest, marked), latest(death.latest, marked)
    blank = marked & np.isnan(last)[person] & table.labels(death.column).isna()
    if blank.any():
        advice = (
            "Fill it in or, to exclude the person, write a code that is listed under `missing`."
        )
        raise table.fault(blank, death.column, "gives no time for the death", advice)
    if (early := marked & (death.latest < visit[person])).any():
        raise table.fault(early, death.column, "puts the death before one of the person's visits")
    if (clash := marked & (death.latest < first[person])).any():
        raise table.fault(clash, death.column, "is not the time of death that another row gives")

    heard = visit if news is None else np.fmax(visit, latest(news.earliest, ~marked))
    # A death in a known month or year is put halfway through what remains of it after the visits.
    ends = np.where(died, (np.maximum(first, visit) + last) / 2, heard)
    return Deaths(ends, died, visit)


def within_reporting(deaths: Deaths, span: float, final: float, notes: list[str]) -> Deaths:
    """Follow everyone for ``span`` after their last visit, but not past the ``final`` time."""
    limit = np.fmin(deaths.last_visit + span, final)
    if (late := deaths.died & (deaths.end > limit)).any():
        notes.append(f"{late.sum():,} death(s) came later than `deaths_known_for`: not counted.")
    died = deaths.died & ~late
    return Deaths(np.where(died, deaths.end, limit), died, deaths.last_visit)


def _read_span(
    table: Table,
    recipe: Recipe,
    columns: list[str],
    visits: Floats,
    missing: Callable[[str], list[str]],
) -> _Span:
    """Times on the clock of the ``visits``, from one column or from a year, a month and a day."""
    column, visit_column = columns[0], recipe.time[0]
    dated = len(recipe.time) == 3 or holds_dates(table, visit_column)
    empty = table.labels(column, missing(column)).isna().all()
    if not empty and dated != (len(columns) > 1 or holds_dates(table, column)):
        raise InputError(
            f"Give '{column}' in the same way as '{visit_column}': both as dates, or both as "
            "numbers in one unit. A date may also be in columns of its own: year, month, day."
        )
    if len(columns) > 1:
        return _split_span(table, columns, missing)
    if dated:
        times = read_days(table, column, recipe.date_order, missing(column))
        far = np.isin(times, [day for day, _ in placeholder_dates(np.append(visits, times))])
    else:
        times = table.numbers(column, missing(column))
        far = np.isinf(times) | (times > FAR_PAST_VISITS * np.nanmax(np.abs(visits)))
    if far.any() and table.name(column) not in map(table.find, recipe.keep):
        advice = (
            f"Give it in the unit of '{visit_column}' or, if it is a code, list it under `missing` "
            f"(--missing). If it is a real time, use `keep: {column}` (--keep {column})."
        )
        raise table.fault(far, column, "is far from every visit", advice)
    return _Span(times, times, column)


def _split_span(table: Table, columns: list[str], missing: Callable[[str], list[str]]) -> _Span:
    """The first and last days of each row's year, month or day, whichever is the finest known."""
    year, month, *days = (table.numbers(name, missing(name)) for name in columns)
    for name, values, low, high in ((columns[0], year, 1800, 2200), (columns[1], month, 1, 12)):
        if (odd := (values < low) | (values > high)).any():
            advice = "If it is a code, list it under `missing` (--missing)."
            raise table.fault(odd, name, "is no part of a date", advice)
    since_epoch = 12 * (year - 1970)
    months = since_epoch + np.where(np.isnan(month), [[0], [12]], month - [[1], [0]])
    starts = np.nan_to_num(months).astype(int).astype("datetime64[M]").astype("datetime64[D]")
    span = np.where(np.isnan(year), np.nan, starts.astype(int) + _EPOCH - np.array([[0], [1]]))
    if days:
        whole = pd.notna(year + month + days[0])
        span[:, whole] = read_split_days(table.take(whole), columns)
    return _Span(span[0], span[1], columns[0])
