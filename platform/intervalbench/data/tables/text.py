"""Reading delimited text, such as CSV, into cells that are still as they were typed."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import median_low

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from intervalbench.data import limits
from intervalbench.data.tables.cells import Cells
from intervalbench.data.tables.layout import HEADER_WITHIN, find_header, header_likeness
from intervalbench.data.tables.streams import BLOCK_BYTES, byte_blocks
from intervalbench.errors import InputError

SEPARATORS = "\t;|,"
"""In order of preference, since commas also occur inside cells. Spaces are the last resort."""
SAMPLE_CHARACTERS = 2_000_000


def read_text(path: Path, wanted: Sequence[str]) -> tuple[Cells, str]:
    """Return the cells under the file's header, and the separator between them."""
    text = _text(path)
    if not text or text.isspace():
        raise InputError(f"{path.name} is empty.")
    separator = find_separator(text, wanted)
    rows = _first_rows(text, separator)
    header = find_header(rows, wanted)
    names = rows[header]
    limits.require_table(0, len(names), path.name)
    below = [row for row in rows[header + 1 :] if any(map(str.strip, row))]
    if below and all(len(row) == len(names) + 1 for row in below):
        # Either each row ends in a separator, or R's write.table put row names first.
        if not any(row[-1].strip() for row in below):
            names = [*names, ""]
        elif len({row[0] for row in below}) == len(below):
            names = ["", *names]
    if separator == " " or f'{separator} "' in text[:SAMPLE_CHARACTERS]:
        # Arrow can't skip the spaces that pad a cell, so the slower csv module does that first.
        unpadded = io.StringIO()
        csv.writer(unpadded, delimiter=separator).writerows(_rows(text, separator))
        text = unpadded.getvalue()
    return _cells(text, separator, names, header + 1, path.name), separator


def find_separator(text: str, wanted: Sequence[str] = ()) -> str:
    """Return the separator that gives the text its best header. " " stands for runs of spaces.

    csv.Sniffer can't do this: it gives up on a title, on empty rows, and on R's row names.
    CleverCSV is misled by a title with commas above a table with decimal commas.
    """

    def likeness(separator: str) -> tuple[int, int]:
        if text.find(separator, 0, SAMPLE_CHARACTERS) < 0:
            return 0, 0
        rows = _first_rows(text, separator)
        header = find_header(rows, wanted)
        names, words = header_likeness(rows[header], wanted)
        # A title or a remark may be cut into many words too, but the rows under it are not as wide.
        below = [len(row) for row in rows[header + 1 :] if any(map(str.strip, row))]
        widths = [below[0], median_low(below)] if below else [1 if header else words]
        return names, min(words, *widths)

    scores = {separator: likeness(separator) for separator in SEPARATORS}
    best = max(SEPARATORS, key=scores.__getitem__)
    names, words = scores[best]
    if words < 2 or names < len(wanted):
        spaced = likeness(" ")
        if spaced > (names, max(words, 1)) and (words < 2 or spaced[0] == len(wanted)):
            return " "
    return best if max(names, words) > 1 else ","


def _text(path: Path) -> str:
    # A small gzip file may hold gigabytes, so it is measured first. A pipe is read only once.
    for _ in _blocks_within_limits(path) if path.is_file() else ():
        pass
    content = b"".join(_blocks_within_limits(path))
    match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None:
        raise InputError(f"{path.name} is not text that can be read. Save it as UTF-8 CSV.")
    return str(match)


def _blocks_within_limits(path: Path) -> Iterator[bytes]:
    line_ends, columns = 0, 0
    for block in byte_blocks(path, limits.FILE_BYTES):
        if not (ends := block.count(b"\n") or block.count(b"\r")) and len(block) == BLOCK_BYTES:
            raise InputError(f"{path.name} is not a table: a line is over {BLOCK_BYTES:,} bytes.")
        if not line_ends:
            lines = block[:SAMPLE_CHARACTERS].splitlines()
            line = lines[(len(lines) - 1) // 2]
            columns = max(map(line.count, SEPARATORS.encode())) + 1
            columns = columns if columns > 1 else len(line.split())
        line_ends += ends
        limits.require_table(line_ends - 1, columns, path.name)
        yield block


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = (line.rstrip(" \n") + "\n" for line in io.StringIO(text, newline=None))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _first_rows(text: str, separator: str) -> list[list[str]]:
    try:
        rows = list(islice(_rows(text[:SAMPLE_CHARACTERS], separator), 2 * HEADER_WITHIN))
    except csv.Error:
        # One cell is enormous, so this is not the separator, or a quote is never closed.
        return [[]]
    cut_short = len(text) > SAMPLE_CHARACTERS and 1 < len(rows) < 2 * HEADER_WITHIN
    return rows[:-1] if cut_short else rows


def _cells(text: str, separator: str, names: list[str], header: int, source: str) -> Cells:
    misfits: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        # Titles, empty rows, a code fence and DOS's end-of-file mark need not fit the header.
        misfits.append(row)
        return "error" if is_data(row) else "skip"

    def is_data(row: arrow_csv.InvalidRow) -> bool:
        return row.number > header and bool(row.text.strip(f"{separator} \t`\x1a"))

    positions = [str(j) for j in range(len(names))]
    try:
        table = arrow_csv.read_csv(
            # Arrow reads a file of one line only if that line is ended.
            pa.py_buffer((text if text.endswith(("\n", "\r")) else text + "\n").encode()),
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
        if not misfits or not is_data(row := misfits[-1]):
            raise InputError(f"{source} is not a table: {error}") from None
        raise InputError(
            f"Row {row.number} of {source} has {row.actual_columns} cell(s), but the header "
            f"in row {header} has {len(names)}: {row.text[:60]!r}. Look for a missing cell, "
            "or for a separator or quote inside one."
        ) from None
    numbers = np.delete(
        np.arange(1, len(table) + len(misfits) + 1), [row.number - 1 for row in misfits]
    )
    first = int(np.searchsorted(numbers, header, side="right"))
    cells = Cells(names, table.slice(first).columns, numbers[first:])
    if '"' in text and max(map(text.count, "\r\n")) > len(table) + len(misfits):
        _refuse_open_quotes(cells, separator, source)
    return cells


def _refuse_open_quotes(cells: Cells, separator: str, source: str) -> None:
    """A cell may hold a line break, but if it holds whole rows, a stray quote has taken them."""
    for j, name in enumerate(cells.names):
        column = cells.column(j)
        for row, cell in column[column.str.contains("[\r\n]", na=False)].items():
            if any(line.count(separator) >= len(cells.names) - 1 for line in cell.splitlines()[1:]):
                raise InputError(f"Row {row} of {source}: a quote in '{name}' is never closed.")
