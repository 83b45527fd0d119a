"""Concordance over pairs of people who were at risk together, and whose order is known."""

import numpy as np

from intervalbench.arrays import Floats, Integers, Outcomes
from intervalbench.data.outcomes import is_exact
from intervalbench.data.weights import row_weights, weights_of
from intervalbench.metrics.curves import given_survival_to
from intervalbench.metrics.held_out import Block

GRID = (np.arange(128) + 0.5) / 128


def mean_survival(block: Block, start: float, horizon: float) -> Floats:
    """Each row's mean survival from ``start`` to the horizon, given no event by ``start``.

    All rows are read over the same span, so that entering late can't look like low risk.
    """
    times = start + (horizon - start) * GRID
    survival = given_survival_to(block.unconditional, np.full(len(block.y), start))
    return survival(times).mean(axis=1)


def concordance(survival: Floats, y: Outcomes) -> float:
    """The share of pairs in which the earlier event has the lower ``survival``. Ties count half.

    A pair is a row with an event, and a row that had entered and was still event-free at the
    first one's right end. It weighs the product of the two rows' weights.
    """
    concordant, pairs = row_weights(y) * np.array(_Pairs(survival, y).as_later())
    return float(concordant.sum() / pairs.sum()) if pairs.any() else np.nan


def concordance_influence(survival: Floats, y: Outcomes) -> Floats:
    """How much each row moves `concordance`, through all the pairs that it is part of."""
    found = _Pairs(survival, y)
    concordant, pairs = row_weights(y) * np.add(found.as_later(), found.as_earlier())
    return 2 * (concordant - pairs * concordant.sum() / pairs.sum()) / pairs.sum()


class _Pairs:
    """With the rows sorted by right end, each outlasts the events at ``first`` up to ``last``."""

    def __init__(self, survival: Floats, y: Outcomes) -> None:
        self.by_right, self.weights = np.argsort(y["right"]), weights_of(y)
        rights, left = y["right"][self.by_right], y["left"]
        # An exact time lies inside an interval that ends on it; one that starts there doesn't.
        self.last = np.where(
            is_exact(y), np.searchsorted(rights, left), np.searchsorted(rights, left, "right")
        )
        self.first = np.searchsorted(rights, y["entry"], "right")
        # Rounding keeps equal curves tied when a matrix product sums rows in different orders.
        self.rank = np.unique(survival.round(12), return_inverse=True)[1]

    def as_later(self) -> tuple[Floats, Floats]:
        """For each row, the weight of the earlier events that it is concordant with, and of all."""
        (concordant, pairs), (unseen, not_entered) = (
            self._in_prefixes(self.by_right, end, self.rank) for end in (self.last, self.first)
        )
        return concordant - unseen, pairs - not_entered

    def as_earlier(self) -> tuple[Floats, Floats]:
        """The same for the pairs in which its own event is the earlier."""
        place, from_top = np.argsort(self.by_right), self.rank.max() - self.rank

        def ending_later(ends: Integers) -> tuple[Floats, Floats]:
            order = np.argsort(-ends)
            return self._in_prefixes(order, np.searchsorted(-ends[order], -place), from_top)

        (concordant, pairs), (unseen, not_entered) = map(ending_later, (self.last, self.first))
        return concordant - unseen, pairs - not_entered

    def _in_prefixes(
        self, order: Integers, lengths: Integers, rank: Integers
    ) -> tuple[Floats, Floats]:
        """For each row, the weight of the lower ranks in its prefix of ``order``, and of all."""
        weights = None if self.weights is None else self.weights[order]
        totals = lengths if weights is None else np.append(0.0, weights.cumsum())[lengths]
        return _lower_in_prefixes(rank[order], lengths, rank, weights), totals.astype(float)


def _lower_in_prefixes(
    values: Integers, lengths: Integers, limits: Integers, weights: Floats | None
) -> Floats:
    """For each query, the weight of the ``values[:length]`` below ``limit``, with equals as halves.

    Each prefix is a union of power-of-two blocks, as in a Fenwick tree; a level is one sort.
    """
    n, doubled = len(values), np.zeros(len(lengths))
    before = np.arange(n + 1.0)
    for level in range(int(lengths.max()).bit_length()):
        keys = (np.arange(n) >> level) * n + values
        if weights is not None:
            before = np.append(0.0, weights[np.argsort(keys)].cumsum())
        keys.sort()
        asks = (lengths >> level) & 1 == 1
        block = (lengths[asks] >> level) - 1
        targets = block * n + limits[asks]
        below, up_to = np.searchsorted(keys, targets), np.searchsorted(keys, targets, "right")
        doubled[asks] += before[below] + before[up_to] - 2 * before[block << level]
    return doubled / 2
