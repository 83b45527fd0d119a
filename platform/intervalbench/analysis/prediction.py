"""Survival and median onset for new people, optionally given that they are event-free so far."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.analysis.row_flags import row_flags
from intervalbench.arrays import Floats, Predictors
from intervalbench.data.encoding import as_frame
from intervalbench.errors import InputError
from intervalbench.metrics.medians import unbounded_median
from intervalbench.models.base import IntervalModel
from intervalbench.terminal import Progress, silent

ROWS_A_PASS = 5000
MOST_TIMES = 10_000


def predict(
    model: IntervalModel,
    X: Predictors,
    times: ArrayLike = (),
    event_free_at: ArrayLike = 0.0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Predict survival and median onset, and flag the rows that go beyond the training data.

    Parameters
    ----------
    model
        A fitted built-in model.
    X
        The new people's predictors, of shape (n, p).
    times
        When to give survival, counted from the origin.
    event_free_at
        A time, or one for each row, by which there was no event. Survival is then S(t) / S(that
        time), with t and the median still counted from the origin. A row is NaN if the model
        gives no chance of lasting so long.
    progress
        Called with the number of rows done, and the number in all.

    Returns
    -------
    pandas.DataFrame
        A row for each of ``X``, with ``survival_<t>`` for each time, the ``median``, and ``flag``.
        The flag is empty, or names values that are outside the training range, unseen or imputed,
        and times that are outside the training follow-up.
    """
    grid, start = np.atleast_1d(np.asarray(times, dtype=float)), np.asarray(event_free_at, float)
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(as_frame(X).to_numpy())
    if grid.ndim != 1 or len(grid) > MOST_TIMES:
        raise InputError(f"times must be a list of up to {MOST_TIMES:,} numbers.")
    if start.shape not in ((), (len(frame),)) or not (np.isfinite(start) & (start >= 0)).all():
        raise InputError("event_free_at must be a time, or one for each row, and not negative.")
    grid, start = pd.unique(grid), np.broadcast_to(start, len(frame))
    values = np.empty((len(frame), len(grid) + 1))
    flags = []
    for first in range(0, len(frame), ROWS_A_PASS):
        progress(first, len(frame))
        rows = slice(first, first + ROWS_A_PASS)
        values[rows] = _given_no_event(model, frame.iloc[rows], grid, start[rows])
        flags += row_flags(model, frame.iloc[rows], grid, start[rows])
    answers = pd.DataFrame(values, frame.index, [*(f"survival_{t:.15g}" for t in grid), "median"])
    return answers.assign(flag=flags)


def _given_no_event(model: IntervalModel, X: pd.DataFrame, times: Floats, start: Floats) -> Floats:
    hazard = model.hazard_curves(X)
    # Differences of hazard stay exact where both survivals have rounded to zero.
    spent = hazard(start[:, None]) if start.any() else np.zeros((len(X), 1))

    def survival(t: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.exp(np.fmin(spent - hazard(t), 0))

    values = np.column_stack([survival(times), unbounded_median(survival, start, model.horizon_)])
    return np.where(np.isinf(spent), np.nan, values)
