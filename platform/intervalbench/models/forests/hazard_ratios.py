"""A forest's smooth curves: one smooth baseline, times each row's hazard ratio in bands of time.

A leaf holds its rows' events in each band, and the events that the baseline expects of them. Their
ratio, pooled over a row's leaves, is its hazard ratio there, so hazards need not be proportional.
"""

from typing import TypedDict

import numpy as np
from scipy.sparse import csr_array

from intervalbench.arrays import Curves, Floats, Integers, Outcomes
from intervalbench.data.outcomes import has_event
from intervalbench.models.forests.trees import Trees, leaf_visits
from intervalbench.models.smooth_baseline import (
    SmoothBaseline,
    fit_smooth_baseline,
    smooth_hazard_at,
    spread_ties,
)

BANDS = 12
BLUR = 1.5
"""The SD, in bands, of the kernel that shares a band's events with its neighbours."""
PRIOR_EVENTS = 1.0
"""The weight, in events, with which each band's ratio is shrunk toward the row's overall one."""
ROUNDS = 8
NARROW = 0.02
"""If the intervals hold less baseline hazard than this on average, one round of EM is enough."""


class HazardRatios(TypedDict):
    """The fitted baseline and leaf statistics from which a forest's smooth curves are computed."""

    baseline: SmoothBaseline
    band_starts: Floats
    """Where each band starts, on the scale of cumulative baseline hazard. The last has no end."""
    leaf_means: Floats
    """Shape (nodes, 2 * bands): the mean events of a leaf's rows, then their expected events."""
    leaf_size: float


def fit_hazard_ratios(trees: Trees, reached: Integers, rows: Integers, y: Outcomes) -> HazardRatios:
    """Fill the leaves, given the leaf that row ``rows[t, i]`` has ``reached`` in tree t.

    Where an event lies in its interval depends on the row's hazard, so this is an EM algorithm:
    each round places the events by the ratios of the round before.
    """
    y = spread_ties(y)
    baseline, event = fit_smooth_baseline(y), has_event(y)
    ends = y["entry"], y["left"], np.where(event, y["right"], y["left"])
    entry, left, right = (smooth_hazard_at(baseline, times) for times in ends)
    levels = np.arange(1, BANDS) / BANDS
    starts = np.append(0.0, np.quantile((left + right)[event] / 2, levels))
    survived = _overlaps(starts, entry, left)
    inside = _overlaps(starts, left[event], right[event])
    # An exact time is a very short interval in the band that holds it.
    inside[np.arange(len(inside)), np.searchsorted(starts, right[event], "right") - 1] += 1e-9

    sizes = np.bincount(reached.ravel(), minlength=len(trees["feature"]))
    places = reached.ravel(), rows.ravel()
    averaging = csr_array((1 / sizes[places[0]], places), (len(sizes), len(y)))
    leaf_size = reached.size / np.count_nonzero(sizes)
    counts = np.zeros((len(y), 2 * BANDS))
    ratios: Floats = np.ones(inside.shape)
    for remaining in reversed(range(ROUNDS if (right - left)[event].mean() > NARROW else 1)):
        counts[:, BANDS:] = survived
        counts[event, :BANDS], exposure = _place_events(inside, ratios)
        counts[event, BANDS:] += exposure
        means = averaging @ counts
        if remaining:
            ratios = _ratios(_of_neighbours(averaging, means, counts), leaf_size)[event]
    return HazardRatios(
        baseline=baseline,
        band_starts=starts,
        leaf_means=means.astype(np.float32),
        leaf_size=leaf_size,
    )


def smooth_hazards(trees: Trees, fitted: HazardRatios, X: Floats) -> Curves:
    """The rows' cumulative hazards. All the work of the trees is done before this returns."""
    means, starts = fitted["leaf_means"], fitted["band_starts"]
    visits = leaf_visits(trees, X, means.shape[1], means.dtype)
    pooled = np.vstack([each @ means for each in visits]).astype(float) / len(trees["roots"])
    ratios = _ratios(pooled, fitted["leaf_size"])
    at_starts = np.zeros_like(ratios)
    at_starts[:, 1:] = np.cumsum(ratios[:, :-1] * np.diff(starts), axis=1)

    def hazard(times: Floats) -> Floats:
        baseline_hazard = smooth_hazard_at(fitted["baseline"], times)
        band = np.searchsorted(starts, baseline_hazard, "right") - 1
        before, ratio = (np.take_along_axis(each, band, 1) for each in (at_starts, ratios))
        return before + ratio * (baseline_hazard - starts[band])

    return hazard


def _overlaps(starts: Floats, first: Floats, last: Floats) -> Floats:
    """How much of each span lies in each band."""
    ends = np.append(starts[1:], np.inf)
    return (np.minimum(last[:, None], ends) - np.maximum(first[:, None], starts)).clip(0)


def _place_events(inside: Floats, ratios: Floats) -> tuple[Floats, Floats]:
    """The E step: for each event, its probability of lying in each band and its exposure there."""
    hazard = inside * ratios
    passed = hazard.cumsum(axis=1)
    happened = -np.expm1(-passed[:, -1:])
    chance = np.exp(hazard - passed) * -np.expm1(-hazard) / happened
    return chance, (chance / ratios - inside * (1 - happened) / happened).clip(0, inside)


def _of_neighbours(averaging: csr_array, means: Floats, counts: Floats) -> Floats:
    """Each training row's mean over its leaves, leaving the row itself out.

    Otherwise EM would reinforce wherever it had first placed that row's event.
    """
    members = csr_array((np.ones(averaging.nnz), averaging.indices, averaging.indptr))
    members.resize(averaging.shape)
    others = members.T @ means - averaging.sum(axis=0)[:, None] * counts
    return others.clip(0) / np.maximum(members.sum(axis=0), 1)[:, None]


def _ratios(pooled: Floats, leaf_size: float) -> Floats:
    """Observed over expected events in each band, smoothed across bands and shrunk."""
    events, expected = np.split(pooled * leaf_size, 2, axis=1)
    overall = (events.sum(axis=1) + 0.1) / (expected.sum(axis=1) + 0.1)
    band = np.arange(events.shape[1])
    kernel = np.exp(-(((band[:, None] - band) / BLUR) ** 2) / 2)
    return (events @ kernel + PRIOR_EVENTS) / (expected @ kernel + PRIOR_EVENTS / overall[:, None])
