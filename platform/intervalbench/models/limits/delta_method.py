"""Limits by the delta method, on the scale of log(-log S), where the estimates are near normal."""

import numpy as np
from scipy.special import exprel, ndtri

from intervalbench.arrays import Floats
from intervalbench.models.limits.sensitivity import Sensitivity, find_cells

Z = float(ndtri(0.975))
SPANS = np.concatenate(
    [np.geomspace(1e-7, 0.02, 5), np.linspace(0.1, 1, 10), [1.5, 3, 10, 300, 1e6]]
)
"""Multiples of the follow-up, at which the band is kept monotone and the median is bracketed."""
HALVINGS = 16
MEDIAN_HAZARD = np.log(2)
LARGEST_LOG = 300.0


class HazardBand:
    """Pointwise limits of the hazard that some rows accumulate from their ``start`` on.

    Limits have the lower and the upper on their first axis.
    """

    def __init__(self, sensitivity: Sensitivity, start: Floats, horizon: float) -> None:
        self.sensitivity, self.start = sensitivity, start[:, None]
        self._spent = [each.sum(axis=0) for each in sensitivity.at(self.start)]
        span = np.where(self.start < horizon, horizon - self.start, horizon)
        self._waits = span * SPANS
        # Where few events were seen, the error of a log can be vast. But the hazard never falls,
        # so a lower limit also holds at later times, and an upper limit at earlier ones.
        low, high = self._pointwise(self.start + self._waits)
        self._low = np.fmax.accumulate(low, axis=1)
        self._high = np.fmin.accumulate(high[:, ::-1], axis=1)[:, ::-1]

    def survival(self, times: Floats) -> Floats:
        """The limits of survival at finite times of shape (n, k)."""
        low, high = self._pointwise(np.maximum(times, self.start))
        passed = ((times - self.start)[..., None] >= self._waits[:, None]).sum(axis=-1)
        before = np.take_along_axis(np.pad(self._low, ((0, 0), (1, 0))), passed, axis=1)
        after = np.pad(self._high, ((0, 0), (0, 1)), constant_values=np.inf)
        return np.exp(
            -np.array([np.fmin(high, np.take_along_axis(after, passed, 1)), np.fmax(low, before)])
        )

    def median(self) -> Floats:
        """The times at which the limits of survival fall to a half, of shape (2, n)."""
        passed = np.column_stack([(e < MEDIAN_HAZARD).sum(axis=1) for e in (self._high, self._low)])
        early, late = (
            np.take_along_axis(self._waits, (passed - back).clip(0, len(SPANS) - 1), axis=1)
            for back in (1, 0)
        )
        for _ in range(HALVINGS):
            middle = np.sqrt(early * late)
            low, high = self._pointwise(self.start + middle)
            reached = np.column_stack([high[:, 0], low[:, 1]]) >= MEDIAN_HAZARD
            early, late = np.where(reached, [early, middle], [middle, late])
        return np.where(passed == len(SPANS), np.inf, self.start + late * (passed > 0)).T

    def _pointwise(self, times: Floats) -> Floats:
        limits, first = self._wald_limits(times), self.sensitivity.first_event
        # Until an event has been seen, the data can't rule out that there is no hazard.
        limits[0][times < first] = 0
        # A hazard that is fitted as 0 has no standard error, but it isn't known to be 0.
        if self.sensitivity.late_origin and (early := (self.start < times) & (times < first)).any():
            by_then = self._wald_limits(np.maximum(self.start, first))[1]
            limits[1] = np.where(early, by_then, limits[1])
        return limits

    def _wald_limits(self, times: Floats) -> Floats:
        hazard, gradient = (
            each.sum(axis=0) - spent
            for each, spent in zip(self.sensitivity.at(times), self._spent, strict=True)
        )
        return _around(hazard, self._relative_error(hazard, gradient))

    def _relative_error(self, values: Floats, gradient: Floats) -> Floats:
        scale = np.where(values > 0, values, np.inf)[..., None]
        return self.sensitivity.covariance.standard_error(gradient / scale)

    def risk(self, risk: Floats, times: Floats, grid: Floats) -> Floats:
        """The limits of the absolute ``risk`` at ``times``, by integrating over the ``grid``."""
        first, last = np.searchsorted(grid, [self.start.min(), times.max()])
        # One cell is kept even if every time comes before the start.
        first = np.clip(first - 1, 0, len(grid) - 2)
        grid = grid[first : max(last + 1, first + 2)]
        hazards, gradients = self.sensitivity.at(np.maximum(grid, self.start))
        onset, death = np.diff(hazards).clip(0)
        leaving = onset + death
        healthy = np.exp(-_running_sum(leaving)[:, :-1]) * exprel(-leaving)
        total = _running_sum(healthy * onset)
        # More hazard of onset in a cell adds onsets there. More of either hazard takes its share
        # of all the later onsets away.
        middle = (total[:, 1:] + total[:, :-1]) / 2
        by_onset, by_death = np.diff(gradients, axis=2)
        by_either = by_onset + by_death
        gradient = _running_sum(healthy[..., None] * by_onset + middle[..., None] * by_either)
        gradient -= total[..., None] * _running_sum(by_either)

        cell, past = find_cells(grid, np.clip(times, grid[0], grid[-1]))
        rows, both = np.arange(len(risk))[:, None], np.dstack([total, gradient])
        found = both[rows, cell] * (1 - past[..., None]) + both[rows, cell + 1] * past[..., None]
        error = self._relative_error(found[..., 0], found[..., 1:])
        risk = risk.clip(1e-300, 1 - 1e-12)
        hazard = -np.log1p(-risk)
        return -np.expm1(-_around(hazard, error * risk / (1 - risk) / hazard)) * (error > 0)


def _around(hazard: Floats, relative_error: Floats) -> Floats:
    factor = np.exp(np.minimum(Z * relative_error, LARGEST_LOG))
    return np.maximum(hazard, 0) * np.array([1 / factor, factor])


def _running_sum(cells: Floats) -> Floats:
    """Sums along the second axis, from 0 before the first cell."""
    return np.concatenate([np.zeros_like(cells[:, :1]), cells.cumsum(axis=1)], axis=1)
