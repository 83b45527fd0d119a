"""Predicted against observed absolute risk, by risk group, for an outcome that records death."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from intervalbench.analysis import calibration
from intervalbench.analysis.validation.measures import proportion_limits
from intervalbench.analysis.validation.performance import checked_times, onset_chances, scored_rows
from intervalbench.analysis.validation.reference import Reference, fit_reference
from intervalbench.arrays import Floats, Integers, Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import as_people, has_follow_up, horizon
from intervalbench.data.weights import row_weights
from intervalbench.metrics.death_scores import held_out_risk
from intervalbench.models.no_predictors import NoPredictors


def risk_calibration(
    model: Any,
    X: Predictors,
    y: Outcomes,
    times: ArrayLike | None = None,
    n_groups: int = 5,
    groups: ArrayLike | None = None,
    *,
    reference: Reference | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Compare the predicted risk of onset with the share who had one, in groups of similar risk.

    A time's groups hold the rows that entered before it, and a risk counts from the row's entry.
    Where nobody saw whether an onset came, as before a death, the row counts by its chance of one
    under the reference model.

    Parameters
    ----------
    model : fitted estimator
        A model that was fitted to other people, or the result of `cross_fit` for these rows.
    X : DataFrame or array of shape (n, p)
        The predictors.
    y : structured array of shape (n,)
        Outcomes from `intervalbench.intervals`. Rows with no follow-up are left out.
    times : array-like of shape (k,), default=None
        When to compare. By default, round times near the quartiles of the intervals' ends.
    n_groups : int, default=5
        The most groups to make at each time. They are about equal in size, with 20 rows or more.
    groups : array-like of shape (n,), default=None
        Each row's person. By default every row is a different person.
    reference : Reference, default=None
        From `fit_reference`, for the same ``y``. By default one is fitted to ``X``.
    seed : int, default=0
        Seeds the reference's folds.

    Returns
    -------
    DataFrame
        For each ``time`` and ``group``, from the lowest risk up: its number of ``rows``, and its
        mean ``predicted`` and ``observed`` risk. ``low`` and ``high`` are a 95% interval for
        ``observed``.

    Examples
    --------
    >>> import intervalbench as ib
    >>> train, test = (ib.simulate("death-linear", n=200, p=6, seed=seed) for seed in (0, 1))
    >>> model = ib.models.IllnessDeath().fit(train.X, train.y)
    >>> risk_calibration(model, test.X, test.y, times=[90], n_groups=2)["observed"].shape
    (2,)
    """
    y = as_people(y, with_death=True)
    onsets = onset_chances(reference or fit_reference(X, y, groups, seed), model, X, y)
    grid = np.unique(calibration.usual_times(onsets.y) if times is None else checked_times(times))
    table = []
    for time, (entered, rows) in zip(grid, scored_rows(onsets, model, X, y, grid), strict=True):
        if rows is None:
            continue
        gradient, positions = onsets.chance_gradient(time), np.flatnonzero(entered)
        rank = calibration.ranks_in_folds(rows.risk, rows.fold)
        for number, members in enumerate(calibration.risk_groups(-rank, n_groups), 1):
            chance, at = rows.chance[members], positions[members]
            share, influence = onsets.weight[at] / onsets.weight[at].sum(), np.zeros(len(entered))
            observed = share @ chance
            influence[at] = share * (chance - observed)
            error = np.sqrt(onsets.variance(influence, share @ gradient[at]))
            people = len(np.unique(onsets.reference.person[at]))
            margins = stdtrit(people - 1, 0.975) * np.array([-error, error])
            with np.errstate(all="ignore"):
                limits = proportion_limits(float(observed), margins)
            predicted = share @ rows.risk[members]
            table.append((number, len(at), time, predicted, observed, *limits))
    return pd.DataFrame(table, columns=[*calibration.COLUMNS, "low", "high"])


def risk_summary(model: Any, test: Cohort) -> pd.DataFrame:
    """What a study keeps of a model's absolute risks, in the form of `curve_summary`.

    Each value is the share of a group's rows with an onset between their entry and the time.
    ``observed`` is the truth or, failing that, estimated as in `risk_calibration`.
    """
    test = test.take(has_follow_up(test.y))
    y, table = test.y, []
    if len(y) >= calibration.SMALLEST_GROUP:
        grid = calibration.round_times(calibration.landmark(y), horizon(y), calibration.CURVE_TIMES)
        predicted = held_out_risk(model, test.X, grid, y["entry"])
        both, weights = (predicted, _observed(model, test, grid)), row_weights(y)
        for kind, number, rows, at in _summarised(predicted, grid, y):
            values = grid[at], *(np.average(each[rows][:, at], 0, weights[rows]) for each in both)
            table += [(kind, number, len(rows), *each) for each in zip(*values, strict=True)]
    frame = pd.DataFrame(table, columns=["kind", *calibration.COLUMNS])
    return frame.assign(reference="true risk" if test.truth else "smooth risk")


def _summarised(
    predicted: Floats, grid: Floats, y: Outcomes
) -> Iterator[tuple[str, int, Integers, Integers]]:
    """Each part of a summary: its kind, its group's number and rows, and its places in the grid."""
    yield "survival", 0, np.arange(len(y)), np.arange(len(grid))
    at = np.searchsorted(grid, calibration.usual_times(y, [0.75]))
    entered = np.flatnonzero(y["entry"] < grid[at])
    if len(entered) >= calibration.SMALLEST_GROUP:
        for number, rows in enumerate(calibration.risk_groups(-predicted[entered, at], 5), 1):
            yield "calibration", number, entered[rows], at


def _observed(model: Any, test: Cohort, times: Floats) -> Floats:
    """Each row's true risk or, failing that, its chance of an onset given what was seen of it."""
    y = test.y
    if test.truth:
        return test.true_risk(times, y["entry"])
    # A fit to each small risk group is too noisy, so all rows share one that is recalibrated.
    nothing = np.empty((len(y), 0))
    with warnings.catch_warnings(action="ignore"):
        hazards = partial(NoPredictors().fit(nothing, y).predict_transition_hazards, nothing)
    reference = Reference(y, np.arange(len(y)), np.zeros(len(y), int), [hazards])
    onsets = onset_chances(reference, model, test.X, y)
    return np.column_stack([onsets.chance(time) for time in times])
