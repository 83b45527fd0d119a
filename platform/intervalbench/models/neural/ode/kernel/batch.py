"""A batch's losses and gradient, for a network with two hidden layers.

Each row chooses its own steps from time 0 through its entry, left and right. The gradient is the
exact derivative of those steps. Going backwards it keeps running sums of the second layer's slopes
times 1, H and t, and touches a row of that layer's weights only where the row's unit switches.
"""

import math
from typing import NamedTuple

import numpy as np

from intervalbench.arrays import Floats, Integers
from intervalbench.models.neural import likelihood
from intervalbench.models.neural.ode.kernel.compiling import compiled, inner
from intervalbench.models.neural.ode.kernel.solver import (
    BY_OUTPUT,
    CUMULATIVE,
    FEEDBACK,
    SHORTEST_STEP,
    TIME,
    Network,
    Workspace,
    error_scale,
    hazard,
    next_length,
    start_row,
    step,
)
from intervalbench.models.neural.ode.kernel.vectors import (
    LANES,
    filled,
    first_lane,
    load,
    only,
    store,
    total,
)

LONGEST_STEP = 2.0
"""A longer step could pass over a bump in the hazard. Far from 0, it is a quarter of the time."""
LEAST_SCALE = 0.03
"""An error in H is measured against H plus this, since it hardly moves S while H is near 0."""
_nll_slopes = inner(likelihood.nll_slopes)
# The columns of the outcomes. The first three are the row's entry, left and right.
BRACKETED, EXACT, ORIGIN = 3, 4, 5
# The columns of `Backward.steps`. Span 0 ends at entry, 1 at left, and 2 at right.
LENGTH, SPAN = 0, 1


class Backward(NamedTuple):
    """The gradient, and the memory in which it is summed."""

    gradient: Network
    by_drive: Floats
    """The gradient in each row's u. One matrix product turns it into the first layer's."""
    steps: Floats
    """A row for each step that a solve may take."""
    sums: Floats
    """The running sums, over the nodes behind, of the second layer's slopes times 1, H and t."""
    by_first: Floats
    """For each first-layer unit, two vectors whose totals are the gradient in a and in c."""


@compiled
def solve_batch(
    network: Network,
    work: Workspace,
    back: Backward,
    drives: Floats,
    outcomes: Floats,
    rows: Integers,
    tolerance: float,
    solved: Floats,
    differentiate: bool,
) -> bool:
    """Solve each of ``rows``, whose u are ``drives``, and return whether all met the tolerance.

    Their H(left) - H(entry), H(right) - H(left) and last hazard go to ``solved``. If
    ``differentiate`` is true, the gradient of their mean loss goes to ``back``.
    """
    accurate = True
    if differentiate:
        _clear(back.gradient.later)
        _clear(back.by_first)
        _clear(back.by_drive)
        back.gradient.last[0, -1] = 0
    for row in range(len(rows)):
        own = rows[row]
        before, within, last_hazard, count, met = _forward(
            network, work, back.steps, drives, row, outcomes, own, tolerance
        )
        accurate &= met
        solved[0, row], solved[1, row], solved[2, row] = before, within, last_hazard
        if differentiate:
            bracketed, exact = outcomes[own, BRACKETED], outcomes[own, EXACT]
            by_within, by_hazard = _nll_slopes(np, within, last_hazard, bracketed, exact)
            _output_slopes(work.nodes, back.steps, count, by_within, by_hazard, 1 / len(rows))
            _backward(network, work, back, drives, row, 4 * count + 1)
    if differentiate:
        _close(network, back)
    return accurate


@inner
def _forward(
    network: Network,
    work: Workspace,
    steps: Floats,
    drives: Floats,
    row: int,
    outcomes: Floats,
    own: int,
    tolerance: float,
) -> tuple[float, float, float, np.intp, bool]:
    """H's gains before left and within the interval, the last hazard, the number of steps, and
    whether they all met the tolerance."""
    origin, last_end = outcomes[own, ORIGIN], outcomes[own, 2]
    t, H, proposed, count, met = 0.0, 0.0, LONGEST_STEP / 2, np.intp(0), True
    start_row(network, work)
    k1 = hazard(network, work, drives, row, H, origin, count)
    before = gained = 0.0
    for span in range(3):
        # Summing each span's own steps keeps a narrow interval's probability free of cancellation.
        before, gained, end = gained if span == 2 else 0.0, 0.0, outcomes[own, span]
        while t < end:
            # A row that has used half of its steps spreads the rest over the time that is left.
            spare = len(steps) - 4 - count
            shortest = SHORTEST_STEP * t if spare > count else (last_end - t) / max(spare, 1)
            wanted = max(min(proposed, max(LONGEST_STEP, t / 4)), shortest)
            h = min(wanted, end - t)
            gain, error, k5 = step(network, work, drives, row, H, origin + t, h, k1, 4 * count)
            excess = error / tolerance / (LEAST_SCALE + error_scale(before + gained, gain))
            if math.isnan(excess):
                return math.nan, math.nan, math.nan, count, False
            proposed = next_length(h, excess)
            if excess <= 1 or h <= shortest:
                met &= excess <= 1
                steps[count, LENGTH], steps[count, SPAN] = h, span
                H, gained, k1, count = H + gain, gained + gain, k5, count + 1
                if h < end - t:
                    t += h
                else:
                    # A step that was cut short to land on the end says little about the next.
                    t, proposed = end, max(proposed, wanted)
    return before, gained, k1, count, met


@inner
def _output_slopes(
    nodes: Floats, steps: Floats, count: int, by_within: float, by_hazard: float, share: float
) -> None:
    """Turn each node's slope of the hazard in the output into the mean loss's slope in it."""
    # This is the loss's slope in H, through the feedback of H on every later hazard.
    by_cumulative = share * by_hazard * nodes[4 * count, FEEDBACK]
    nodes[4 * count, BY_OUTPUT] *= share * by_hazard
    for index in range(count - 1, -1, -1):
        node, h, span = 4 * index, steps[index, LENGTH], steps[index, SPAN]
        direct = by_within if span == 2 else span
        eighth = (by_cumulative + share * direct) * h / 8
        # Each stage's hazard counts in the step's gain, and in the H of the stages after it.
        by_k4 = eighth
        by_H4 = by_k4 * nodes[node + 3, FEEDBACK]
        by_k3 = 3 * eighth + h * by_H4
        by_H3 = by_k3 * nodes[node + 2, FEEDBACK]
        by_k2 = 3 * eighth + h * (by_H3 - by_H4)
        by_H2 = by_k2 * nodes[node + 1, FEEDBACK]
        by_k1 = eighth + h * by_H4 + h / 3 * (by_H2 - by_H3)
        by_cumulative += by_k1 * nodes[node, FEEDBACK] + by_H2 + by_H3 + by_H4
        nodes[node, BY_OUTPUT] *= by_k1
        nodes[node + 1, BY_OUTPUT] *= by_k2
        nodes[node + 2, BY_OUTPUT] *= by_k3
        nodes[node + 3, BY_OUTPUT] *= by_k4


@inner
def _backward(
    network: Network, work: Workspace, back: Backward, drives: Floats, row: int, count: int
) -> None:
    """Add one row to the gradient. `_close` multiplies in the output's weights, once a batch."""
    (first, later, last), (_, nodes, active) = network, work
    sums, by_later, by_first = back.sums, back.gradient.later, back.by_first
    blocks, width, by_bias = first.shape[1] // LANES, later.shape[1], 0.0
    _clear(sums)
    for node in range(count - 1, -1, -1):
        slope = nodes[node, BY_OUTPUT]
        by_bias += slope
        ones = filled(slope)
        Hs, ts = filled(slope * nodes[node, CUMULATIVE]), filled(slope * nodes[node, TIME])
        for j in range(0, width, LANES):
            on = active[node, blocks + j // LANES]
            store(sums, 0, j, load(sums, 0, j) + only(on, ones))
            store(sums, 1, j, load(sums, 1, j) + only(on, Hs))
            store(sums, 2, j, load(sums, 2, j) + only(on, ts))
        # A unit that comes on here takes part in every node behind, and one that goes off in none.
        for block in range(blocks):
            now = np.int64(active[node, block])
            switched = now ^ active[node - 1, block] if node else now
            while switched:
                lane = first_lane(switched)
                switched &= switched - 1
                unit, sign = block * LANES + lane, np.float32(2 * (now >> lane & 1) - 1)
                u = filled(sign * drives[row, unit])
                a, c = filled(sign * first[0, unit]), filled(sign * first[1, unit])
                by_u = by_a = by_c = filled(0)
                for j in range(0, width, LANES):
                    by_1, by_H, by_t = load(sums, 0, j), load(sums, 1, j), load(sums, 2, j)
                    store(
                        by_later, unit, j, load(by_later, unit, j) + by_1 * u + by_H * a + by_t * c
                    )
                    path = load(later, unit, j) * load(last, 0, j)
                    by_u, by_a, by_c = by_u + path * by_1, by_a + path * by_H, by_c + path * by_t
                back.by_drive[row, unit] += sign * total(by_u)
                signs = filled(sign)
                store(by_first, unit, 0, load(by_first, unit, 0) + by_a * signs)
                store(by_first, unit, LANES, load(by_first, unit, LANES) + by_c * signs)
    for j in range(0, width, LANES):
        store(by_later, first.shape[1], j, load(by_later, first.shape[1], j) + load(sums, 0, j))
    back.gradient.last[0, width] += by_bias


@inner
def _close(network: Network, back: Backward) -> None:
    """Finish the gradient from the sums over rows."""
    first, later, last = back.gradient
    for unit in range(first.shape[1]):
        first[0, unit] = total(load(back.by_first, unit, 0))
        first[1, unit] = total(load(back.by_first, unit, LANES))
    for j in range(0, later.shape[1], LANES):
        # An active unit is linear in its weights, so they and their slopes add up to its value.
        values = filled(0)
        for unit in range(len(later)):
            values = values + load(later, unit, j) * load(network.later, unit, j)
            store(later, unit, j, load(later, unit, j) * load(network.last, 0, j))
        store(last, 0, j, values)


@inner
def _clear(matrix: Floats) -> None:
    for row in range(len(matrix)):
        for j in range(0, matrix.shape[1], LANES):
            store(matrix, row, j, filled(0))
