"""Predicted medians, and where they fall against the observed intervals."""

import numpy as np

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.metrics.curves import between

# A step that lands on one half often does so a rounding error above it.
HALF = 0.5 + 1e-12
POINTS_A_PASS = 24
DOUBLINGS = (1, 3, 16)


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
    origin, end = start, start + usual_span
    short = survival(end[:, None])[:, 0] > HALF
    # A solver starts from 0 at each call, so far times are asked for together, and only if needed.
    for count in DOUBLINGS:
        if not short.any():
            break
        times = end[:, None] * 2.0 ** np.arange(count + 1)
        above = survival(np.where(short[:, None], times[:, 1:], origin[:, None])) > HALF
        last = np.minimum(above.sum(axis=1), count - 1)
        start, end = np.where(short, [end * 2.0**last, end * 2.0 ** (last + 1)], [start, end])
        short &= above[:, -1]
    start, end = np.where(short, origin, [start, end])
    return np.where(short, np.inf, median_between(survival, start, end, passes=6))


def median_sides(ends: tuple[Floats, Floats]) -> Floats:
    """-1 if the median is <= left, 1 if > right, or else 0. The ends settle it with no search."""
    return np.select([ends[0] <= HALF, ends[1] > HALF], [-1.0, 1.0])


def median_misses(
    survival: Curves, y: Outcomes, ends: tuple[Floats, Floats], horizon: float
) -> Floats:
    """How far each median, capped at the horizon, lies from its interval. NaN if it is inside."""
    sides, last = median_sides(ends), np.full(len(y), horizon)
    median = np.minimum(median_between(survival, y["entry"], last), last)
    distances = [y["left"] - median, median - y["right"]]
    return np.select([sides < 0, sides > 0], distances, np.nan).clip(0)
