"""Finding the table in a file: on which sheet, under which titles, and above which totals."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from intervalbench.data import limits
from intervalbench.data.tables.cells import Cells
from intervalbench.data.tables.numerals import is_number
from intervalbench.data.tables.spelling import find_name, match_name, name_key, tidy
from intervalbench.errors import InputError

HEADER_WITHIN = 50
"""The header is looked for in this many rows."""

_LETTER = re.compile(r"[^\W\d]")
_TOTALS = re.compile(r"(grand |sub)?(totals?|sum|mean|average)( ?[:(].*)?", re.IGNORECASE)
_UNIT = re.compile(r"[-\N{EN DASH}]|[(\[].*[)\]]")
# What R, readr and pandas call a column of row numbers once they have read it back.
_ROW_NUMBERS = re.compile(r"|X|\.\.\.1|Unnamed: 0(\.\d)?|index|__index_level_0__")


def choose_table(
    columns: Mapping[str, Sequence[str]],
    wanted: Sequence[str],
    sheet: str | None,
    source: str,
    preferred: Collection[str] = (),
) -> str:
    """Name the sheet or R object to read, given the names of each one's ``columns``.

    It is ``sheet``, or else the one with the most ``wanted`` columns. ``preferred`` ones win ties.
    """
    if not columns:
        raise InputError(f"{source} holds no table.")
    if sheet is not None:
        return match_name(sheet, columns, f"sheet of {source}")
    found = {
        name: (sum(find_name(each, names) is not None for each in wanted), name in preferred)
        for name, names in columns.items()
    }
    best = [name for name in columns if found[name] == max(found.values())]
    if len(best) > 1:
        raise InputError(
            f"{source} holds several tables that might be meant: {', '.join(best[:20])}. "
            "Name one with `sheet` (--sheet)."
        )
    return best[0]


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> int:
    """Return the position of the first row with the most ``wanted`` names, then the most words."""
    top = range(min(len(rows), HEADER_WITHIN))
    return max(top, key=lambda i: header_likeness(rows[i], wanted))


def header_likeness(row: Sequence[str], wanted: Sequence[str]) -> tuple[int, int]:
    """Count the ``wanted`` names in a row, and its cells that hold words."""
    counts = Counter(row)
    words = [cell for cell in counts if _LETTER.search(cell) and not is_number(cell.strip())]
    total = sum(counts[word] for word in words)
    # Row names leave the header's first cell empty.
    unnamed = total > 1 and not row[0].strip()
    names = {*map(name_key, wanted)} & {*map(name_key, words)} if wanted else ()
    return len(names), total + unnamed


def trim(cells: Cells, source: str) -> tuple[Cells, list[str]]:
    """Return the cells without empty rows, units, totals or row numbers, and notes on them."""
    limits.require_table(len(cells), len(cells.names), source)
    cells = _without_empty_rows(cells)
    notes = []
    if len(cells) > 1 and _is_units(cells.take(slice(2))):
        notes.append(f"Row {cells.row_numbers[0]} of {source} holds units, and is left out.")
        cells = cells.take(slice(1, None))
    while len(cells) > 1 and _is_totals(cells):
        notes.append(f"Row {cells.row_numbers[-1]} of {source} holds totals, and is left out.")
        cells = cells.take(slice(-1))
    if not len(cells):
        raise InputError(f"{source} has no rows of data.")

    names = [tidy(name) for name in cells.names]
    kept = [j for j, name in enumerate(names) if not _is_filler(name, j, cells)]
    names = [names[j] or f"column_{j + 1}" for j in kept]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Column '{repeated[0]}' appears twice in {source}.")
    return cells.select(kept, names), notes


def _is_blank(column: pd.Series) -> pd.Series:
    return column.isna() | (column.astype("string").str.strip() == "")


def _without_empty_rows(cells: Cells) -> Cells:
    empty = np.arange(len(cells))
    # A look at the first and last columns rules out nearly every row.
    for j in (0, -1) if cells.names else ():
        empty = empty[_is_blank(cells.take(empty).column(j)).to_numpy(bool)]
    candidates = cells.take(empty)
    for j in range(len(cells.names)):
        if not len(empty):
            break
        blank = [pd.isna(cell) is True or not str(cell).strip() for cell in candidates.values(j)]
        if not all(blank):
            empty, candidates = empty[blank], candidates.take(np.array(blank))
    return cells.take(np.delete(np.arange(len(cells)), empty))


def _is_units(top: Cells) -> bool:
    """Say whether the first of two rows has only "(years)", "-" and the like, above numbers."""
    numbers = 0
    for j in range(len(top.names)):
        first, second = ("" if pd.isna(x) is True else str(x).strip() for x in top.values(j))
        if first and not (_UNIT.fullmatch(first) and (not second or is_number(second))):
            return False
        numbers += bool(first and second)
    return numbers > 0


def _is_totals(cells: Cells) -> bool:
    """Say whether the last row opens with a word such as "Total" that no other row has there."""
    for j in range(min(len(cells.names), 3)):
        column = cells.column(j)
        last = column.iloc[-1]
        if isinstance(last, str) and _TOTALS.fullmatch(last.strip()):
            return bool((column == last).sum() == 1)
    return False


def _is_filler(name: str, position: int, cells: Cells) -> bool:
    if not _ROW_NUMBERS.fullmatch(name):
        return False
    column = cells.column(position)
    if not name and _is_blank(column).all():
        return True
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    if position > 1 or not (numbers % 1 == 0).all():
        return False
    # "X" may be a real predictor, so a named column has to count up from the top.
    return not name or bool(
        len(numbers) > 2 and (np.diff(numbers) == 1).all() and numbers.min() < 2
    )
