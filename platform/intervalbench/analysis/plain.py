"""Tables as the plain lists that JSON can hold."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def numbers(values: ArrayLike, digits: int = 5) -> list[float | None]:
    """The values to this many significant digits, with None for any that isn't finite."""
    array = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(np.abs(array))), 0, 22)
        rounded = np.round(array * scale) / scale
    listed = rounded.astype(object)
    listed[~np.isfinite(rounded)] = None
    return listed.tolist()


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A dict for each row, with rounded numbers and with None for a missing value."""
    columns = [
        numbers(column)
        if column.dtype.kind == "f"
        else column.to_numpy(object, na_value=None).tolist()
        for _, column in table.items()
    ]
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]
