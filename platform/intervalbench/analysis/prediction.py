"""`predict`: survival, risk and median onset for new people, with their limits."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.plotting import PlotAccessor

from intervalbench.analysis.figures import save_chart
from intervalbench.analysis.figures.survival import curves_chart
from intervalbench.analysis.new_people import read_new_people
from intervalbench.analysis.row_flags import (
    cautions,
    death_notes,
    limit_notes,
    row_flags,
    start_notes,
)
from intervalbench.arrays import Floats
from intervalbench.charts import PALETTE, Chart, drawing
from intervalbench.errors import InputError
from intervalbench.fitting.from_visits import time_axis_unit
from intervalbench.models.base import IntervalModel
from intervalbench.models.limits.forecasts import forecast, forecast_limits, why_no_limits
from intervalbench.results import Notes
from intervalbench.store.saved_model import fitted_estimator
from intervalbench.terminal import Progress, silent

if TYPE_CHECKING:
    from intervalbench.analysis.explanation.result import Explanation

ROWS_A_PASS = 5000
MOST_TIMES = 10_000
STATES = ("risk", "healthy", "ill", "dead")
"""What a model that allows for death gives at each time, beside survival."""
SHARES = (
    "Each share is a predictor's part of the row's log hazard ratio of onset up to time {:g}, "
    "against a typical person, who has the training medians and commonest categories."
)


class Predictions(pd.DataFrame):
    """The DataFrame that `intervalbench.predict` returns.

    ``plot(ax=None)`` draws the whole survival curves of the first eight rows or, if the model
    allows for death, stacks the chances of each state for the first six. Any limits are drawn too.
    With any other argument, ``plot`` is pandas's own. ``attrs["notes"]`` holds the notes that were
    printed.
    """

    _chart: Callable[[], Chart] | None = None
    _explanation: Explanation | None = None

    @property
    def explanation(self) -> Explanation | None:
        """With ``explain=True``, what `intervalbench.explain` gives for these people."""
        return self._explanation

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
    limits: bool = True,
    explain: bool = False,
    ids: Sequence[str] | None = None,
    missing: Sequence[str | float] = (),
    keep: Sequence[str] = (),
    sheet: str | None = None,
    genotypes: Any = None,
    genotype_id: str | None = None,
    plot: str | os.PathLike[str] | None = None,
    details: str | os.PathLike[str] | None = None,
    time_unit: str | None = None,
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
        letter case, and columns that the model doesn't use are ignored. A model that was fitted to
        landmarks takes a row for each visit so far, and counts times from each person's latest.
    times : array-like of shape (k,), default=()
        When to give survival, counted from the origin.
    event_free_at : float, array-like of shape (n,) or str, default=0.0
        A time at which the person was alive and event-free, each row's own, or the column that
        holds them. Survival is then S(t) / S(that time), and a risk counts from that time. Both t
        and the median still count from the origin. A row is NaN if the model gives it no chance of
        lasting so long.
    progress : callable, optional
        Called with the number of rows done, and the number in all.
    limits : bool, default=True
        Give 95% confidence limits. Cox-I, Weibull and illness-death without a penalty have them,
        and so do icoden-plus and any model that `fit` gave a ``bootstrap``. A note says why another
        model has none.
    explain : bool, default=False
        Add ``share_<predictor>`` columns, as `intervalbench.explain` gives them for the last of the
        ``times``. The result's ``explanation`` then has the effect curves and the figures.
    ids : list of str, default=None
        Columns to copy into the result. A file's default is the fit's ``group``, or else ``id``.
        A DataFrame's default is none, because the result has the DataFrame's index.
    missing : list, default=()
        Codes for a missing value, such as ``-9`` or ``"smoke=8,9"``, beside those given to `fit`.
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
    details : str or path, default=None
        A folder to write the explanation's tables and figures to. It implies ``explain``.
    time_unit : str, default=None
        The unit of the training times, such as ``"years"``, to show in the figures.
    quiet : bool, default=False
        If true, notes are not printed to standard error.

    Returns
    -------
    DataFrame with n rows
        After any ``ids``, it has ``survival_<t>`` for each time and the ``median``. Then come their
        limits, such as ``survival_5_lower`` and ``median_upper``, any shares, and ``flag``. The
        flag is empty, or it names values that are imputed or outside the training range, and times
        that are outside the training follow-up. ``.plot(ax=None)`` draws the first rows' curves.

        A model that allows for death adds ``risk_<t>``, the absolute risk of onset, with its
        limits, and the chances ``healthy_<t>``, ``ill_<t>`` and ``dead_<t>``, which add up to 1.
        Its survival and median are of being alive and healthy. For other models, 1 - survival
        supposes that nobody dies.

    Examples
    --------
    >>> import intervalbench as ib
    >>> fitted = ib.fit(ib.simulate("s1", n=200), "weibull", columns=["x1", "x2"], quiet=True)
    >>> answers = ib.predict(fitted, {"x1": 0.5, "x2": None}, times=[1], quiet=True)
    >>> list(answers)[:4], answers["flag"][0]
    (['survival_1', 'median', 'survival_1_lower', 'survival_1_upper'], 'imputed: x2')
    """
    if explaining := explain or details is not None:
        # Its imports would slow every other prediction.
        from intervalbench.analysis.explanation import explanation_of, protect_inputs

        protect_inputs(details, model, X)
    model, grid, notes = fitted_estimator(model), _checked_times(times), Notes(quiet)
    options = {"missing": missing, "keep": keep, "genotypes": genotypes, "genotype_id": genotype_id}
    new = read_new_people(model, X, event_free_at, ids=ids, sheet=sheet, **options)
    last, rows, start = new.model, new.rows, new.start
    time_unit = time_axis_unit(model, time_unit)
    with_limits = limits and not why_no_limits(last)

    found = _answers(last, rows, grid, start, with_limits, progress)
    if not len(new.index):
        return Predictions(found.set_axis(new.index))
    notes.add(*new.notes, *death_notes(last, grid, start), *start_notes(grid, start))
    notes.add(*cautions(last, grid, found))
    notes.add(*limit_notes(last, model, found) if limits else ())
    why = None
    if explaining:
        time = max(grid[np.isfinite(grid)].tolist(), default=None)
        why = explanation_of(new, time, notes, time_unit=time_unit)
        shares = why.shares.add_prefix("share_").set_axis(found.index)
        found = pd.concat([found.drop(columns="flag"), shares, found["flag"]], axis=1)
        notes.add(SHARES.format(why.time))
        notes.write(why, details)

    labels = new.labels.rename(columns={name: f"{name}_given" for name in found})
    answers = Predictions(labels.join(found.set_axis(np.flatnonzero(new.usable))))
    if new.problems is not None:
        answers["flag"] = answers["flag"].where(new.problems == "", new.problems)
    answers.index, answers.attrs["notes"], drawn = new.index, notes.said, len(PALETTE)
    shown = rows.iloc[:drawn], new.names(drawn), start[:drawn]
    answers._chart = partial(curves_chart, last, *shown, limits=with_limits, time_unit=time_unit)
    answers._explanation = why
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


def _answers(
    model: IntervalModel,
    X: pd.DataFrame,
    times: Floats,
    start: Floats,
    limits: bool,
    progress: Progress,
) -> pd.DataFrame:
    def named(*kinds: str) -> list[str]:
        return [*(f"{kind}_{time:.15g}" for kind in kinds for time in times), "median"]

    deaths = model.allows_for_death_
    names, flags = named("survival", *STATES * deaths), []
    if limits:
        limited = named("survival", *["risk"] * deaths)
        names += [f"{name}_{end}" for name in limited for end in ("lower", "upper")]
    values = np.empty((len(X), len(names)))
    for first in range(0, len(X), ROWS_A_PASS):
        progress(first, len(X))
        rows = slice(first, first + ROWS_A_PASS)
        values[rows] = _values(model, X.iloc[rows], times, start[rows], limits)
        flags += row_flags(model, X.iloc[rows], times, start[rows])
    return pd.DataFrame(values, columns=names).assign(flag=flags)


def _values(
    model: IntervalModel, X: pd.DataFrame, times: Floats, start: Floats, limits: bool
) -> Floats:
    estimate, deaths = forecast(model, X, times, start), model.allows_for_death_
    states = [estimate.risk, *model.predict_states(X, times, start)[:3]] if deaths else []
    columns = [estimate.survival, *states, estimate.median]
    if limits:
        survival, risk, median = forecast_limits(model, X, times, start, estimate)
        ends = np.concatenate([survival, *[risk] * deaths, median], axis=2)
        columns.append(ends.transpose(1, 2, 0).reshape(len(X), -1))
    return np.where(np.isnan(estimate.median), np.nan, np.hstack(columns))
