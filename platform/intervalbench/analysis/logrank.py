"""The k-sample log-rank test for interval-censored outcomes."""

from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from intervalbench.arrays import Outcomes
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import as_outcomes, has_follow_up, require_events
from intervalbench.errors import InputError, unknown
from intervalbench.models.npmle.information import Profile, are_clustered
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.scores import Scores, log_rank_scores
from intervalbench.models.npmle.support import find_support

MOST_SAMPLES = 1000


class LogRank(NamedTuple):
    statistic: float
    """Chi-squared, on ``df`` degrees of freedom."""
    df: int
    p_value: float
    samples: pd.DataFrame
    """For each label, its ``rows`` and its ``score``: positive where events come early."""


def logrank_test(
    y: Outcomes, labels: ArrayLike, groups: ArrayLike | None = None, scores: Scores = "sun"
) -> LogRank:
    """Test whether the rows with different ``labels`` share one survival curve.

    The variance is the permutation one. Delayed entry, or people (``groups``) with several rows,
    make rows unexchangeable: the test is then Cox-I's score test, with Finkelstein's ``scores``
    and a sandwich variance.
    """
    y = as_outcomes(y)
    if scores not in get_args(Scores):
        raise unknown("scores", scores, get_args(Scores))
    if any(np.shape(each) != y.shape for each in (labels, groups) if each is not None):
        raise InputError(f"labels and groups must have one value for each of the {len(y)} rows.")
    require_events(y)
    rows = has_follow_up(y)
    sample, names = _samples(labels, rows)
    people = number_people(groups, len(y))[rows]
    support, nothing = find_support(y[rows]), np.empty((len(sample), 0))
    pooled, sizes = maximise(support, nothing), np.bincount(sample)

    if support.entry is None and not are_clustered(people):
        each = log_rank_scores(support, pooled, scores)
        totals = np.bincount(sample, each - each.mean())
        variance = each.var(ddof=1) * (np.diag(sizes) - np.outer(sizes, sizes) / len(each))
    else:
        each = Profile(support, nothing, pooled).scores(np.eye(len(names))[sample], people)
        totals, variance = each.sum(axis=0), each.T @ each
    spread, directions = np.linalg.eigh(variance[1:, 1:])
    seen = spread > 1e-10 * max(spread.max(), 1)
    statistic = float(((totals[1:] @ directions)[seen] ** 2 / spread[seen]).sum())
    df = int(seen.sum())
    table = pd.DataFrame({"rows": sizes, "score": totals}, pd.Index(names, name="label"))
    return LogRank(statistic, df, float(chdtrc(df, statistic)) if df else 1.0, table)


def _samples(labels: ArrayLike, rows: Any) -> tuple[Any, Any]:
    series = pd.Series(labels)
    if series.isna().any():
        raise InputError(f"Row {series.isna().argmax()} (counting from 0) has no label.")
    sample, names = pd.factorize(series[rows], sort=True)
    if not 2 <= len(names) <= MOST_SAMPLES:
        raise InputError(f"The test needs from 2 to {MOST_SAMPLES} labels, not {len(names)}.")
    return sample, names
