"""The three baseline hazards, whose logs are linear splines in log time.

With x as standardised log time, a cumulative hazard A has the slope dA/dx = exp(B(x) theta), where
B(x) holds 1, x, and max(x - k, 0) for each knot k. So the hazard is Weibull between two knots, and
with no knots it is Weibull throughout. A and its derivatives in theta all have closed forms.
"""

from typing import NamedTuple, TypedDict

import numpy as np

from intervalbench.arrays import Floats, Integers, Outcomes
from intervalbench.data.outcomes import endpoints, has_died, has_event, horizon, last_news

ALMOST_ZERO = 1e-30
"""Time 0 has no log, so this share of a typical time stands in for it."""
LARGEST_LOG = 100.0
FEWEST_KNOTS, MOST_KNOTS = 4, 12


class SplineScale(TypedDict):
    """How x is made from time, where the knots are, and the times that the data cover."""

    centre: float
    spread: float
    knots: Floats
    first_entry: float
    first_time: float
    """The earliest time above 0."""
    last_time: float
    weibull: bool


class PlacedTimes(NamedTuple):
    """Times, as their segments of the spline and their distances in x from the segments' knots."""

    segment: Integers
    offset: Floats
    log_pace: Floats
    """The log of dx/dt, which turns the slope in x into a hazard."""


def spline_scale(y: Outcomes, weibull: bool) -> SplineScale:
    """A scale with its knots at quantiles of the times of onset and death."""
    onsets, deaths = y[has_event(y)], last_news(y)[has_died(y)]
    logs = np.log(np.append(endpoints(onsets), deaths))
    centre, spread = float(logs.mean()), float(logs.std()) if np.ptp(logs) > 1e-9 else 1.0
    wanted = np.clip(np.cbrt(len(onsets) + len(deaths)), FEWEST_KNOTS, MOST_KNOTS)
    # With a knot for each of a few rounded times, the hazard could put a spike on every one.
    count = 0 if weibull else int(min(wanted, len(np.unique(logs)) // 2))
    knots = np.unique(np.quantile(logs, (np.arange(count) + 0.5) / count))
    first_entry = float(y["entry"].min())
    return SplineScale(
        centre=centre,
        spread=spread,
        knots=(knots - centre) / spread,
        first_entry=first_entry,
        first_time=first_entry or float(np.append(endpoints(y), deaths).min()),
        last_time=horizon(y),
        weibull=weibull,
    )


class TransitionBaselines:
    """Evaluates the baselines. ``theta`` has shape (3, size), with a row for each transition.

    Cumulative hazards count from the first knot and are negative before it, since the likelihood
    needs only their differences. `cumulative_hazards` counts from the start instead.
    """

    def __init__(self, scale: SplineScale) -> None:
        self.scale, knots = scale, scale["knots"]
        self.size = 2 + len(knots)
        self._anchors = np.append(knots[0] if len(knots) else 0.0, knots)
        segments = np.arange(len(self._anchors))
        self._whole = PlacedTimes(segments, np.append(np.diff(self._anchors), 0.0), np.zeros(1))
        # B(x) at each segment's anchor and its slope in the segment, with shape (size, segments).
        bends = np.maximum(self._anchors - knots[:, None], 0)
        self._values = np.vstack([np.ones(len(segments)), self._anchors, bends])
        self._slopes = np.vstack([0.0 * segments, segments >= segments[:, None]])

    def place(self, times: Floats) -> PlacedTimes:
        """Find times of any shape on the spline."""
        centre, spread = self.scale["centre"], self.scale["spread"]
        logs = np.log(np.maximum(times, ALMOST_ZERO * np.exp(centre)))
        x = (logs - centre) / spread
        segment = np.searchsorted(self.scale["knots"], x)
        return PlacedTimes(segment, x - self._anchors[segment], -logs - np.log(spread))

    def hazards(
        self, theta: Floats, at: PlacedTimes, order: int = 0
    ) -> tuple[Floats, Floats, Floats]:
        """The log hazards and cumulative hazards, and the `_moments` for ``order`` derivatives."""
        log_slope, moments = self._moments(theta, at, order)
        whole = self._moments(theta, self._whole, 0)[1][0]
        cumulative = _sum_before(whole).take(at.segment, axis=1) + moments[0]
        return log_slope + at.log_pace, cumulative, moments

    def jacobians(
        self, theta: Floats, at: PlacedTimes, moments: Floats
    ) -> tuple[Floats, list[Floats]]:
        """The derivatives in theta of any log hazard, and of each cumulative hazard.

        The parameters are on the first axis of each.
        """
        values, slopes = (each.take(at.segment, axis=1) for each in (self._values, self._slopes))
        whole, found = self._moments(theta, self._whole, 1)[1], []
        for k in range(len(theta)):
            before = _sum_before(whole[0, k] * self._values + whole[1, k] * self._slopes)
            found.append(before.take(at.segment, axis=1))
            found[k] += moments[0, k] * values
            found[k] += moments[1, k] * slopes
        return values + at.offset * slopes, found

    def curvature(self, theta: Floats, at: PlacedTimes, moments: Floats, weights: Floats) -> Floats:
        """For each transition, the weighted sum of the cumulative hazards' Hessians in theta."""
        whole, found = self._moments(theta, self._whole, 2)[1], []

        def by_segment(values: Floats) -> Floats:
            return np.bincount(at.segment.ravel(), values.ravel(), len(self._anchors)).astype(float)

        for k, weight in enumerate(weights):
            later = _sum_before(by_segment(weight)[::-1])[::-1]
            sums = [by_segment(weight * moments[i, k]) + later * whole[i, k] for i in range(3)]
            by_value = sums[0] * self._values + sums[1] * self._slopes
            by_slope = sums[1] * self._values + sums[2] * self._slopes
            found.append(by_value @ self._values.T + by_slope @ self._slopes.T)
        return np.array(found)

    def cumulative_hazards(self, theta: Floats, times: Floats) -> Floats:
        """The values for predictions, of shape (3, n, k) at times of shape (n, k).

        A Weibull hazard follows its formula at all times. A spline's is 0 before the first entry,
        and stays at its last value after the end of follow-up.
        """
        scale = self.scale
        earliest, last = scale["first_entry"], scale["last_time"]
        if scale["weibull"]:
            earliest, last = 0.0, np.inf
        # A hazard that rises like 1 / t or faster towards time 0 has no integral from there.
        start = np.where(theta[:, 1] > 0, earliest, scale["first_time"])
        log_hazard, at_edges, _ = self.hazards(
            theta, self.place(np.append(start, scale["last_time"]))
        )
        cumulative = self.hazards(theta, self.place(np.minimum(times, last)))[1]
        beyond = np.exp(log_hazard[:, -1:, None]) * np.maximum(times - last, 0)
        rise = np.maximum(cumulative - at_edges.diagonal()[:, None, None], 0)
        return np.where(times > start[:, None, None], rise + beyond, 0.0)

    def _moments(self, theta: Floats, at: PlacedTimes, order: int) -> tuple[Floats, Floats]:
        """log dA/dx, and the integrals of s^i dA from each anchor, s being the distance from it."""
        level, slope = ((theta @ b).take(at.segment, axis=1) for b in (self._values, self._slopes))
        level, z = np.minimum(level, LARGEST_LOG), np.minimum(slope * at.offset, LARGEST_LOG)
        z[z == 0] = 1e-100
        grown = np.expm1(z)
        shapes = [grown / z]
        for i in range(1, order + 1):
            # The recurrence loses its digits near z = 0, where the series takes over.
            series = 1 / (i + 1) + z / (i + 2)
            shapes.append(np.where(np.abs(z) < 1e-3, series, (grown + 1 - i * shapes[-1]) / z))
        size = np.exp(level) * at.offset
        return level + z, np.array([size * at.offset**i * s for i, s in enumerate(shapes)])


def _sum_before(values: Floats) -> Floats:
    totals = np.zeros_like(values)
    np.cumsum(values[..., :-1], axis=-1, out=totals[..., 1:])
    return totals
