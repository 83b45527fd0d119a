"""Minus the Hessian in the working steps and coefficients, and solving with it."""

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
# The next Newton move mends what a solve leaves. Much looser, and large cohorts take longer.
RESIDUAL = 1e-4


@dataclass(frozen=True, eq=False)
class Blocks:
    """Minus the Hessian in the levels, counting position 0, and the coefficients.

    The levels' block is ``ground`` on the diagonal, plus the Laplacian of a graph in which each
    event joins its ``left`` and ``right`` with its ``tension``. ``links`` stiffen each step.
    """

    left: Integers
    right: Integers
    tension: Floats
    ground: Floats
    cross: Floats
    gram: Floats
    links: Floats


class System(Protocol):
    """A matrix over the steps, then the coefficients."""

    def times(self, vector: Floats) -> Floats: ...

    def solve(self, free: Mask, target: Floats, guess: Floats) -> Floats:
        """Solve in the ``free`` rows and columns. LinAlgError if that isn't positive definite."""


def by_level_and_row(
    derivatives: Derivatives, position: Integers, field: Literal["slope", "stiffness"]
) -> sparse.csc_array:
    """A field of the rows' ends, placed at the level where each end lies."""
    n, count = len(derivatives.ends[0].slope), len(derivatives.ends)
    values, levels = np.zeros((n, count)), np.zeros((n, count), dtype=np.int32)
    for j, end in enumerate(derivatives.ends):
        values[end.rows, j], levels[end.rows, j] = getattr(end, field), position[end.position]
    starts = np.arange(0, n * count + 1, count, dtype=np.int32)
    return sparse.csc_array((values.ravel(), levels.ravel(), starts), (position[-1] + 1, n))


def weighted_gram(X: Floats, weight: Floats, rough: bool = False) -> Floats:
    """X' diag(weight) X. A ``rough`` one may be good to only six digits, in half the time."""
    kind = np.float32 if rough and X.shape[1] > 100 else np.float64
    # Dropping the tiniest weights keeps slow subnormal numbers out of the product.
    root = np.sqrt(np.where(weight > 1e-24, weight, 0.0))
    scaled = np.multiply(X, root[:, None], dtype=kind)
    # BLAS does half the work for a matrix times its own transpose.
    return (scaled.T @ scaled).astype(float, copy=False)


def from_each_onward(values: Floats) -> Floats:
    """Turn derivatives in the levels into derivatives in the steps, along the first axis."""
    return values[:0:-1].cumsum(axis=0)[::-1]


def make_system(blocks: Blocks) -> System:
    # The iterative method pays for every event many times over, and inverts the gram matrix.
    most = max(MOST_DENSE_STEPS, len(blocks.gram), 3 * len(blocks.tension) ** 0.5)
    return DenseSystem(blocks) if len(blocks.ground) <= most else SparseSystem(blocks)


class DenseSystem:
    """Cholesky's method, for the few hundred jumps that interval-censored data support."""

    def __init__(self, blocks: Blocks) -> None:
        size, k = len(blocks.ground), len(blocks.ground) - 1
        pairs = np.bincount(blocks.left * size + blocks.right, blocks.tension, size * size)
        # Two steps share the events that span both, and the ground from the later one onward.
        shared = pairs.reshape(size, size)
        shared[0] += blocks.ground
        upper = np.triu(from_each_onward(shared.cumsum(axis=0)[:-1].T).T)
        self._matrix = np.empty((k + len(blocks.gram),) * 2)
        self._matrix[:k, :k] = upper + np.triu(upper, 1).T + np.diag(blocks.links)
        self._matrix[:k, k:] = from_each_onward(blocks.cross)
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

    def __init__(self, blocks: Blocks) -> None:
        self._blocks, self._k = blocks, len(blocks.ground) - 1
        size = self._k + 1
        # Adding up the events that share both ends makes each product several times cheaper.
        self._edges = sparse.csr_array((blocks.tension, (blocks.left, blocks.right)), (size, size))
        self._reversed = self._edges.T
        self._diagonal = blocks.ground + self._edges.sum(axis=0) + self._edges.sum(axis=1)

    def times(self, vector: Floats) -> Floats:
        blocks = self._blocks
        levels, coef = np.append(0.0, vector[: self._k].cumsum()), vector[self._k :]
        force = self._diagonal * levels + blocks.cross @ coef
        force -= self._edges @ levels + self._reversed @ levels
        steps = from_each_onward(force) + blocks.links * vector[: self._k]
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
        """The sum of two tridiagonal inverses: one right for rough moves, one for smooth ones."""
        blocks, position = self._blocks, positions(free[: self._k])
        edges = self._edges.tocoo()
        k, left, right = int(position[-1]), position[edges.row], position[edges.col]
        ground = np.maximum(np.bincount(position, blocks.ground), 0)[1:]
        span, links = right - left, blocks.links[free[: self._k]]
        long = edges.data * (span > 1)
        pinned = (np.bincount(left, long, k + 1) + np.bincount(right, long, k + 1))[1:]
        short = spanning(left, right, k, edges.data * (span == 1))
        rough = _chain(ground + pinned, links + short)
        smooth = _chain(ground, links + spanning(left, right, k, edges.data * span))
        inverse = np.linalg.inv(blocks.gram[np.ix_(free[self._k :], free[self._k :])])

        def apply(vector: Floats) -> Floats:
            force = -np.diff(vector[:k], append=0.0)
            levels = lapack.dpttrs(*rough, force)[0] + lapack.dpttrs(*smooth, force)[0]
            return np.append(np.diff(levels, prepend=0.0), inverse @ vector[k:])

        return LinearOperator((int(free.sum()),) * 2, apply, dtype=float)


def _chain(ground: Floats, links: Floats) -> tuple[Floats, Floats]:
    """Factor the matrix of levels that are each linked only to the one before."""
    links = np.maximum(links, 0)
    diagonal = (ground + links + np.append(links[1:], 0.0)) * (1 + 1e-12) + 1e-12
    return lapack.dpttrf(diagonal, -links[1:])[:2]
