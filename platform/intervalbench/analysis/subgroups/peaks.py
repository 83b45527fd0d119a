"""Whether a score has several peaks, and where the valleys between them lie.

A density with one peak still has one after Gaussian smoothing, however skewed it is. So a valley
in the smoothed histogram, too deep to be chance, shows that there are groups. BIC can't show it,
since several normal components fit one skewed peak better than one does.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from intervalbench.arrays import Floats, Integers

BANDWIDTHS = 0.5 / np.sqrt(2) ** np.arange(6)
"""In standard deviations of the score."""
DEPTHS = 1.3 + 0.45 * np.arange(6)
"""At each bandwidth, a valley must lie this many standard errors below the peaks on both sides.
A flat density is the hardest case of one peak, and shows a valley in about 5% of samples."""
BINS_A_BANDWIDTH = 5


class _Valley(NamedTuple):
    margin: float
    """How much deeper it is than it must be, in standard errors."""
    place: float


def find_valleys(score: Floats, person: Integers, smallest: float, most: int) -> Floats:
    """The places between the score's peaks, in order. There are none if it has one peak.

    Parameters
    ----------
    score : ndarray of shape (n,)
        Each row's risk score.
    person : ndarray of shape (n,)
        Each row's person, numbered from 0. A person's rows count as one observation.
    smallest : float
        The fewest rows that a peak may have.
    most : int
        The most peaks to find. The clearest valleys come first.
    """
    weight, finest = 1 / np.bincount(person)[person], _finest_bandwidth(score, most)
    places = np.empty(0)
    while len(places) + 1 < most:
        part = np.searchsorted(places, score)
        parts = (part == k for k in range(len(places) + 1))
        clearest = max(
            valley
            for rows in parts
            for valley in _valleys(score[rows], weight[rows], finest, smallest)
        )
        if clearest.margin < 0:
            break
        places = np.sort(np.append(places, clearest.place))
    return places


def _finest_bandwidth(score: Floats, most: int) -> float:
    """The narrowest smoothing that doesn't mistake the steps of a whole-number score for peaks.

    A score with only a few values, such as one genotype's, does have a peak at each.
    """
    values, rows = np.unique(score.round(9), return_counts=True)
    if len(values) <= most:
        return 1e-9
    gaps = np.pad(np.diff(values), 1, mode="edge")
    nearer, farther = np.median(np.sort([gaps[:-1], gaps[1:]], axis=0).repeat(rows, axis=1), axis=1)
    # A second, weak predictor splits each step in two, so that the nearer gap is no guide.
    return float(max(0.6 * nearer, min(0.6 * farther, 0.2 * score.std())))


def _valleys(score: Floats, weight: Floats, finest: float, smallest: float) -> Iterator[_Valley]:
    """At each bandwidth, the deepest valley that leaves enough rows on each side."""
    for bandwidth, needed in zip(np.maximum(BANDWIDTHS * score.std(), finest), DEPTHS, strict=True):
        width = bandwidth / BINS_A_BANDWIDTH
        bins = np.round((score - score.min()) / width).astype(int)
        height = gaussian_filter1d(np.bincount(bins, weight), BINS_A_BANDWIDTH, mode="constant")
        # Scaled like this, the height has the variance of a count. Anscombe's transform then
        # gives every difference of two heights a standard error of at most 1.
        root = np.sqrt(2 * (height * 2 * np.sqrt(np.pi) * BINS_A_BANDWIDTH + 3 / 8))
        peaks = np.maximum.accumulate(root), np.maximum.accumulate(root[::-1])[::-1]
        below = np.bincount(bins).cumsum()
        allowed = np.minimum(below, len(score) - below) >= smallest
        depth = np.where(allowed, np.minimum(*peaks) - root, 0)
        # In an empty gap, many bins are equally deep.
        deepest = np.flatnonzero(depth == depth.max())
        middle = deepest[len(deepest) // 2]
        yield _Valley(depth[middle] - needed, score.min() + (middle + 0.5) * width)
