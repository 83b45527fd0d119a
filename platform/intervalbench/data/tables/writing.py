"""Writing a table that people will open in a spreadsheet, and that is read back unchanged."""

import re
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from intervalbench.errors import InputError
from intervalbench.outputs import write_atomically

_FORMULA = re.compile(r"(?=[=+@-].*[A-Za-z(])")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in ("", ".csv", ".tsv", ".txt", ".parquet"):
        raise InputError(f"Tables are written as .csv, .tsv or .parquet, not as {path.name}.")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    check_format(path)
    if path.suffix.lower() == ".parquet":
        write_atomically(path, frame.to_parquet(index=False))
        return
    texts = [name for name, dtype in frame.dtypes.items() if not is_numeric_dtype(dtype)]
    frame = frame.assign(**{name: frame[name].map(_as_text) for name in texts})
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    text = frame.rename(columns=_as_text).to_csv(index=False, sep=separator, float_format=_number)
    write_atomically(path, text)


def _number(value: float) -> str:
    return "Inf" if value == float("inf") else f"{value:.15g}"


def _as_text(cell: object) -> object:
    """An apostrophe stops a spreadsheet from running the cell. The reader takes it off again."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
