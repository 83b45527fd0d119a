"""`check`: a model's accuracy, discrimination, calibration and importance on held-out people."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.analysis.calibration import calibration, landmark
from intervalbench.analysis.checks import brier_over_time, permutation_importance
from intervalbench.analysis.cross_fitting import cross_fit
from intervalbench.analysis.figures.calibration import calibration_chart
from intervalbench.analysis.figures.checks import brier_chart, importance_chart
from intervalbench.analysis.held_out import HeldOut, held_out
from intervalbench.analysis.risk_calibration import risk_calibration
from intervalbench.analysis.validation.performance import checked_times, performance
from intervalbench.analysis.validation.reference import Reference, fit_reference
from intervalbench.arrays import Floats, Outcomes
from intervalbench.charts import Chart
from intervalbench.data.outcomes import horizon, records_death, without_death
from intervalbench.datasets.keywords import TableLike
from intervalbench.errors import InputError
from intervalbench.metrics.death_scores import allows_for_death
from intervalbench.metrics.evaluation import evaluate, likelihood_metric
from intervalbench.metrics.held_out import require_fitted_without_death
from intervalbench.models.parameters import require_count
from intervalbench.models.registry import YARDSTICK, make_model
from intervalbench.results import Notes, Result, table_files

TABLES = ("performance", "performance_no_predictors", "calibration", "brier", "importance")
MOST_SHOWN = 10
JUDGED_WITH_DEATH = (
    "This model was fitted without deaths, so its risks suppose that nobody dies. "
    "Here they are compared with the onsets of people who do."
)


@dataclass(frozen=True, eq=False, repr=False)
class ModelCheck(Result):
    """What `intervalbench.check` found. Its figures are calibration, brier and importance.

    Attributes
    ----------
    overall : DataFrame
        The ``nll`` and the ``mean_brier`` of the model and of ``no-predictors``.
    performance, performance_no_predictors : DataFrame
        For each ``time`` and ``measure``, the ``estimate`` with its 95% ``lower`` and ``upper``
        limits. The measures are ``brier``, ``scaled_brier``, ``auc``, ``calibration_slope`` and
        ``observed_expected``.
    calibration : DataFrame
        For each time and risk ``group``, the ``predicted`` and the ``observed`` survival.
    brier : DataFrame
        The Brier score at 101 times, for the model and for ``no-predictors``.
    importance : DataFrame or None
        The rise in nll when each predictor is shuffled. None if nothing was shuffled.
    start : float
        The time from which survival is counted in ``calibration``. It is 0 without delayed entry.
    staggered : bool
        Whether the rows entered at different times.
    notes : list of str
        How the table was read, and what the reader should know about the estimates.
    with_death : bool
        Whether the outcome records death. If so, every measure is of the absolute risk,
        ``overall`` has ``death_nll`` in place of ``nll``, and ``calibration`` compares risks from
        each row's entry in place of survival.
    """

    overall: pd.DataFrame
    performance: pd.DataFrame
    performance_no_predictors: pd.DataFrame
    calibration: pd.DataFrame
    brier: pd.DataFrame
    importance: pd.DataFrame | None
    start: float
    staggered: bool
    notes: list[str]
    with_death: bool = False

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name in TABLES if (table := getattr(self, name)) is not None}

    def charts(self) -> dict[str, Chart]:
        charts = {}
        if self.calibration["observed"].notna().any():
            against = "observed risk" if self.with_death else "turnbull"
            charts["calibration"] = calibration_chart(self.calibration.assign(reference=against))
        charts["brier"] = brier_chart(self.brier)
        if self.importance is not None:
            charts["importance"] = importance_chart(self.importance)
        return charts

    def sections(self) -> Iterator[str | pd.DataFrame]:
        yield self.overall
        since = ", from entry, among those who had entered" * self.staggered
        risk = "Absolute risk" if self.with_death else "Risk"
        yield f"{risk} of onset by each time{since}, with 95% intervals:"
        yardstick = self.performance_no_predictors
        compared = yardstick["estimate"].where(yardstick["measure"].isin(["brier", "auc"]))
        yield self.performance.assign(**{"No predictors": compared})
        if self.staggered:
            yield "Earlier entrants are at risk for longer, so no predictors has an AUC over 0.5."
        given = f" given no event by {self.start:.4g}," if self.start else ""
        if self.with_death:
            yield "Predicted risk, and the observed risk with its 95% interval:"
        else:
            yield f"Predicted survival,{given} and Turnbull's estimate with its 95% interval:"
        yield self.calibration
        if self.importance is not None:
            yield "Rise in nll when a predictor is shuffled:"
            yield self.importance.head(MOST_SHOWN)


def check(
    table: TableLike,
    model: Any = None,
    *,
    times: ArrayLike | None = None,
    folds: int = 5,
    n_groups: int = 5,
    repeats: int = 5,
    saved: Any = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **options: Any,
) -> ModelCheck:
    """Check a model on people that it hasn't seen, as the ``check`` command does.

    Parameters
    ----------
    table : DataFrame, str, path, Cohort or PreparedCohort
        A row for each person or eye.
    model : str, estimator, dict or FittedModel, default=None
        A name, an estimator or a Pipeline is cross-validated: it is selected, tuned and fitted
        afresh in each fold. A model from `fit` counts as ``saved``.
    times : array-like of shape (k,), default=None
        When to judge the risks. By default, three round times near the quartiles of the visits.
    folds : int, default=5
        The number of cross-validation folds. A person's rows stay in one fold.
    n_groups : int, default=5
        The number of risk groups in the calibration table.
    repeats : int, default=5
        How many times each predictor is shuffled for its importance. 0 skips this.
    saved : FittedModel, fitted estimator, str or path, default=None
        In place of ``model``, one that was fitted to other people, or its file. It is checked as it
        is on all rows. The table must be like the training table, in its values and unit of time.
    seed : int, default=0
        Seeds the folds, the fits and the shuffles.
    out : str or path, default=None
        A folder to write the tables and figures to.
    quiet : bool, default=False
        If true, notes and progress are not printed to standard error.
    **options
        The keywords of `fit` that describe the model (``params``, ``columns``, ``trials``,
        ``winner``) and the table (``left``, ``right``, ``group`` and so on).

    Returns
    -------
    ModelCheck

    Examples
    --------
    >>> import intervalbench as ib
    >>> found = ib.check(ib.simulate("example", n=200), "weibull", times=[1], folds=2, quiet=True)
    >>> list(found.performance["measure"])
    ['brier', 'scaled_brier', 'auc', 'calibration_slope', 'observed_expected']
    """
    require_count("folds", folds, least=2)
    require_count("n_groups", n_groups)
    require_count("repeats", repeats, least=0)
    notes, asked = Notes(quiet), None if times is None else checked_times(times)
    held = held_out(
        table, model, saved, {"folds": folds}, seed, notes, table_files(out, TABLES), options
    )
    result, _ = judge(held, asked, folds, n_groups, repeats, seed, notes)
    notes.write(result, out)
    if out is not None and result.importance is None and Path(out, "importance.csv").exists():
        notes.add(
            f"The importance files in {out} are from an earlier run, perhaps another model's."
        )
    return result


def judge(
    held: HeldOut,
    asked: Floats | None,
    folds: int,
    n_groups: int,
    repeats: int,
    seed: int,
    notes: Notes,
) -> tuple[ModelCheck, Reference]:
    """What `check` finds about a held-out model at the times ``asked``, and the reference used."""
    label, fitted, test, predictors, covariates = held
    X, y = test.X, test.y
    own_y = y if allows_for_death(fitted) else without_death(y)
    if not records_death(y):
        require_fitted_without_death(fitted)
    elif not records_death(own_y):
        notes.add(JUDGED_WITH_DEATH)
    for_calibration = None if asked is None else _within_follow_up(asked, y, notes)
    every_column = covariates()
    _note_other_columns(every_column.columns.difference(predictors, sort=False).tolist(), notes)

    with notes.progress("Reference model") as progress:
        reference = fit_reference(every_column, y, test.groups, seed, progress)
    both = {label: fitted}
    if label != YARDSTICK:
        same_folds = getattr(fitted, "fold", folds)
        both[YARDSTICK] = cross_fit(make_model(YARDSTICK), test, same_folds, seed)
    measures = {k: performance(m, X, y, asked, reference=reference) for k, m in both.items()}
    curves = {k: brier_over_time(m, X, y, reference=reference) for k, m in both.items()}
    overall = [(k, _likelihood(m, X, y), curves[k]["brier"].mean()) for k, m in both.items()]
    if records_death(y):
        by_risk = risk_calibration(fitted, X, y, for_calibration, n_groups, reference=reference)
    else:
        with notes.progress("Calibration") as progress:
            by_risk = calibration(
                fitted, X, y, for_calibration, n_groups, test.groups, seed, progress
            )
    importance = None
    if repeats and predictors:
        with notes.progress("Shuffling") as progress:
            importance = permutation_importance(
                fitted, X, own_y, test.groups, predictors, repeats, seed, progress
            )
    result = ModelCheck(
        overall=pd.DataFrame(overall, columns=["model", likelihood_metric(y), "mean_brier"]),
        performance=measures[label],
        performance_no_predictors=measures[YARDSTICK],
        calibration=by_risk,
        brier=pd.concat([c.assign(model=name) for name, c in curves.items()], ignore_index=True),
        importance=importance,
        start=landmark(y),
        staggered=bool(np.ptp(y["entry"])),
        notes=notes.said,
        with_death=records_death(y),
    )
    return result, reference


def _likelihood(model: Any, X: pd.DataFrame, y: Outcomes) -> float:
    """The held-out nll. A model that says nothing of deaths has none on an outcome with them."""
    if records_death(y) and not allows_for_death(model):
        return np.nan
    return evaluate(model, X, y, metrics=[likelihood_metric(y)])[likelihood_metric(y)]


def _within_follow_up(times: Floats, y: Outcomes, notes: Notes) -> Floats:
    """The times at which calibration can be checked. The user hears about the others."""
    start, end = landmark(y), horizon(y)
    rule = f"after {start:g}, and by the end of follow-up, {end:g}"
    if not (inside := (start < times) & (times <= end)).any():
        raise InputError(f"Times must be {rule}.")
    if late := ", ".join(f"{time:g}" for time in times[~inside]):
        notes.add(f"A full check needs a time {rule}. What can't be estimated at {late} is blank.")
    return times[inside]


def _note_other_columns(names: list[str], notes: Notes) -> None:
    if names:
        more = f" and {len(names) - MOST_SHOWN:,} more" * (len(names) > MOST_SHOWN)
        notes.add(
            f"To allow for drop-out, the scores also use {', '.join(names[:MOST_SHOWN])}{more}. "
            "Use `drop` (--drop) to leave out any column that wasn't known at baseline."
        )
