"""Telling from their data whether two cohorts have people in common."""

import numpy as np
import pandas as pd
import scipy

from intervalbench.arrays import Floats, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import has_event
from intervalbench.errors import InputError

NEIGHBOURS = 20
"""A person is compared with this many others on each side of their id."""
MOST_COLUMNS = 200
CLEARLY_THE_SAME = 0.15
"""The mean of `_better_match_shares` is 0.5 for strangers, and below this for the same people."""
SUSPICIOUS_P = 1e-4


def numbers_agree(training: Cohort, external: Cohort) -> bool:
    """Whether people are more like the other cohort's person of the same id than like the rest.

    Similar values are enough, since the two files may round differently or end at different dates.
    """
    views = list(zip(_by_person(training), _by_person(external), strict=True))
    if min(_better_match_shares(ours, theirs).mean() for ours, theirs in views) < CLEARLY_THE_SAME:
        return True
    found = [_better_match_shares(_apart_from_numbering(ours), theirs) for ours, theirs in views]
    count = len(found[0])
    # The first test finds a weak match for everyone, and the second a close match for a few.
    slight = min(scipy.stats.norm.cdf(shares.mean(), 0.5, (12 * count) ** -0.5) for shares in found)
    close = min(scipy.stats.binom.sf((shares < 0.03).sum() - 1, count, 0.03) for shares in found)
    if min(slight, close) < SUSPICIOUS_P:
        raise InputError(
            f"{count:,} id numbers are in both the training and an external cohort, and their "
            "data agree in part. If a number means the same person in both, give the external "
            "cohort `same_ids: true`, which leaves those people out of training. If not, give it "
            "`same_ids: false`."
        )
    return False


def _by_person(cohort: Cohort) -> tuple[pd.DataFrame, ...]:
    """Each person's mean outcome, mean predictors, and both together, in order of id."""
    y, X = cohort.y, cohort.X.iloc[:, :MOST_COLUMNS]
    event = has_event(y)
    outcomes = {"left": y["left"], "right": np.where(event, y["right"], np.nan), "event": event}
    parts = [pd.DataFrame(outcomes), pd.get_dummies(X).reset_index(drop=True).add_prefix("x ")]
    ids = np.asarray(cohort.groups)
    order = sorted(set(ids), key=lambda id_: (len(id_), id_))
    means = [part.astype(float).groupby(ids).mean().loc[order] for part in parts]
    return *means, pd.concat(means, axis=1)


def _apart_from_numbering(people: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns that follow the numbering, as one that the file is sorted by does."""
    with np.errstate(invalid="ignore", divide="ignore"):
        patterned = [people.corrwith(people.shift(lag)).abs() > 0.5 for lag in (1, 2)]
    return people.loc[:, ~(patterned[0] | patterned[1])]


def _better_match_shares(ours: pd.DataFrame, theirs: pd.DataFrame) -> Floats:
    """For each shared id, the share of ``theirs`` who match our person better than that id does.

    It is near 0 if the id means one person in both cohorts. Only people with nearby ids are
    compared, so two files that are each numbered in order of age don't look like the same people.
    """
    theirs = theirs.reindex(columns=ours.columns)
    spread = ours.std().where(lambda sd: sd > 0, 1.0).to_numpy()
    places = np.flatnonzero(theirs.index.isin(ours.index))
    people, candidates = ours.loc[theirs.index[places]].to_numpy(), theirs.to_numpy()

    def distances(shift: int) -> Floats:
        others = candidates[(places + shift) % len(candidates)]
        gaps = np.minimum(np.abs(people - others) / spread, 1)
        return np.where(np.isnan(gaps), np.isnan(people) != np.isnan(others), gaps).sum(axis=1)

    # Only every second person is compared, since numbers may alternate between two groups.
    reach = min(NEIGHBOURS, len(candidates) // 4)
    ranks = scipy.stats.rankdata([distances(2 * step) for step in range(-reach, reach + 1)], axis=0)
    return (ranks[reach] - 0.5) / len(ranks)


def rows_in_both(training: Cohort, external: Cohort) -> Mask:
    """The training rows that have a copy in the other cohort, if rows are distinctive enough."""
    ours, others = (_hashes(cohort, with_times=True) for cohort in (training, external))
    copied = ours.isin(others) & (ours.nunique() > 0.99 * len(ours))
    # The predictors alone find a copy whose times were rounded, if they tell every row apart.
    ours, others = (_hashes(cohort, with_times=False) for cohort in (training, external))
    if training.X.shape[1] > 2 and ours.is_unique and others.is_unique:
        copied |= ours.isin(others)
    return copied.to_numpy()


def _hashes(cohort: Cohort, with_times: bool) -> pd.Series:
    times = {f"_{end}": cohort.y[end] if with_times else 0 for end in ("left", "right")}
    return pd.util.hash_pandas_object(cohort.X.assign(**times), index=False)
