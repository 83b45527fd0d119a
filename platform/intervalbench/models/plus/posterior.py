"""A normal approximation to the posterior, which is updated alternately with the priors."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from intervalbench.arrays import Floats
from intervalbench.models.plus import priors
from intervalbench.models.plus.curves import LEVEL, Heads
from intervalbench.models.plus.likelihood import PlusLikelihood
from intervalbench.models.plus.priors import Evidence
from intervalbench.models.plus.terms import FREE, LINEAR, Term, TermDesign


class Posterior:
    """The approximate posterior of a set of terms' coefficients.

    It is variational for the level, which has most of the coefficients, and Laplace's approximation
    for the rest.
    """

    root: Floats
    """A lower triangular R. R'R is the covariance of all the coefficients."""
    level_root: Floats
    """Its first block, which gives the covariance of the level's coefficients, given the rest."""
    level_information: float
    """The information about a shift in every row's level, which is about the number of events."""

    def __init__(self, likelihood: PlusLikelihood, terms: list[Term]) -> None:
        self.likelihood = likelihood
        self.design = TermDesign(terms)
        self.mixture = priors.LINEAR_START
        self.converged = False

    @property
    def terms(self) -> list[Term]:
        """The terms that are in the model, in order of head."""
        return self.design.terms

    def heads(self) -> Heads:
        """The value of each head at the current coefficients."""
        return self.design.heads(self.design.coef)

    def optimise(self, tolerance: float, steps: int, *, learn_priors: bool = True) -> None:
        """Take up to ``steps`` steps, until one after the first gains less than ``tolerance``."""
        self.converged = any(
            self._improve(learn_priors) < tolerance and k > 0 for k in range(steps)
        )

    def finish(self) -> None:
        """Optimise to a tight tolerance, once the terms are chosen."""
        self.optimise(tolerance=0.02, steps=25)
        # The priors of two terms that explain the same effect can oscillate, so they are fixed.
        if not self.converged:
            self.optimise(tolerance=0.02, steps=50, learn_priors=False)

    def log_evidence(self) -> float:
        """An approximate log marginal likelihood, for choosing between two fits."""
        coef, precision, heads = self.design.coef, 1 / self.design.variance, self.heads()
        slopes = self.likelihood.slopes(heads)
        root = inverse_root(self.design.derivatives(slopes)[1], precision)
        # The level's uncertainty enters both the averaged losses and the determinant.
        double_counted = slopes.row_row[:, LEVEL, LEVEL] @ self.likelihood.spread**2
        total = (
            np.log(root.diagonal() ** 2 * precision).sum() + double_counted - precision @ coef**2
        )
        total = total / 2 - self.likelihood.row_losses(heads).sum()
        for term, evidence in self._evidence(coef, root):
            if term.family == LINEAR:
                total += evidence.gain_over(term.variance, self.mixture)
            else:
                prior = priors.group_prior(priors.prior_chance(term, self.terms))
                total += evidence.gain_over(term.variance[:1], prior)
        return float(total)

    def shrinkage_doubts(self) -> Iterator[tuple[Term, Floats]]:
        """The SD of each shrunken term's coefficients that the mixture of priors adds.

        The normal approximation has one variance in place of that mixture, and so leaves this out.
        """
        for term, evidence in self._evidence(self.design.coef, self.root):
            chance = priors.prior_chance(term, self.terms)
            prior = self.mixture if term.family == LINEAR else priors.group_prior(chance)
            yield term, term.coef * np.sqrt(evidence.shrinkage_doubt(prior))

    def _improve(self, learn_priors: bool) -> float:
        design = self.design
        coef, precision = design.coef, 1 / design.variance
        gradient, curvature = design.derivatives(self.likelihood.slopes(design.heads(coef)))
        gradient += precision * coef
        root = inverse_root(curvature, precision)
        step = -(root @ gradient) @ root
        length, gain = self._line_search(coef, step, precision)
        design.coef = coef + length * step
        # After a much shortened step, the quadratic approximation is too poor to update the priors.
        if learn_priors and length >= 0.25:
            self._shrink(coef + step, root)
        level = design.blocks[LEVEL]
        self.root, self.level_root = root, root[level, level]
        self.level_information = float(curvature[0, 0])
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
        for term, evidence in self._evidence(mean, root):
            if term.family == LINEAR:
                self.mixture = priors.learn_mixture(evidence, self.mixture)
                term.variance = evidence.matching_variance(self.mixture, term.variance)
            else:
                chance = priors.prior_chance(term, self.terms)
                priors.shrink_group(term, evidence, chance, damped=True)

    def _evidence(self, mean: Floats, root: Floats) -> Iterator[tuple[Term, Evidence]]:
        """Each term's likelihood: its marginal posterior with its own prior divided out."""
        for term, place in self.design.place.items():
            part = root[:, place]
            if term.family == LINEAR:
                precision = 1 / np.einsum("ij,ij->j", part, part)
                yield term, Evidence.of_each(precision * mean[place], precision - 1 / term.variance)
            elif term.family != FREE:
                precision = np.linalg.inv(part.T @ part)
                information = precision - np.diag(1 / term.variance)
                yield term, Evidence.of_group(precision @ mean[place], information)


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
