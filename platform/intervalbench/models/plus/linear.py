"""The term that gives every predictor a linear effect, each shrunk by its own amount."""

from typing import TypedDict

import numpy as np
from scipy.linalg import blas, cholesky, solve_triangular

from intervalbench.arrays import Floats
from intervalbench.models.plus.curves import LEVEL
from intervalbench.models.plus.priors import Evidence, starting_mixture
from intervalbench.models.plus.terms import LINEAR, Term

MOST_COEFFICIENTS = 5000
WIDE = 2
"""A table with this many times more columns than rows is fitted in the span of its rows."""


class ShrunkenEach(Term):
    """A term whose effects are shrunk one by one, under a mixture prior that is learnt."""

    mixture: Floats

    @property
    def effects(self) -> Floats:
        """The effect of each predictor."""
        return self.coef

    @property
    def effect_variance(self) -> Floats:
        """The prior variance of each effect."""
        return self.variance

    def shrink_to(self, variance: Floats) -> None:
        """Give the effects new prior variances."""
        self.variance = variance

    def evidence(self, mean: Floats, root: Floats) -> Evidence:
        """Each effect's likelihood, from the coefficients' posterior mean and covariance R'R."""
        precision = 1 / np.einsum("ij,ij->j", root, root)
        return Evidence.of_each(precision * mean, precision - 1 / self.variance)


class RowSpan(TypedDict):
    """What a new row needs of a `SpannedEffects`."""

    basis: Floats
    """Turns standardised predictors into the term's columns."""
    variance: Floats
    """The prior variance of each predictor's effect."""


class SpannedEffects(ShrunkenEach):
    """Linear effects of more predictors than rows, with one coefficient for each row.

    The rows' levels have the prior covariance X V X' = L L'. So the columns L, with standard normal
    coefficients, give exactly the same model as X, at a cost that is linear in its width.
    """

    def __init__(self, X: Floats, variance: float) -> None:
        super().__init__(LEVEL, LINEAR, np.zeros((len(X), len(X))))
        self._X = X
        self.shrink_to(np.full(X.shape[1], variance))

    @property
    def effects(self) -> Floats:
        return self.coef @ self._whitened * self._variance

    @property
    def effect_variance(self) -> Floats:
        return self._variance

    def shrink_to(self, variance: Floats) -> None:
        levels, scaled = self.columns @ self.coef, self._X * np.sqrt(variance)
        covariance = scaled @ scaled.T
        # Centred or repeated rows make it singular.
        covariance[np.diag_indices(len(levels))] += 1e-8 * (covariance.diagonal().mean() + 1e-6)
        self.columns, self._variance = cholesky(covariance, lower=True), variance
        self._whitened = blas.dtrsm(1.0, self.columns, self._X.T, side=1, lower=1, trans_a=1).T
        self.coef = solve_triangular(self.columns, levels, lower=True)

    def evidence(self, mean: Floats, root: Floats) -> Evidence:
        learnt = (np.eye(len(mean)) - root.T @ root) @ self._whitened
        information = np.einsum("ij,ij->j", learnt, self._whitened)
        left = np.maximum(1 - self._variance * information, 1e-9)
        return Evidence.of_each(mean @ self._whitened / left, information / left)

    def plain(self) -> RowSpan:
        """The span as it is saved."""
        return RowSpan(basis=(self._whitened * self._variance).T, variance=self._variance)


def linear_term(X: Floats) -> ShrunkenEach:
    """The linear effects of standardised predictors, in whichever form is cheaper."""
    n, p = X.shape
    variance = 1 / max(p, 1)
    wide = p > min(WIDE * n, MOST_COEFFICIENTS)
    term = SpannedEffects(X, variance) if wide else ShrunkenEach(LEVEL, LINEAR, X, variance)
    term.mixture = starting_mixture(p)
    return term


def spanned_columns(X: Floats, span: RowSpan | None) -> tuple[Floats, Floats]:
    """The linear term's columns for new rows, and the variance of what no training row informs."""
    if span is None:
        return X, np.zeros(len(X))
    columns = X @ span["basis"]
    return columns, np.maximum(X**2 @ span["variance"] - (columns**2).sum(axis=1), 0)
