"""Hashes of content, so that changed data is never answered from old results."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.data.cohort import Cohort
from intervalbench.data.frames import column_arrays
from intervalbench.data.splits import people


def fingerprint(*parts: object) -> str:
    """A hash of cohorts, DataFrames, arrays and plain values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Cohort):
            part = _cohort(part)
        if isinstance(part, pd.DataFrame):
            columns = map(_column, part.columns.tolist(), column_arrays(part), strict=True)
            part = fingerprint(*(piece for column in columns for piece in column))
        if isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).data)
            part = part.shape
        digest.update(repr(part).encode())
    return digest.hexdigest()[:32]


def counts_fingerprint(names: list[str], counts: np.ndarray) -> str:
    """A hash of some variants' names and allele counts, in which a missing call counts as -1."""
    filled = np.array(counts, order="C")
    filled[np.isnan(filled)] = -1
    return fingerprint(names, filled)


def _cohort(cohort: Cohort) -> str:
    """Hash every field, even one added later. Ids count only for which rows share one."""
    apart = ("X", "y", "groups", "truth")
    others = [value for name, value in vars(cohort).items() if name not in apart]
    return fingerprint(cohort.X, cohort.y, people(cohort), *(v for v in others if v is not None))


def _column(name: str, array: Any) -> tuple[object, ...]:
    if isinstance(array, pd.Categorical):
        return name, list(map(str, array.categories.tolist())), array.codes.astype(int)
    values = np.asarray(array, dtype=float)
    # NaN has many bit patterns, so it is hashed as infinity, which no predictor may be.
    return name, np.where(np.isnan(values), np.inf, values)
