"""Binning predictors, so that each tree tries few splits while the forest tries many.

Trying every value of a predictor is most of the cost of a tree. So a tree sees each predictor in
about 32 bins of equal count, whose edges are shifted at random from tree to tree. A predictor with
no more values than that keeps them all.
"""

from typing import Any

import numpy as np

from intervalbench.arrays import Floats, Integers

SHIFTS = 8
CUTS = 31 * SHIFTS


class BinnedPredictors:
    """Each value as a code from 0 to `CUTS`. A tree's bin is a run of `SHIFTS` codes."""

    def __init__(self, X: Floats) -> None:
        self.cuts = np.array([_cuts(column) for column in X.T])
        self.codes = np.empty(X.shape, np.uint8)
        for j, cuts in enumerate(self.cuts):
            self.codes[:, j] = np.searchsorted(cuts, X[:, j])

    def draw_shift(self, rng: np.random.Generator) -> Integers:
        """Draw one tree's offset of the bin edges, for each predictor."""
        return rng.integers(SHIFTS, size=len(self.cuts), dtype=np.uint8)

    def binned(self, rows: Integers, shift: Integers) -> Floats:
        """These rows' bin numbers, as the float32 matrix that scikit-learn's trees need."""
        return ((self.codes[rows] + shift) // SHIFTS).astype(np.float32)

    def thresholds(self, tree: Any, shift: Integers) -> Floats:
        """The splits of a tree that was grown on bins, in the predictors' own units."""
        feature = tree.feature.clip(0)
        first_code_right = (tree.threshold.astype(int) + 1) * SHIFTS - shift[feature]
        return self.cuts[feature, (first_code_right - 1).clip(0, CUTS - 1)]


def _cuts(column: Floats) -> Floats:
    """``CUTS`` ascending points, each halfway between two neighbouring values, or inf."""
    values, counts = np.unique(column, return_counts=True)
    gaps = np.append(values[:-1] / 2 + values[1:] / 2, np.inf)
    if len(values) - 1 <= CUTS // SHIFTS:
        return gaps[np.minimum(np.arange(CUTS) // SHIFTS, len(values) - 1)]
    below = np.arange(1, CUTS + 1) * len(column) / (CUTS + 1)
    return gaps[np.minimum(np.searchsorted(counts.cumsum(), below), len(values) - 2)]
