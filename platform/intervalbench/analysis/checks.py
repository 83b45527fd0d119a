"""The Brier score over time, and permutation importance, both on held-out rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from intervalbench.analysis.calibration import landmark
from intervalbench.analysis.cross_fitting import CrossFitted
from intervalbench.analysis.validation.measures import brier
from intervalbench.analysis.validation.performance import checked_times, onset_chances, scored_rows
from intervalbench.analysis.validation.reference import Reference, fit_reference
from intervalbench.analysis.validation.shuffling import shuffler
from intervalbench.arrays import Floats, Integers, Outcomes, Predictors
from intervalbench.data.encoding import as_frame
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import as_people, has_follow_up, horizon, records_death
from intervalbench.data.weights import row_weights, weights_of
from intervalbench.errors import InputError, unknown
from intervalbench.metrics.death_scores import death_row_scores
from intervalbench.metrics.held_out import held_out_blocks
from intervalbench.metrics.likelihood import common_knots, row_nll
from intervalbench.terminal import Progress, silent

BRIER_TIMES = 100


def brier_over_time(
    model: Any,
    X: Predictors,
    y: Outcomes,
    times: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    reference: Reference | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Compute the Brier score of `performance` as a curve, without intervals.

    Parameters
    ----------
    model : fitted estimator
        Anything with ``predict_survival`` that was fitted to other people, or the result of
        `cross_fit` for these rows.
    X : DataFrame or array of shape (n, p)
        The predictors.
    y : structured array of shape (n,)
        Outcomes from `intervalbench.intervals`. Rows with no follow-up are left out.
    times : array-like of shape (k,), default=None
        By default, 101 evenly spaced times that span the follow-up.
    groups : array-like of shape (n,), default=None
        Each row's person. By default every row is a different person.
    reference : Reference, default=None
        From `fit_reference`, for the same ``y``. By default one is fitted to ``X``.
    seed : int, default=0
        Seeds the reference's folds.

    Returns
    -------
    DataFrame of shape (k, 3)
        For each ``time``, the number of ``rows`` that have entered, and their ``brier`` score.
        It is NaN before anyone has entered and after the end of follow-up.

    Examples
    --------
    >>> import intervalbench as ib
    >>> train, test = (ib.simulate("s1", n=200, seed=seed) for seed in (0, 1))
    >>> model = ib.models.WeibullAFT().fit(train.X, train.y)
    >>> brier_over_time(model, test.X, test.y, [0.5, 1]).shape
    (2, 3)
    """
    y, grid = as_people(y, with_death=True), None if times is None else checked_times(times)
    onsets = onset_chances(reference or fit_reference(X, y, groups, seed), model, X, y)
    if grid is None:
        grid = np.linspace(landmark(onsets.y), horizon(onsets.y), BRIER_TIMES + 1)
    table = [
        (entered.sum(), np.nan if rows is None else brier(rows).value)
        for entered, rows in scored_rows(onsets, model, X, y, grid)
    ]
    return pd.DataFrame(table, pd.Index(grid, name="time"), ["rows", "brier"]).reset_index()


def permutation_importance(
    model: Any,
    X: Predictors,
    y: Outcomes,
    groups: ArrayLike | None = None,
    columns: Sequence[str] | None = None,
    repeats: int = 5,
    seed: int = 0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Measure how much the held-out ``nll`` rises when each predictor is shuffled.

    Predictors that are correlated share their importance, so each may look small. If ``y``
    records death the score is ``death_nll``, so a predictor of death alone counts too.

    Parameters
    ----------
    model : fitted estimator
        Anything with ``predict_survival`` that was fitted to other people, or the result of
        `cross_fit` for these rows.
    X : DataFrame or array of shape (n, p)
        The predictors.
    y : structured array of shape (n,)
        Outcomes from `intervalbench.intervals`. Rows with no follow-up are left out.
    groups : array-like of shape (n,), default=None
        Each row's person. By default every row is a different person.
    columns : list of str, default=None
        The predictors to shuffle. By default, all of them.
    repeats : int, default=5
        How many times each is shuffled.
    seed : int, default=0
        Seeds the shuffles.
    progress : callable, optional
        Called with the number of predictors done, and their total.

    Returns
    -------
    DataFrame
        Each ``predictor`` and its ``importance``, the largest first. ``low`` and ``high`` are a 95%
        interval over the people who were scored. It doesn't allow for error in fitting the model.

    Examples
    --------
    >>> import intervalbench as ib
    >>> train, test = (ib.simulate("s1", n=200, seed=seed) for seed in (0, 1))
    >>> model = ib.models.WeibullAFT().fit(train.X, train.y)
    >>> permutation_importance(model, test.X, test.y, columns=["x1", "x2"]).shape
    (2, 4)
    """
    if repeats < 1:
        raise InputError(f"repeats must be at least 1, not {repeats}.")
    frame, y, rng = as_frame(X), as_people(y, with_death=True), np.random.default_rng(seed)
    names = list(frame.columns if columns is None else columns)
    if strangers := [name for name in names if name not in frame]:
        raise unknown("predictor", strangers[0], frame.columns)
    person = pd.factorize(number_people(groups, len(y))[has_follow_up(y)])[0]
    knots, weight = common_knots(y[has_follow_up(y)]), row_weights(y)[has_follow_up(y)]

    def losses(predictor: Any, rows: Predictors) -> Floats:
        if records_death(y):
            return death_row_scores(predictor, rows, y, None, ["death_nll"])["death_nll"]
        blocks = held_out_blocks(predictor, rows, y)
        return np.concatenate([row_nll(block.survival, block.y, knots) for block in blocks])

    fold = model.fold if isinstance(model, CrossFitted) else np.zeros(len(y), int)
    folds = [np.flatnonzero(fold == k) for k in np.unique(fold)]
    intact, shuffled, table = losses(model, X), shuffler(model, X), []
    for done, name in enumerate(names):
        progress(done, len(names))
        rise, order = np.zeros(len(intact)), np.arange(len(y))
        for _ in range(repeats):
            for rows in folds:
                order[rows] = _donors(rows, weights_of(y), rng)
            if changed := shuffled(name, order):
                rise += (losses(*changed) - intact) / repeats
        table.append((name, *_mean_and_interval(rise, weight, person)))
    progress(len(names), len(names))
    ranked = pd.DataFrame(table, columns=["predictor", "importance", "low", "high"])
    return ranked.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _donors(rows: Integers, weights: Floats | None, rng: np.random.Generator) -> Integers:
    """The rows whose values these rows get. With weights, they are drawn as from the population."""
    if weights is None or not weights[rows].any():
        return rng.permutation(rows)
    return rng.choice(rows, len(rows), p=weights[rows] / weights[rows].sum())


def _mean_and_interval(values: Floats, weight: Floats, person: Any) -> tuple[float, float, float]:
    """The mean over rows, and its 95% limits with each person as one observation."""
    mean = float(np.average(values, weights=weight))
    totals = np.bincount(person, weight * (values - mean))
    margin = stats.t.ppf(0.975, len(totals) - 1) * stats.sem(totals) * len(totals) / weight.sum()
    return mean, mean - margin, mean + margin
