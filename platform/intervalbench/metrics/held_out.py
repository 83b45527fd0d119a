"""A model's curves for held-out rows: checked, and conditional on entry."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from intervalbench.arrays import Curves, Floats, Integers, Outcomes, Predictors, dense
from intervalbench.data.outcomes import has_follow_up
from intervalbench.errors import InputError
from intervalbench.metrics.curves import given_survival_to
from intervalbench.metrics.squared_error import at_interval_ends

ROUNDING = 1e-6
LARGEST_RISE = 1e-3
"""A survival curve may rise by this much, which is put down to a solver's numerical error."""
ROWS_A_BLOCK = 2000


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows that have follow-up: their positions, their outcomes and their curves."""

    rows: Integers
    y: Outcomes
    survival: Curves
    """Each row's survival, given that it was event-free at entry."""
    unconditional: Curves

    @cached_property
    def ends(self) -> tuple[Floats, Floats]:
        return at_interval_ends(self.survival, self.y)


def held_out_blocks(model: Any, X: Predictors, y: Outcomes) -> Iterator[Block]:
    """`held_out_rows`, a few thousand at a time, so that memory doesn't grow with the rows."""
    for estimator, some, rows in row_batches(model, X, y):
        yield _block(estimator, some, y[rows], rows.start)


def held_out_rows(model: Any, X: Predictors, y: Outcomes) -> Block:
    """The model's curves for all the rows that have follow-up."""
    _require_rows(X, y)
    return _block(*last_step(model, X), y, 0)


def row_batches(model: Any, X: Predictors, y: Outcomes) -> Iterator[tuple[Any, Predictors, slice]]:
    """The estimator to ask, with the predictors and positions of a few thousand rows at a time."""
    _require_rows(X, y)
    model, X = last_step(model, X)
    # A user's own model is asked about all of X, because it may know its rows by position.
    size = ROWS_A_BLOCK if hasattr(model, "survival_curves") else len(y)
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        if has_follow_up(y[rows]).any():
            some = X if size >= len(y) else X.iloc[rows] if hasattr(X, "iloc") else X[rows]
            yield model, some, rows


def last_estimator(model: Any) -> Any:
    """The model itself, or the one at the end of a Pipeline."""
    return last_estimator(model[-1]) if hasattr(model, "steps") else model


def require_fitted_without_death(model: Any) -> None:
    """Refuse to take a model's survival for that of onset alone, if it counts deaths too."""
    if getattr(last_estimator(model), "allows_for_death_", False):
        raise InputError(
            "This model allows for death, so the outcome that scores it needs end and died too "
            "(--end, --died)."
        )


def _require_rows(X: Predictors, y: Outcomes) -> None:
    if len(X) != len(y):
        raise InputError(f"X has {len(X)} rows, but y has {len(y)}.")
    if not has_follow_up(y).any():
        raise InputError("No row has any follow-up, so there is nothing to score.")


def last_step(model: Any, X: Predictors) -> tuple[Any, Predictors]:
    """The model at the end of a fitted Pipeline, and the rows as that model gets them."""
    while not hasattr(model, "predict_survival") and hasattr(model, "steps"):
        X, model = dense(model[:-1].transform(X)) if len(model) > 1 else X, model[-1]
    return model, X


def _block(model: Any, X: Predictors, y: Outcomes, start: int) -> Block:
    require_fitted_without_death(model)
    quick = hasattr(model, "survival_curves")
    predict = model.survival_curves(X) if quick else partial(model.predict_survival, X)
    followed = has_follow_up(y)
    kept = slice(None) if followed.all() else followed
    nearest_followed = np.maximum(followed.cumsum() - 1, 0)

    def survival(times: Floats) -> Floats:
        if times.ndim == 2 and not followed.all():
            times = times[nearest_followed]
        return _checked(predict(times), len(y), times)[kept]

    rows = start + np.flatnonzero(followed)
    return Block(rows, y[kept], given_survival_to(survival, y["entry"][kept]), survival)


def _checked(predicted: Any, rows: int, times: Floats) -> Floats:
    values, shape = np.asarray(predicted, dtype=float), (rows, times.shape[-1])
    if values.shape != shape:
        raise InputError(f"predict_survival returned shape {values.shape}, not {shape}.")
    if not (values.min() >= -ROUNDING and values.max() <= 1 + ROUNDING):
        raise InputError("predict_survival returned NaN, or values outside [0, 1].")
    if times.ndim == 1 and (np.diff(values[:, np.argsort(times)]) > LARGEST_RISE).any():
        raise InputError("predict_survival returned a curve that rises. It must give P(T > t).")
    return values
