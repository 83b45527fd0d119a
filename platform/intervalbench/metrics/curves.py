"""Reading survival curves: given entry, and averaged over a span of time."""

from functools import cache

import numpy as np

from intervalbench.arrays import Curves, Floats


def given_survival_to(survival: Curves, entry: Floats) -> Curves:
    """S(t) / S(entry), which is 1 up to entry, and 0 after it where S(entry) = 0."""
    if not entry.any():
        return survival
    start = entry[:, None]
    at_entry = np.where(start > 0, survival(start), 1.0)

    def conditional(times: Floats) -> Floats:
        values = survival(times)
        ratio = np.divide(values, at_entry, out=np.zeros_like(values), where=at_entry > 0)
        return np.where(times <= start, 1.0, np.minimum(ratio, 1.0))

    return conditional


@cache
def quadrature(count: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes on (0, 1), and weights that sum to 1.

    No node lies on an end, so a jump there is never read from the wrong side.
    """
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def between(start: Floats, end: Floats, fractions: Floats) -> Floats:
    """For each row, the times that lie these fractions of the way from its start to its end."""
    return start[:, None] + (end - start)[:, None] * fractions


def average_curves(cumulative_hazards: Floats, weights: Floats | None = None) -> Floats:
    """The cumulative hazard of the mean survival curve, over the first axis."""
    if len(cumulative_hazards) == 1:
        return cumulative_hazards[0]
    least = cumulative_hazards.min(axis=0)
    below = np.expm1(least - cumulative_hazards)
    return least - np.log1p(np.average(below, axis=0, weights=weights))
