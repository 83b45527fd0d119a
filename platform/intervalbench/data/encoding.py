"""Turning predictors into a numeric matrix, by rules learnt from the training rows alone.

Missing numbers become the training median. A categorical column becomes one indicator for each
level but the first; a missing or unseen level counts as the commonest one. Levels are matched as
in tables, so "Severe" is "severe". A column with a spline becomes that spline's basis. The rules
are plain data, so that a saved model can hold them.
"""

import warnings
from collections.abc import Mapping, Sized
from itertools import accumulate, pairwise, starmap
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from intervalbench.arrays import Floats, Integers, Predictors, dense
from intervalbench.data.frames import has_numpy_numbers
from intervalbench.data.splines import choose_knots, spline_columns
from intervalbench.data.tables.spelling import MISSING, category_keys, label_key, match_name
from intervalbench.data.weights import weighted_quantile
from intervalbench.errors import InputError

UNSEEN = -1.0
"""The position of a level that the training rows didn't have."""


class Encoding(TypedDict):
    """The rules that turn a table's columns into a matrix."""

    columns: list[str]
    named: bool
    """Whether the columns came with names, to be matched by name from then on."""
    fill: Floats
    """For each column, its median, or the position of its commonest level."""
    levels: dict[str, list[str]]
    # Models saved by release 0.1.0 lack the keys below.
    unused_levels: NotRequired[dict[str, list[str]]]
    """Categories that a column declared, and that no training row had."""
    ranges: NotRequired[Floats]
    """The columns' lowest values, and their highest, rounded outwards."""
    imputed: NotRequired[dict[str, int]]
    """How many training values were missing, for each column that lacked any."""
    indicators: NotRequired[list[str]]
    """The columns of numbers whose only values are 0 and 1."""
    knots: NotRequired[dict[str, Floats]]
    """The knots of each column that has a spline."""
    strata: NotRequired[str]
    """The column whose levels each have their own baseline."""


def learn_encoding(
    X: Predictors,
    weights: Floats | None = None,
    splines: Mapping[str, int] | None = None,
    strata: str | None = None,
) -> Encoding:
    """Learn each column's levels, range and value for imputation from the training rows.

    ``splines`` has the number of knots for some columns. ``strata`` is read as a category.
    """
    frame = as_frame(X)
    if strata is not None:
        strata = match_name(strata, frame.columns, "predictor")
        frame = frame.astype({strata: "category"})
    kinds = dict(zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True))
    levels = {name: _levels(frame[name]) for name in kinds if not is_numeric_dtype(kinds[name])}
    values = _numbers(frame, levels)
    gaps = np.isnan(values).sum(axis=0)
    # np.nanmedian is many times slower, and most columns have no gaps.
    fill = np.median(values, axis=0)
    labelled = frame.columns.isin(levels)
    for j in np.flatnonzero(np.isnan(fill) | labelled | (weights is not None)):
        rows = ~np.isnan(values[:, j])
        seen, weight = values[rows, j], None if weights is None else weights[rows]
        if not len(seen):
            fill[j] = 0.0
        elif labelled[j]:
            fill[j] = np.bincount(seen.astype(int), weight).argmax()
        else:
            fill[j] = np.median(seen) if weight is None else weighted_quantile(seen, 0.5, weight)
    encoding = Encoding(
        columns=list(frame.columns),
        named=_has_names(X),
        fill=fill,
        levels=levels,
        unused_levels={
            name: [text for text in map(_text, kinds[name].categories) if text not in used]
            for name, used in levels.items()
            if kinds[name] == "category" and len(kinds[name].categories) > len(used)
        },
        ranges=_ranges(values),
        imputed={frame.columns[j]: int(gaps[j]) for j in np.flatnonzero(gaps)},
    )
    low, high = encoding["ranges"]
    possible = np.flatnonzero((low == 0) & (high == 1) & ~labelled)
    between = ((values[:, possible] > 0) & (values[:, possible] < 1)).any(axis=0)
    encoding["indicators"] = frame.columns[possible[~between]].tolist()
    for spelt, count in (splines or {}).items():
        if (name := match_name(spelt, frame.columns, "predictor")) in levels:
            raise InputError(f"'{name}' is a category, so it can't have a spline.")
        column = values[:, encoding["columns"].index(name)]
        encoding.setdefault("knots", {})[name] = choose_knots(name, column, count, weights)
    if strata is not None:
        if unplaced := encoding["imputed"].get(strata):
            raise InputError(
                f"{unplaced:,} row(s) have no '{strata}', which gives the strata. "
                "Leave them out, or give them a level of their own."
            )
        encoding["strata"] = strata
    return encoding


def encode(X: Predictors, encoding: Encoding) -> Floats:
    """A new, finite float64 matrix whose columns are ``encoded_names(encoding)``."""
    values, places = unfilled_values(X, encoding), encoded_places(encoding)
    widths = np.array([place.stop - place.start for place in places.values()], dtype=int)
    matrix, fill = values.T.repeat(widths, axis=0).T, encoding["fill"].repeat(widths)
    np.copyto(matrix, fill, where=np.isnan(matrix))
    for place in (places[name] for name in encoding["levels"]):
        level = np.where(matrix[:, place] == UNSEEN, fill[place], matrix[:, place])
        matrix[:, place] = level == np.arange(1.0, level.shape[1] + 1)
    for name, knots in encoding.get("knots", {}).items():
        matrix[:, places[name]] = spline_columns(matrix[:, places[name].start], knots)
    return matrix


def encoded_values(values: Floats, name: str, encoding: Encoding) -> Floats:
    """One predictor's encoded columns, along a new last axis. A level is given by its position."""
    if name in encoding["levels"]:
        return 1.0 * (values[..., None] == np.arange(1, len(encoding["levels"][name])))
    knots = encoding.get("knots", {}).get(name)
    return values[..., None] if knots is None else spline_columns(values, knots)


def unfilled_values(X: Predictors, encoding: Encoding) -> Floats:
    """The model's columns: NaN where missing, and each level as its position or `UNSEEN`.

    Warns of a level that the training column neither had nor declared, which may be a misspelling.
    """
    frame, levels = model_columns(X, encoding), encoding["levels"]
    values = _numbers(frame, levels)
    for j in np.flatnonzero(frame.columns.isin(levels)):
        if (unseen := values[:, j] == UNSEEN).any():
            _warn_of_unknown(frame.iloc[unseen, j], encoding)
    return values


def model_columns(X: Predictors, encoding: Encoding) -> pd.DataFrame:
    """The model's predictors as they are in X, found by name or else by position."""
    columns, frame = encoding["columns"], as_frame(X)
    if encoding["named"] and _has_names(X):
        if absent := sorted(set(columns) - set(frame.columns)):
            raise InputError(f"The model needs the predictor(s) {', '.join(absent[:20])}.")
        frame = frame[columns]
    elif frame.shape[1] != len(columns):
        raise InputError(f"X has {frame.shape[1]} columns, but the model has {len(columns)}.")
    return frame.set_axis(columns, axis=1)


def encoded_places(encoding: Encoding) -> dict[str, slice]:
    """The columns of the encoded matrix that each predictor becomes."""
    # A category has a column for each level but one, and a spline for each knot but one.
    columns = encoding["columns"]
    wide: list[tuple[str, Sized]] = [
        *encoding["levels"].items(),
        *encoding.get("knots", {}).items(),
    ]
    widths = {name: max(len(each) - 1, 0) for name, each in wide}
    ends = accumulate(widths.get(name, 1) for name in columns)
    return dict(zip(columns, starmap(slice, pairwise([0, *ends])), strict=True))


def encoded_names(encoding: Encoding) -> list[str]:
    """The names of the encoded matrix's columns.

    An indicator is named ``column=level``. A spline's columns are ``age``, ``age'``, ``age''`` and
    so on, as in R's rms.
    """
    wide = {
        column: [f"{column}={level}" for level in levels[1:]]
        for column, levels in encoding["levels"].items()
    }
    for column, knots in encoding.get("knots", {}).items():
        wide[column] = [column + "'" * k for k in range(len(knots) - 1)]
    return [name for column in encoding["columns"] for name in wide.get(column, [column])]


def describe_imputed(counts: Mapping[str, int]) -> str:
    """A sentence on how many values of each column are filled in."""
    most = sorted(counts, key=counts.__getitem__, reverse=True)
    listed = ", ".join(f"{name} {counts[name]:,}" for name in most[:10]) + ", ..." * (
        len(most) > 10
    )
    return (
        f"{sum(counts.values()):,} missing value(s) are imputed ({listed}), with the training "
        "median or the commonest category."
    )


def centre_and_scale(X: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Each column's mean and divisor-n SD. A constant column gets its own value, and 1."""
    constant = (X[:1] == X).all(axis=0)
    if weights is None:
        mean, spread = X.mean(axis=0), X.std(axis=0)
    else:
        mean = weights @ X / weights.sum()
        spread = np.sqrt(weights @ (X - mean) ** 2 / weights.sum())
    return np.where(constant, X[0], mean), np.where(constant, 1.0, spread)


def as_frame(X: Predictors) -> pd.DataFrame:
    """``X`` with text column names: its own, or x0, x1 and so on."""
    if not isinstance(X := from_dicts(X), pd.DataFrame):
        if np.ndim(X) != 2:
            raise InputError(
                f"X must have rows and columns, but is a {type(X).__name__} of shape "
                f"{np.shape(X)}. Give a DataFrame or, for one person, a dict of values by name."
            )
        X = pd.DataFrame(dense(X), copy=False)
    if not _has_names(X):
        X = X.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)
    elif X.columns.inferred_type != "string":
        X = X.rename(columns=str)
    if X.columns.has_duplicates:
        raise InputError(f"Column '{X.columns[X.columns.duplicated()][0]}' appears twice.")
    return X.infer_objects()


def from_dicts(X: Any) -> Any:
    """A DataFrame for one person's dict, a dict of columns or a list of dicts. Otherwise ``X``."""
    if isinstance(X, Mapping):
        return pd.DataFrame(X if any(map(np.ndim, X.values())) else [dict(X)])
    return pd.DataFrame(X) if isinstance(X, list) and X and isinstance(X[0], Mapping) else X


def _has_names(X: Predictors) -> bool:
    X = from_dicts(X)
    return isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X.columns)


def _levels(column: pd.Series) -> list[str]:
    if is_datetime64_any_dtype(column):
        raise InputError(f"Column '{column.name}' holds dates. Turn it into a number, or drop it.")
    codes, texts = _distinct(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    rows = {text: count for text, count in zip(texts, counts, strict=True) if count}
    texts = list(rows) if isinstance(column.dtype, pd.CategoricalDtype) else sorted(rows)
    keys = dict(zip(texts, category_keys(texts), strict=True))
    commonest = {keys[text]: text for text in sorted(texts, key=rows.__getitem__)}
    return [text for text, key in keys.items() if key not in MISSING and commonest[key] == text]


def _distinct(column: pd.Series) -> tuple[Integers, list[str]]:
    """Each value's position among the column's levels, or -1, and the levels' names."""
    array = column.array
    labelled = isinstance(array, pd.Categorical)
    codes, levels = (array.codes, array.categories) if labelled else pd.factorize(column)
    return codes, list(map(_text, levels.tolist()))


def _positions(texts: list[str], levels: list[str]) -> list[float]:
    keys = category_keys(texts, levels)
    exact = {level: float(j) for j, level in enumerate(levels)}
    alike = dict.fromkeys(MISSING, np.nan) | dict(
        zip(keys[len(texts) :], exact.values(), strict=True)
    )
    return [exact.get(text, alike.get(key, UNSEEN)) for text, key in zip(texts, keys, strict=False)]


def _warn_of_unknown(unseen: pd.Series, encoding: Encoding) -> None:
    name = unseen.name
    declared = set(map(label_key, encoding.get("unused_levels", {}).get(name, ())))
    if unknown := [text for text in map(_text, unseen.unique()) if label_key(text) not in declared]:
        warnings.warn(
            f"Column '{name}' has {', '.join(map(repr, unknown[:5]))}, which training didn't have "
            f"({', '.join(encoding['levels'][name][:10])}). It counts as the commonest category.",
            stacklevel=2,
        )


def _ranges(values: Floats) -> Floats:
    """Each column's range, rounded outward so that a saved model holds no person's exact value.

    Each end moves by less than a tenth of the range's width.
    """
    low, high = (end.reduce(values, axis=0, initial=np.nan) for end in (np.fmin, np.fmax))
    with np.errstate(all="ignore"):
        # A constant column has no width, and keeps its value.
        step = 10 ** (np.floor(np.log10(high - low)) - 1)
        lower, higher = np.floor(low / step) * step, np.ceil(high / step) * step
    return np.array([np.fmin(lower, low), np.fmax(higher, high)])


def _text(level: object) -> str:
    """A level's name. The code 2 is "2" even if missing values have made its column float."""
    return str(int(level)) if isinstance(level, float) and level.is_integer() else str(level)


def _numbers(frame: pd.DataFrame, levels: dict[str, list[str]]) -> Floats:
    """The frame's values, with each level as its position and NaN for what is missing."""
    plain = has_numpy_numbers(frame) & ~frame.columns.isin(levels)
    if plain.all():
        values = frame.to_numpy(dtype=float)
    else:
        values = np.empty(frame.shape, order="F")
        values[:, plain] = frame.loc[:, plain].to_numpy(dtype=float)
    for j in np.flatnonzero(~plain):
        column = frame.iloc[:, j]
        if column.name in levels:
            codes, texts = _distinct(column)
            values[:, j] = np.array([*_positions(texts, levels[column.name]), np.nan])[codes]
        else:
            try:
                values[:, j] = pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan)
            except (TypeError, ValueError) as error:
                raise InputError(f"Column '{column.name}' must hold numbers: {error}.") from None
    if np.isinf(values).any():
        row, j = np.argwhere(np.isinf(values))[0]
        raise InputError(f"Column '{frame.columns[j]}' is infinite in row {row} (counting from 0).")
    return values
