"""Predicted survival against Turnbull's estimate, by risk group. No result is about one row."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.analysis.cross_fitting import CrossFitted
from intervalbench.arrays import Floats, Integers, Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import (
    as_people,
    endpoints,
    from_origin,
    has_event,
    has_follow_up,
    horizon,
    records_death,
)
from intervalbench.data.weights import row_weights
from intervalbench.errors import InputError, UnsupportedDataError
from intervalbench.metrics.curves import given_survival_to
from intervalbench.metrics.held_out import held_out_rows
from intervalbench.models.npmle.model import NotIdentifiedWarning
from intervalbench.models.npmle.support import find_support
from intervalbench.models.turnbull import Turnbull
from intervalbench.terminal import Progress, silent

SMALLEST_GROUP = 20
DRAWS = 400
ENTRY_STEPS = 100
CURVE_TIMES = 40
COLUMNS = ["group", "rows", "time", "predicted", "observed"]


def calibration(
    model: Any,
    X: Predictors,
    y: Outcomes,
    times: ArrayLike | None = None,
    n_groups: int = 5,
    groups: ArrayLike | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Compare predicted survival with Turnbull's estimate, in groups of similar risk.

    With delayed entry, both are survival given no event by the time that a tenth of the rows have
    entered.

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
        When to compare. By default, round times near the quartiles of the intervals' ends.
    n_groups : int, default=5
        The most groups to make at each time. They are about equal in size, with 20 rows or more.
    groups : array-like of shape (n,), default=None
        Each row's person. By default every row is a different person.
    seed : int, default=0
        Seeds the bootstrap.
    progress : callable, optional
        Called with the number of groups done, and their total.

    Returns
    -------
    DataFrame
        For each ``time`` and ``group``, from the lowest risk up: its number of ``rows``, its mean
        ``predicted`` survival, and the ``observed`` survival, which is NaN after the group's
        follow-up. ``low`` and ``high`` are a rough 95% interval for ``observed``, from 400
        bootstrap samples of the people.

    Examples
    --------
    >>> import intervalbench as ib
    >>> train, test = (ib.simulate("s1", n=200, seed=seed) for seed in (0, 1))
    >>> model = ib.models.WeibullAFT().fit(train.X, train.y)
    >>> calibration(model, test.X, test.y, times=[1], n_groups=2)["rows"].tolist()
    [100, 100]
    """
    if records_death(np.asarray(y)):
        raise UnsupportedDataError(
            "Survival can't be calibrated on an outcome that records death. Use `check`, or "
            "`intervalbench.analysis.risk_calibration.risk_calibration`."
        )
    y = as_people(y)
    followed = has_follow_up(y)
    start, end = landmark(y[followed]), horizon(y[followed])
    asked = usual_times(y[followed]) if times is None else times
    grid = np.unique(np.asarray(asked, dtype=float))
    if not (len(grid) and grid[0] > start and grid[-1] <= end):
        raise InputError(f"Times must be after {start:g}, and by the end of follow-up, {end:g}.")
    comparison, rng = _Comparison(model, Cohort(X, y), grid), np.random.default_rng(seed)
    table, members = _by_risk_group(comparison, grid, n_groups)
    people = number_people(groups, len(y))[followed]
    limits: list[Floats] = []
    for time, rows in zip(table["time"], members, strict=True):
        progress(len(limits), len(table))
        limits.append(_bootstrap(comparison.y[rows], people[rows], start, time, rng))
    # An estimate of 0 or 1 is the same in every resample, so its interval would be falsely narrow.
    inside = table["observed"].between(0, 1, inclusive="neither")
    return table.join(pd.DataFrame(limits, columns=["low", "high"])[inside])


def curve_summary(model: Any, test: Cohort) -> pd.DataFrame:
    """What a study keeps of a model's curves: their mean, and calibration at one round time.

    ``observed`` is the true survival where the cohort has it, and Turnbull's estimate otherwise.
    A cohort of under 20 rows gives nothing, as its means would say too much about one person.
    """
    y = test.y[has_follow_up(test.y)]
    if len(y) < SMALLEST_GROUP:
        return pd.DataFrame(columns=["kind", *COLUMNS, "reference"])
    grid = round_times(landmark(y), horizon(y), CURVE_TIMES)
    comparison = _Comparison(model, test, grid)
    predicted, observed = comparison.curves(np.arange(len(y)))
    mean = pd.DataFrame(dict(zip(COLUMNS, (0, len(y), grid, predicted, observed), strict=True)))
    groups, _ = _by_risk_group(comparison, usual_times(y, [0.5]), 5)
    table = pd.concat([mean.assign(kind="survival"), groups.assign(kind="calibration")])
    reference = "truth" if test.truth else "turnbull"
    return table[["kind", *COLUMNS]].assign(reference=reference).reset_index(drop=True)


def landmark(y: Outcomes) -> float:
    """The time by which a tenth of the rows have entered. Before it, too few are at risk."""
    return float(np.quantile(y["entry"], 0.1))


def round_times(start: float, end: float, most: int) -> Floats:
    """Up to ``most`` evenly spaced round numbers in (start, end]."""
    finest = (end - start) / most
    steps = 10.0 ** np.floor(np.log10(finest)) * np.array([1, 2, 5, 10])
    step = steps[steps >= finest][0]
    times = np.arange(start // step + 1, end // step + 2) * step
    times = times.round(max(0, 1 - int(np.log10(step))))
    return times[(times > start) & (times <= end)]


def usual_times(y: Outcomes, quantiles: Sequence[float] = (0.25, 0.5, 0.75)) -> Floats:
    """The round times that are nearest to these quantiles of the endpoints."""
    grid = round_times(landmark(y), horizon(y), CURVE_TIMES)
    return grid[np.abs(grid[:, None] - np.quantile(endpoints(y), quantiles)).argmin(axis=0)]


class _Comparison:
    """The model's and the reference's survival at ``times``, for any group of followed rows."""

    def __init__(self, model: Any, cohort: Cohort, times: Floats) -> None:
        followed = has_follow_up(cohort.y)
        self.y, self.times = cohort.y[followed], times
        self.start, entry = landmark(self.y), self.y["entry"]
        entries = np.quantile(entry, np.linspace(0, 1, ENTRY_STEPS))
        self.grid = np.unique([self.start, *entries.clip(self.start, times[-1]), *times])
        survival = held_out_rows(model, cohort.X, from_origin(cohort.y)).survival
        self.predicted = given_survival_to(survival, entry)(self.grid)
        # All risks count from one time, so that entering late doesn't look like low risk.
        self.conditional_survival = given_survival_to(survival, np.full(len(entry), self.start))(
            times
        )
        if isinstance(model, CrossFitted):
            self.conditional_survival = ranks_in_folds(
                self.conditional_survival, model.fold[followed]
            )
        truth = cohort.truth and cohort.take(followed).true_survival
        self.true = given_survival_to(truth, entry)(self.grid) if truth else None

    def curves(self, rows: Integers) -> tuple[Floats, Floats]:
        predicted = self._expected(self.predicted, rows)
        if self.true is not None:
            return predicted, self._expected(self.true, rows)
        return predicted, _turnbull(self.y[rows], self.start, self.times)

    def _expected(self, curves: Floats, rows: Integers) -> Floats:
        """The rows' mean curve. With delayed entry, each row joins the mean as it enters."""
        weight = row_weights(self.y)[rows, None]
        entered = weight * (self.y["entry"][rows, None] <= self.grid[:-1])
        before = (curves[rows, :-1] * entered).sum(axis=0)
        after = (curves[rows, 1:] * entered).sum(axis=0)
        kept = np.divide(after, before, out=np.ones(len(before)), where=before > 0)
        return np.append(1.0, kept.cumprod())[np.searchsorted(self.grid, self.times)]


def _turnbull(y: Outcomes, start: float, times: Floats) -> Floats:
    """Turnbull's survival given no event by ``start``, and NaN where the rows can't tell."""
    if not has_event(y).any():
        return np.where(times <= horizon(y), 1.0, np.nan)
    with warnings.catch_warnings(action="ignore", category=NotIdentifiedWarning):
        fitted = Turnbull().fit(None, y)
    at_start, *values = fitted.predict_survival(None, np.append(start, times))[0]
    survival = np.array(values) / (at_start or np.nan)
    broken = (start <= fitted.unidentified_from_) & (fitted.unidentified_from_ < times)
    return np.where(((times <= horizon(y)) | (survival == 0)) & ~broken, survival, np.nan)


def _bootstrap(
    y: Outcomes, people: Any, start: float, time: float, rng: np.random.Generator
) -> Floats:
    # Imported here so that a study's summaries don't wait for Numba.
    from intervalbench.models.forests import weighted_turnbull as turnbull

    if not has_event(y).any():
        return np.full(2, np.nan)
    person = pd.factorize(people)[0]
    cells, pattern = turnbull.find_cells(find_support(y))
    count = person.max() + 1
    copies = rng.multinomial(count, np.full(count, 1 / count), DRAWS) + 1e-6
    weight = row_weights(y) / row_weights(y).mean()
    weights = np.array([np.bincount(pattern, weight * each[person]) for each in copies], float)
    curves = turnbull.weighted_curves(cells, weights, tolerance=1e-4)
    at_start, at_time = turnbull.survival_at(cells, curves, np.array([[start, time]])).T
    return np.quantile(at_time / np.maximum(at_start, 1e-300), [0.025, 0.975])


def _by_risk_group(
    comparison: _Comparison, times: Floats, n_groups: int
) -> tuple[pd.DataFrame, list[Integers]]:
    """A row for each time and group, and the members of each."""
    table, members = [], []
    for k in np.searchsorted(comparison.times, times):
        for number, rows in enumerate(
            risk_groups(comparison.conditional_survival[:, k], n_groups), 1
        ):
            predicted, observed = comparison.curves(rows)
            table.append((number, len(rows), comparison.times[k], predicted[k], observed[k]))
            members.append(rows)
    return pd.DataFrame(table, columns=COLUMNS), members


def ranks_in_folds(values: Floats, fold: Integers) -> Floats:
    """Each row's rank in its own fold, between 0 and 1, for each column of ``values``.

    A fold with many events gets a model that saw few, so risks compare only within folds.
    """
    by_fold = pd.DataFrame(values.round(10)).groupby(fold)
    return ((by_fold.rank() - 0.5) / by_fold.transform("count")).to_numpy().reshape(values.shape)


def risk_groups(survival: Floats, n_groups: int) -> list[Integers]:
    """Rows from the lowest risk to the highest. Rows with equal predictions stay together."""
    risk = -survival.round(10)
    order, n = np.argsort(risk, kind="stable"), len(risk)
    count = max(1, min(n_groups, n // SMALLEST_GROUP))
    changes = np.append(np.flatnonzero(np.diff(risk[order])) + 1, n)
    cuts = [0]
    for target in np.arange(1, count) * n / count:
        cut = changes[np.abs(changes - target).argmin()]
        if min(cut - cuts[-1], n - cut) >= SMALLEST_GROUP:
            cuts.append(cut)
    return np.split(order, cuts[1:])
