"""Turnbull's estimate under thousands of weightings of the same rows.

The innermost intervals are joined into at most 150 cells, and rows that then look alike into
patterns, so that a fit costs the same however many rows there are.
"""

from typing import TypedDict

import numpy as np
from numba import njit

from intervalbench.arrays import Floats, Integers
from intervalbench.models.npmle.support import Support

MOST_CELLS = 150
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
    entry, left, right = np.ascontiguousarray(cells["patterns"].T)
    size, event = len(cells["end"]) - cells["ends_in_last"], right > 0
    if not (cells["patterns"].min() >= 0 and cells["patterns"].max() <= size):
        raise ValueError("The patterns don't belong to these cells.")
    survival = np.zeros((len(weights), len(cells["end"]) + 1))
    for curve, weight in zip(survival, weights, strict=True):
        joining = np.bincount(entry, weight, size + 1) - np.bincount(
            left, weight * ~event, size + 1
        )
        curve[: size + 1] = _self_consistent(
            joining.astype(float), left[event], right[event], weight[event], tolerance
        )
    return survival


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

    ``joining`` is the weight that enters before each cell, less the weight censored there.
    """
    size = len(joining) - 1
    survival = 1 - np.arange(size + 1) / (size + 1)
    pull = np.empty(size + 1)
    for _ in range(MOST_ITERATIONS):
        pull[:] = 0.0
        for i in range(len(left)):
            share = weight[i] / max(survival[left[i]] - survival[right[i]], 1e-300)
            pull[left[i]] += share
            pull[right[i]] -= share
        at_risk, total_pull, before, change = 0.0, 0.0, 1.0, 0.0
        for k in range(size):
            total_pull += pull[k]
            at_risk += joining[k]
            events = max(total_pull * (before - survival[k + 1]), 0.0)
            hazard = min(events / at_risk, LARGEST_HAZARD) if at_risk > 0 else 0.0
            at_risk -= events
            before, survival[k + 1] = survival[k + 1], survival[k] * (1 - hazard)
            change = max(change, abs(survival[k + 1] - before))
        if change < tolerance:
            break
    return survival
