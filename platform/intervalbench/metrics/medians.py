"""Predicted medians, and where they fall against the observed intervals."""

import numpy as np

from intervalbench.arrays import Curves, Floats, Mask, Outcomes
from intervalbench.data.outcomes import has_event, horizon, is_exact
from intervalbench.metrics.curves import between

# A step that lands on one half often does so a rounding error above it.
HALF = 0.5 + 1e-12
POINTS_A_PASS = 24
DOUBLINGS = 20


def median_between(survival: Curves, start: Floats, end: Floats, passes: int = 3) -> Floats:
    """The first t with S(t) <= 0.5, or inf if that is past ``end``.

    Each pass narrows the answer 24-fold, so three find it to 1e-4 of the span.
    """
    rows = np.arange(len(start))
    fractions = np.arange(POINTS_A_PASS + 1) / POINTS_A_PASS
    found = np.zeros(len(start), dtype=bool)
    for _ in range(passes):
        times = between(start, end, fractions)
        times[:, -1] = end
        reached = survival(times[:, 1:]) <= HALF
        found |= reached.any(axis=1)
        first = np.where(reached.any(axis=1), reached.argmax(axis=1), POINTS_A_PASS - 1)
        start, end = times[rows, first], times[rows, first + 1]
    return np.where(found, end, np.inf)


def unbounded_median(survival: Curves, start: Floats, usual_span: float) -> Floats:
    """As `median_between`, following a curve for up to a million times the usual span."""
    end = start + usual_span
    for _ in range(DOUBLINGS):
        short = survival(end[:, None])[:, 0] > HALF
        if not short.any():
            break
        start, end = np.where(short, end, start), np.where(short, 2 * end, end)
    return median_between(survival, start, end, passes=6)


def median_shares(y: Outcomes, ends: tuple[Floats, Floats]) -> dict[str, float]:
    """P_within, p_out and P_before. Exact times are left out."""
    before, after = _sides(ends)
    within, bracketed, event = ~(before | after), ~is_exact(y), has_event(y)
    return {
        "p_out": _mean(~within[bracketed]),
        "p_within": _mean(within[bracketed]),
        "p_within_event": _mean(within[bracketed & event]),
        "p_within_censored": _mean(within[~event]),
        "p_before": _mean(before[bracketed & event]),
    }


def median_distances(
    survival: Curves, y: Outcomes, ends: tuple[Floats, Floats]
) -> dict[str, float]:
    """How far medians, capped at the horizon, lie from the intervals that they miss."""
    before, after = _sides(ends)
    last = np.full(len(y), horizon(y))
    median = np.minimum(median_between(survival, y["entry"], last), last)
    distance = np.select([before, after], [y["left"] - median, median - y["right"]]).clip(0)
    return {"d_out": _mean(distance[before | after]), "d_out_all": _mean(distance)}


def _sides(ends: tuple[Floats, Floats]) -> tuple[Mask, Mask]:
    """Whether the median is <= left, and > right. The ends settle this with no search error."""
    return ends[0] <= HALF, ends[1] > HALF


def _mean(values: Floats | Mask) -> float:
    return float(values.mean()) if len(values) else np.nan
