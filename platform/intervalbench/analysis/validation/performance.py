"""Brier score, AUC and calibration at chosen times, with intervals over people."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from intervalbench.analysis.calibration import usual_times
from intervalbench.analysis.validation.death_status import OnsetsWithDeath
from intervalbench.analysis.validation.measures import MEASURES, RowsAtRisk
from intervalbench.analysis.validation.onset_status import OnsetChances, Onsets, comparable_rows
from intervalbench.analysis.validation.reference import Reference, fit_reference
from intervalbench.arrays import Floats, Mask, Outcomes, Predictors
from intervalbench.data.outcomes import as_people, has_follow_up, horizon, records_death
from intervalbench.errors import InputError
from intervalbench.metrics.death_scores import held_out_risk
from intervalbench.metrics.held_out import held_out_rows

COLUMNS = ["time", "measure", "estimate", "lower", "upper"]


def performance(
    model: Any,
    X: Predictors,
    y: Outcomes,
    times: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    reference: Reference | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """How well a model predicts onset by each time, on rows that it was not fitted to.

    Each measure estimates what the same rows would give if every onset time were known. Where a
    row's interval leaves its status at a time open, a reference model supplies the chance of
    onset. Drop-out and visits may depend on the columns that the reference sees.

    With delayed entry, a time's measures cover the rows that entered before it, and each row's
    risk is that of onset between its entry and that time. If ``y`` records death, it is the
    absolute risk: someone who dies first has no onset. A model that was fitted without deaths may
    be judged on such an outcome too, which shows how far it overstates the risk.

    Parameters
    ----------
    model : object with ``predict_survival``
        A model fitted to other people, or the result of `cross_fit` for these rows.
    X : DataFrame or array of shape (n, p)
        The predictors. Built-in models pick theirs from a DataFrame by name, so give every
        baseline column: the reference uses them all.
    y : structured array of shape (n,)
        Outcomes from `intervalbench.intervals`. Rows with no follow-up are left out. Any sampling
        weights weigh every measure.
    times : array of shape (k,), default=None
        By default, round times near the quartiles of the intervals' ends.
    groups : array of shape (n,), default=None
        Each row's person, who is the unit of the intervals. By default each row is a person.
    reference : Reference, default=None
        From `fit_reference`, for the same ``y``. It saves fitting the reference again for each
        model, and it may have seen other columns than ``X``. It brings its own groups and seed.
    seed : int, default=0
        Seeds the reference's folds.

    Returns
    -------
    DataFrame
        Columns ``time``, ``measure``, ``estimate``, and the 95% limits ``lower`` and ``upper``.
        Each time has a row for each measure:

        - ``brier``: the mean squared difference between status and risk.
        - ``scaled_brier``: the share of the Brier score with no predictors that the model removes.
        - ``auc``: the chance that a row with onset has a higher risk than a row without.
        - ``calibration_slope``: on the complementary log-log scale. Under 1, risks are too extreme.
        - ``observed_expected``: onsets over predicted onsets. Over 1, risks are too low.

        A measure is NaN where it is undefined, as the slope is for equal risks, and at a time
        before anyone has entered or after the end of follow-up.

    See Also
    --------
    intervalbench.analysis.checks.brier_over_time : The Brier score as a curve.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import WeibullAFT
    >>> train, test = (ib.simulate("s1", n=400, seed=seed) for seed in (0, 1))
    >>> table = performance(WeibullAFT().fit(train.X, train.y), test.X, test.y, times=[1])
    >>> list(table["measure"])
    ['brier', 'scaled_brier', 'auc', 'calibration_slope', 'observed_expected']
    """
    y = as_people(y, with_death=True)
    grid = None if times is None else np.unique(checked_times(times))
    onsets = onset_chances(reference or fit_reference(X, y, groups, seed), model, X, y)
    grid = np.unique(usual_times(onsets.y)) if grid is None else grid
    table = []
    for time, (entered, rows) in zip(grid, scored_rows(onsets, model, X, y, grid), strict=True):
        values = np.full((len(MEASURES), 3), np.nan)
        if rows is not None and rows.elapsed.any():
            values[:] = list(_with_limits(onsets, time, entered, rows))
        table += [(time, name, *each) for name, each in zip(MEASURES, values, strict=True)]
    return pd.DataFrame(table, columns=COLUMNS)


def onset_chances(reference: Reference, model: Any, X: Predictors, y: Outcomes) -> OnsetChances:
    """The reference's chances of onset, recalibrated for the model that is to be judged."""
    if records_death(y):
        return OnsetsWithDeath(reference, model, X, y)
    return Onsets(reference, model, X, y)


def checked_times(times: ArrayLike) -> Floats:
    """The times that a user asked for, as an array. Anything but a list of times is refused."""
    try:
        grid = np.atleast_1d(np.asarray(times, dtype=float))
    except TypeError, ValueError:
        raise InputError(f"times must be numbers, not {times!r}.") from None
    if grid.ndim != 1 or not len(grid) or not (np.isfinite(grid) & (grid >= 0)).all():
        raise InputError("times must be a list of one or more finite numbers, none negative.")
    return grid


def scored_rows(
    onsets: OnsetChances, model: Any, X: Predictors, y: Outcomes, times: Floats
) -> Iterator[tuple[Mask, RowsAtRisk | None]]:
    """At each time, which rows have entered, and their risks, or None outside follow-up."""
    if records_death(y):
        risks = held_out_risk(model, X, times, y["entry"])[has_follow_up(y)]
    else:
        risks = (1 - held_out_rows(model, X, y).survival(times)).clip(0, 1)
    fold = comparable_rows(model, y)
    entry, end = onsets.y["entry"], horizon(onsets.y)
    for time, risk in zip(times, risks.T, strict=True):
        # A row that enters at this very time has no risk yet. It counts only at the curve's start.
        entered = entry < time if time > entry.min() else entry == time
        if time > end or not entered.any():
            yield entered, None
        else:
            columns = (onsets.chance(time), risk, time - entry, fold, onsets.weight)
            yield entered, RowsAtRisk(*(column[entered] for column in columns))


def _with_limits(
    onsets: OnsetChances, time: float, entered: Mask, rows: RowsAtRisk
) -> Iterator[Sequence[float]]:
    """Each measure's estimate, lower limit and upper limit."""
    people = len(np.unique(onsets.reference.person[entered]))
    chance_gradient, influence = onsets.chance_gradient(time)[entered], np.zeros(len(entered))
    for measure in MEASURES.values():
        if (found := measure.estimate(rows)) is None:
            yield np.nan, np.nan, np.nan
            continue
        influence[entered] = found.by_weight
        error = np.sqrt(onsets.variance(influence, found.by_chance @ chance_gradient))
        margins = stats.t.ppf(0.975, people - 1) * np.array([-error, error])
        # A value at the edge of its range, such as an AUC of 1, gets no limits.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            limits = measure.limits(np.float64(found.value), margins)
        yield found.value, *(limits if np.isfinite(limits).all() else (np.nan, np.nan))
