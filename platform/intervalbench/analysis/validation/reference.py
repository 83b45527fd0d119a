"""The reference model, which says when onset is likely to have come where nobody saw it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.arrays import Curves, Floats, Integers, Mask, Outcomes, Predictors
from intervalbench.data.encoding import as_frame, centre_and_scale, encode, learn_encoding
from intervalbench.data.folds import number_people, person_folds
from intervalbench.data.outcomes import (
    as_people,
    deaths_as_events,
    has_event,
    has_follow_up,
    records_death,
)
from intervalbench.data.weights import at_effective_size, row_weights
from intervalbench.errors import InputError
from intervalbench.models.illness_death.estimator import IllnessDeath
from intervalbench.models.plus.estimator import ICODENPlus
from intervalbench.terminal import Progress, silent

FOLDS = 3
MOST_COLUMNS = 150
MOST_COLUMNS_WITH_DEATH = 20
"""For onset, and as many again for death."""
MOST_ROWS = 10_000
MOST_LEVELS = 50
FEWEST_EVENTS = 10


@dataclass(frozen=True, eq=False)
class Reference:
    """Held-out cumulative hazards for the rows of one cohort, as made by `fit_reference`.

    Attributes
    ----------
    y : structured array of shape (n,)
        The outcomes of the rows that have follow-up.
    person, fold : ndarray of shape (n,)
        Each of those rows' person and fold, counting from 0.
    curves : list of callables
        For each fold, the cumulative hazards of its rows.
    """

    y: Outcomes
    person: Integers
    fold: Integers
    curves: Sequence[Curves]

    def cumulative_hazard(self, times: Floats) -> Floats:
        """Each row's held-out value, of shape (n, k), for ``times`` of shape (k,) or (n, k).

        If the outcome records death there is one for each transition, so the shape is (3, n, k).
        """
        hazard = np.empty((*[3] * records_death(self.y), len(self.y), times.shape[-1]))
        for k, curves in enumerate(self.curves):
            rows = self.fold == k
            hazard[..., rows, :] = curves(times[rows] if times.ndim == 2 else times)
        return hazard


def fit_reference(
    X: Predictors,
    y: Outcomes,
    groups: ArrayLike | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Reference:
    """Cross-fit the reference model, to judge any number of models on one cohort.

    The reference is icoden-plus, fitted in three folds of people. Each fit takes at most 10,000
    rows, and the 150 columns that are most related to onset in them. With fewer than 10 people
    who had the event it is a constant hazard. If ``y`` records death, the reference is a ridge
    illness-death model of the columns that are most related to onset and to death.

    Parameters
    ----------
    X : DataFrame or array of shape (n, p)
        Everything known at baseline that may bear on both onset and drop-out, whether or not the
        judged models use it. Dates, and text with over 50 distinct values, are ignored.
    y : structured array of shape (n,)
        Outcomes from `intervalbench.intervals`.
    groups : array of shape (n,), default=None
        Each row's person. By default every row is a different person.
    seed : int, default=0
        Seeds the folds.
    progress : callable, optional
        Called with the number of folds done, and their total.

    Returns
    -------
    Reference
        The ``reference`` that `performance` and `brier_over_time` take.

    Examples
    --------
    >>> import intervalbench as ib
    >>> cohort = ib.simulate("example", n=100)
    >>> fit_reference(cohort.X, cohort.y).cumulative_hazard(np.array([0.5, 1])).shape
    (100, 2)
    """
    y, frame = as_people(y, with_death=True), as_frame(X)
    if len(frame) != len(y) or (groups is not None and len(np.asarray(groups)) != len(y)):
        raise InputError(f"X has {len(frame)} rows, so y and groups must have {len(frame)} too.")
    followed = has_follow_up(y)
    if not followed.any():
        raise InputError("No row has any follow-up, so there is nothing to score.")
    person = number_people(number_people(groups, len(y))[followed], int(followed.sum()))
    y = y[followed]
    if len(np.unique(person[has_event(y)])) < FEWEST_EVENTS:
        return Reference(y, person, np.zeros(len(y), int), [_constant_hazards(y)])

    matrix, fold = _as_matrix(frame[followed]), person_folds(y, person, FOLDS, seed)
    rng, curves = np.random.default_rng(seed), []
    for k in range(FOLDS):
        progress(k, FOLDS)
        rows = _at_most(np.flatnonzero(fold != k), y, rng)
        if records_death(y):
            curves.append(_transition_curves(matrix, y, rows, fold == k))
            continue
        columns = _related_to_onset(matrix[rows], y[rows], MOST_COLUMNS)
        # A warning would be taken to be about the judged model.
        with warnings.catch_warnings(action="ignore"):
            model = ICODENPlus().fit(matrix[np.ix_(rows, columns)], y[rows], person[rows])
        curves.append(model.hazard_curves(matrix[np.ix_(fold == k, columns)]))
    return Reference(y, person, fold, curves)


def rough_times(y: Outcomes) -> Floats:
    """The middle of each event's interval, and the last visit of each row with no event."""
    return np.where(has_event(y), (y["left"] + y["right"]) / 2, y["left"])


def _constant_hazards(y: Outcomes) -> Curves:
    weight = row_weights(at_effective_size(y))
    if not records_death(y):
        rate = max(weight @ has_event(y), 0.5) / (weight @ (rough_times(y) - y["entry"]))
        return lambda times: rate * times
    counts = np.maximum(np.array([has_event(y), y["died"], y["died"]]) @ weight, 0.5)
    return lambda times: (counts / (weight @ (y["end"] - y["entry"])))[:, None, None] * times


def _transition_curves(matrix: Floats, y: Outcomes, rows: Integers, held_out: Mask) -> Curves:
    """A ridge illness-death model of these ``rows``, whose effects may bend at the median."""
    y = y[rows]
    both = y, deaths_as_events(y)
    related = (_related_to_onset(matrix[rows], each, MOST_COLUMNS_WITH_DEATH) for each in both)
    columns = matrix[:, np.union1d(*related).astype(int)]
    varied = columns[:, [len(np.unique(column)) > 3 for column in columns.T]]
    design = np.hstack([columns, np.abs(varied - np.median(varied, axis=0))])
    model = IllnessDeath(penalty="ridge", strength=5.0 + design.shape[1])
    with warnings.catch_warnings(action="ignore"):
        return partial(model.fit(design[rows], y).predict_transition_hazards, design[held_out])


def _as_matrix(frame: pd.DataFrame) -> Floats:
    """The usable columns as numbers. The encoding sees no outcome, so all folds may share it."""
    unusable = [
        name
        for name, dtype in frame.dtypes.items()
        if not pd.api.types.is_numeric_dtype(dtype)
        and (dtype.kind in "mM" or frame[name].nunique() > MOST_LEVELS)
    ]
    usable = frame.drop(columns=unusable).replace([np.inf, -np.inf], np.nan)
    return encode(usable, learn_encoding(usable))


def _at_most(rows: Integers, y: Outcomes, rng: np.random.Generator) -> Integers:
    """A random sample of a large fold. Where events are rare it is larger, to hold 1,000."""
    wanted = int(max(MOST_ROWS, 1000 / has_event(y[rows]).mean()))
    return rows if len(rows) <= wanted else np.sort(rng.choice(rows, wanted, replace=False))


def _related_to_onset(matrix: Floats, y: Outcomes, most: int) -> Integers:
    """The columns that are most correlated with the Nelson-Aalen martingale residuals."""
    if matrix.shape[1] <= most:
        return np.arange(matrix.shape[1])
    time, event = rough_times(y), has_event(y)
    onsets = np.sort(time[event])
    at_risk = np.searchsorted(np.sort(y["entry"]), onsets) - np.searchsorted(np.sort(time), onsets)
    hazard = np.append(0, np.cumsum(1 / np.maximum(at_risk, 1)))
    at_entry, at_exit = hazard[np.searchsorted(onsets, [y["entry"], time], side="right")]
    residual = event - (at_exit - at_entry)
    centre, scale = centre_and_scale(matrix)
    strength = np.abs(residual @ matrix - residual.sum() * centre) / scale
    return np.sort(np.argsort(-strength, kind="stable")[:most])
