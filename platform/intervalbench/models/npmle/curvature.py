"""The information matrix (minus the Hessian) of a Newton iteration, and solving with it."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, lapack
from scipy.sparse.linalg import LinearOperator, cg

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.models.npmle.likelihood import Derivatives
from intervalbench.models.npmle.support import positions, spanning

MOST_DENSE_STEPS = 400
# This is the relative tolerance of conjugate gradients. The next Newton step corrects the error
# that is left. With a much looser tolerance, large cohorts need more iterations and take longer.
RESIDUAL = 1e-4


@dataclass(frozen=True, eq=False)
class InformationBlocks:
    """Minus the Hessian with respect to the levels, including position 0, and the coefficients.

    The block for the levels is diag(``own_curvature``) plus the Laplacian of a graph, in which each
    event joins its ``left`` and ``right`` positions with weight ``coupling``. ``gram`` is the block
    for the coefficients, and ``cross`` the block between the two. ``step_damping`` is added to the
    diagonal once the levels have been turned into steps.
    """

    left: Integers
    right: Integers
    coupling: Floats
    own_curvature: Floats
    cross: Floats
    gram: Floats
    step_damping: Floats


class LinearSystem(Protocol):
    """A symmetric matrix whose rows and columns are the steps and then the coefficients."""

    def times(self, vector: Floats) -> Floats:
        """The product of the matrix and a vector."""

    def solve(self, free: Mask, target: Floats, guess: Floats) -> Floats:
        """Solve with the ``free`` rows and columns. Raise LinAlgError if not positive definite."""


def by_level_and_row(
    derivatives: Derivatives, position: Integers, field: Literal["slope", "curvature"]
) -> sparse.csc_array:
    """A (levels, rows) matrix that holds each endpoint's slope or curvature at its position."""
    n, count = len(derivatives.endpoints[0].slope), len(derivatives.endpoints)
    values, levels = np.zeros((n, count)), np.zeros((n, count), dtype=np.int32)
    for j, end in enumerate(derivatives.endpoints):
        values[end.rows, j], levels[end.rows, j] = getattr(end, field), position[end.position]
    starts = np.arange(0, n * count + 1, count, dtype=np.int32)
    return sparse.csc_array((values.ravel(), levels.ravel(), starts), (position[-1] + 1, n))


def weighted_gram(X: Floats, weight: Floats, rough: bool = False) -> Floats:
    """X' diag(weight) X. With ``rough``, it may use single precision, which halves the time."""
    kind = np.float32 if rough and X.shape[1] > 100 else np.float64
    # Dropping the tiniest weights keeps slow subnormal numbers out of the product.
    root = np.sqrt(np.where(weight > 1e-24, weight, 0.0))
    scaled = np.multiply(X, root[:, None], dtype=kind)
    # BLAS does half the work for a matrix times its own transpose.
    return (scaled.T @ scaled).astype(float, copy=False)


def suffix_sums(values: Floats) -> Floats:
    """Turn derivatives by the levels into derivatives by the steps, along the first axis.

    A step raises every later level, so its derivative is the sum of theirs.
    """
    return values[:0:-1].cumsum(axis=0)[::-1]


def make_system(blocks: InformationBlocks) -> LinearSystem:
    """The dense or the sparse form of the matrix, whichever is quicker to solve at this size."""
    # Conjugate gradients visit every event at each iteration, and also invert the Gram matrix.
    most = max(MOST_DENSE_STEPS, len(blocks.gram), 3 * len(blocks.coupling) ** 0.5)
    return DenseSystem(blocks) if len(blocks.own_curvature) <= most else SparseSystem(blocks)


class DenseSystem:
    """Cholesky's method, for the few hundred jumps that interval-censored data support."""

    def __init__(self, blocks: InformationBlocks) -> None:
        size, k = len(blocks.own_curvature), len(blocks.own_curvature) - 1
        pairs = np.bincount(blocks.left * size + blocks.right, blocks.coupling, size * size)
        # The entry for two steps sums the coupling of the events that span both, and the curvature
        # of every level from the later step onward.
        shared = pairs.reshape(size, size)
        shared[0] += blocks.own_curvature
        upper = np.triu(suffix_sums(shared.cumsum(axis=0)[:-1].T).T)
        self._matrix = np.empty((k + len(blocks.gram),) * 2)
        self._matrix[:k, :k] = upper + np.triu(upper, 1).T + np.diag(blocks.step_damping)
        self._matrix[:k, k:] = suffix_sums(blocks.cross)
        self._matrix[k:, :k] = self._matrix[:k, k:].T
        self._matrix[k:, k:] = blocks.gram

    def times(self, vector: Floats) -> Floats:
        return self._matrix @ vector

    def solve(self, free: Mask, target: Floats, guess: Floats) -> Floats:
        part = self._matrix.compress(free, axis=0).compress(free, axis=1)
        _, solution, failed = lapack.dposv(part.T, target, lower=True, overwrite_a=True)
        if failed:
            raise LinAlgError
        return solution


class SparseSystem:
    """Conjugate gradients, for the thousands of jumps that exact times bring."""

    def __init__(self, blocks: InformationBlocks) -> None:
        self._blocks, self._k = blocks, len(blocks.own_curvature) - 1
        size = self._k + 1
        # Adding up the events that share both ends makes each product several times cheaper.
        self._edges = sparse.csr_array((blocks.coupling, (blocks.left, blocks.right)), (size, size))
        self._reversed = self._edges.T
        self._diagonal = blocks.own_curvature + self._edges.sum(axis=0) + self._edges.sum(axis=1)

    def times(self, vector: Floats) -> Floats:
        blocks = self._blocks
        levels, coef = np.append(0.0, vector[: self._k].cumsum()), vector[self._k :]
        product = self._diagonal * levels + blocks.cross @ coef
        product -= self._edges @ levels + self._reversed @ levels
        steps = suffix_sums(product) + blocks.step_damping * vector[: self._k]
        return np.append(steps, levels @ blocks.cross + blocks.gram @ coef)

    def solve(self, free: Mask, target: Floats, guess: Floats) -> Floats:
        whole = np.zeros(len(free))

        def times(vector: Floats) -> Floats:
            whole[free] = vector
            product = self.times(whole)[free]
            if vector @ product < 0:
                raise LinAlgError
            return product

        operator = LinearOperator((len(target),) * 2, times, dtype=float)
        preconditioner = self._preconditioner(free)
        return cg(operator, target, guess, rtol=RESIDUAL, maxiter=500, M=preconditioner)[0]

    def _preconditioner(self, free: Mask) -> LinearOperator:
        """The sum of two tridiagonal inverses: one for rough vectors, and one for smooth."""
        blocks, position = self._blocks, positions(free[: self._k])
        edges = self._edges.tocoo()
        k, left, right = int(position[-1]), position[edges.row], position[edges.col]
        own_curvature = np.maximum(np.bincount(position, blocks.own_curvature), 0)[1:]
        span, step_damping = right - left, blocks.step_damping[free[: self._k]]
        long = edges.data * (span > 1)
        pinned = (np.bincount(left, long, k + 1) + np.bincount(right, long, k + 1))[1:]
        short = spanning(left, right, k, edges.data * (span == 1))
        rough = _chain(own_curvature + pinned, step_damping + short)
        smooth = _chain(own_curvature, step_damping + spanning(left, right, k, edges.data * span))
        inverse = np.linalg.inv(blocks.gram[np.ix_(free[self._k :], free[self._k :])])

        def apply(vector: Floats) -> Floats:
            by_level = -np.diff(vector[:k], append=0.0)
            levels = lapack.dpttrs(*rough, by_level)[0] + lapack.dpttrs(*smooth, by_level)[0]
            return np.append(np.diff(levels, prepend=0.0), inverse @ vector[k:])

        return LinearOperator((int(free.sum()),) * 2, apply, dtype=float)


def _chain(own_curvature: Floats, links: Floats) -> tuple[Floats, Floats]:
    """Factor the tridiagonal matrix in which ``links`` couples each level to the one before."""
    links = np.maximum(links, 0)
    diagonal = (own_curvature + links + np.append(links[1:], 0.0)) * (1 + 1e-12) + 1e-12
    return lapack.dpttrf(diagonal, -links[1:])[:2]
