"""Delimited text to cells, each still as it was typed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from intervalbench.data import limits
from intervalbench.data.tables.cells import Cells
from intervalbench.data.tables.layout import find_header
from intervalbench.errors import InputError

SEPARATORS = "\t;|,"
"""In order of preference: commas also occur inside cells. Spaces are the last resort."""
SAMPLE_ROWS = 120
SAMPLE_CHARACTERS = 2_000_000


def split_text(text: str, source: str, wanted: Sequence[str]) -> tuple[Cells, str]:
    """The cells under the header, and the separator between them."""
    if not text or text.isspace():
        raise InputError(f"{source} is empty.")
    # Arrow reads a lone line only if it is ended.
    text = text if text.endswith(("\n", "\r")) else text + "\n"
    separator = find_separator(text)
    if separator == " ":
        text = re.sub(r"(?m)^ +| +(?= |\r|$)", "", text)
    elif f'{separator} "' in text[:SAMPLE_CHARACTERS]:
        text = text.replace(f'{separator} "', f'{separator}"')
    rows = _first_rows(text, separator)
    header = find_header(rows, wanted)
    names = rows[header]
    limits.require_within(len(names), limits.COLUMNS, f"columns in {source}")
    below = [row for row in rows[header + 1 :] if any(map(str.strip, row))]
    if below and all(len(row) == len(names) + 1 for row in below):
        # Either each row ends in a separator, or R's write.table put row names first.
        if not any(row[-1].strip() for row in below):
            names = [*names, ""]
        elif len({row[0] for row in below}) == len(below):
            names = ["", *names]
    return _cells(text, separator, names, header + 1, source), separator


def find_separator(text: str) -> str:
    """The separator that cuts the most rows into the same number of cells."""

    def agreement(separator: str) -> int:
        if text.find(separator, 0, SAMPLE_CHARACTERS) < 0:
            return 0
        widths = [len(row) for row in _first_rows(text, separator) if any(map(str.strip, row))]
        counts = Counter(width for width in widths if width > 1)
        return max(counts.values(), default=0)

    scores = {separator: agreement(separator) for separator in SEPARATORS}
    best = max(SEPARATORS, key=scores.__getitem__)
    # Titles and labels have spaces in them, so spaces must beat the others by far.
    if agreement(" ") > 2 * scores[best] and " " in text.lstrip()[:1000].splitlines()[0].strip():
        return " "
    return best if scores[best] else ","


def _first_rows(text: str, separator: str) -> list[list[str]]:
    sample = io.StringIO(text[:SAMPLE_CHARACTERS], newline=None)
    reader = csv.reader(sample, delimiter=separator, skipinitialspace=True)
    try:
        rows = list(islice(reader, SAMPLE_ROWS))
    except csv.Error:
        # One enormous cell: this is not the separator, or a quote is never closed.
        return [[]]
    cut_short = len(text) > SAMPLE_CHARACTERS and 1 < len(rows) < SAMPLE_ROWS
    return rows[:-1] if cut_short else rows


def _cells(text: str, separator: str, names: list[str], header: int, source: str) -> Cells:
    misfits: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        misfits.append(row)
        return "skip"

    positions = [str(j) for j in range(len(names))]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            # Arrow numbers the misfit rows only when it reads on one thread.
            arrow_csv.ReadOptions(column_names=positions, use_threads=False, block_size=1 << 25),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(positions, pa.large_string()),
                null_values=["", "NA"],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"{source} is not a table: {error}") from None
    for row in misfits:
        if row.number > header and row.text.strip(f"{separator} \t`\x1a"):
            raise InputError(
                f"Row {row.number} of {source} has {row.actual_columns} cell(s), but the header "
                f"in row {header} has {len(names)}: {row.text[:60]!r}. Look for a missing cell, "
                "or for a separator or quote inside one."
            )
    numbers = np.delete(
        np.arange(1, len(table) + len(misfits) + 1), [row.number - 1 for row in misfits]
    )
    first = int(np.searchsorted(numbers, header, side="right"))
    cells = Cells(names, table.slice(first).columns, numbers[first:])
    if '"' in text and max(map(text.count, "\r\n")) > len(table) + len(misfits):
        _refuse_open_quotes(cells, separator, source)
    return cells


def _refuse_open_quotes(cells: Cells, separator: str, source: str) -> None:
    """A cell may hold a line break, but not whole rows: a stray quote has swallowed those."""
    for j, name in enumerate(cells.names):
        column = cells.column(j)
        for row, cell in column[column.str.contains("[\r\n]", na=False)].items():
            if any(line.count(separator) >= len(cells.names) - 1 for line in cell.splitlines()[1:]):
                raise InputError(f"Row {row} of {source}: a quote in '{name}' is never closed.")
