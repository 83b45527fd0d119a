"""Reading a DataFrame's columns without making a Series of each, which is slow for thousands."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Mask


def has_numpy_numbers(frame: pd.DataFrame) -> Mask:
    """Which columns hold NumPy's own numbers or booleans."""
    kinds = frame.dtypes.tolist()
    return np.array([isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds], bool)


def column_arrays(frame: pd.DataFrame) -> list[Any]:
    """Each column's values: a NumPy array for plain numbers, and a pandas array otherwise."""
    kinds, places = frame.dtypes.tolist(), defaultdict(list)
    for j in np.flatnonzero(has_numpy_numbers(frame)).tolist():
        places[kinds[j]].append(j)
    arrays: dict[int, Any] = {}
    for chosen in places.values():
        block = frame if len(chosen) == frame.shape[1] else frame.iloc[:, chosen]
        arrays |= dict(zip(chosen, block.to_numpy().T, strict=True))
    return [arrays[j] if j in arrays else frame.iloc[:, j].array for j in range(frame.shape[1])]
