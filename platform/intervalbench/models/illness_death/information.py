"""The information matrix of the baseline parameters and a chosen set of coefficients."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve
from scipy.sparse.linalg import LinearOperator, cg

from intervalbench.arrays import Floats, Mask
from intervalbench.models.illness_death.likelihood import TransitionDerivatives

MOST_ITERATIONS = 60
RESIDUAL = 0.01


class DenseInformation:
    """The whole matrix, with ``diagonal`` added to it.

    Its rows are the baseline parameters, and then the ``chosen`` coefficients of each set in turn.
    ``columns`` holds the standardised predictors, with shape (p, n).
    """

    def __init__(self, found: TransitionDerivatives, columns: Floats, chosen: Mask) -> None:
        size = len(found.information) // len(chosen)
        own = [columns if each.all() else columns[each] for each in chosen]
        edges = np.cumsum([len(found.information), *chosen.sum(axis=1)])
        places = [slice(*edges[j : j + 2]) for j in range(len(chosen))]
        self.matrix = block_diag(found.information, np.zeros((edges[-1] - edges[0],) * 2))
        self.diagonal = np.zeros(edges[-1])
        for a, place in enumerate(places):
            self._fill(place, slice(edges[0]), own[a] @ found.cross[a].T)
        for a, b in combinations_with_replacement(range(len(chosen)), 2):
            self._fill(places[a], places[b], own[a] * found.cross[a, b * size] @ own[b].T)

    def times(self, vector: Floats) -> Floats:
        """The matrix times a vector."""
        return self.matrix @ vector + self.diagonal * vector

    def solve(self, free: Mask, target: Floats, guess: Floats) -> Floats:
        """Solve with the ``free`` rows and columns. Raises LinAlgError unless they are positive."""
        part = self.matrix[free][:, free] + np.diag(self.diagonal[free])
        return cho_solve(cho_factor(part, check_finite=False), target, check_finite=False)

    def _fill(self, rows: slice, columns: slice, values: Floats) -> None:
        self.matrix[rows, columns], self.matrix[columns, rows] = values, values.T


class ImplicitInformation:
    """The same for many coefficients: it is never formed, and is solved by conjugate gradients."""

    def __init__(self, found: TransitionDerivatives, columns: Floats, chosen: Mask) -> None:
        wanted, self._baseline = chosen.any(axis=0), found.information
        self._columns, self._chosen = (
            columns if wanted.all() else columns[wanted],
            chosen[:, wanted],
        )
        self._cross, self._by_row = found.cross, found.cross[:, :: len(found.scores) // len(chosen)]
        self.diagonal = np.zeros(len(self._baseline) + chosen.sum())

    def times(self, vector: Floats) -> Floats:
        """The matrix times a vector."""
        theta, coef = vector[: len(self._baseline)], np.zeros(self._chosen.shape)
        coef[self._chosen] = vector[len(theta) :]
        eta = coef @ self._columns
        by_theta = self._baseline @ theta + (self._cross @ eta[..., None]).sum(axis=0)[:, 0]
        by_eta = theta @ self._cross + (self._by_row * eta).sum(axis=1)
        return (
            np.append(by_theta, (by_eta @ self._columns.T)[self._chosen]) + self.diagonal * vector
        )

    def solve(self, free: Mask, target: Floats, guess: Floats) -> Floats:
        """Solve with the ``free`` rows and columns, to about two digits."""
        count, shape = len(self._baseline), (len(target),) * 2
        baseline = cho_factor(self._baseline + np.diag(self.diagonal[:count]), check_finite=False)
        # A standardised column has about the information that its set's level has.
        levels = np.abs(self._by_row.sum(axis=2).diagonal()).repeat(self._chosen.sum(axis=1))
        scales = (levels + self.diagonal[count:])[free[count:]]

        def times_free(part: Floats) -> Floats:
            vector = np.zeros(len(free))
            vector[free] = part
            return self.times(vector)[free]

        def roughly_solve(part: Floats) -> Floats:
            return np.append(cho_solve(baseline, part[:count]), part[count:] / scales)

        matrix, rough = (LinearOperator(shape, f, dtype=float) for f in (times_free, roughly_solve))
        return cg(matrix, target, guess, rtol=RESIDUAL, maxiter=MOST_ITERATIONS, M=rough)[0]
