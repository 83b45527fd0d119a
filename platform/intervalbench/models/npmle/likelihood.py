"""Each row's log-likelihood and its derivatives.

With V, A and B a row's cumulative hazards at its entry, left and right ends, the log-likelihood
is V - A + log(1 - exp(A - B)). Derivatives are taken in log V, log A and log B, each of which is
a baseline level plus the linear predictor.
"""

from typing import NamedTuple

import numpy as np

from intervalbench.arrays import Floats, Integers
from intervalbench.models.npmle.support import Support

# These caps are far beyond where survival rounds to zero, and far short of overflow.
LARGEST_LOG_HAZARD = 200.0
LARGEST_EXPONENT = 200.0


class EndpointDerivatives(NamedTuple):
    """The derivatives at one kind of endpoint (entry, left or right), for the rows that have it."""

    rows: Integers | slice
    position: Integers
    slope: Floats
    curvature: Floats


class Derivatives(NamedTuple):
    """The weighted log-likelihood's first derivatives, and minus its Hessian as a sum of squares.

    For changes d in the log cumulative hazards, each endpoint adds curvature * d ** 2 to the
    quadratic form, and each event adds coupling * (d_right - d_left) ** 2.
    """

    endpoints: list[EndpointDerivatives]
    """Left, right and, with delayed entry, entry. Only entry has negative curvature."""
    coupling: Floats

    def by_row(self) -> tuple[Floats, Floats]:
        """The slope and the curvature in each row's linear predictor."""
        slope, curvature = self.endpoints[0].slope.copy(), self.endpoints[0].curvature.copy()
        for end in self.endpoints[1:]:
            slope[end.rows] += end.slope
            curvature[end.rows] += end.curvature
        return slope, curvature


class Likelihood:
    """The likelihood at given baseline ``levels`` (one for each position) and linear predictor."""

    def __init__(self, support: Support, levels: Floats, predictor: Floats) -> None:
        self.support = support
        events = support.events
        self._left = _hazard(levels[support.left] + predictor)
        self._right = _hazard(levels[support.right] + predictor[events])
        self._inside = np.minimum(self._right - self._left[events], LARGEST_EXPONENT)
        self._odds = np.expm1(self._inside)
        self.by_row = -self._left
        if support.entry is not None:
            self._entry = _hazard(levels[support.entry] + predictor)
            self.by_row += self._entry
        with np.errstate(divide="ignore"):
            self.by_row[events] += np.log(self._odds / (1 + self._odds))
        self.total = float(support.weight @ self.by_row)

    def derivatives(self) -> Derivatives:
        """The first and second derivatives at this point."""
        support, inside = self.support, self._inside
        events, weight = support.events, support.weight
        share = inside / self._odds
        right_slope = weight[events] * self._right / self._odds
        left_pull = self._left[events] / self._odds
        left_slope = -weight * self._left
        left_slope[events] -= weight[events] * left_pull
        left_curvature = -left_slope
        left_curvature[events] *= 1 - share
        endpoints = [
            EndpointDerivatives(slice(None), support.left, left_slope, left_curvature),
            EndpointDerivatives(
                events, support.right, right_slope, right_slope * (inside + share - 1)
            ),
        ]
        if support.entry is not None:
            entry_slope = weight * self._entry
            endpoints.append(
                EndpointDerivatives(slice(None), support.entry, entry_slope, -entry_slope)
            )
        return Derivatives(endpoints, right_slope * (left_pull + self._left[events]))


def _hazard(log_hazard: Floats) -> Floats:
    return np.exp(np.minimum(log_hazard, LARGEST_LOG_HAZARD, out=log_hazard), out=log_hazard)
