"""Empirical Bayes: learning from the data how far to shrink each term.

A term's prior is a mixture of zero-mean normals with the variances in VARIANCES, of which the first
stands for no effect. The fit replaces that mixture by the single normal prior that gives the same
effective degrees of freedom.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from intervalbench.arrays import Floats
from intervalbench.models.plus.terms import Term

VARIANCES = 2.0 ** np.arange(-21, 5)
"""The largest, an SD of 4, keeps an effect finite where a predictor separates the outcomes.

With a lower cap the rest of such an effect would go to the shapes, which extrapolate badly.
"""
PRIOR_COUNT = 2.0
"""When the linear effects' mixture is learnt, LINEAR_START counts as this many predictors."""


def slab(typical: float) -> Floats:
    """Mixture weights for effects that are mostly within a factor of 3 of ``typical``."""
    return softmax(-0.5 * np.log(np.sqrt(VARIANCES) / typical) ** 2)


NO_EFFECT = np.eye(len(VARIANCES))[0]
SLAB = slab(0.4)
LINEAR_START = 0.25 * NO_EFFECT + 0.75 * slab(0.2)


def starting_mixture(count: int) -> Floats:
    """The first prior for this many linear effects. With more of them, each is taken as smaller.

    Otherwise thousands would fit any outcome at once, and leave no evidence to learn from.
    """
    few = min(25 / max(count, 1), 1)
    return few * LINEAR_START + (1 - few) * (
        0.25 * NO_EFFECT + 0.75 * slab(0.4 / np.sqrt(count or 1))
    )


@dataclass(frozen=True)
class Evidence:
    """The marginal likelihood of some effects under each prior variance, given the other terms.

    Each array has a row for each effect and a column for each of VARIANCES.
    """

    log_ratio: Floats
    """The log marginal likelihood, minus its value with no effect."""
    degrees_of_freedom: Floats
    """The effective degrees of freedom of the shrunken estimate."""

    @classmethod
    def of_each(cls, score: Floats, information: Floats) -> Self:
        """The evidence for separate coefficients, from the score and information of each."""
        signal = np.outer(np.maximum(information, 1e-6), VARIANCES)
        gain = np.outer(score**2, VARIANCES) / (1 + signal)
        return cls((gain - np.log1p(signal)) / 2, signal / (1 + signal))

    @classmethod
    def of_group(cls, score: Floats, information: Floats) -> Self:
        """The evidence for a group of coefficients that share one variance, as a single row."""
        if len(score) == 1:
            return cls.of_each(score, information[0])
        sizes, directions = np.linalg.eigh(information)
        return cls.of_axes(score @ directions, sizes)

    @classmethod
    def of_axes(cls, score: Floats, information: Floats) -> Self:
        """`of_group`, for coefficients whose information matrix is diagonal."""
        each = cls.of_each(score, information)
        return cls(each.log_ratio.sum(axis=0)[None], each.degrees_of_freedom.sum(axis=0)[None])

    def posterior(self, prior: Floats) -> Floats:
        """Each effect's posterior weights over VARIANCES, given the mixture weights ``prior``."""
        return softmax(self.log_ratio + np.log(prior), axis=1)

    def shrinkage_doubt(self, prior: Floats) -> Floats:
        """Each estimate's relative variance from not knowing how far it should be shrunk."""
        weights, kept = self.posterior(prior), self.degrees_of_freedom
        mean = (weights * kept).sum(axis=1, keepdims=True)
        return np.asarray((weights * (kept / mean - 1) ** 2).sum(axis=1))

    def log_odds(self, chance: float) -> float:
        """The posterior log odds that a group has an effect, given its prior probability."""
        return float(self.log_bayes_factors(SLAB)[0] + np.log(chance / (1 - chance)))

    def log_bayes_factors(self, prior: Floats) -> Floats:
        """Each effect's log marginal likelihood under the mixture, minus that with no effect."""
        return np.logaddexp.reduce(self.log_ratio + np.log(prior), axis=1)

    def gain_over(self, variance: Floats, prior: Floats) -> float:
        """The log marginal likelihood under the mixture, minus that under ``variance``."""
        grid = np.broadcast_to(np.log(VARIANCES), self.degrees_of_freedom.shape)
        mixed = self.log_bayes_factors(prior)
        return float((mixed - _interpolate(np.log(variance), grid, self.log_ratio)).sum())

    def matching_variance(self, prior: Floats, old: Floats | None = None) -> Floats:
        """The prior variances whose degrees of freedom equal the mixture's posterior mean.

        If the ``old`` variances are given, the result moves only part of the way from them.
        """
        wanted = (self.posterior(prior) * self.degrees_of_freedom).sum(axis=1)
        grid = np.broadcast_to(np.log(VARIANCES), self.degrees_of_freedom.shape)
        if old is not None:
            wanted = 0.7 * wanted + 0.3 * _interpolate(np.log(old), grid, self.degrees_of_freedom)
        return np.exp(_interpolate(wanted, self.degrees_of_freedom, grid))


def prior_chance(term: Term, model: list[Term]) -> float:
    """The prior probability that a term has an effect.

    It falls with the number of candidates in the term's family, and rises with the number of the
    family's other terms that have shown an effect.
    """
    found = sum(t.support > 0.9 for t in model if t.family == term.family and t is not term)
    return min((0.3 + found) / (1 + term.n_candidates), 0.5)


def group_prior(chance: float) -> Floats:
    """The spike-and-slab weights over VARIANCES, with probability ``chance`` of an effect."""
    return (1 - chance) * NO_EFFECT + chance * SLAB


def shrink_group(term: Term, evidence: Evidence, chance: float, *, damped: bool) -> None:
    """Update a term's prior variance, and its probability of an effect, from the evidence."""
    variance = evidence.matching_variance(
        group_prior(chance), term.variance[:1] if damped else None
    )
    term.variance = np.repeat(variance, len(term.coef))
    term.log_odds = evidence.log_odds(chance)


def learn_mixture(log_ratio: Floats, mixture: Floats) -> Floats:
    """Update a mixture prior by EM, from `Evidence.log_ratio`. It adapts to dense or sparse."""
    ratio = softmax(log_ratio, axis=1)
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
