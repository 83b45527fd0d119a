"""Turnbull's estimate under thousands of weightings of the same rows.

The innermost intervals are joined into at most 150 cells, and rows that then look alike into
patterns, so that a fit costs the same however many rows there are.
"""

from typing import TypedDict

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.models.npmle.support import Support

MOST_CELLS = 150
CURVES_AT_ONCE = 32
MOST_ITERATIONS = 100_000
LARGEST_HAZARD = 1 - 1e-9


class Cells(TypedDict):
    start: Floats
    end: Floats
    patterns: Integers
    """Each pattern's entry, left and right, in cells passed. Right is 0 if there was no event."""
    ends_in_last: bool
    """Whether the last cell takes all the survival that is left."""


def find_cells(support: Support) -> tuple[Cells, Integers]:
    """The cells, and each row's pattern."""
    size = len(support)
    edges = np.linspace(0, size, min(size, MOST_CELLS) + 1).round().astype(int)
    place = np.interp(np.arange(size + 1), edges, np.arange(len(edges)))
    left, right = place[support.left].round(), np.zeros(len(support.left))
    right[support.events] = place[support.right].round()
    within_one = support.events[right[support.events] == left[support.events]]
    left[within_one] = np.floor(place[support.left[within_one]])
    right[within_one] = left[within_one] + 1
    entry = 0 * left if support.entry is None else np.minimum(place[support.entry].round(), left)
    rows = np.column_stack([entry, left, right]).astype(np.int64)
    patterns, pattern = np.unique(rows, axis=0, return_inverse=True)

    start, end = support.start[edges[:-1]], support.end[edges[1:] - 1]
    if support.last:
        start, end = np.append(start, support.last[0]), np.append(end, support.last[1])
    cells = Cells(start=start, end=end, patterns=patterns, ends_in_last=bool(support.last))
    return cells, pattern.ravel()


def weighted_curves(cells: Cells, weights: Floats, tolerance: float) -> Floats:
    """For each row of positive weights on the patterns, survival before and after every cell."""
    entry, left, right = cells["patterns"].T
    size, event = len(cells["end"]) - cells["ends_in_last"], right > 0
    if not (cells["patterns"].min() >= 0 and cells["patterns"].max() <= size):
        raise ValueError("The patterns don't belong to these cells.")
    # Events that differ only in their entry are shared among the cells alike.
    spans, span = np.unique(left[event] * (size + 1) + right[event], return_inverse=True)
    joins = _adding(entry, np.ones_like(event), size + 1) - _adding(left[~event], ~event, size + 1)
    merges, ends = _adding(span, event, len(spans)), np.divmod(spans, size + 1)
    survival = np.zeros((len(weights), len(cells["end"]) + 1))
    for start in range(0, len(weights), CURVES_AT_ONCE):
        rows = slice(start, start + CURVES_AT_ONCE)
        some = np.ascontiguousarray(weights[rows].T)
        survival[rows, : size + 1] = _self_consistent(joins @ some, *ends, merges @ some, tolerance)
    return survival


def _adding(places: Integers, chosen: Mask, size: int) -> csr_array:
    """The matrix that adds the weight of each ``chosen`` pattern at its place."""
    return csr_array((np.ones(len(places)), (places, np.flatnonzero(chosen))), (size, len(chosen)))


def survival_at(cells: Cells, curves: Floats, times: Floats) -> Floats:
    """Read `weighted_curves`, which fall linearly inside a cell and are flat elsewhere."""
    passed = np.searchsorted(cells["end"], times, "right")
    start = np.append(cells["start"], 0.0)[passed]
    width = np.append(cells["end"] - cells["start"], np.inf)[passed]
    before = np.take_along_axis(curves, passed, 1)
    after = np.take_along_axis(curves, np.minimum(passed + 1, len(cells["end"])), 1)
    return before - (before - after) * (np.maximum(times - start, 0) / width)


@njit(cache=True, error_model="numpy")
def _self_consistent(
    joining: Floats, left: Integers, right: Integers, weight: Floats, tolerance: float
) -> Floats:
    """EM: share each event among its cells, then take Kaplan-Meier's estimate of the shares.

    ``joining`` is the weight that enters before each cell, less the weight censored there. Each
    column is a curve, so the inner loops use vector instructions. Each stops on its own.
    """
    size, curves = len(joining) - 1, joining.shape[1]
    survival = np.outer(1 - np.arange(size + 1) / (size + 1), np.ones(curves))
    found, running = np.empty((curves, size + 1)), np.ones(curves, np.bool_)
    pull, share = np.empty_like(survival), np.empty(curves)
    for iteration in range(MOST_ITERATIONS):
        pull[:] = 0.0
        for i in range(len(left)):
            first, last = survival[left[i]], survival[right[i]]
            own, opens, closes = weight[i], pull[left[i]], pull[right[i]]
            for c in range(curves):
                share[c] = own[c] / max(first[c] - last[c], 1e-300)
            for c in range(curves):
                opens[c] += share[c]
            for c in range(curves):
                closes[c] -= share[c]
        change = _kaplan_meier(survival, pull, joining)
        for c in range(curves):
            if running[c] and (change[c] < tolerance or iteration == MOST_ITERATIONS - 1):
                found[c], running[c] = survival[:, c], False
        if not running.any():
            break
    return found


@njit(cache=True, error_model="numpy")
def _kaplan_meier(survival: Floats, pull: Floats, joining: Floats) -> Floats:
    """Replace the curves by the estimate from their shares. Returns how far each has moved."""
    at_risk, total_pull, change = np.zeros((3, survival.shape[1]))
    before = np.ones(survival.shape[1])
    for k in range(len(survival) - 1):
        for c in range(survival.shape[1]):
            total_pull[c] += pull[k, c]
            at_risk[c] += joining[k, c]
            events = max(total_pull[c] * (before[c] - survival[k + 1, c]), 0.0)
            hazard = min(events / at_risk[c], LARGEST_HAZARD) if at_risk[c] > 0 else 0.0
            at_risk[c] -= events
            before[c], survival[k + 1, c] = survival[k + 1, c], survival[k, c] * (1 - hazard)
            change[c] = max(change[c], abs(survival[k + 1, c] - before[c]))
    return change
