"""The design of a model that may have directions, linearised at their present loadings."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from intervalbench.arrays import Floats
from intervalbench.models.plus.curves import LEVEL, ROW_HEADS, Heads
from intervalbench.models.plus.directions import (
    MOST_DIRECTIONS,
    Loadings,
    feature_slopes,
    loadings_in,
    predictors_in,
    tangent,
    terms_of,
)
from intervalbench.models.plus.features import Feature, feature_columns
from intervalbench.models.plus.likelihood import LossDerivatives
from intervalbench.models.plus.terms import Term, TermDesign

UNIT_VARIANCE = 1e4
"""The stiffness that keeps a step from rescaling a direction, which its terms would only undo."""

type Penalty = tuple[list[Term], Floats, Floats]
"""Some terms, and the A and b with which their coefficients c add c'Ac / 2 + b'c to the loss."""


class DirectedDesign(TermDesign):
    """A design in which the loadings' columns are the heads' derivatives by them.

    Making one moves the directions in ``X``, and the terms that read them, to the present loadings.
    ``slopes`` are the loss's latest derivatives, which only a model with directions needs.
    """

    def __init__(self, terms: list[Term], X: Floats, slopes: LossDerivatives | None) -> None:
        self._X, self._directions = X, loadings_in(terms)
        self._moved: dict[Term, Feature] = {}
        self._ties: dict[Term, Term] = {}
        self._row_tests: dict[Term, tuple[Floats, Floats]] = {}
        for direction in self._directions:
            direction.coef = direction.coef / self._move(direction, direction.coef)
            self._moved |= terms_of(direction, terms)
        for term, feature in self._moved.items():
            term.columns = feature_columns(X, feature)
        penalties = [
            p for d in self._directions if slopes for p in self._linearise(d, terms, slopes)
        ]
        super().__init__(sorted(terms, key=lambda term: isinstance(term, Loadings)))
        self._penalties = [(self.positions(terms), A, b) for terms, A, b in penalties]

    def penalty(self, coef: Floats) -> float:
        """What the directions add to the loss at these coefficients."""
        return sum(float(coef[at] @ (A @ coef[at] / 2 + b)) for at, A, b in self._penalties)

    def heads(self, coef: Floats) -> Heads:
        """The true value of each head, not the linearised one, so that a step is judged well."""
        moving = [d for d in self._directions if (coef[self.place[d]] != d.coef).any()]
        if not moving:
            return super().heads(coef)
        fixed = coef.copy()
        fixed[self.positions([*self._moved, *self._directions])] = 0
        heads, before = super().heads(fixed), self._X[:, -MOST_DIRECTIONS:].copy()
        for direction in moving:
            self._move(direction, coef[self.place[direction]])
        for term, feature in self._moved.items():
            heads[term.head] += feature_columns(self._X, feature) @ coef[self.place[term]]
        self._X[:, -MOST_DIRECTIONS:] = before
        return heads

    def derivatives(self, slopes: LossDerivatives) -> tuple[Floats, Floats]:
        """The gradient and curvature of the loss, with `penalty`, in the coefficients."""
        if self._ties:
            # Loadings move every head that reads their direction. Each further head gets a copy
            # of them, and the copies' derivatives are added to their owners'.
            wider = TermDesign([*self.terms, *self._ties])
            owners = self.positions([self._ties.get(term, term) for term in wider.terms])
            fold = sparse.csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
            gradient, curvature = wider.derivatives(slopes)
            gradient, curvature = fold @ gradient, fold @ (fold @ curvature).T
        else:
            gradient, curvature = super().derivatives(slopes)
        coef = self.coef
        for at, A, b in self._penalties:
            gradient[at] += A @ coef[at] + b
            curvature[np.ix_(at, at)] += A
        return gradient, curvature

    def loading_tests(self, direction: Loadings) -> tuple[Floats, Floats]:
        """The score and information for a loading on each predictor, ignoring the others."""
        X, (score, weight) = predictors_in(self._X), self._row_tests[direction]
        return score @ X, np.einsum("i,ij,ij->j", weight, X, X)

    def degrees_of_freedom(self, direction: Loadings) -> float:
        """The effective number of a direction's loadings."""
        return float((self._row_tests[direction][1] * direction.doubt).sum())

    def _move(self, direction: Loadings, loadings: Floats) -> float:
        """Write a direction's column with a variance of 1, and return the SD that it had."""
        values = self._X[:, direction.inputs] @ loadings
        scale = max(float(values.std()), 1e-12)
        self._X[:, direction.column] = values / scale
        return scale

    def _linearise(
        self, direction: Loadings, terms: list[Term], loss: LossDerivatives
    ) -> Iterator[Penalty]:
        """Set a direction's columns, and yield its two penalties."""
        X, own, plain = self._X, terms_of(direction, terms), direction.plain(self._X)
        slopes = np.hstack([feature_slopes(X, each, direction.column) for each in own.values()])
        heads = np.concatenate([np.full(len(term.coef), term.head) for term in own])
        coef = np.concatenate([term.coef for term in own])
        by_head = slopes @ (coef[:, None] * np.eye(ROW_HEADS)[heads])
        self._row_tests[direction] = (
            -(loss.row * by_head).sum(axis=1),
            np.einsum("ig,igh,ih->i", by_head, loss.row_row, by_head),
        )
        along = tangent(X, plain)
        direction.columns = by_head[:, [LEVEL]] * along
        for head in range(LEVEL + 1, ROW_HEADS):
            if by_head[:, head].any():
                self._ties[Term(head, direction.family, by_head[:, [head]] * along)] = direction
        # Where a direction is uncertain, a steep function of it makes the heads uncertain too.
        # Without this cost, the function would be as steep as if the loadings were known.
        steepness = np.empty((len(heads), len(heads)))
        for head in np.unique(heads):
            weighted = slopes * loss.row_row[:, head, heads] * np.reshape(direction.doubt, (-1, 1))
            steepness[heads == head] = slopes[:, heads == head].T @ weighted
        yield list(own), steepness, np.zeros(len(heads))
        outward = plain["covariances"]
        yield [direction], UNIT_VARIANCE * np.outer(outward, outward), -UNIT_VARIANCE * outward
