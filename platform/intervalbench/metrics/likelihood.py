"""The held-out negative log-likelihood, read at common knots to be fair to step functions."""

import numpy as np

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.data.outcomes import endpoints, has_event, is_exact

SEGMENTS = 20
SMALLEST_PROBABILITY = 1e-6


def common_knots(y: Outcomes) -> Floats:
    """The distinct k/20 quantiles of the positive finite endpoints, for k from 1 to 20."""
    ends = endpoints(y)
    # Whole-number positions keep a knot exactly on its endpoint in any unit of time.
    below, remainder = np.divmod(np.arange(1, SEGMENTS + 1) * (len(ends) - 1), SEGMENTS)
    above = below + (remainder > 0)
    knots = ends[below] + (ends[above] - ends[below]) * remainder / SEGMENTS
    # A knot just short of a tied exact time would pack a step curve's jump into a sliver.
    times, counts = np.unique(y["left"][is_exact(y)], return_counts=True)
    return np.unique(np.where(np.isin(ends[above], times[counts > 1]), ends[above], knots))


def row_nll(survival: Curves, y: Outcomes, knots: Floats) -> Floats:
    """-log P(left < T <= right) for each row, from its curve given entry."""
    values = np.column_stack([np.ones(len(y)), survival(knots)])
    rows, event = np.arange(len(y)), has_event(y)

    def interpolate(times: Floats) -> tuple[Floats, Floats]:
        """The polyline's value at each row's time, and how fast it falls there."""
        segment = np.searchsorted(knots, times)
        start = np.maximum(np.append(0.0, knots)[segment], y["entry"])
        width = knots[segment] - start
        first, last = values[rows, segment], values[rows, segment + 1]
        fall = np.divide(first - last, width, out=np.zeros(len(y)), where=width > 0)
        return first - fall * (times - start), fall

    at_left, density = interpolate(y["left"])
    at_right, _ = interpolate(np.where(event, y["right"], y["left"]))
    probability = np.where(is_exact(y), knots[-1] * density, at_left - event * at_right)
    return -np.log(np.maximum(probability, SMALLEST_PROBABILITY))
