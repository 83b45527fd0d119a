"""Predictors to a numeric matrix, by rules learnt from training rows alone.

Missing numbers become the training median. A categorical column becomes one indicator for each
level but the first; a missing or unseen level counts as the commonest one. The rules are plain
data, so that a saved model can hold them.
"""

from itertools import accumulate, pairwise, starmap
from typing import TypedDict

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Predictors
from intervalbench.errors import InputError


class Encoding(TypedDict):
    columns: list[str]
    named: bool
    """Whether the columns came with names, to be matched by name from then on."""
    fill: Floats
    """For each column, its median, or the position of its commonest level."""
    levels: dict[str, list[str]]


def learn_encoding(X: Predictors) -> Encoding:
    frame = as_frame(X)
    levels = {
        name: _levels(frame[name])
        for name, dtype in frame.dtypes.items()
        if not pd.api.types.is_numeric_dtype(dtype)
    }
    values = _numbers(frame, levels)
    # np.nanmedian is many times slower, and most columns have no gaps.
    fill = np.median(values, axis=0)
    for j in np.flatnonzero(np.isnan(fill) | frame.columns.isin(levels)):
        seen = values[~np.isnan(values[:, j]), j]
        if not len(seen):
            fill[j] = 0.0
        elif frame.columns[j] in levels:
            fill[j] = np.bincount(seen.astype(int)).argmax()
        else:
            fill[j] = np.median(seen)
    return Encoding(columns=list(frame.columns), named=_has_names(X), fill=fill, levels=levels)


def encode(X: Predictors, encoding: Encoding) -> Floats:
    """A new, finite float64 matrix whose columns are ``encoded_names(encoding)``."""
    columns, levels = encoding["columns"], encoding["levels"]
    frame = as_frame(X)
    if encoding["named"] and _has_names(X):
        if absent := sorted(set(columns) - set(frame.columns)):
            raise InputError(f"The model needs the predictor(s) {', '.join(absent[:20])}.")
        frame = frame[columns]
    elif frame.shape[1] != len(columns):
        raise InputError(f"X has {frame.shape[1]} columns, but the model has {len(columns)}.")
    values = _numbers(frame.set_axis(columns, axis=1), levels)
    places = encoded_places(encoding)
    widths = np.array([place.stop - place.start for place in places.values()], dtype=int)
    matrix = values.T.repeat(widths, axis=0).T
    np.copyto(matrix, encoding["fill"].repeat(widths), where=np.isnan(matrix))
    for indicators in (matrix[:, places[name]] for name in levels):
        indicators[:] = indicators == np.arange(1.0, indicators.shape[1] + 1)
    return matrix


def encoded_places(encoding: Encoding) -> dict[str, slice]:
    """The columns of the encoded matrix that each predictor becomes."""
    columns, levels = encoding["columns"], encoding["levels"]
    ends = accumulate(len(levels[name][1:]) if name in levels else 1 for name in columns)
    return dict(zip(columns, starmap(slice, pairwise([0, *ends])), strict=True))


def encoded_names(encoding: Encoding) -> list[str]:
    levels = encoding["levels"]
    return [
        name
        for column in encoding["columns"]
        for name in (
            [f"{column}={level}" for level in levels[column][1:]] if column in levels else [column]
        )
    ]


def centre_and_scale(X: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and divisor-n SD. A constant column gets its own value, and 1."""
    constant = (X[:1] == X).all(axis=0)
    return np.where(constant, X[0], X.mean(axis=0)), np.where(constant, 1.0, X.std(axis=0))


def as_frame(X: Predictors) -> pd.DataFrame:
    """``X`` with text column names: its own, or x0, x1 and so on."""
    if not isinstance(X, pd.DataFrame):
        if np.ndim(X) != 2:
            raise InputError(f"X must have rows and columns, not shape {np.shape(X)}.")
        X = pd.DataFrame(X, copy=False)
    if not _has_names(X):
        X = X.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)
    elif X.columns.inferred_type != "string":
        X = X.rename(columns=str)
    if X.columns.has_duplicates:
        raise InputError(f"Column '{X.columns[X.columns.duplicated()][0]}' appears twice.")
    return X.infer_objects()


def _has_names(X: Predictors) -> bool:
    return isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X.columns)


def _levels(column: pd.Series) -> list[str]:
    if pd.api.types.is_datetime64_any_dtype(column):
        raise InputError(f"Column '{column.name}' holds dates. Turn it into a number, or drop it.")
    present = column.dropna()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return [_text(level) for level in present.cat.remove_unused_categories().cat.categories]
    return sorted({_text(level) for level in present.unique()})


def _text(level: object) -> str:
    """A level's name. A code reads the same whether or not gaps have made its column float."""
    return str(int(level)) if isinstance(level, float) and level.is_integer() else str(level)


def _numbers(frame: pd.DataFrame, levels: dict[str, list[str]]) -> Floats:
    """The frame's values, with each level as its position and NaN for what is missing."""
    frame = frame.copy(deep=False)
    for name, dtype in frame.dtypes.items():
        if name in levels:
            position = {level: float(j) for j, level in enumerate(levels[name])}
            codes, seen = pd.factorize(frame[name])
            frame[name] = np.array([*(position.get(_text(s), np.nan) for s in seen), np.nan])[codes]
        elif not pd.api.types.is_numeric_dtype(dtype):
            try:
                frame[name] = pd.to_numeric(frame[name])
            except (TypeError, ValueError) as error:
                raise InputError(f"Column '{name}' must hold numbers: {error}.") from None
    values = frame.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        row, j = np.argwhere(np.isinf(values))[0]
        raise InputError(f"Column '{frame.columns[j]}' is infinite in row {row} (counting from 0).")
    return values
