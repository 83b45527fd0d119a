"""Dates as they are typed. Day and month are never told apart by guessing."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats
from intervalbench.data.tables.spelling import label_key
from intervalbench.data.tables.table import Table
from intervalbench.errors import InputError

DateOrder = Literal["dmy", "mdy"]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(r"(t|,? (at )?)\d\d?:\d\d.*$|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_FIRST = re.compile(r"(\d{4})\W+(\d\d?)\W+(\d\d?)|((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)")


def holds_dates(table: Table, column: str) -> bool:
    sample = _texts(table.take(np.arange(min(len(table), 1000))), column)
    return 2 * sum(_parts(text, "dmy") is not None for text in sample) > len(sample)


def read_days(
    table: Table, column: str, order: DateOrder | None = None, missing: Collection[str] = ()
) -> Floats:
    """Each date as a count of days from the year 1, or NaN where it is blank or ``missing``."""
    texts, codes = _texts(table, column, missing), table.labels(column, missing).codes
    order = order or _order(table, column, texts)
    days = np.array([*(_day(_parts(text, order)) for text in texts), np.nan])[codes]
    if (unread := np.isnan(days) & (codes >= 0)).any():
        raise table.fault(unread, column, "is not a date")
    return _without_dates(days, missing)


def read_split_days(table: Table, columns: Sequence[str], missing: Collection[str] = ()) -> Floats:
    """``read_days`` for a date that is kept in three columns: year, month and day."""
    parts = np.column_stack([table.numbers(column) for column in columns])
    blank = np.isnan(parts).any(axis=1)
    frame = pd.DataFrame(parts, columns=["year", "month", "day"])
    days = (pd.to_datetime(frame, errors="coerce") - pd.Timestamp(0)).dt.days.to_numpy(float)
    if (unread := np.isnan(days) & ~blank).any():
        raise table.fault(unread, columns[2], f"makes no date with {columns[0]} and {columns[1]}")
    return _without_dates(days + date(1970, 1, 1).toordinal(), missing)


def _without_dates(days: Floats, missing: Collection[str]) -> Floats:
    """A code written as 1900-01-01 matches that day, however the file spells it."""
    codes = [_day(_parts(code, "dmy")) for code in missing if _YEAR_FIRST.fullmatch(code)]
    return np.where(np.isin(days, codes), np.nan, days)


def _texts(table: Table, column: str, missing: Collection[str] = ()) -> list[str]:
    return [_CLOCK.sub("", label_key(text)) for text in table.labels(column, missing).categories]


def _orders_shown(texts: Iterable[str]) -> dict[DateOrder, str]:
    """Each order that some date can only be read in, with that date."""
    matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    day_at: dict[DateOrder, int] = {"dmy": 1, "mdy": 3}
    return {order: m[0] for order, j in day_at.items() for m in matches if int(m[j]) > 12}


def _order(table: Table, column: str, texts: list[str]) -> DateOrder:
    unsure = [m for text in texts if (m := _YEAR_LAST.fullmatch(text)) and int(m[1]) != int(m[3])]
    shown = _orders_shown(texts)
    if len(shown) > 1:
        raise InputError(
            f"Column '{column}' of {table.source} mixes day-first dates ({shown['dmy']}) with "
            f"month-first ones ({shown['mdy']}). Write them all as 2010-04-03."
        )
    # Dots are written only where the day comes first.
    if not shown and all(match[2] == "." for match in unsure):
        return "dmy"
    # Another column, such as the date of birth, may settle it.
    shown = shown or _orders_shown(table.cells.take(slice(1000)).texts(200))
    if len(shown) == 1:
        return next(iter(shown))
    raise InputError(
        f"Column '{column}' of {table.source} has dates such as {unsure[0][0]}, and nothing says "
        "whether the day or the month comes first. Give --date-order dmy or mdy (`date_order`)."
    )


def _parts(text: str, order: DateOrder) -> tuple[int, ...] | None:
    """Year, month and day."""
    if match := _YEAR_FIRST.fullmatch(text):
        return tuple(int(part) for part in match.groups() if part)
    if match := _YEAR_LAST.fullmatch(text):
        day, month = (match[1], match[3]) if order == "dmy" else (match[3], match[1])
        return _year(match[4]), int(month), int(day)
    months = [word[:3] for word in re.findall("[a-z]+", text) if word[:3] in _MONTHS]
    numbers = re.findall(r"\d+", text)
    if len(months) != 1 or len(numbers) != 2:
        return None
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _year(year), _MONTHS.index(months[0]) + 1, int(day)


def _year(digits: str) -> int:
    """A two-digit year is the latest such year that isn't in the future."""
    now = date.today().year
    return int(digits) if len(digits) > 2 else now - (now - int(digits)) % 100


def _day(parts: tuple[int, ...] | None) -> float:
    try:
        return np.nan if parts is None else date(*parts).toordinal()
    except (ValueError, OverflowError):
        return np.nan
