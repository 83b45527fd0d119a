"""Brier score over time, and permutation importance. Both want held-out rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from intervalbench.analysis.calibration import landmark
from intervalbench.analysis.cross_fitting import CrossFitted
from intervalbench.analysis.validation.measures import brier
from intervalbench.analysis.validation.onset_status import Onsets
from intervalbench.analysis.validation.performance import checked_times, scored_rows
from intervalbench.analysis.validation.reference import Reference, fit_reference
from intervalbench.analysis.validation.shuffling import shuffler
from intervalbench.arrays import Floats, Outcomes, Predictors
from intervalbench.data.encoding import as_frame
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import as_outcomes, has_follow_up, horizon
from intervalbench.errors import InputError, unknown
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
    """The Brier score of `performance` as a curve, without intervals.

    Parameters
    ----------
    model, X, y, groups, reference, seed
        As for `intervalbench.analysis.validation.performance.performance`.
    times : array of shape (k,), optional
        By default, 101 even steps that span the follow-up.

    Returns
    -------
    DataFrame
        For each ``time``, the number of ``rows`` that have entered, and their ``brier`` score.
        It is NaN before anyone has entered and after the end of follow-up.
    """
    y, grid = as_outcomes(y), None if times is None else checked_times(times)
    onsets = Onsets(reference or fit_reference(X, y, groups, seed), model, X, y)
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
    """How much ``nll`` rises when each predictor is shuffled, from the largest rise down.

    ``low`` and ``high`` are a 95% interval over the people (``groups``) that were scored, for the
    model as fitted. Predictors that stand in for each other share their importance.
    """
    if repeats < 1:
        raise InputError(f"repeats must be at least 1, not {repeats}.")
    frame, y, rng = as_frame(X), as_outcomes(y), np.random.default_rng(seed)
    names = list(frame.columns if columns is None else columns)
    if strangers := [name for name in names if name not in frame]:
        raise unknown("predictor", strangers[0], frame.columns)
    person = pd.factorize(number_people(groups, len(y))[has_follow_up(y)])[0]
    knots = common_knots(y[has_follow_up(y)])

    def losses(predictor: Any, rows: Predictors) -> Floats:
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
                order[rows] = rng.permutation(rows)
            if changed := shuffled(name, order):
                rise += (losses(*changed) - intact) / repeats
        table.append((name, *_mean_and_interval(rise, person)))
    progress(len(names), len(names))
    ranked = pd.DataFrame(table, columns=["predictor", "importance", "low", "high"])
    return ranked.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _mean_and_interval(values: Floats, person: Any) -> tuple[float, float, float]:
    mean = float(values.mean())
    totals = np.bincount(person, values - mean)
    margin = (
        stdtrit(len(totals) - 1, 0.975) * totals.std(ddof=1) * np.sqrt(len(totals)) / len(values)
    )
    return mean, mean - margin, mean + margin
