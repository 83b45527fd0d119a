"""Rough tests that propose new directions: combinations along which residuals have a pattern."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.special import gammaln

from intervalbench.arrays import Floats, Integers
from intervalbench.models.plus.curves import CEILING, LEVEL, ROW_HEADS, SHAPE
from intervalbench.models.plus.directions import REACH
from intervalbench.models.plus.likelihood import LossDerivatives
from intervalbench.models.plus.priors import SLAB, Evidence

POOL = 300
"""The most predictors among which a new direction is sought."""
SUBSETS = (8, 20, 50)
"""A direction may have few predictors, so these numbers of the likeliest are tried too."""
RIDGE = 0.2
"""Added to the predictors' correlations, so that directions along which they vary come first."""
SHARE_OF_COST = 0.75
"""A proposal pays only this share of its loadings' rough cost, since a trial then judges it."""
CHANCE = 0.02
"""The prior probability of each kind of proposal."""
NARROWEST = 2.2
"""A combination of fewer predictors than this, in effect, is left to the ordinary terms."""


class Proposal(NamedTuple):
    """A direction to try, with a loading for every predictor."""

    log_odds: float
    loadings: Floats


def propose_directions(
    X: Floats, linear: Floats, known: Floats, slopes: LossDerivatives
) -> list[Proposal]:
    """Possible new directions, from the likeliest down.

    ``linear`` has the predictors' linear effects, and ``known`` a column for each direction so far.
    """
    pool, index = _Pool(X, linear, slopes), _standardised(X @ linear)
    found = [
        Proposal(_index_odds(index, slopes), linear),
        *pool.bowls(),
        *(pool.linear_on(LEVEL, times=z.clip(-REACH, REACH)) for z in (index, *known.T)),
        *(pool.linear_on(head) for head in (CEILING, SHAPE, SHAPE + 1)),
    ]
    wide = [p for p in found if (p.loadings**2).sum() ** 2 > NARROWEST * (p.loadings**4).sum()]
    return sorted(wide, key=lambda proposal: -proposal.log_odds)


class _Pool:
    """The predictors with the most signs of an effect, and the score for each pair's product."""

    def __init__(self, X: Floats, linear: Floats, slopes: LossDerivatives) -> None:
        self.slopes, self.among = slopes, X.shape[1]
        self.score, self.weight = slopes.row[:, LEVEL], slopes.row_row[:, LEVEL, LEVEL]
        single, information = X.astype(np.float32), float(self.weight.sum()) + 1
        products = single.T @ (single * self.score[:, None].astype(np.float32))
        strength = np.maximum(products**2 / information - 2, 0).sum(axis=1)
        self.columns = np.argsort(-strength - linear**2 * information, kind="stable")[:POOL]
        self.X = X[:, self.columns]
        self.products = products[np.ix_(self.columns, self.columns)].astype(float)
        self.correlation = self.X.T @ self.X / len(X)
        self.variances, self.axes = np.linalg.eigh(self.correlation)

    def bowls(self) -> Iterator[Proposal]:
        """The directions along which the residuals curve most, downwards and upwards."""
        everyone = np.arange(len(self.columns))
        of_all, of_first = self._extremes(everyone), self._extremes(everyone[: SUBSETS[1]])
        for end in (0, 1):
            yield self._bowl(of_all[end], self.variances)
            for count in (count for count in SUBSETS if 1.5 * count < len(everyone)):
                for sizes in (of_all[end], self.products @ of_first[end]):
                    for _ in range(2):
                        chosen = np.argsort(-np.abs(sizes))[:count]
                        loadings = self._extremes(chosen)[end]
                        sizes = self.products @ loadings
                    block = self.correlation[np.ix_(chosen, chosen)]
                    yield self._bowl(loadings, np.linalg.eigvalsh(block))

    def linear_on(self, head: int, times: Floats | float = 1.0) -> Proposal:
        """The best direction to add to a head, as it is or multiplied by another column."""
        count, score = len(self.columns), self.slopes.row[:, head] * times
        score = score @ self.X @ self.axes / np.sqrt(count)
        weight = (self.slopes.row_row[:, head, head] * times**2).sum()
        information = weight * np.maximum(self.variances, 0) / count
        evidence = Evidence.of_axes(score, information)
        loadings = self.axes @ (score / (information + 1 / evidence.matching_variance(SLAB)))
        # The pool was chosen by other statistics than this one, so the choice costs less here.
        return self._proposal(evidence.log_odds(CHANCE) - self._log_choices(count) / 4, loadings)

    def _extremes(self, chosen: Integers) -> Floats:
        block = np.ix_(chosen, chosen)
        spread = self.correlation[block] + RIDGE * np.eye(len(chosen))
        loadings = np.zeros((2, len(self.columns)))
        loadings[:, chosen] = eigh(self.products[block], spread)[1][:, [0, -1]].T
        return loadings

    def _bowl(self, loadings: Floats, variances: Floats) -> Proposal:
        """Laplace's log odds for the square of a direction whose loadings are normal.

        ``variances`` are the eigenvalues of the correlations of the predictors that it has.
        """
        values, count = self.X @ loadings, len(variances)
        z = _standardised(values)
        square = _beyond_a_line(z.clip(-REACH, REACH)[:, None] ** 2, z, self.weight)[:, 0]
        statistic = (self.score @ square) ** 2 / (self.weight @ square**2 + 1)
        length = loadings @ loadings / max(values.var(), 1e-12)
        narrowing = np.log1p(2 * statistic * np.maximum(variances, 0) / count).sum()
        cost = (count * length + narrowing) / 2 + self._log_choices(count)
        return self._proposal(statistic / 2 - SHARE_OF_COST * cost + np.log(CHANCE), loadings)

    def _proposal(self, log_odds: float, loadings: Floats) -> Proposal:
        return Proposal(float(log_odds), np.bincount(self.columns, loadings, self.among))

    def _log_choices(self, count: int) -> float:
        """The log of the number of ways to choose this many predictors."""
        return float(gammaln(self.among + 1) - gammaln([count + 1, self.among - count + 1]).sum())


def _index_odds(z: Floats, slopes: LossDerivatives) -> float:
    """The log odds that the linear predictor acts through a curve, or not proportionally."""
    weight = slopes.row_row[:, LEVEL, LEVEL]
    bumps = _beyond_a_line(np.exp(-((z[:, None] - np.linspace(-3, 3, 9)) ** 2) / 1.5), z, weight)
    tests = [Evidence.of_group(slopes.row[:, LEVEL] @ bumps, bumps.T @ (bumps * weight[:, None]))]
    for head in range(CEILING, ROW_HEADS):
        tests += [
            Evidence.of_each(z @ slopes.row[:, [head]], z**2 @ slopes.row_row[:, head, [head]])
        ]
    return max(test.log_odds(CHANCE) for test in tests)


def _beyond_a_line(columns: Floats, z: Floats, weight: Floats) -> Floats:
    """The columns, less their weighted regression on z."""
    line = np.column_stack([np.ones(len(z)), z])
    weighted = line.T * weight
    return columns - line @ np.linalg.solve(weighted @ line + 1e-9 * np.eye(2), weighted @ columns)


def _standardised(values: Floats) -> Floats:
    return values / max(float(values.std()), 1e-12)
