"""A file of any supported format, to a Table."""

import gzip
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import zip_longest
from os import PathLike
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from intervalbench.data import limits
from intervalbench.data.tables.cells import Cells
from intervalbench.data.tables.layout import HEADER_WITHIN, find_header, trim
from intervalbench.data.tables.numerals import decimal_mark, is_number
from intervalbench.data.tables.spelling import find_name, match_name
from intervalbench.data.tables.table import Table
from intervalbench.data.tables.text import split_text
from intervalbench.errors import InputError

UNREAD = (".xls", ".ods", ".sav", ".dta", ".sas7bdat", ".xpt", ".zip", ".json", ".pdf", ".docx")


def read_table(
    path: Path | str | pd.DataFrame, wanted: Sequence[str] = (), sheet: str | None = None
) -> Table:
    """Read the table in a file or a DataFrame.

    Parameters
    ----------
    wanted
        Columns that the caller will ask for. They single out the header row, and the sheet.
    sheet
        The Excel sheet or R object, where several have the ``wanted`` columns.
    """
    if isinstance(path, pd.DataFrame):
        return replace(from_frame(path, "the DataFrame"), frame_index=path.index)
    if not isinstance(path, str | PathLike):
        raise InputError(f"Give a file's path or a pandas DataFrame, not {type(path).__name__}.")
    path = Path(path).expanduser()
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}.")
    limits.require_within(path.stat().st_size, limits.FILE_BYTES, f"bytes in {path.name}")
    suffix = path.suffix.lower()
    if suffix in UNREAD:
        raise InputError(f"Save {path.name} as CSV, .xlsx, Parquet or an R data file first.")
    try:
        if suffix in (".parquet", ".pq"):
            return from_frame(_parquet(path), path.name)
        if suffix in (".rda", ".rdata", ".rds"):
            return from_frame(_choose(_r_frames(path), wanted, sheet, path.name), path.name)
        if suffix in (".xlsx", ".xlsm"):
            frame = _choose(_sheets(path, wanted), wanted, sheet, path.name)
            return _table(Cells.from_frame(frame), path.name)
        cells, separator = split_text(_text(path), path.name, wanted)
    except InputError:
        raise
    except (ValueError, KeyError, EOFError, OSError, RuntimeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} can't be read as a {suffix} file: {error}") from None
    return _table(cells, path.name, separator)


def from_frame(frame: pd.DataFrame, source: str) -> Table:
    """A DataFrame as a Table, with its rows counted from 1. A named index becomes a column."""
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    return _table(Cells.from_frame(frame.set_axis(range(1, len(frame) + 1))), source)


def _table(cells: Cells, source: str, separator: str = ",") -> Table:
    cells, notes = trim(cells, source)
    sample = cells.take(slice(None, None, max(1, len(cells) // 100)))
    texts = [text.strip().lower() for text in sample.texts(200)]
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    commas = separator != "," and any("," in text and is_number(text) for text in texts)
    usual_mark = None if commas or separator == ";" else "."
    return Table(cells, source, decimal_mark(texts) or usual_mark, notes)


def _text(path: Path) -> str:
    content = bytearray()
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        while block := file.read(1 << 24):
            content += block
            limits.require_within(len(content), limits.FILE_BYTES, f"bytes in {path.name}")
    limits.require_within(content.count(b"\n") - 1, limits.ROWS, f"rows in {path.name}")
    match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None:
        raise InputError(f"{path.name} is not text that can be read. Save it as UTF-8 CSV.")
    return str(match)


def _parquet(path: Path) -> pd.DataFrame:
    # pandas.read_parquet scans the file as a data set, in a gigabyte for 15,000 columns.
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        return file.read().to_pandas()


def _r_frames(path: Path) -> dict[str, pd.DataFrame]:
    import rdata

    def dates(days: object, _: object) -> object:
        return pd.to_datetime(days, unit="D").array

    def moments(seconds: object, _: object) -> object:
        return pd.to_datetime(seconds, unit="s").array

    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": dates, "POSIXct": moments}
    with warnings.catch_warnings():
        # rdata warns of each class that it passes over, such as a tibble's.
        warnings.simplefilter("ignore")
        read = rdata.read_rda(path, constructor_dict=classes)
    objects = read if isinstance(read, dict) else {path.stem: read}
    return {str(name): each for name, each in objects.items() if isinstance(each, pd.DataFrame)}


def _sheets(path: Path, wanted: Sequence[str]) -> dict[str, pd.DataFrame]:
    # pandas.read_excel would turn an error such as #DIV/0! into a blank, which means "no event".
    from openpyxl import load_workbook

    sheets = {}
    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()
            columns = zip_longest(*sheet.values)
            grid = pd.DataFrame(dict(enumerate(columns)), dtype=object).astype("string")
            if not grid.empty:
                top = grid.head(HEADER_WITHIN).fillna("").to_numpy().tolist()
                header = find_header(top, wanted)
                grid = grid.set_axis(top[header], axis=1).set_axis(range(1, len(grid) + 1))
                sheets[sheet.title] = grid.iloc[header + 1 :]
    return sheets


def _choose(
    frames: Mapping[str, pd.DataFrame], wanted: Sequence[str], sheet: str | None, source: str
) -> pd.DataFrame:
    if not frames:
        raise InputError(f"{source} holds no table.")
    if sheet is not None:
        return frames[match_name(sheet, frames, f"sheet of {source}")]
    found = {
        name: sum(find_name(each, [str(c) for c in frame.columns]) is not None for each in wanted)
        for name, frame in frames.items()
    }
    best = [name for name in frames if found[name] == max(found.values())]
    if len(best) > 1:
        raise InputError(
            f"{source} holds several tables that might be meant: {', '.join(best[:20])}. "
            "Name one with `sheet` (--sheet)."
        )
    return frames[best[0]]
