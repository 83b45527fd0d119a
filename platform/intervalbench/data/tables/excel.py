"""Reading a sheet of an Excel workbook.

pandas.read_excel is not used, because it turns an error such as #DIV/0! into a blank, and a blank
right end means "no event".
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
from openpyxl import load_workbook

from intervalbench.data import limits
from intervalbench.data.tables.cells import Cells
from intervalbench.data.tables.layout import HEADER_WITHIN, choose_table, find_header
from intervalbench.data.tables.spelling import match_name


def read_excel(path: Path, wanted: Sequence[str], sheet: str | None) -> Cells:
    """Return the cells of the named sheet, or else of the one that has the ``wanted`` columns."""
    with ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
    limits.require_within(size, limits.FILE_BYTES, f"bytes in {path.name}, once it is unzipped")
    tables = {}
    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        titles = [each.title for each in book.worksheets]
        for title in [match_name(sheet, titles, f"sheet of {path.name}")] if sheet else titles:
            # A sheet's stated size counts formatted blank cells, and some programs misstate it.
            book[title].reset_dimensions()
            grid = _grid(book[title].values, path.name)
            if not grid.empty:
                top = grid.head(HEADER_WITHIN).fillna("").to_numpy().tolist()
                header = find_header(top, wanted)
                body = grid.iloc[header + 1 :].set_axis(top[header], axis=1)
                tables[title] = Cells.from_frame(body)
    names = {title: cells.names for title, cells in tables.items()}
    return tables[choose_table(names, wanted, None, path.name)]


def _grid(rows: Iterable[Sequence[object]], source: str) -> pd.DataFrame:
    """Return the rows that hold anything, as text, with their row numbers as the index."""
    columns: dict[int, dict[int, object]] = defaultdict(dict)
    numbers, width = [], 0
    for number, row in enumerate(rows, 1):
        limits.require_within(number - 1, limits.ROWS, f"rows in {source}")
        if filled := [j for j, value in enumerate(row) if value is not None]:
            numbers.append(number)
            width = max(width, filled[-1] + 1)
            limits.require_table(len(numbers) - 1, width, source)
            for j in filled:
                columns[j][number] = row[j]
    values = {j: [*map(columns[j].get, numbers)] for j in range(width)}
    return pd.DataFrame(values, numbers, dtype=object).astype("string")
