"""Reading the data files of Stata, SAS and SPSS, through pyreadstat.

Their missing values, whether tagged (.a to .z) or declared by the user, all arrive as NaN.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from intervalbench.data import limits
from intervalbench.data.tables.cells import Cells
from intervalbench.data.tables.table import Table
from intervalbench.data.tables.value_labels import ValueLabels
from intervalbench.errors import InputError

_READERS: dict[str, Any] = {
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
}
# pyreadstat knows only the commonest date formats, and would read the others as counts of days.
_DATE_FORMAT = re.compile(
    r"%-?t?d|WORDDAT|WEEKDAT|NLDATE\d*$|EURDF(DD|DE)|MONYY|MMYY|YYM|YYQ|JULIAN"
)
_MOMENT_FORMAT = re.compile(r"%-?t[cC]")


def read_stat_package(path: Path) -> Table:
    """Return the file's table. Labelled columns keep their codes, with the labels beside them."""
    read = _READERS[path.suffix.lower()]
    _, header = read(path, metadataonly=True)
    _refuse_if_cut_short(path)
    columns = header.number_columns
    limits.require_table(header.number_rows or 0, columns, path.name)
    formats = set(filter(None, header.original_variable_types.values()))
    frame, about = read(
        path,
        # Transport and portable files don't say how many rows they have.
        row_limit=min(limits.ROWS, limits.CELLS // max(columns, 1)) + 1,
        dates_as_pandas_datetime=True,
        extra_date_formats=list(filter(_DATE_FORMAT.match, formats)),
        extra_datetime_formats=list(filter(_MOMENT_FORMAT.match, formats)),
    )
    cells = Cells.from_frame(frame.infer_objects().set_axis(range(1, len(frame) + 1)))
    arrays = [
        _as_typed(array) if about.readstat_variable_types[name] == "float" else array
        for name, array in zip(cells.names, cells.arrays, strict=True)
    ]
    labels, notes = about.variable_value_labels, []
    if path.suffix.lower() in (".sas7bdat", ".xpt") and (catalog := _catalog_beside(path)):
        labels = _catalog_labels(catalog, about.original_variable_types)
        if labels:
            notes.append(f"The value labels of {path.name} are taken from {catalog.name}.")
    value_labels = {name: ValueLabels.of(each) for name, each in labels.items()}
    cells = Cells(cells.names, arrays, cells.row_numbers)
    return Table(cells, path.name, notes=notes, value_labels=value_labels)


def _refuse_if_cut_short(path: Path) -> None:
    """Two formats state no number of rows, so a broken download would pass for a smaller table."""
    size, suffix = path.stat().st_size, path.suffix.lower()
    with path.open("rb") as file:
        file.seek(max(size - 80, 0))
        end = file.read().rstrip(b"\r\n\x1a\0 ")
    # A transport file is made of 80-byte records, and a portable file ends with the letter Z.
    if (suffix == ".xpt" and size % 80) or (suffix == ".por" and not end.endswith(b"Z")):
        raise InputError(f"{path.name} has been cut short. Copy or download it again.")


def _as_typed(array: Any) -> Any:
    """Stata's default type has single precision, in which a typed 0.1 is 0.10000000149."""
    if not isinstance(array, np.ndarray):
        return array
    return pa.array(array.astype(np.float32)).cast(pa.string()).cast(pa.float64()).to_numpy()


def _catalog_beside(path: Path) -> Path | None:
    """Find the catalog with the file's own name, or SAS's usual name, or else the only one."""
    found = {x.stem.lower(): x for x in path.parent.iterdir() if x.suffix.lower() == ".sas7bcat"}
    only = next(iter(found.values())) if len(found) == 1 else None
    return found.get(path.stem.lower()) or found.get("formats") or only


def _catalog_labels(catalog: Path, formats: dict[str, str | None]) -> dict[str, dict[Any, str]]:
    try:
        sets = pyreadstat.read_sas7bcat(catalog)[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise InputError(
            f"The value labels in {catalog.name} can't be read: {error}. Move that file to another "
            "folder to read the codes without their labels."
        ) from None
    sets = {_format_name(name): labels for name, labels in sets.items()}
    used = {column: _format_name(name) for column, name in formats.items() if name}
    return {column: sets[name] for column, name in used.items() if name in sets}


def _format_name(name: str) -> str:
    """A SAS format may be written with a width, as SEXF8. is. Its name never ends in a digit."""
    return name.upper().rstrip("0123456789.")
