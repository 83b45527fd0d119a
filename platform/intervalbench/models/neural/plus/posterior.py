"""A normal approximation to the posterior, improved in turn with the priors."""

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from intervalbench.arrays import Floats
from intervalbench.models.neural.plus import priors
from intervalbench.models.neural.plus.curves import LEVEL, Heads
from intervalbench.models.neural.plus.likelihood import Likelihood
from intervalbench.models.neural.plus.priors import Evidence
from intervalbench.models.neural.plus.terms import FREE, LINEAR, Design, Term


class Posterior:
    """Variational in the level, where the many coefficients are, and Laplace in the rest."""

    level_root: Floats
    """Lower triangular. R'R is the covariance of the level's coefficients, given the others."""

    def __init__(self, likelihood: Likelihood, terms: list[Term]) -> None:
        self.likelihood = likelihood
        self.design = Design(terms)
        self.mixture = priors.LINEAR_START

    @property
    def terms(self) -> list[Term]:
        return self.design.terms

    def heads(self) -> Heads:
        return self.design.heads(self.design.coef)

    def settle(self, tolerance: float, steps: int) -> bool:
        """Improve until a step gains less log-likelihood than ``tolerance``. False if none does."""
        return any(self._improve() < tolerance and done > 0 for done in range(steps))

    def _improve(self) -> float:
        design = self.design
        coef, precision = design.coef, 1 / design.variance
        gradient, curvature = design.derivatives(self.likelihood.slopes(design.heads(coef)))
        gradient += precision * coef
        root = inverse_root(curvature, precision)
        step = -(root @ gradient) @ root
        length, gain = self._line_search(coef, step, precision)
        design.coef = coef + length * step
        # After a step cut short, the quadratic model is no guide to the evidence.
        if length >= 0.25:
            self._shrink(coef + step, root)
        level = design.blocks[LEVEL]
        self.level_root = root[level, level]
        spread = level_spread(design.matrices[LEVEL], self.level_root)
        self.likelihood.spread += 0.7 * (spread - self.likelihood.spread)
        return gain

    def _line_search(self, coef: Floats, step: Floats, precision: Floats) -> tuple[float, float]:
        """How much of the step to take, and how far that lowers the loss."""

        def loss(length: float) -> float:
            trial = coef + length * step
            fit = self.likelihood.row_losses(self.design.heads(trial)).sum()
            return float(fit + precision @ trial**2 / 2)

        start, length, best = loss(0.0), 1.0, loss(1.0)
        while length > 1e-6:
            shorter = loss(length / 2)
            if best < start and best <= shorter:
                return length, start - best
            length, best = length / 2, shorter
        return 0.0, 0.0

    def _shrink(self, mean: Floats, root: Floats) -> None:
        """Take each term's own prior out of its posterior, and weigh the evidence that is left."""
        for term, place in self.design.place.items():
            part = root[:, place]
            if term.family == LINEAR:
                precision = 1 / np.einsum("ij,ij->j", part, part)
                evidence = Evidence.of_each(precision * mean[place], precision - 1 / term.variance)
                self.mixture = priors.learn_mixture(evidence, self.mixture)
                term.variance = evidence.matching_variance(self.mixture, term.variance)
            elif term.family != FREE:
                precision = np.linalg.inv(part.T @ part)
                information = precision - np.diag(1 / term.variance)
                evidence = Evidence.of_group(precision @ mean[place], information)
                chance = priors.prior_chance(term, self.terms)
                priors.shrink_group(term, evidence, chance, damped=True)


def inverse_root(curvature: Floats, precision: Floats) -> Floats:
    """The lower triangular R for which R'R is the posterior covariance."""
    total = curvature.copy()
    total[np.diag_indices_from(total)] = curvature.diagonal() * (1 + 1e-10) + precision
    factor = cholesky(total.T, lower=True, overwrite_a=True, check_finite=False)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def level_spread(columns: Floats, root: Floats) -> Floats:
    """The posterior SD of each row's level."""
    scaled = blas.dtrmm(1.0, root, columns.T, lower=True)
    return np.sqrt(np.einsum("ji,ji->i", scaled, scaled))
