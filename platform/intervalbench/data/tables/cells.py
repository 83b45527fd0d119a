"""A table's cells, as one plain array for each column.

A DataFrame of text spends tens of microseconds on every column in every operation, which comes to
seconds for a table of SNPs. Here, picking rows or renaming columns touches no column at all.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from intervalbench.arrays import Integers, Mask
from intervalbench.data.frames import column_arrays


@dataclass(frozen=True, eq=False)
class Cells:
    names: Sequence[str]
    arrays: Sequence[Any]
    """For each column, Arrow's text or a NumPy or pandas array. Rows are not yet ``picked``."""
    row_numbers: Integers
    """Those that a spreadsheet would show, for the picked rows."""
    picked: Integers | None = None

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """The frame's cells, with its index as their row numbers."""
        names = [str(name) for name in frame.columns.tolist()]
        return cls(names, column_arrays(frame), frame.index.to_numpy())

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: Integers | Mask | slice) -> Self:
        every = np.arange(len(self))
        if np.array_equal(rows := every[rows], every):
            return self
        picked = rows if self.picked is None else self.picked[rows]
        return replace(self, row_numbers=self.row_numbers[rows], picked=picked)

    def select(self, places: Iterable[int], names: Sequence[str]) -> Self:
        """Only the columns at these places, under these names."""
        return replace(self, names=names, arrays=[self.arrays[j] for j in places])

    def array(self, place: int) -> Any:
        """The picked rows of one column, in the kind of array that holds it."""
        whole = self.arrays[place]
        return whole if self.picked is None else whole.take(self.picked)

    def values(self, place: int) -> list[Any]:
        array = self.array(place)
        return array.to_pylist() if is_text(array) else array.tolist()

    def column(self, place: int) -> pd.Series:
        array = self.array(place)
        array = pd.arrays.ArrowStringArray(array) if is_text(array) else array
        return pd.Series(array, self.row_numbers, array.dtype, self.names[place])

    def texts(self, columns: int) -> list[str]:
        """The distinct cells of the first so many columns that are text, row by row."""
        rows = zip(*map(self.values, range(len(self.names))[:columns]), strict=True)
        return list(dict.fromkeys(cell for row in rows for cell in row if isinstance(cell, str)))

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: self.column(j) for j, name in enumerate(self.names)})


def is_text(array: Any) -> bool:
    """Whether this is a column of a text file, as Arrow read it."""
    return isinstance(array, pa.ChunkedArray)
