"""Risk groups, as in the ICODEN paper: a Gaussian mixture on held-out log cumulative hazard."""

import os
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.held_out import held_out
from intervalbench.analysis.logrank import logrank_test
from intervalbench.analysis.subgroups.group_differences import compare_predictors
from intervalbench.analysis.subgroups.mixtures import (
    MOST_PEAKS,
    SMALLEST_GROUP,
    best_grouping,
    fit_mixtures,
    smallest_peak,
)
from intervalbench.analysis.subgroups.peaks import find_valleys
from intervalbench.analysis.subgroups.result import TABLES, Subgroups
from intervalbench.arrays import Floats, Integers, Mask, Outcomes
from intervalbench.data.cohort import Cohort
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import as_people, has_event, has_follow_up, horizon
from intervalbench.data.weights import representative_rows, weights_of
from intervalbench.datasets.keywords import TableLike
from intervalbench.errors import InputError
from intervalbench.metrics.held_out import last_step, require_fitted_without_death
from intervalbench.models.turnbull import Turnbull
from intervalbench.results import Notes, table_files

MOST_GROUPS = 8
NAMES = {1: ["all"], 2: ["low risk", "high risk"], 3: ["low risk", "medium risk", "high risk"]}


def subgroups(
    table: TableLike,
    model: Any = None,
    *,
    time: float,
    n_groups: int | None = None,
    test_fraction: float = 0.5,
    saved: Any = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **options: Any,
) -> Subgroups:
    """Fit a model to some of a table's people, and find risk groups among the others.

    This is the ``subgroups`` command. It holds people out, and then calls `find_subgroups`.

    Parameters
    ----------
    table : DataFrame, str, path, Cohort or PreparedCohort
        A row for each person or eye.
    model : str, estimator, dict or FittedModel, default=None
        A name, an estimator or a Pipeline is selected, tuned and fitted on the people who are not
        held out. A model from `fit` counts as ``saved``.
    time : float
        The rows are grouped by their predicted cumulative hazard at this time.
    n_groups : int, default=None
        How many groups to make, up to 8. By default there is one for each peak of the risks.
    test_fraction : float, default=0.5
        The share of people who are held out and grouped.
    saved : FittedModel, fitted estimator, str or path, default=None
        In place of ``model``, one that was fitted to other people, or its file. All rows are then
        grouped.
    seed : int, default=0
        Seeds the split, the fit and the mixture.
    out : str or path, default=None
        A folder to write the tables and the figure to.
    quiet : bool, default=False
        If true, notes and progress are not printed to standard error.
    **options
        The keywords of `fit` that describe the model (``params``, ``columns``, ``trials``,
        ``winner``) and the table (``left``, ``right``, ``group`` and so on).

    Returns
    -------
    Subgroups

    Examples
    --------
    >>> import intervalbench as ib
    >>> found = ib.subgroups(ib.simulate("s1", n=300), "weibull", time=1, n_groups=2, quiet=True)
    >>> list(found.summary.index)
    ['low risk', 'high risk']
    """
    _check_settings(time, n_groups)
    notes, split = Notes(quiet), {"monte_carlo": 1, "test_fraction": test_fraction}
    held = held_out(table, model, saved, split, seed, notes, table_files(out, TABLES), options)
    found = replace(find_subgroups(held.model, held.test, time, n_groups, seed), notes=notes.said)
    notes.write(found, out)
    return found


def find_subgroups(
    model: Any, test: Cohort, time: float, n_groups: int | None = None, seed: int = 0
) -> Subgroups:
    """Group rows that a fitted model hasn't seen, by their risk.

    The groups come from the predicted cumulative hazard at ``time`` alone, so the outcomes are
    a fair test of them. With sampling weights, the groups are those of the population.

    Parameters
    ----------
    model : fitted estimator
        Anything with ``predict_survival``, or a Pipeline that ends in such a model.
    test : Cohort
        The held-out rows. Any that have no follow-up are left out.
    time : float
        When to compare cumulative hazards.
    n_groups : int, default=None
        How many groups to make, up to 8. By default, one for each peak of the log cumulative
        hazard, up to 5.
    seed : int, default=0
        Seeds the mixture, and the choice of one row for each person in the predictors' tests.

    Returns
    -------
    Subgroups
        The groups and their tests. Its ``verdict`` says whether they are distinct.

    Examples
    --------
    >>> import intervalbench as ib
    >>> train, test = (ib.simulate("s1", n=200, seed=seed) for seed in (0, 1))
    >>> model = ib.models.WeibullAFT().fit(train.X, train.y)
    >>> find_subgroups(model, test, time=1).verdict
    'The risks show one peak: no distinct subgroups are found.'
    """
    _check_settings(time, n_groups)
    followed = has_follow_up(as_people(test.y))
    index, test = test.X.index[followed], test.take(followed)
    if time > (end := horizon(test.y)):
        raise InputError(f"The time {time:g} is past these rows' follow-up, which ends at {end:g}.")
    score = _log_cumulative_hazard(model, test, time)
    person = number_people(test.groups, len(score))
    typical = _typical_rows(test.y, person, seed)
    valleys = find_valleys(
        score[typical], person[typical], smallest_peak(int(typical.sum())), MOST_PEAKS
    )
    mixtures = fit_mixtures(score[typical], n_groups, seed)
    best = best_grouping(score[typical], valleys, n_groups or len(valleys) + 1, mixtures)
    best = replace(best, label=best.label[_nearest(score[typical], score)])
    count = len(best.components)
    names = NAMES.get(count, [f"risk {number}" for number in range(1, count + 1)])
    label = pd.Categorical.from_codes(best.label, names, ordered=True)

    outcomes = [test.y[best.label == k] for k in range(count)]
    curves = [Turnbull().fit(None, y) if has_event(y).any() else None for y in outcomes]
    summary = pd.DataFrame([_describe(*each, time) for each in zip(outcomes, curves, strict=True)])
    bands = {name: _band(y, curve) for name, y, curve in zip(names, outcomes, curves, strict=True)}
    testable = count > 1 and has_event(test.y).any()
    people = {} if test.groups is None else {"person": test.groups}
    return Subgroups(
        time=time,
        peaks=len(valleys) + 1,
        rows=pd.DataFrame({"log_cumulative_hazard": score, "subgroup": label}, index),
        outcomes=pd.DataFrame(people | dict(pd.DataFrame(test.y).items())).set_axis(index),
        summary=summary.join(best.components).set_axis(pd.Index(names, name="subgroup")),
        bic=pd.Series({k: m.bic for k, m in mixtures.items()}, name="bic").rename_axis("groups"),
        bands=pd.concat(bands, names=["subgroup"]).reset_index(0).reset_index(drop=True),
        logrank=logrank_test(test.y, label, test.groups) if testable else None,
        differences=compare_predictors(test.X, label, test.groups, seed, weights_of(test.y)),
    )


def _check_settings(time: float, n_groups: int | None) -> None:
    if not (isinstance(time, Real) and 0 < time < np.inf):
        raise InputError(f"The time must be a positive number, not {time!r}.")
    if n_groups is not None and n_groups not in range(1, MOST_GROUPS + 1):
        raise InputError(f"The number of groups must be from 1 to {MOST_GROUPS}, not {n_groups}.")


def _typical_rows(y: Outcomes, person: Integers, seed: int) -> Mask:
    """The rows that show the population's spread of risks. Without weights, that is all of them."""
    typical = representative_rows(weights_of(y), person, seed)
    if typical.sum() < min(2 * SMALLEST_GROUP, len(y)):
        raise InputError(
            f"The sampling weights are so unequal that these {len(y):,} rows say too little about "
            "the population's spread of risks. Trim the largest weights, or hold out more rows."
        )
    return typical


def _nearest(known: Floats, scores: Floats) -> Integers:
    """For each score, the position of the nearest known one."""
    distinct, first = np.unique(known, return_index=True)
    return first[np.searchsorted((distinct[1:] + distinct[:-1]) / 2, scores)]


def _log_cumulative_hazard(model: Any, test: Cohort, time: float) -> Floats:
    require_fitted_without_death(model)
    model, X = last_step(model, test.X)
    with np.errstate(divide="ignore"):
        if hasattr(model, "predict_cumulative_hazard"):
            score = np.log(model.predict_cumulative_hazard(X, [time])[:, 0])
        else:
            score = np.log(-np.log(model.predict_survival(X, np.array([time]))[:, 0]))
    finite = score[np.isfinite(score)]
    if len(finite) < len(score) / 2 or np.ptp(finite) < 1e-9:
        raise InputError(
            f"At time {time:g} the model gives most rows the same risk, so there is nothing to "
            "group by. Choose a time within the span of the events, and a model that uses "
            "the predictors."
        )
    # A forest can give a few rows a survival of exactly 0 or 1.
    return score.clip(finite.min(), finite.max())


def _describe(y: Outcomes, curve: Turnbull | None, time: float) -> dict[str, float]:
    survival = curve.predict_survival(None, [time])[0, 0] if curve else 1.0
    return {
        "rows": len(y),
        "events": int(has_event(y).sum()),
        "survival": survival
        if y["entry"].min() <= time and (time <= horizon(y) or not survival)
        else np.nan,
        "median": curve.predict_median(None)[0] if curve else np.inf,
    }


def _band(y: Outcomes, curve: Turnbull | None) -> pd.DataFrame:
    """The curve and its band, on both sides of every corner."""
    times = np.array([y["entry"].min(), horizon(y)])
    if curve is None:
        return pd.DataFrame({"time": times, "survival": 1.0, "low": 1.0, "high": 1.0})
    left, right = curve.masses()[["left", "right"]].to_numpy().T
    corners = np.concatenate([left, np.nextafter(left, np.inf), np.nextafter(right, 0), right])
    times = np.unique(np.append(times, corners.clip(*times)))
    low, high = curve.band(times)
    survival = curve.predict_survival(None, times)[0]
    return pd.DataFrame({"time": times, "survival": survival, "low": low, "high": high})
