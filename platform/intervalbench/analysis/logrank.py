"""The k-sample log-rank test for interval-censored outcomes."""

from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import as_people, has_follow_up, require_events
from intervalbench.data.weights import at_effective_size
from intervalbench.errors import InputError, unknown
from intervalbench.models.npmle.information import Profile
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.scores import Scores, log_rank_scores
from intervalbench.models.npmle.support import find_support
from intervalbench.models.sandwich import needs_sandwich

MOST_SAMPLES = 1000


class LogRank(NamedTuple):
    """The result of `logrank_test`.

    Attributes
    ----------
    statistic : float
        The chi-squared statistic.
    df : int
        Its degrees of freedom.
    p_value : float
        The chance of so large a statistic if all labels share one curve.
    samples : DataFrame
        For each label, its number of ``rows`` and its ``score``, which is positive if its events
        come early.
    """

    statistic: float
    df: int
    p_value: float
    samples: pd.DataFrame


def logrank_test(
    y: Outcomes, labels: ArrayLike, groups: ArrayLike | None = None, scores: Scores = "sun"
) -> LogRank:
    """Test whether the rows with different labels share one survival curve.

    The variance is that of the permutation test. Rows can't be permuted if they enter at different
    times or have sampling weights, or if a person has several. The test is then the score test of
    the interval-censored Cox model, with Finkelstein's scores and a sandwich variance.

    Parameters
    ----------
    y : structured array of shape (n,)
        Outcomes from `intervalbench.intervals`. Rows with no follow-up are left out.
    labels : array-like of shape (n,)
        The sample that each row belongs to, such as its treatment arm.
    groups : array-like of shape (n,), default=None
        Each row's person. By default every row is a different person.
    scores : {"sun", "finkelstein"}, default="sun"
        Which generalisation of the log-rank scores to use.

    Returns
    -------
    LogRank

    References
    ----------
    The scores are Sun's and Finkelstein's, as in ``ictest`` of the R package interval.

    Examples
    --------
    >>> import intervalbench as ib
    >>> y = ib.intervals([0, 1, 1, 2, 3, 4], [1, 2, 3, 4, 5, 6])
    >>> test = logrank_test(y, ["a", "a", "a", "b", "b", "b"])
    >>> test.df, (test.samples["score"] > 0).to_dict()
    (1, {'a': True, 'b': False})
    """
    y = as_people(y)
    if scores not in get_args(Scores):
        raise unknown("scores", scores, get_args(Scores))
    if any(np.shape(each) != y.shape for each in (labels, groups) if each is not None):
        raise InputError(f"labels and groups must have one value for each of the {len(y)} rows.")
    require_events(y)
    rows = has_follow_up(y)
    sample, names = _samples(labels, rows)
    people = number_people(groups, len(y))[rows]
    support, nothing = find_support(at_effective_size(y[rows])), np.empty((len(sample), 0))
    pooled, sizes = maximise(support, nothing), np.bincount(sample)

    if support.entry is None and not needs_sandwich(y, people):
        each = log_rank_scores(support, pooled, scores)
        totals: Floats = np.bincount(sample, each - each.mean())
        variance = each.var(ddof=1) * (np.diag(sizes) - np.outer(sizes, sizes) / len(each))
    else:
        each = Profile(support, nothing, pooled).scores(np.eye(len(names))[sample], people)
        totals, variance = each.sum(axis=0), each.T @ each
    spread, directions = np.linalg.eigh(variance[1:, 1:])
    seen = spread > 1e-10 * max(spread.max(), 1)
    statistic = float(((totals[1:] @ directions)[seen] ** 2 / spread[seen]).sum())
    df = int(seen.sum())
    table = pd.DataFrame({"rows": sizes, "score": totals}, pd.Index(names, name="label"))
    return LogRank(statistic, df, float(stats.chi2.sf(statistic, df)) if df else 1.0, table)


def _samples(labels: ArrayLike, rows: Any) -> tuple[Any, Any]:
    series = pd.Series(labels)
    if series.isna().any():
        raise InputError(f"Row {series.isna().argmax()} (counting from 0) has no label.")
    sample, names = pd.factorize(series[rows], sort=True)
    if not 2 <= len(names) <= MOST_SAMPLES:
        raise InputError(f"The test needs from 2 to {MOST_SAMPLES} labels, not {len(names)}.")
    return sample, names
