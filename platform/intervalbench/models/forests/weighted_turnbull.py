"""Turnbull's estimate under thousands of different weightings of the same rows.

Neighbouring innermost intervals are merged into *cells*. Rows whose entry, left and right fall in
the same cells share a *pattern*, and events whose left and right do so share a *span*. An EM
iteration takes time in proportion to the number of cells and spans. Both numbers can be capped, so
the cost of a curve does not grow with the number of rows.
"""

from collections.abc import Iterable
from typing import NotRequired, TypedDict

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from intervalbench.arrays import Floats, Integers
from intervalbench.models.npmle.support import Support

MOST_CELLS = 150
DETAIL_TOLERANCE = 1e-3
CURVES_AT_ONCE = 32
MOST_ITERATIONS = 100_000
LARGEST_HAZARD = 1 - 1e-9


class FinerCells(TypedDict):
    """The cells before merging. They share a merged cell's fall as in the cohort's curve."""

    start: Floats
    end: Floats
    places: Floats
    """For each boundary between finer cells, the number of merged cells passed, with a fraction."""


class TimeCells(TypedDict):
    """The cells (start, end] on which the curves are estimated, and the rows' patterns."""

    start: Floats
    end: Floats
    patterns: Integers
    """Each pattern's entry, left and right, as a count of cells. Right is 0 without an event."""
    ends_in_last: bool
    """Whether the last cell takes all the survival that is left."""
    detail: NotRequired[FinerCells]
    """This is present only if the cap on spans has forced cells to be merged further."""


def find_cells(support: Support, most_spans: float = np.inf) -> tuple[TimeCells, Integers]:
    """The cells, as many as the limits allow, and each row's pattern."""
    most = count = min(len(support), MOST_CELLS)
    edges, kept = _even_edges(len(support), most), _even_edges(most, most)
    cells, pattern = finest, finest_pattern = _cells(support, edges)
    while (spans := len(np.unique(_span_keys(cells)))) > most_spans:
        count = int(count * (most_spans / spans) ** 0.5)
        kept = _even_edges(most, count)
        cells, pattern = _cells(support, edges[kept])
    if count < most:
        rows = np.bincount(finest_pattern).astype(float)
        fallen = 1 - weighted_curves(finest, rows[None], DETAIL_TOLERANCE)[0]
        # A tiny slope keeps the places strictly increasing where the curve is flat.
        fallen += 1e-9 * np.arange(len(fallen))
        kept = np.append(kept, most + 1) if support.last else kept
        places = np.interp(fallen, fallen[kept], np.arange(len(kept)))
        cells["detail"] = FinerCells(start=finest["start"], end=finest["end"], places=places)
    return cells, pattern


def _even_edges(size: int, count: int) -> Integers:
    return np.linspace(0, size, count + 1).round().astype(int)


def _span_keys(cells: TimeCells) -> Integers:
    """For each pattern with an event, its left and right as one number."""
    _, left, right = cells["patterns"].T
    return (left * (_size(cells) + 1) + right)[right > 0]


def _size(cells: TimeCells) -> int:
    """The number of cells whose hazard is to be estimated."""
    return len(cells["end"]) - cells["ends_in_last"]


def _cells(support: Support, edges: Integers) -> tuple[TimeCells, Integers]:
    place = np.interp(np.arange(len(support) + 1), edges, np.arange(len(edges)))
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
    cells = TimeCells(start=start, end=end, patterns=patterns, ends_in_last=bool(support.last))
    return cells, pattern.ravel()


def pattern_totals(cells: TimeCells) -> csr_array:
    """The matrix that turns weights on the patterns into the sufficient statistics of a fit.

    Its columns are the weight that enters before each cell, minus the weight censored there, and
    then the weight of each span. Events that differ only in their entry share a span.
    """
    entry, left, right = cells["patterns"].T
    size, event, every = _size(cells), right > 0, np.arange(len(right))
    if not (cells["patterns"].min() >= 0 and cells["patterns"].max() <= size):
        raise ValueError("The patterns don't belong to these cells.")
    spans, span = np.unique(_span_keys(cells), return_inverse=True)
    leaving = left.copy()
    leaving[event] = size + 1 + span
    signs = np.append(np.ones(len(every)), np.where(event, 1, -1))
    places = np.append(every, every), np.append(entry, leaving)
    return csr_array((signs, places), (len(every), size + 1 + len(spans)))


def weighted_curves(cells: TimeCells, weights: Floats, tolerance: float) -> Floats:
    """For each row of positive weights on the patterns, survival before and after every cell."""
    return curves_from_totals(cells, [weights @ pattern_totals(cells)], tolerance)


def curves_from_totals(cells: TimeCells, totals: Iterable[Floats], tolerance: float) -> Floats:
    """`weighted_curves`, for blocks of rows that have been through `pattern_totals`."""
    size, curves = _size(cells), []
    ends = np.divmod(np.unique(_span_keys(cells)), size + 1)
    for block in totals:
        for start in range(0, len(block), CURVES_AT_ONCE):
            joining, weight = np.split(block[start : start + CURVES_AT_ONCE].T.copy(), [size + 1])
            curves.append(_self_consistent(joining, *ends, weight, tolerance))
    survival = np.pad(np.vstack(curves), [(0, 0), (0, int(cells["ends_in_last"]))])
    if "detail" not in cells:
        return survival
    places = cells["detail"]["places"]
    before, after = (survival[:, end(places).astype(int)] for end in (np.floor, np.ceil))
    return before - (before - after) * (places % 1)


def survival_at(cells: TimeCells, curves: Floats, times: Floats) -> Floats:
    """Read `weighted_curves`, which fall linearly inside a cell and are flat elsewhere."""
    finest = cells.get("detail", cells)
    passed = np.searchsorted(finest["end"], times, "right")
    start = np.append(finest["start"], 0.0)[passed]
    width = np.append(finest["end"] - finest["start"], np.inf)[passed]
    before = np.take_along_axis(curves, passed, 1)
    after = np.take_along_axis(curves, np.minimum(passed + 1, len(finest["end"])), 1)
    return before - (before - after) * (np.maximum(times - start, 0) / width)


@njit(cache=True, error_model="numpy")
def _self_consistent(
    joining: Floats, left: Integers, right: Integers, weight: Floats, tolerance: float
) -> Floats:
    """Turnbull's EM: share each event among its cells, then take the Kaplan-Meier estimate.

    ``joining`` is the weight that enters before each cell, minus the weight censored there. Each
    column belongs to one curve, so the inner loops use vector instructions. Each curve stops
    changing as soon as it has converged, whatever the others do.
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
    """The M step: update the curves in place, and return the largest change in each."""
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
