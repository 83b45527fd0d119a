"""The user's codes for a missing value, each for one column or for all of them.

An entry ``-9`` holds in every column, ``smoke=8,9`` holds in one, and ``education!=9`` exempts one.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from intervalbench.data.tables.spelling import label_key, name_key

# A code such as ">=90" names no column.
_FOR_A_COLUMN = re.compile(r"(.+?)(?<![<>])(!?)=(.*)")


class ColumnCodes(NamedTuple):
    """An entry that names a column."""

    column: str
    codes: list[str]
    are_real: bool
    """Whether the entry exempts the column from these codes."""


def for_a_column(entry: str) -> ColumnCodes | None:
    """Return the parts of an entry, or None if it is a code for every column."""
    if not (match := _FOR_A_COLUMN.fullmatch(entry)):
        return None
    return ColumnCodes(match[1].strip(), [x.strip() for x in match[3].split(",")], bool(match[2]))


def named_columns(entries: Iterable[str]) -> list[str]:
    """Return the columns that these entries name."""
    return [each.column for each in map(for_a_column, entries) if each]


def renamed(entries: Iterable[str], theirs: Callable[[str], str | None]) -> list[str]:
    """Return the entries for a table in which ``theirs`` gives each column's name."""
    return [
        f"{theirs(own.column) or own.column}{'!' * own.are_real}={','.join(own.codes)}"
        if (own := for_a_column(entry))
        else entry
        for entry in entries
    ]


def entries_from_options(items: Iterable[str]) -> list[str]:
    """Return the entries in an option that was cut at its commas, as ``-9,smoke=8,9`` is."""
    entries: list[str] = []
    for item in items:
        if entries and for_a_column(entries[-1]) and not for_a_column(item):
            entries[-1] += f",{item}"
        else:
            entries.append(item)
    return entries


def entries_from_mapping(value: object) -> object:
    """Turn ``{"*": -9, "smoke": [8, 9]}`` into entries, and leave any other value as it is."""
    if not isinstance(value, Mapping):
        return value
    return [
        str(code) if column == "*" else f"{column}={code}"
        for column, codes in value.items()
        for code in (codes if isinstance(codes, list | tuple | set | range) else [codes])
    ]


def codes_in(column: str, entries: Collection[str], find: Callable[[str], str | None]) -> list[str]:
    """Return one column's codes. ``find`` gives the table's own spelling of a name."""
    everywhere, by_column = _parsed(tuple(entries))
    own = [each for each in by_column.get(name_key(column), ()) if find(each.column) == column]
    real = {label_key(code) for each in own if each.are_real for code in each.codes}
    codes = [code for code in everywhere if label_key(code) not in real]
    return codes + [code for each in own if not each.are_real for code in each.codes]


@lru_cache(16)
def _parsed(entries: tuple[str, ...]) -> tuple[list[str], dict[str, list[ColumnCodes]]]:
    """The same entries are looked up for each of thousands of columns."""
    by_column = defaultdict(list)
    for each in filter(None, map(for_a_column, entries)):
        by_column[name_key(each.column)].append(each)
    return [entry for entry in entries if not for_a_column(entry)], dict(by_column)
