"""Dates as they are typed. dateutil reads them, but is never left to guess day from month."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
from dateutil import parser

from intervalbench.arrays import Floats
from intervalbench.data.tables.numerals import is_number
from intervalbench.data.tables.spelling import label_key
from intervalbench.data.tables.table import Table
from intervalbench.errors import InputError

DateOrder = Literal["dmy", "mdy"]

_CLOCK = re.compile(r"(t|,? (at )?)\d\d?:\d\d.*$")
_COMPACT = re.compile(r"(19|20)\d{6}")
_EITHER_ORDER = re.compile(r"(?:[a-z]+\W+)?(\d\d?)(\W+)(\d\d?)\W+\d+")
"""A date such as 03/04/2010, with or without a weekday before it."""


class _Spellings(parser.parserinfo):
    """Where dateutil's own reading of a date doesn't suit a cohort's files."""

    def month(self, name: str) -> int | None:
        return super().month(name[:3])

    def weekday(self, name: str) -> int | None:
        return super().weekday(name[:3])

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        # A two-digit year is in the past, as a birth in 45 is. dateutil would give 2045.
        now = date.today().year
        return year if century_specified or year > 99 else now - (now - year) % 100


_PARSER = parser.parser(_Spellings())


def holds_dates(table: Table, column: str) -> bool:
    """Say whether most of the distinct values at the top of a column are dates."""
    texts = _texts(table.take(np.arange(min(len(table), 1000))), column)[:100]
    dates = sum(not (np.isnan(_day(x, "dmy")) and np.isnan(_day(x, "mdy"))) for x in texts)
    return 2 * dates > len(texts)


def read_days(
    table: Table, column: str, order: DateOrder | None = None, missing: Collection[str] = ()
) -> Floats:
    """Return each date as a count of days from the year 1, or NaN if it is blank or ``missing``."""
    texts, codes = _texts(table, column, missing), table.labels(column, missing).codes
    order = order or _order(table, column, texts)
    days = np.array([*(_day(text, order) for text in texts), np.nan])[codes]
    if (unread := np.isnan(days) & (codes >= 0)).any():
        raise table.fault(unread, column, "is not a date")
    return _without_dates(days, missing)


def order_of_dates(table: Table, column: str, missing: Collection[str] = ()) -> DateOrder | None:
    """Return the order in which `read_days` reads the column, or None if no date depends on it."""
    texts = _texts(table, column, missing)
    return _order(table, column, texts) if any(map(_EITHER_ORDER.fullmatch, texts)) else None


def read_split_days(table: Table, columns: Sequence[str], missing: Collection[str] = ()) -> Floats:
    """Do as ``read_days`` does, for a date that is kept in three columns: year, month and day."""
    parts = np.column_stack([table.numbers(column) for column in columns])
    blank = np.isnan(parts).any(axis=1)
    frame = pd.DataFrame(parts, columns=["year", "month", "day"])
    days = (pd.to_datetime(frame, errors="coerce") - pd.Timestamp(0)).dt.days.to_numpy(float)
    if (unread := np.isnan(days) & ~blank).any():
        raise table.fault(unread, columns[2], f"makes no date with {columns[0]} and {columns[1]}")
    return _without_dates(days + date(1970, 1, 1).toordinal(), missing)


def _without_dates(days: Floats, missing: Collection[str]) -> Floats:
    """A missing code written as 1900-01-01 matches that day, however the file spells it."""
    codes = [_day(code, "dmy") for code in missing if not _EITHER_ORDER.fullmatch(code)]
    return np.where(np.isin(days, codes), np.nan, days)


def _texts(table: Table, column: str, missing: Collection[str] = ()) -> list[str]:
    return [_CLOCK.sub("", label_key(text)) for text in table.labels(column, missing).categories]


@lru_cache(50_000)
def _day(text: str, order: DateOrder) -> float:
    """Return the day's number, or NaN unless the text gives a whole date, in this order."""
    if not re.search(r"\d\d", text) or (is_number(text) and not _COMPACT.fullmatch(text)):
        return np.nan
    with suppress(ValueError):
        return date.fromisoformat(text).toordinal()
    match = _EITHER_ORDER.fullmatch(text)
    with suppress(ValueError, ArithmeticError):
        # dateutil takes whatever a date lacks from the default, so two defaults expose a gap.
        first, second = (
            _PARSER.parse(text, default, ignoretz=True, dayfirst=bool(match) and order == "dmy")
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
        # It also swaps day and month in silence, if the date is impossible as it stands.
        if first == second and (not match or first.day == int(match[1 if order == "dmy" else 3])):
            return first.toordinal()
    return np.nan


def _orders_shown(texts: Iterable[str]) -> dict[DateOrder, str]:
    """Return each order that some date can only be read in, with that date."""
    matches = [match for text in texts if (match := _EITHER_ORDER.fullmatch(text))]
    day_at: dict[DateOrder, int] = {"dmy": 1, "mdy": 3}
    return {
        order: match[0]
        for order, j in day_at.items()
        for match in matches
        if int(match[j]) > 12 and not np.isnan(_day(match[0], order))
    }


def _order(table: Table, column: str, texts: list[str]) -> DateOrder:
    unsure = [m for x in texts if (m := _EITHER_ORDER.fullmatch(x)) and int(m[1]) != int(m[3])]
    shown = _orders_shown(texts)
    if len(shown) > 1:
        raise InputError(
            f"Column '{column}' of {table.source} mixes day-first dates ({shown['dmy']}) with "
            f"month-first ones ({shown['mdy']}). Write them all as 2010-04-03."
        )
    # Dots are written only where the day comes first.
    if not shown and all(match[2][0] == "." for match in unsure):
        return "dmy"
    # Another column, such as the date of birth, may settle it.
    shown = shown or _orders_shown(table.cells.take(slice(1000)).texts(200))
    if len(shown) == 1:
        return next(iter(shown))
    raise InputError(
        f"Column '{column}' of {table.source} has dates such as {unsure[0][0]}, and nothing says "
        "whether the day or the month comes first. Give --date-order dmy or mdy (`date_order`)."
    )
