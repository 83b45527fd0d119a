"""Reading a file of any supported format, or a DataFrame, as a Table."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from intervalbench.data import limits
from intervalbench.data.tables.cells import Cells
from intervalbench.data.tables.layout import trim
from intervalbench.data.tables.numerals import decimal_mark, is_number
from intervalbench.data.tables.table import Table
from intervalbench.data.tables.text import read_text
from intervalbench.errors import InputError

UNREAD = (".xls", ".xlsb", ".ods", ".zip", ".zst", ".json", ".pdf", ".docx", ".feather")


def read_table(
    path: Path | str | pd.DataFrame, wanted: Sequence[str] = (), sheet: str | None = None
) -> Table:
    """Read the table in a file or a DataFrame.

    Titles above the header, empty rows, a last row of totals and a column of row numbers are left
    out. Cells become numbers or categories only when their column is asked for.

    Parameters
    ----------
    path : str, pathlib.Path or pandas.DataFrame
        A DataFrame, or a file of delimited text (which may be compressed), Excel, Parquet, R,
        Stata, SAS or SPSS. The file's suffix gives its format.
    wanted : sequence of str, default=()
        Columns that the caller will ask for. They single out the header row, and the sheet.
    sheet : str, default=None
        The Excel sheet or R object, where several have the ``wanted`` columns.

    Returns
    -------
    table : Table
        The rows of data. Its ``notes`` say what was left out.

    Raises
    ------
    InputError
        If the file is missing, damaged or past a limit of size, or holds no table.

    Examples
    --------
    >>> import pandas as pd
    >>> table = read_table(pd.DataFrame({"Age": ["61", "n/a"], "sex": ["Male", "male "]}))
    >>> table.numbers("age").tolist()
    [61.0, nan]
    >>> len(table.labels("sex").categories)
    1
    """
    if isinstance(path, pd.DataFrame):
        return replace(from_frame(path, "the DataFrame"), frame_index=path.index)
    if not isinstance(path, str | PathLike):
        raise InputError(f"Give a file's path or a pandas DataFrame, not {type(path).__name__}.")
    path = Path(path).expanduser()
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}.")
    limits.require_within(path.stat().st_size, limits.FILE_BYTES, f"bytes in {path.name}")
    try:
        with warnings.catch_warnings():
            # The libraries warn of styles, classes and the like, which don't affect the cells.
            warnings.simplefilter("ignore")
            return _read_file(path, wanted, sheet)
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{path.name} does not fit in this machine's memory.") from None
    except Exception as error:
        # On a damaged file, each library raises errors of its own, and of many built-in kinds.
        cause = str(error) or "it is damaged, or of another format."
        kind = f" as a {path.suffix.lower()} file" if path.suffix else ""
        raise InputError(f"{path.name} can't be read{kind}: {cause}") from error


def from_frame(frame: pd.DataFrame, source: str) -> Table:
    """Return a DataFrame as a Table, with rows counted from 1. A named index becomes a column."""
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    cells, notes = Cells.from_frame(frame.set_axis(range(1, len(frame) + 1))), []
    arrays = list(cells.arrays)
    for j, array in enumerate(arrays):
        if isinstance(array, pd.arrays.TimedeltaArray):
            arrays[j] = array / pd.Timedelta(days=1)
            notes.append(f"Column '{cells.names[j]}' holds durations, which are read in days.")
    return _finished(Table(replace(cells, arrays=arrays), source, notes=notes))


def _read_file(path: Path, wanted: Sequence[str], sheet: str | None) -> Table:
    # Each format's library is imported only when it is needed, since some take a second to load.
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return from_frame(_parquet(path), path.name)
        case ".xlsx" | ".xlsm":
            from intervalbench.data.tables.excel import read_excel

            return _finished(Table(read_excel(path, wanted, sheet), path.name))
        case ".rda" | ".rdata" | ".rds":
            from intervalbench.data.tables.r_files import read_r

            return _finished(read_r(path, wanted, sheet))
        case ".dta" | ".sas7bdat" | ".xpt" | ".sav" | ".zsav" | ".por":
            from intervalbench.data.tables.stat_packages import read_stat_package

            return _finished(read_stat_package(path))
        case ".sas7bcat":
            raise InputError(f"{path.name} holds only labels. Give the .sas7bdat file beside it.")
        case suffix if suffix in UNREAD:
            raise InputError(f"{suffix} files can't be read. Save {path.name} as CSV or .xlsx.")
    cells, separator = read_text(path, wanted)
    return _finished(Table(cells, path.name), separator)


def _finished(table: Table, separator: str = ",") -> Table:
    """Trim a table as it came from the file, and settle its decimal mark."""
    cells, notes = trim(table.cells, table.source)
    sample = cells.take(slice(None, None, max(1, len(cells) // 100)))
    texts = [text.strip().lower() for text in sample.texts(200)]
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    commas = separator != "," and any("," in text and is_number(text) for text in texts)
    mark = decimal_mark(texts) or (None if commas or separator == ";" else ".")
    return replace(table, cells=cells, mark=mark, notes=[*table.notes, *notes])


def _parquet(path: Path) -> pd.DataFrame:
    # pandas.read_parquet scans the file as a data set, which takes a gigabyte for 15,000 columns.
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        about = file.metadata
        limits.require_table(about.num_rows, about.num_columns, path.name)
        size = sum(about.row_group(j).total_byte_size for j in range(about.num_row_groups))
        limits.require_within(size, limits.FILE_BYTES, f"bytes in {path.name}, once it is unzipped")
        return file.read().to_pandas()
