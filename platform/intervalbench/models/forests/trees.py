"""A forest as a few flat arrays, which save without pickling and predict in compiled loops."""

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

import numpy as np
from numba import njit
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array
from sklearn.utils.extmath import safe_sparse_dot

from intervalbench.arrays import Floats, Integers

NUMBERS_PER_BLOCK = 2**20
"""Rows are predicted in blocks of this size. Smaller blocks read each tree more often, and larger
ones outgrow the processor's cache."""
ROWS_PER_PASS = 2048
DENSE_FROM = 0.1
"""Above this share of non-zero entries, the leaves are quicker to add as a dense matrix."""


class Trees(TypedDict):
    """The nodes of all trees, end to end. A row goes left where its value is <= the threshold."""

    roots: Integers
    children: Integers
    """Each node's left and right child, in shape (nodes, 2). Both are -1 at a leaf."""
    feature: Integers
    threshold: Floats


class Leaves(TypedDict):
    """A sparse vector for each node, in CSR form: ``starts`` indexes the other two arrays."""

    starts: Integers
    positions: Integers
    values: Floats


def concatenate_trees(grown: Sequence[Any], thresholds: Sequence[Floats]) -> Trees:
    """Copy scikit-learn ``Tree`` objects, giving each its ``thresholds`` in the data's units."""
    sizes = np.array([tree.node_count for tree in grown])
    roots = sizes.cumsum() - sizes
    children = np.column_stack(
        [
            np.concatenate([tree.children_left for tree in grown]),
            np.concatenate([tree.children_right for tree in grown]),
        ]
    )
    children = np.where(children < 0, -1, children + roots.repeat(sizes)[:, None])
    return Trees(
        roots=roots.astype(np.int32),
        children=children.astype(np.int32),
        feature=np.concatenate([tree.feature for tree in grown]).astype(np.int32),
        threshold=np.concatenate(thresholds),
    )


def fill_leaves(trees: Trees, reached: Integers, positions: Integers, values: Floats) -> Leaves:
    """Add each of ``values`` to the leaf that it ``reached``, at its position."""
    kept = values != 0
    table = csr_array(
        (values[kept], (reached[kept], positions[kept])),
        shape=(len(trees["feature"]), positions.max() + 1),
    )
    return Leaves(
        starts=table.indptr.astype(np.int64),
        positions=table.indices.astype(np.int32),
        values=table.data,
    )


def find_leaves(trees: Trees, X: Floats, rows: Integers) -> Integers:
    """The leaf that ``X[rows[t, i]]`` reaches in tree t."""
    return _descend(
        trees["roots"],
        trees["children"],
        trees["feature"],
        trees["threshold"],
        np.ascontiguousarray(X),
        np.ascontiguousarray(rows),
    )


def as_float32(X: Floats, centre: Floats, unit: Floats) -> NDArray[np.float32]:
    """The predictors as boosting libraries read them, centred first so that no digits are lost."""
    with np.errstate(over="ignore"):
        return ((X - centre) / unit).astype(np.float32)


def sum_over_trees(trees: Trees, values: Floats, X: NDArray[np.floating]) -> Floats:
    """For each row, the sum of the nodes' ``values`` at the leaves that it reaches."""
    exact, sums = X.astype(float), np.zeros(len(X))
    for rows in np.array_split(np.arange(len(X)), len(X) // ROWS_PER_PASS + 1):
        reached = find_leaves(trees, exact, np.tile(rows, (len(trees["roots"]), 1)))
        sums[rows] = values[reached].sum(axis=0)
    return sums


def leaf_vectors(trees: Trees, leaves: Leaves, width: int) -> csr_array:
    """The leaves as a matrix, with a row for each node."""
    shape = len(trees["feature"]), width
    vectors = csr_array((leaves["values"], leaves["positions"], leaves["starts"]), shape)
    # Products check no bounds, and these arrays may have come from a damaged file.
    vectors.check_format()
    if leaves["starts"].any() and not vectors.nnz:  # SciPy doesn't look inside an empty matrix.
        raise ValueError("The leaves don't belong to these trees.")
    return vectors


def mean_over_trees(trees: Trees, vectors: csr_array, X: Floats) -> Iterator[Floats]:
    """For each row, the mean of the `leaf_vectors` that it reaches, in blocks of rows."""
    count, width = len(trees["roots"]), vectors.shape[1]
    filled = vectors.nnz / (width * np.count_nonzero(trees["children"][:, 0] < 0))
    table = vectors.toarray() if filled > DENSE_FROM else None
    for visits in leaf_visits(trees, X, width, vectors.dtype):
        if table is None:
            yield safe_sparse_dot(visits, vectors, dense_output=True) / count
        else:
            yield _add_rows(table, visits.indices.reshape(-1, count)) / count


@njit(cache=True)
def _add_rows(table: Floats, reached: Integers) -> Floats:
    """For each row of ``reached``, the sum of those rows of the table.

    Trees are taken four at a time, so that their leaves stay in the cache for all the rows.
    """
    sums, count = np.zeros((len(reached), table.shape[1])), reached.shape[1]
    for tree in range(0, count - count % 4, 4):
        for row in range(len(reached)):
            total, nodes = sums[row], reached[row, tree:]
            a, b, c, d = table[nodes[0]], table[nodes[1]], table[nodes[2]], table[nodes[3]]
            for k in range(len(total)):
                total[k] += (a[k] + b[k]) + (c[k] + d[k])
    for tree in range(count - count % 4, count):
        for row in range(len(reached)):
            sums[row] += table[reached[row, tree]]
    return sums


def leaf_visits(trees: Trees, X: Floats, width: int, dtype: DTypeLike) -> Iterator[csr_array]:
    """For blocks of rows, a matrix with 1 at each row's leaves. A leaf holds ``width`` numbers."""
    count, nodes = len(trees["roots"]), len(trees["feature"])
    for some in np.array_split(X, len(X) * (count + width) // NUMBERS_PER_BLOCK + 1):
        reached = find_leaves(trees, some, np.tile(np.arange(len(some)), (count, 1)))
        ones, starts = np.ones(reached.size, dtype), np.arange(0, reached.size + 1, count)
        visits = csr_array((ones, reached.T.ravel(), starts), (len(some), nodes))
        visits.check_format()
        yield visits


@njit(cache=True, boundscheck=True)
def _descend(
    roots: Integers,
    children: Integers,
    feature: Integers,
    threshold: Floats,
    X: Floats,
    rows: Integers,
) -> Integers:
    reached = np.empty(rows.shape, np.int32)
    for tree in range(len(roots)):
        for i in range(rows.shape[1]):
            node = roots[tree]
            # A child's index exceeds its parent's. Requiring that stops a loop in a damaged file.
            while children[node, 0] > node and children[node, 1] > node:
                node = children[node, int(X[rows[tree, i], feature[node]] > threshold[node])]
            reached[tree, i] = node
    return reached
