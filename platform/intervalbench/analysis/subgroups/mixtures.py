"""Cutting a risk score into groups, with a Gaussian mixture."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from intervalbench.arrays import Floats, Integers
from intervalbench.errors import InputError
from intervalbench.models.threads import threads_for

MOST_PEAKS = 5
SMALLEST_GROUP = 10
SMALLEST_PEAK_SHARE = 0.05
VARIANCE_FLOOR = 1 / 400
"""This share of the score's variance keeps a component from collapsing onto tied rows."""


def smallest_peak(rows: int) -> float:
    """The fewest rows that a peak must have, in a sample of this size."""
    return max(SMALLEST_GROUP, SMALLEST_PEAK_SHARE * rows)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Each row's group, numbered from the lowest risk, and each group's normal component."""

    bic: float
    label: Integers
    components: pd.DataFrame


def best_grouping(
    score: Floats, valleys: Floats, count: int, mixtures: dict[int, Mixture]
) -> Mixture:
    """The mixture of ``count`` groups, or the peaks themselves where it doesn't follow them."""
    mixture = mixtures.get(count)
    if count == len(valleys) + 1 and len(score) >= SMALLEST_GROUP:
        peak = np.searchsorted(valleys, score)
        # Normal components may cut through a skewed peak, and miss the valley beside it.
        if mixture is None or pd.Series(mixture.label == peak).groupby(peak).mean().min() < 0.95:
            by_peak = pd.Series(score).groupby(peak)
            sd = np.sqrt(by_peak.var() + VARIANCE_FLOOR * score.var())
            components = {"weight": by_peak.size() / len(score), "mean": by_peak.mean(), "sd": sd}
            return Mixture(np.nan, peak, pd.DataFrame(components))
    if mixture is None:
        raise InputError(
            f"The risks of these {len(score)} held-out rows don't fall into {count} group(s) "
            f"of at least {SMALLEST_GROUP}. Ask for fewer groups, or hold out more rows."
        )
    return mixture


@threads_for()
def fit_mixtures(score: Floats, n_groups: int | None, seed: int) -> dict[int, Mixture]:
    """For each number of groups, the better of the mixtures with equal and unequal variances."""
    smallest = SMALLEST_GROUP if n_groups else smallest_peak(len(score))
    order, found = np.argsort(score), {}
    for count in [n_groups] if n_groups else range(1, MOST_PEAKS + 1):
        if count > min(len(np.unique(score)), len(score) / smallest):
            break
        usable = [
            mixture
            for mixture in (_mixture(score, count, kind, seed) for kind in ("tied", "full"))
            # A wide component can claim both tails, and is then no risk group.
            if (np.diff(mixture.label[order]) >= 0).all()
            and np.bincount(mixture.label, minlength=count).min() >= smallest
        ]
        if usable:
            found[count] = min(usable, key=lambda mixture: mixture.bic)
    return found


def _mixture(score: Floats, count: int, variances: str, seed: int) -> Mixture:
    column = score[:, None]
    mixture = GaussianMixture(
        count,
        covariance_type=variances,
        reg_covar=VARIANCE_FLOOR * score.var(),
        n_init=3,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(column)
    order = np.argsort(mixture.means_[:, 0])
    components = {
        "weight": mixture.weights_[order],
        "mean": mixture.means_[order, 0],
        "sd": np.sqrt(np.resize(mixture.covariances_, count))[order],
    }
    label = np.argsort(order)[mixture.predict(column)]
    return Mixture(float(mixture.bic(column)), label, pd.DataFrame(components))
