"""Empirical Bayes: how far to shrink each term, from what the data say about it.

A term's prior is a mixture of zero-mean normals over VARIANCES, the first of which stands for no
effect. Its posterior is then stood in for by the one normal prior that shrinks as much.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from intervalbench.arrays import Floats
from intervalbench.models.plus.terms import Term

VARIANCES = 2.0 ** np.arange(-21, 3)
"""The largest, an SD of 2, keeps an effect plausible where a predictor separates the outcomes."""
PRIOR_COUNT = 2.0
"""How many predictors' worth of weight the linear part's starting prior keeps."""


def _slab(typical: float) -> Floats:
    """Effect sizes that are mostly within a factor of 3 of the typical one."""
    return softmax(-0.5 * np.log(np.sqrt(VARIANCES) / typical) ** 2)


NO_EFFECT = np.eye(len(VARIANCES))[0]
SLAB = _slab(0.4)
LINEAR_START = 0.25 * NO_EFFECT + 0.75 * _slab(0.2)


@dataclass(frozen=True)
class Evidence:
    """What the data say, all else allowed for. Rows are effects, and columns are VARIANCES."""

    log_ratio: Floats
    """The log marginal likelihood, against that of no effect."""
    freedom: Floats
    """The degrees of freedom that would be used."""

    @classmethod
    def of_each(cls, score: Floats, information: Floats) -> Self:
        signal = np.outer(np.maximum(information, 1e-6), VARIANCES)
        gain = np.outer(score**2, VARIANCES) / (1 + signal)
        return cls((gain - np.log1p(signal)) / 2, signal / (1 + signal))

    @classmethod
    def of_group(cls, score: Floats, information: Floats) -> Self:
        sizes, directions = np.linalg.eigh(information)
        each = cls.of_each(score @ directions, sizes)
        return cls(each.log_ratio.sum(axis=0)[None], each.freedom.sum(axis=0)[None])

    def posterior(self, prior: Floats) -> Floats:
        return softmax(self.log_ratio + np.log(prior), axis=1)

    def log_odds(self, chance: float) -> float:
        """That a group has an effect, given its prior ``chance``."""
        weighted = self.log_ratio[0] + np.log(SLAB)
        return float(np.logaddexp.reduce(weighted) + np.log(chance / (1 - chance)))

    def gain_over(self, variance: Floats, prior: Floats) -> float:
        """How much higher the log marginal likelihood is under the mixture than its stand-ins."""
        grid = np.broadcast_to(np.log(VARIANCES), self.freedom.shape)
        mixed = np.logaddexp.reduce(self.log_ratio + np.log(prior), axis=1)
        return float((mixed - _interpolate(np.log(variance), grid, self.log_ratio)).sum())

    def matching_variance(self, prior: Floats, old: Floats | None = None) -> Floats:
        """The variances that use the posterior mean freedom, or go part way there from ``old``."""
        wanted = (self.posterior(prior) * self.freedom).sum(axis=1)
        grid = np.broadcast_to(np.log(VARIANCES), self.freedom.shape)
        if old is not None:
            wanted = 0.7 * wanted + 0.3 * _interpolate(np.log(old), grid, self.freedom)
        return np.exp(_interpolate(wanted, self.freedom, grid))


def prior_chance(term: Term, model: list[Term]) -> float:
    """Small among many rivals, and larger once others of the family have shown an effect."""
    found = sum(t.support > 0.9 for t in model if t.family == term.family and t is not term)
    return min((0.3 + found) / (1 + term.rivals), 0.5)


def group_prior(chance: float) -> Floats:
    return (1 - chance) * NO_EFFECT + chance * SLAB


def shrink_group(term: Term, evidence: Evidence, chance: float, *, damped: bool) -> None:
    variance = evidence.matching_variance(
        group_prior(chance), term.variance[:1] if damped else None
    )
    term.variance = np.repeat(variance, len(term.coef))
    term.support = float(expit(evidence.log_odds(chance)))


def learn_mixture(evidence: Evidence, mixture: Floats) -> Floats:
    """Some EM steps for the distribution of the linear effects: dense, sparse or null."""
    ratio = softmax(evidence.log_ratio, axis=1)
    for _ in range(30):
        counts = mixture * ((1 / (ratio @ mixture)) @ ratio) + PRIOR_COUNT * LINEAR_START
        mixture = counts / counts.sum()
    return mixture


def _interpolate(at: Floats, x: Floats, y: Floats) -> Floats:
    """``np.interp``, with its own x and y for each point."""
    rows = np.arange(len(at))
    below = np.clip((x < at[:, None]).sum(axis=1) - 1, 0, x.shape[1] - 2)
    start, end = x[rows, below], x[rows, below + 1]
    fraction = np.clip((at - start) / np.maximum(end - start, 1e-300), 0, 1)
    return y[rows, below] + fraction * (y[rows, below + 1] - y[rows, below])
