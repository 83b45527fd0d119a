"""Hashes of content, so that changed data is never answered from old results."""

import hashlib

import numpy as np
import pandas as pd

from intervalbench.data.cohort import Cohort
from intervalbench.data.splits import people


def fingerprint(*parts: object) -> str:
    """A hash of cohorts, DataFrames, arrays and plain values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Cohort):
            part = fingerprint(part.X, part.y, people(part))
        if isinstance(part, pd.DataFrame):
            part = fingerprint(*(piece for name in part for piece in _column(part[name])))
        if isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).data)
            part = part.shape
        digest.update(repr(part).encode())
    return digest.hexdigest()[:32]


def _column(column: pd.Series) -> tuple[object, ...]:
    if column.dtype == "category":
        return column.name, list(map(str, column.cat.categories)), column.cat.codes.to_numpy(int)
    values = column.to_numpy(dtype=float)
    # NaN has many bit patterns.
    return column.name, np.where(np.isnan(values), np.inf, values)
