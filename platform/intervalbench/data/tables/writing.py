"""Writing a table that people will open in a spreadsheet, and that is read back unchanged."""

from pathlib import Path

import pandas as pd

from intervalbench.errors import InputError
from intervalbench.outputs import write_atomically
from intervalbench.text import no_formula


def check_format(path: Path) -> None:
    """Refuse a file name whose suffix is not one that tables are written in."""
    if path.suffix.lower() not in ("", ".csv", ".tsv", ".txt", ".parquet"):
        raise InputError(f"Tables are written as .csv, .tsv or .parquet, not as {path.name}.")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write a table as Parquet or as UTF-8 text, according to the file's suffix."""
    check_format(path)
    if path.suffix.lower() == ".parquet":
        write_atomically(path, frame.to_parquet(index=False))
        return
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    text = without_formulas(frame).to_csv(index=False, sep=separator, float_format=_number)
    write_atomically(path, text)


def without_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a copy in which no name or text is a formula to a spreadsheet."""
    safe = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude="number"):
        safe[name] = frame[name].map(no_formula)
    return safe.rename(columns=no_formula)


def _number(value: float) -> str:
    return "Inf" if value == float("inf") else f"{value:.15g}"
