"""`predict`: survival and median onset for new people, with checks on their values."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.plotting import PlotAccessor

from intervalbench.analysis.figures import save_chart
from intervalbench.analysis.figures.survival import curves_chart
from intervalbench.analysis.row_flags import cautions, death_notes, row_flags
from intervalbench.arrays import Floats
from intervalbench.charts import PALETTE, Chart, drawing
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import as_frame
from intervalbench.data.tables import Table, read_table
from intervalbench.errors import InputError
from intervalbench.fitting.new_rows import (
    new_predictors,
    predictor_names,
    table_columns,
    training_options,
)
from intervalbench.metrics.held_out import last_estimator, last_step
from intervalbench.metrics.medians import unbounded_median
from intervalbench.models.base import IntervalModel
from intervalbench.results import Notes
from intervalbench.store.saved_model import fitted_estimator
from intervalbench.terminal import Progress, silent

ROWS_A_PASS = 5000
MOST_TIMES = 10_000
STATES = ("risk", "healthy", "ill", "dead")
"""What a model that allows for death gives at each time, beside survival."""


class Predictions(pd.DataFrame):
    """The DataFrame that `intervalbench.predict` returns.

    ``plot(ax=None)`` draws the whole survival curves of the first eight rows or, if the model
    allows for death, stacks the chances of each state for the first six. With any other argument,
    ``plot`` is pandas's own. ``attrs["notes"]`` holds the notes that were printed.
    """

    _chart: Callable[[], Chart] | None = None

    @property
    def plot(self) -> PlotAccessor:
        return _PlotCurves(self)


class _PlotCurves(PlotAccessor):
    def __call__(self, *args: Any, ax: Any = None, **kwargs: Any) -> Any:
        if len(args) == 1 and hasattr(args[0], "figure"):
            ax, args = args[0], ()
        if args or kwargs or self._parent._chart is None:
            return super().__call__(*args, ax=ax, **kwargs)
        return drawing.plot(self._parent._chart(), ax)


def predict(
    model: Any,
    X: Any,
    times: ArrayLike = (),
    event_free_at: ArrayLike | str = 0.0,
    progress: Progress = silent,
    *,
    ids: Sequence[str] | None = None,
    missing: Sequence[str | float] = (),
    keep: Sequence[str] = (),
    sheet: str | None = None,
    genotypes: Any = None,
    genotype_id: str | None = None,
    plot: str | os.PathLike[str] | None = None,
    quiet: bool = False,
) -> Predictions:
    """Predict survival and median onset for new people, as the ``predict`` command does.

    A category that training didn't have, a code such as 999 and a value far outside the training
    range are refused. Milder departures from the training rows are flagged.

    Parameters
    ----------
    model : FittedModel, estimator, str or path
        From `fit` or `load_model`, a fitted built-in model or a Pipeline that ends in one, or the
        file of a saved model.
    X : DataFrame, dict, Series, array of shape (n, p), str or path
        The new people. A dict or a Series is one person. Columns are matched by name, in any
        letter case, and columns that the model doesn't use are ignored.
    times : array-like of shape (k,), default=()
        When to give survival, counted from the origin.
    event_free_at : float, array-like of shape (n,) or str, default=0.0
        A time at which the person was alive and event-free, each row's own, or the column that
        holds them. Survival is then S(t) / S(that time), and a risk counts from that time. Both t
        and the median still count from the origin. A row is NaN if the model gives it no chance of
        lasting so long.
    progress : callable, optional
        Called with the number of rows done, and the number in all.
    ids : list of str, default=None
        Columns to copy into the result. A file's default is the fit's ``group``, or else ``id``.
        A DataFrame's default is none, because the result has the DataFrame's index.
    missing : list, default=()
        Codes for a missing value, beside those that were given to `fit`.
    keep : list of str, default=()
        Predictors whose far-out values are real.
    sheet : str, default=None
        The Excel sheet or R object, if the file has several.
    genotypes : str, path or list of them, default=None
        These people's genotype files, in any format, for a model that was fitted with genotypes.
        Alleles are counted as they were in training. A row with no genotypes is left blank.
    genotype_id : str, default=None
        The column that holds the genotype file's ids, if it isn't the same as in training.
    plot : str or path, default=None
        A .pdf, .svg or .png file to write the result's plot to.
    quiet : bool, default=False
        If true, notes are not printed to standard error.

    Returns
    -------
    DataFrame of shape (n, k + 2)
        After any ``ids``, it has ``survival_<t>`` for each time, the ``median``, and ``flag``. The
        flag is empty, or it names values that are imputed or outside the training range, and times
        that are outside the training follow-up. ``.plot(ax=None)`` draws the first rows' curves.

        A model that allows for death adds ``risk_<t>``, the absolute risk of onset, and the chances
        ``healthy_<t>``, ``ill_<t>`` and ``dead_<t>``, which add up to 1. Its survival and median
        are of being alive and healthy. For other models, 1 - survival supposes that nobody dies.

    Examples
    --------
    >>> import intervalbench as ib
    >>> fitted = ib.fit(ib.simulate("s1", n=200), "weibull", columns=["x1", "x2"], quiet=True)
    >>> answers = ib.predict(fitted, {"x1": 0.5, "x2": None}, times=[1], quiet=True)
    >>> list(answers), answers["flag"][0]
    (['survival_1', 'median', 'flag'], 'imputed: x2')
    """
    model, grid, notes = fitted_estimator(model), _checked_times(times), Notes(quiet)
    is_file = isinstance(X, str | os.PathLike)
    source = Path(X) if is_file else _as_rows(model, X)
    if isinstance(source, pd.DataFrame) and not len(source):
        return Predictions(columns=[*_value_names(model, grid), "flag"], index=source.index)
    table = read_table(source, table_columns(model), sheet)
    options = {"missing": missing, "keep": keep, "genotypes": genotypes, "genotype_id": genotype_id}
    rows, usable = new_predictors(model, table, options)
    labels = _id_columns(model, table, ids, is_file)
    start = _starts(table, usable, event_free_at)
    last, rows = last_step(
        model, rows[usable] if predictor_names(model)[1] else rows[usable].values
    )
    if not isinstance(last, IntervalModel):
        raise InputError("To predict with a model of your own, fit it with `intervalbench.fit`.")
    rows = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows)

    found = _answers(last, rows, grid, start, progress).set_axis(np.flatnonzero(usable))
    notes.add(*table.notes, *death_notes(last, grid, start), *cautions(last, grid, found))
    labels = labels.rename(columns={name: f"{name}_given" for name in found})
    answers = Predictions(labels.join(found))
    answers.index, answers.attrs["notes"] = answers.index if is_file else table.index, notes.said
    known_by, drawn = labels.iloc[:, 0] if labels.shape[1] else answers.index, slice(len(PALETTE))
    names = [
        each if isinstance(each, str) else f"{known_by.name or 'Row'} {each}"
        for each in known_by[usable][drawn]
    ]
    answers._chart = partial(curves_chart, last, rows.iloc[drawn], names, start[drawn])
    if plot is not None:
        save_chart(answers._chart(), Path(plot))
    return answers


def _checked_times(times: ArrayLike) -> Floats:
    try:
        grid = np.atleast_1d(np.asarray(times, dtype=float))
    except TypeError, ValueError:
        raise InputError(f"times must be numbers, not {times!r}.") from None
    if grid.ndim != 1 or len(grid) > MOST_TIMES:
        raise InputError(f"times must be a list of up to {MOST_TIMES:,} numbers.")
    return pd.unique(grid)


def _as_rows(model: Any, X: Any) -> pd.DataFrame:
    """New people in any of their forms in memory, as a DataFrame with the predictors' names."""
    if isinstance(X, Cohort):
        X = X.X
    elif isinstance(X, pd.Series):
        X = pd.DataFrame([X])
    elif isinstance(X, Mapping):
        X = pd.DataFrame(X if any(map(np.ndim, X.values())) else [dict(X)])
    elif isinstance(X, list) and X and isinstance(X[0], Mapping):
        X = pd.DataFrame(X)
    frame, (columns, by_name) = as_frame(X), predictor_names(model)
    has_names = any(isinstance(name, str) for name in getattr(X, "columns", ()))
    if columns and not (has_names and (by_name or set(columns) <= set(frame))):
        if frame.shape[1] != len(columns):
            raise InputError(f"X has {frame.shape[1]} columns, but the model has {len(columns)}.")
        frame = frame.set_axis(columns, axis=1)
    # A table drops its empty rows, but here each is a person whose values are all missing.
    return pd.concat([frame, pd.Series(1, frame.index, name="(a person)")], axis=1)


def _id_columns(model: Any, table: Table, ids: Sequence[str] | None, is_file: bool) -> pd.DataFrame:
    chosen = [ids] if isinstance(ids, str) else ids or []
    if ids is None and is_file:
        before = training_options(model)
        usual = filter(None, [before.get("group"), before.get("genotype_id"), "id"])
        chosen = [name for name in usual if table.find(name)][:1]
    columns = {table.name(name): table.column(name).array for name in chosen}
    return pd.DataFrame(columns, range(len(table)))


def _starts(table: Table, usable: Any, event_free_at: ArrayLike | str) -> Floats:
    """The time by which each usable row is known to be free of the event."""
    if isinstance(event_free_at, str):
        start = (table := table.take(usable)).numbers(event_free_at)
        if (bad := ~(np.isfinite(start) & (start >= 0))).any():
            raise table.fault(bad, event_free_at, "is not a time", "Put 0 where nothing is known.")
        return start
    start = np.asarray(event_free_at, float)
    if start.shape not in ((), (len(table),)) or not (np.isfinite(start) & (start >= 0)).all():
        raise InputError("event_free_at must be a time, or one for each row, and not negative.")
    return np.broadcast_to(start, len(table))[usable]


def _answers(
    model: IntervalModel, X: pd.DataFrame, times: Floats, start: Floats, progress: Progress
) -> pd.DataFrame:
    names, flags = _value_names(model, times), []
    values = np.empty((len(X), len(names)))
    for first in range(0, len(X), ROWS_A_PASS):
        progress(first, len(X))
        rows = slice(first, first + ROWS_A_PASS)
        values[rows] = _given_no_event(model, X.iloc[rows], times, start[rows])
        flags += row_flags(model, X.iloc[rows], times, start[rows])
    return pd.DataFrame(values, columns=names).assign(flag=flags)


def _value_names(model: Any, times: Floats) -> list[str]:
    kinds = ["survival", *STATES * getattr(last_estimator(model), "allows_for_death_", False)]
    return [*(f"{kind}_{time:.15g}" for kind in kinds for time in times), "median"]


def _given_no_event(model: IntervalModel, X: pd.DataFrame, times: Floats, start: Floats) -> Floats:
    hazard = model.hazard_curves(X)
    # Differences of hazard stay exact where both survivals have rounded to zero.
    spent = hazard(start[:, None]) if start.any() else np.zeros((len(X), 1))

    def survival(t: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.exp(np.fmin(spent - hazard(t), 0))

    chances = [survival(times)]
    if model.allows_for_death_:
        states = model.predict_states(X, times, start)
        chances += [getattr(states, name) for name in STATES]
    values = np.column_stack([*chances, unbounded_median(survival, start, model.horizon_)])
    return np.where(np.isinf(spent), np.nan, values)
