"""Reading a data frame or a matrix from an R data file.

rdata parses the file. Its converter is not used, because it converts every object in the file, and
stops at a function, at a matrix column, or at a factor that has NA among its levels.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import convert_char
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType, parse_file

from intervalbench.arrays import Floats
from intervalbench.data import limits
from intervalbench.data.tables.cells import Cells
from intervalbench.data.tables.kinds import NA_LEVEL
from intervalbench.data.tables.layout import choose_table
from intervalbench.data.tables.streams import byte_blocks
from intervalbench.data.tables.table import Table

_ATOMIC = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)


def read_r(path: Path, wanted: Sequence[str], sheet: str | None) -> Table:
    """Return the object that ``sheet`` names, or else the one that has the ``wanted`` columns."""
    # R files state no sizes up front, so the file is measured as it streams past.
    for _ in byte_blocks(path, limits.R_FILE_BYTES):
        pass

    def sequence(name: bytes, state: RObject) -> Any:
        # R stores 1:n as three numbers, whatever n is.
        limits.require_within(int(state.value[0]), limits.ROWS, f"rows in {path.name}")
        return DEFAULT_ALTREP_MAP[name](state)

    checked = {name: partial(sequence, name) for name in (b"compact_intseq", b"compact_realseq")}
    try:
        parsed = parse_file(path, altrep_constructor_dict={**DEFAULT_ALTREP_MAP, **checked})
    except NotImplementedError as error:
        raise ValueError(f"{error}. Save the table alone, with R's saveRDS().") from error
    converter = _Converter(parsed.extra.encoding or "utf_8", path.name)
    objects = converter.members(parsed.object) or {path.stem: parsed.object}
    frames = {name: each for name, each in objects.items() if converter.is_frame(each)}
    matrices = {name: each for name, each in objects.items() if converter.is_matrix(each)}
    tables = {name: converter.table(name, each) for name, each in (frames | matrices).items()}
    names = {name: [*table.columns, *table.surv] for name, table in tables.items()}
    return tables[choose_table(names, wanted, sheet, path.name, preferred=frames)]


def surv_bounds(kind: str, values: Floats) -> dict[str, Floats] | None:
    """Return left, right and any entry times from a Surv matrix, or None if it is multi-state.

    R stores the type "interval2" as "interval". A row that R holds as NA is NaN throughout.
    """
    time, status = values[:, 1 if kind == "counting" else 0], values[:, -1]
    if kind not in ("right", "left", "counting", "interval"):
        return None
    if kind == "left":
        status = np.where(status == 0, 2, status)
    # Status 0 is an event after `time`, 1 at it, 2 before it, and 3 between it and a second time.
    bounds = {
        "left": np.where(status == 2, 0, time),
        "right": np.select([status == 0, status == 3], [np.inf, values[:, 1]], time),
    }
    if kind == "counting":
        bounds["entry"] = values[:, 0]
    unknown = np.isnan([status, time, *bounds.values()]).any(axis=0)
    return {role: np.where(unknown, np.nan, times) for role, times in bounds.items()}


@dataclass
class _Converter:
    """Turns rdata's parsed objects into columns."""

    encoding: str
    source: str
    surv: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def table(self, name: str, item: RObject) -> Table:
        self.surv, self.notes = {}, []
        columns = list(self.columns(name if "Surv" in self.classes(item) else "", item))
        rows = len(columns[0][1]) if columns else 0
        if any(len(array) != rows for _, array in columns):
            raise ValueError(f"the columns of '{name}' differ in length.")
        cells = Cells([c[0] for c in columns], [c[1] for c in columns], np.arange(1, rows + 1))
        return Table(cells, self.source, notes=self.notes, surv=self.surv)

    def columns(self, name: str, item: RObject) -> Iterator[tuple[str, Any]]:
        """Yield an object's columns, named as R prints them: ``name.part`` for a matrix's."""
        prefix = f"{name}." if name else ""
        if self.is_frame(item):
            for part, column in zip(self.attribute(item, "names"), item.value, strict=True):
                yield from self.columns(f"{prefix}{part or ''}", column)
        elif item.info.type not in _ATOMIC or len(self.attribute(item, "dim")) > 2:
            self.notes.append(f"Column '{name}' holds no plain numbers or text, and is left out.")
        elif not self.is_matrix(item):
            yield name, self.vector(item)
        else:
            rows, width = map(int, self.attribute(item, "dim"))
            limits.require_table(rows, width, self.source)
            if "Surv" in self.classes(item):
                values = np.ma.filled(item.value.astype(float), np.nan).reshape(width, rows).T
                if bounds := surv_bounds(self.attribute(item, "type")[0], values):
                    self.surv[name] = {role: prefix + role for role in bounds}
                    yield from ((prefix + role, times) for role, times in bounds.items())
                    return
                self.notes.append(f"Column '{name}' is multi-state, and is read as plain columns.")
            vector, parts = self.vector(item), self.column_names(item)
            for j in range(width):
                part = parts[j] if parts and parts[j] else f"{'' if name else 'V'}{j + 1}"
                label = name if name and width == 1 else prefix + part
                yield label, vector[j * rows : (j + 1) * rows]

    def vector(self, item: RObject) -> Any:
        if item.info.type is RObjectType.STR:
            return pd.array(self.plain(item), dtype="string")
        classes, blank = self.classes(item), np.ma.getmaskarray(item.value)
        values = np.ma.getdata(item.value)
        if "factor" in classes:
            levels = [NA_LEVEL if x is None else x for x in self.attribute(item, "levels")]
            return pd.Categorical.from_codes(np.where(blank, 0, values) - 1, pd.Index(levels))
        if "Date" in classes or "POSIXct" in classes:
            counts = np.where(blank | np.isinf(values), np.nan, values)
            moments = pd.to_datetime(
                counts, unit="D" if "Date" in classes else "s", errors="coerce"
            )
            with suppress(KeyError, IndexError, ValueError):
                zone = self.attribute(item, "tzone")[0] or "UTC"
                moments = moments.tz_localize("UTC").tz_convert(zone).tz_localize(None)
            return moments.array
        if "integer64" in classes:
            # The bit64 package keeps its integers in the bytes of doubles.
            values = values.view(np.int64)
            blank = values == np.iinfo(np.int64).min
        if values.dtype == float:
            # R's NA is a signalling NaN, at which NumPy would warn in every later sum.
            return np.where(np.isnan(values), np.nan, values)
        if not blank.any():
            return values
        masked = pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray
        return masked(values, blank)

    def members(self, item: RObject) -> dict[str, RObject]:
        """Return the objects in a workspace or a named list, and none for anything else."""
        if item.info.type is RObjectType.VEC and not self.is_frame(item):
            return dict(zip(self.attribute(item, "names"), item.value, strict=False))
        members = {}
        while item.info.type is RObjectType.LIST and item.tag is not None:
            members[self.text((item.tag.referenced_object or item.tag).value)] = item.value[0]
            item = item.value[1]
        return members

    def attributes(self, item: RObject) -> dict[str, RObject]:
        return {} if item.attributes is None else self.members(item.attributes)

    def attribute(self, item: RObject, name: str) -> list[Any]:
        found = self.attributes(item).get(name)
        return [] if found is None else self.plain(found)

    def classes(self, item: RObject) -> list[str]:
        return self.attribute(item, "class")

    def column_names(self, matrix: RObject) -> list[str]:
        names = self.attributes(matrix).get("dimnames")
        return [] if names is None else self.plain(names.value[1])

    def is_frame(self, item: RObject) -> bool:
        return item.info.type is RObjectType.VEC and "data.frame" in self.classes(item)

    def is_matrix(self, item: RObject) -> bool:
        return item.info.type in _ATOMIC and len(self.attribute(item, "dim")) == 2

    def plain(self, item: RObject) -> list[Any]:
        if item.info.type is RObjectType.STR:
            return [self.text(each) for each in item.value]
        return item.value.tolist() if item.info.type in _ATOMIC else []

    def text(self, item: RObject) -> Any:
        text = convert_char(item, default_encoding=self.encoding)
        return text.decode(errors="backslashreplace") if isinstance(text, bytes) else text
