"""Reading a table's weights, and noticing a column of weights that nobody has named."""

import re

import numpy as np
import pandas as pd

from intervalbench.arrays import Outcomes
from intervalbench.data.outcomes import has_event, is_exact
from intervalbench.data.tables import Table
from intervalbench.data.tables.spelling import name_key
from intervalbench.data.weight_kinds import likely_kind
from intervalbench.data.weights import WeightKind, row_weights, with_weights
from intervalbench.errors import InputError

COUNT_NAMES = re.compile(r"n|counts?|freq(uency|s)?|fweights?|n(people|persons|subjects|patients)")
SAMPLING_NAMES = re.compile(r"(sampl(e|ing)|survey|svy|design|p|ip)(weights?|wt|wgt)|ipw")
EITHER_NAMES = re.compile(r"w|wt|weights?")


def read_weights(
    table: Table, column: str | None, kind: WeightKind | None, y: Outcomes, X: pd.DataFrame
) -> Outcomes:
    """The outcome with this column's weights, if one is named. The notes say what they are."""
    if column is None:
        if kind is not None:
            raise InputError("`weights_are` (--weights-are) goes with `weights` (--weights).")
        return y
    name, values, is_stated = table.name(column), table.numbers(column), kind is not None
    is_whole = (np.nan_to_num(values) == np.nan_to_num(values).round()).all()
    if kind is None and SAMPLING_NAMES.fullmatch(name_key(name)):
        kind = "sampling"
    elif kind is None and is_whole and COUNT_NAMES.fullmatch(name_key(name)):
        kind = "counts"
    if (kind := kind or likely_kind(values, X, y)) is None:
        raise InputError(
            f"Column '{name}' could hold counts (each row describes that many people) or sampling "
            "weights (each row is one person). Say which with `weights_are` (--weights-are)."
        )
    if len(values) and (values == 0).all():
        raise InputError(f"Every weight in column '{name}' is 0.")
    y = with_weights(y, values, kind, lambda row: f"{table.name_row(row)}, column '{name}'")
    if kind == "counts":
        said, other = f"counts: the rows describe {row_weights(y).sum():,.0f} people", "sampling"
    else:
        said, other = "sampling weights, so standard errors are sandwich errors", "counts"
    advice = f" If not, use `weights_are: {other}` (--weights-are {other})."
    table.notes.append(f"Column '{name}' holds {said}.{advice * bool(is_whole and not is_stated)}")
    if unused := int((values == 0).sum()):
        table.notes.append(
            f"{unused:,} row(s) have a weight of 0, and count as having no follow-up."
        )
    return y


def refuse_unnamed_weights(X: pd.DataFrame, y: Outcomes, kept: set[str]) -> None:
    """Stop if a predictor is plainly a weight, since every estimate would be wrong without it."""
    for name in X.columns:
        key = name_key(name)
        may_count = COUNT_NAMES.fullmatch(key) or EITHER_NAMES.fullmatch(key)
        if name in kept or not (may_count or SAMPLING_NAMES.fullmatch(key)):
            continue
        if X[name].dtype != "category" and (not may_count or _is_life_table(X, name, y)):
            raise InputError(
                f"Column '{name}' looks like the rows' {'counts' if may_count else 'weights'}. If "
                f"it is, name it with `weights: {name}` (--weights {name}). If it is a predictor, "
                f"use `keep: {name}` (--keep {name})."
            )


def _is_life_table(X: pd.DataFrame, name: str, y: Outcomes) -> bool:
    """Whether the intervals tile the time axis, once for each pattern of the other predictors."""
    events, counts = y[has_event(y)], X[name].to_numpy()
    if not len(events) or is_exact(y).any() or (counts != counts.round()).any():
        return False
    cells = pd.concat([X.drop(columns=name), pd.DataFrame(y).set_axis(X.index)], axis=1)
    ends = np.unique([events["left"], events["right"]])
    are_adjacent = np.diff(np.searchsorted(ends, [events["left"], events["right"]]), axis=0) == 1
    patterns = len(X.drop(columns=name).drop_duplicates()) if X.shape[1] > 1 else 1
    return bool(are_adjacent.all() and 2 * patterns < len(X) and not cells.duplicated().any())
