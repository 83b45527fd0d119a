"""A normal approximation to the posterior, which is updated alternately with the priors."""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from intervalbench.arrays import Floats
from intervalbench.models.plus import priors
from intervalbench.models.plus.curves import LEVEL, Heads
from intervalbench.models.plus.directed_design import DirectedDesign
from intervalbench.models.plus.directions import (
    Loadings,
    loadings_in,
    predictors_in,
    tangent,
    terms_of,
    with_directions,
)
from intervalbench.models.plus.likelihood import LossDerivatives, PlusLikelihood
from intervalbench.models.plus.linear import ShrunkenEach, SpannedEffects
from intervalbench.models.plus.priors import Evidence
from intervalbench.models.plus.terms import FREE, Term

SUPPORT_TO_STAY = 0.15
REAL_WORK = 50.0
"""A term that does more `_work` than this has far more effect than noise would give it."""


class Posterior:
    """The approximate posterior of a set of terms' coefficients.

    It is variational for the level, which has most of the coefficients, and Laplace's approximation
    for the rest. ``X`` holds the standardised predictors, and after them the directions.
    """

    root: Floats
    """A lower triangular R. R'R is the covariance of all the coefficients."""
    level_root: Floats
    """Its first block, which gives the covariance of the level's coefficients, given the rest."""
    level_information: float
    """The information about a shift in every row's level, which is about the number of events."""

    design: DirectedDesign

    def __init__(self, X: Floats, likelihood: PlusLikelihood, terms: list[Term]) -> None:
        self.X, self.likelihood = with_directions(X, []), likelihood
        self.slopes: LossDerivatives | None = None
        self.set_terms(terms)
        self.converged = False

    @property
    def terms(self) -> list[Term]:
        """The terms that are in the model, in order of head."""
        return self.design.terms

    def set_terms(self, terms: list[Term]) -> None:
        """Change which terms are in the model. Each keeps its coefficients and its prior."""
        self.design = self.design_of(terms)

    def design_of(self, terms: list[Term]) -> DirectedDesign:
        """The design of some terms, at their present coefficients."""
        return DirectedDesign(terms, self.X, self.slopes)

    def linear(self) -> ShrunkenEach:
        """The term that has every predictor's linear effect."""
        return next(term for term in self.terms if isinstance(term, ShrunkenEach))

    def directions(self) -> list[int]:
        """The columns of ``X`` that hold directions."""
        return [direction.column for direction in loadings_in(self.terms)]

    def prune(self, terms: list[Term]) -> None:
        """Keep these terms, except for those that probably have no effect."""
        doubted = [term for term in terms if term.feature and term.support <= SUPPORT_TO_STAY]
        # Terms that do the same work each look idle beside the rest, but they can't all go.
        if len(doubted) > 1 and self._work(busiest := max(doubted, key=self._work)) > REAL_WORK:
            doubted.remove(busiest)
        kept = [term for term in terms if term not in doubted]
        for direction in loadings_in(kept):
            trend, *others = sorted(terms_of(direction, kept), key=lambda t: t.family != FREE)
            if not others:
                # All that is left is a linear effect, which the predictors can have themselves.
                linear = self.linear()
                effect = (
                    np.bincount(direction.inputs, direction.coef, len(linear.coef)) * trend.coef
                )
                linear.coef, linear.variance = linear.coef + effect, linear.variance + effect**2
                kept = [term for term in kept if term not in (direction, trend)]
        self.set_terms(kept)

    def fork(self) -> Self:
        """A copy that can be fitted further, while this one stays as it is."""
        other = copy(self)
        other.X, other.likelihood = self.X.copy(), copy(self.likelihood)
        other.set_terms([copy(term) for term in self.terms])
        return other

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
        # A direction's doubt is updated between steps, so each step finds a little more to gain.
        tolerance = 0.5 if self.directions() else 0.02
        self.optimise(tolerance, steps=25)
        # The priors of two terms that explain the same effect can oscillate, so they are fixed.
        if not self.converged:
            self.optimise(tolerance, steps=50, learn_priors=False)
        elif isinstance(self.linear(), SpannedEffects):
            # New priors change the columns, so the covariance must be found again.
            self._improve(learn_priors=False)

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
            if isinstance(term, ShrunkenEach):
                total += evidence.gain_over(term.effect_variance, term.mixture)
                total += self._left_out(term).log_bayes_factors(term.mixture).sum()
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
            if isinstance(term, ShrunkenEach):
                effects, prior = term.effects, term.mixture
            else:
                effects, prior = term.coef, priors.group_prior(chance)
            yield term, effects * np.sqrt(evidence.shrinkage_doubt(prior))

    def _work(self, term: Term) -> float:
        """About twice the rise in the loss if the term left and nothing took its place."""
        assert self.slopes
        return float(self.slopes.row_row[:, term.head, term.head] @ (term.columns @ term.coef) ** 2)

    def _improve(self, learn_priors: bool) -> float:
        design = self.design
        coef, precision = design.coef, 1 / design.variance
        self.slopes = self.likelihood.slopes(design.heads(coef))
        gradient, curvature = design.derivatives(self.slopes)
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
        self.likelihood.spread = 0.3 * self.likelihood.spread + 0.7 * spread
        for direction in loadings_in(self.terms):
            at, along = design.place[direction], tangent(self.X, direction.plain(self.X))
            direction.doubt = (
                level_spread(along, inverse_root(curvature[at, at], precision[at])) ** 2
            )
        if any(isinstance(term, Loadings | SpannedEffects) for term in self.terms):
            self.set_terms(self.terms)  # Their columns depend on what has just changed.
        return gain

    def _line_search(self, coef: Floats, step: Floats, precision: Floats) -> tuple[float, float]:
        """How much of the step to take, and how far that lowers the loss."""

        def loss(length: float) -> float:
            trial = coef + length * step
            fit = self.likelihood.row_losses(self.design.heads(trial)).sum()
            return float(fit + precision @ trial**2 / 2 + self.design.penalty(trial))

        start, length, best = loss(0.0), 1.0, loss(1.0)
        while length > 1e-6:
            shorter = loss(length / 2)
            if best < start and best <= shorter:
                return length, start - best
            length, best = length / 2, shorter
        return 0.0, 0.0

    def _shrink(self, mean: Floats, root: Floats) -> None:
        for term, evidence in self._evidence(mean, root):
            if isinstance(term, ShrunkenEach):
                ratios = np.vstack([evidence.log_ratio, self._left_out(term).log_ratio])
                term.mixture = priors.learn_mixture(ratios, term.mixture)
                term.shrink_to(evidence.matching_variance(term.mixture, term.effect_variance))
            else:
                chance = priors.prior_chance(term, self.terms)
                priors.shrink_group(term, evidence, chance, damped=True)

    def _left_out(self, term: Term) -> Evidence:
        """Rough evidence on the predictors that a direction has no loadings for.

        Its inputs were chosen for looking large, so their prior must be learnt with these too.
        """
        if not isinstance(term, Loadings) or len(term.inputs) == predictors_in(self.X).shape[1]:
            return Evidence.of_each(np.empty(0), np.empty(0))
        score, information = self.design.loading_tests(term)
        return Evidence.of_each(np.delete(score, term.inputs), np.delete(information, term.inputs))

    def _evidence(self, mean: Floats, root: Floats) -> Iterator[tuple[Term, Evidence]]:
        """Each term's likelihood: its marginal posterior with its own prior divided out."""
        for term, place in self.design.place.items():
            part = root[:, place]
            if isinstance(term, ShrunkenEach):
                yield term, term.evidence(mean[place], part)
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
