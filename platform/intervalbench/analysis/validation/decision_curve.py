"""The net benefit of acting on a model's risks, where onset is seen only at visits."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from intervalbench.analysis.validation.performance import checked_times, onset_chances, scored_rows
from intervalbench.analysis.validation.reference import Reference, fit_reference
from intervalbench.arrays import Outcomes, Predictors
from intervalbench.data.outcomes import as_people
from intervalbench.errors import InputError

THRESHOLDS = np.arange(1, 100) / 100
COLUMNS = ["time", "threshold", "rows_treated", "net_benefit", "lower", "upper", "treat_all"]


def decision_curve(
    model: Any,
    X: Predictors,
    y: Outcomes,
    times: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    thresholds: ArrayLike = THRESHOLDS,
    reference: Reference | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Estimate the net benefit of treating those whose risk reaches each threshold.

    At a threshold p, it is the share of rows that are treated and have an onset by the time, less
    p / (1 - p) times the share that are treated and have none. Unseen statuses, delayed entry,
    deaths and weights are dealt with as in `performance`.

    Parameters
    ----------
    model : fitted estimator
        A model that was fitted to other people, or the result of `cross_fit` for these rows.
    X : DataFrame or array of shape (n, p)
        The predictors.
    y : structured array of shape (n,)
        Outcomes from `intervalbench.intervals`. Rows with no follow-up are left out.
    times : array-like of shape (k,)
        The times by which the risks are judged. One outside follow-up gets no rows.
    groups : array-like of shape (n,), default=None
        Each row's person, who is the unit of the intervals. By default each row is a person.
    thresholds : array-like of shape (m,), default=0.01, 0.02, ..., 0.99
        The risks at which one would treat.
    reference : Reference, default=None
        From `fit_reference`, for the same ``y``. By default one is fitted to ``X``.
    seed : int, default=0
        Seeds the reference's folds.

    Returns
    -------
    DataFrame
        For each ``time`` and ``threshold``: the number of ``rows_treated``, the ``net_benefit``
        with its 95% limits ``lower`` and ``upper``, and ``treat_all``, which is the net benefit of
        treating everyone. That of treating nobody is 0.

    References
    ----------
    Vickers, A. J. and Elkin, E. B. (2006). Decision curve analysis: a novel method for evaluating
    prediction models. *Medical Decision Making*, 26, 565-574.

    Examples
    --------
    >>> import intervalbench as ib
    >>> train, test = (ib.simulate("example", n=100, seed=seed) for seed in (0, 1))
    >>> model = ib.models.WeibullAFT().fit(train.X, train.y)
    >>> decision_curve(model, test.X, test.y, [1], thresholds=[0.1, 0.2]).shape
    (2, 7)
    """
    y, grid = as_people(y, with_death=True), np.unique(checked_times(times))
    cuts = np.ravel(np.asarray(thresholds, dtype=float))
    if not ((cuts > 0) & (cuts < 1)).all():
        raise InputError("thresholds must be risks between 0 and 1, such as 0.1 for 10%.")
    onsets, table = onset_chances(reference or fit_reference(X, y, groups, seed), model, X, y), []
    for time, (entered, rows) in zip(grid, scored_rows(onsets, model, X, y, grid), strict=True):
        if rows is None:
            continue
        share = rows.share
        gradient, influence = onsets.chance_gradient(time)[entered], np.zeros(len(entered))
        quantile = stdtrit(len(np.unique(onsets.reference.person[entered])) - 1, 0.975)
        for cut in cuts:
            treated, if_treated = rows.risk >= cut, (rows.chance - cut) / (1 - cut)
            benefit = share @ (treated * if_treated)
            influence[entered] = share * (treated * if_treated - benefit)
            variance = onsets.variance(influence, share * treated @ gradient / (1 - cut))
            limits = benefit + quantile * np.sqrt(variance) * np.array([-1, 1])
            table.append((time, cut, treated.sum(), benefit, *limits, share @ if_treated))
    return pd.DataFrame(table, columns=COLUMNS)
