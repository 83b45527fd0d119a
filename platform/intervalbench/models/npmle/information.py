"""The profile likelihood's information and scores, from which standard errors and tests come."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from intervalbench.arrays import Floats
from intervalbench.models.npmle.curvature import MOST_DENSE_STEPS, by_level_and_row, suffix_sums
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.likelihood import Likelihood
from intervalbench.models.npmle.support import Support, positions
from intervalbench.models.sandwich import by_person

FLAT = 1e-6


class Profile:
    """The profile likelihood's derivatives at an estimate, in the direction of any columns Z."""

    def __init__(self, support: Support, X: Floats, estimate: Estimate) -> None:
        derivatives = Likelihood(support, estimate.levels, X @ estimate.coef).derivatives()
        self.slope, self._curvature = derivatives.by_row()
        position, basis = positions(estimate.jumps), _basis(estimate.levels[1:][estimate.jumps])
        cross = by_level_and_row(derivatives, position, "curvature")
        self._cross = (basis.T @ cross).tocsc()
        self._slopes = (basis.T @ by_level_and_row(derivatives, position, "slope")).tocsc()
        stretch = basis[position[support.right]] - basis[position[support.left[support.events]]]
        baseline = stretch.T @ sparse.diags_array(derivatives.coupling) @ stretch
        baseline += basis.T @ sparse.diags_array(cross.sum(axis=1)) @ basis
        # With delayed entry, hazard can sometimes pass between two jumps at no cost.
        values, vectors = np.linalg.eigh(baseline.toarray())
        self._inverse = vectors / np.where(values > FLAT, values, np.inf) @ vectors.T
        self._derivatives, self._events, self._stretch = derivatives, support.events, stretch
        self._estimate, self._position, self._basis = estimate, position, basis

    def weigh(self, Z: Floats) -> Floats:
        """The matrix W for which Z.T @ W is the profile information about Z's coefficients."""
        return self._curvature[:, None] * Z - self._cross.T @ self._baseline_response(Z)

    def row_scores(self, Z: Floats) -> Floats:
        """Each row's efficient score for each column."""
        return self.slope[:, None] * Z - self._slopes.T @ self._baseline_response(Z)

    def scores(self, Z: Floats, groups: NDArray[Any] | None) -> Floats:
        """Each person's efficient score for each column."""
        return by_person(self.row_scores(Z), groups)

    def over_time(self, Z: Floats, g: Floats) -> tuple[Floats, Floats]:
        """The rows' efficient scores, and the information, for effects that change with time.

        A coefficient adds its column of Z, times its column of ``g`` at each jump, to the log of
        that jump. The information between two columns is exact if either's g is constant.
        """
        (ends, coupling), jumps = self._derivatives, self._estimate.jumps
        levels = self._estimate.levels[np.append(True, jumps)]
        hazard, g = np.exp(levels - levels[-1]).clip(1e-300)[:, None], g[jumps]
        # A log cumulative hazard moves by the mean of g so far, weighted by the hazard.
        means = np.vstack(
            [g[:1], g[0] + (np.diff(hazard, axis=0) * (g - g[0])).cumsum(0) / hazard[1:]]
        )
        moves = [Z[end.rows] * means[self._position[end.position]] for end in ends]
        widening = moves[1] - moves[0][self._events]
        scores, weighed = np.zeros_like(Z), coupling[:, None] * widening
        information, cross = widening.T @ weighed, self._stretch.T @ weighed
        for end, move in zip(ends, moves, strict=True):
            scores[end.rows] += end.slope[:, None] * move
            weighed = end.curvature[:, None] * move
            information += move.T @ weighed
            cross += self._basis[self._position[end.position]].T @ weighed
        # Those means depend on the baseline too. With exact times, this part is large.
        slopes = (by_level_and_row(self._derivatives, self._position, "slope") @ Z)[1:]
        pull = slopes * (g - means[1:])
        pull[:-1] -= hazard[1:-1] * np.diff(g, axis=0) * suffix_sums(slopes / hazard[1:])
        cross -= self._basis[1:].T @ pull
        response = self._inverse @ cross
        return scores - self._slopes.T @ response, information - cross.T @ response

    def _baseline_response(self, Z: Floats) -> Floats:
        return self._inverse @ (self._cross @ Z)


def _basis(levels: Floats) -> sparse.csr_array:
    """A basis for changes in the levels, of shape (positions, at most `MOST_DENSE_STEPS`).

    With few levels, each has its own column. With more, the levels are interpolated between knots.
    The baseline's response to a coefficient is smooth, so this loses almost nothing. Row 0, the
    position before any jump, is zero.
    """
    k = len(levels)
    size = min(k, MOST_DENSE_STEPS)
    if size == k:
        return sparse.eye_array(k + 1, k, k=-1, format="csr")
    place = np.interp(levels, levels[np.linspace(0, k - 1, size).astype(int)], np.arange(size))
    below, rows = np.minimum(place.astype(int), size - 2), np.arange(1, k + 1)
    values = np.append(below + 1 - place, place - below)
    return sparse.csr_array(
        (values, (np.tile(rows, 2), np.append(below, below + 1))), (k + 1, size)
    )
