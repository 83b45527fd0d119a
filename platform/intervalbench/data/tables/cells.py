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
    """The columns of a table, with their names and the rows that have been picked from them."""

    names: Sequence[str]
    arrays: Sequence[Any]
    """Each whole column, as Arrow's text or as a NumPy or pandas array."""
    row_numbers: Integers
    """The number that a spreadsheet would show for each picked row."""
    picked: Integers | None = None
    """The positions in ``arrays`` of the rows that remain, or None if they all do."""

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Take the frame's cells, with its index as their row numbers."""
        names = [str(name) for name in frame.columns.tolist()]
        return cls(names, column_arrays(frame), frame.index.to_numpy())

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, rows: Integers | Mask | slice) -> Self:
        """Pick some of the rows, without copying any column."""
        every = np.arange(len(self))
        if np.array_equal(rows := every[rows], every):
            return self
        picked = rows if self.picked is None else self.picked[rows]
        return replace(self, row_numbers=self.row_numbers[rows], picked=picked)

    def select(self, places: Iterable[int], names: Sequence[str]) -> Self:
        """Keep only the columns at these places, under these names."""
        return replace(self, names=names, arrays=[self.arrays[j] for j in places])

    def array(self, place: int) -> Any:
        """Return the picked rows of one column, in the kind of array that holds it."""
        whole = self.arrays[place]
        return whole if self.picked is None else whole.take(self.picked)

    def values(self, place: int) -> list[Any]:
        """Return the picked rows of one column as Python objects."""
        array = self.array(place)
        return array.to_pylist() if is_text(array) else array.tolist()

    def column(self, place: int) -> pd.Series:
        """Return the picked rows of one column, with their row numbers as the index."""
        array = self.array(place)
        array = pd.arrays.ArrowStringArray(array) if is_text(array) else array
        return pd.Series(array, self.row_numbers, array.dtype, self.names[place])

    def texts(self, columns: int) -> list[str]:
        """Return the distinct cells of text in the first few ``columns``, row by row."""
        rows = zip(*map(self.values, range(len(self.names))[:columns]), strict=True)
        return list(dict.fromkeys(cell for row in rows for cell in row if isinstance(cell, str)))

    def frame(self) -> pd.DataFrame:
        """Return all the cells, with their row numbers as the index."""
        return pd.DataFrame({name: self.column(j) for j, name in enumerate(self.names)})


def is_text(array: Any) -> bool:
    """Say whether this is a column of a text file, as Arrow read it."""
    return isinstance(array, pa.ChunkedArray)
