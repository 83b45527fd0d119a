"""The gradient, as the exact derivative of the steps that a row took.

Going backwards through a row's nodes, it keeps running sums of the second layer's slopes times 1,
H and t. It touches a row of that layer's weights only where the first-layer unit switches.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Floats
from intervalbench.models.neural.ode.kernel.compiling import inner
from intervalbench.models.neural.ode.kernel.forward import BEFORE, WITHIN
from intervalbench.models.neural.ode.kernel.solver import (
    Network,
    Workspace,
    next_switch,
    signed_inputs,
)
from intervalbench.models.neural.ode.kernel.vectors import (
    FOLDED,
    LANES,
    accumulate,
    aligned_zeros,
    filled,
    load,
    only,
    store,
    total,
)


class GradientSums(NamedTuple):
    """A batch's gradient, and the memory in which it is summed."""

    gradient: Network
    by_drive: Floats
    """The gradient in each row's u. One matrix product turns it into the first layer's."""
    by_first: Floats
    """For each first-layer unit, partial sums of the gradient in a and in c."""


def gradient_sums_for(gradient: Network, rows: int) -> GradientSums:
    """Allocate the sums for a batch of up to this many rows."""
    first = gradient.first.shape[1]
    return GradientSums(gradient, aligned_zeros(rows, first), aligned_zeros(2, first, FOLDED))


@inner
def open_gradient(back: GradientSums, rows: int) -> None:
    """Set the sums to zero for a batch of this many rows."""
    _clear(back.gradient.later[0])
    _clear(back.by_first[0])
    _clear(back.by_first[1])
    _clear(back.by_drive[:rows])
    back.gradient.last[-1] = 0


@inner
def find_output_slopes(
    nodes: NDArray[Any], steps: NDArray[Any], share: float, by_within: float, by_hazard: float
) -> None:
    """Backpropagate one row's loss through its Runge-Kutta steps.

    On entry, each node's ``by_output`` is the derivative of its hazard with respect to the
    network's output. On return it is the derivative of ``share`` times the row's loss.
    ``by_within`` and ``by_hazard`` come from `likelihood.nll_slopes`.
    """
    last = nodes[4 * len(steps)]
    # This is the loss's derivative with respect to H, through H's effect on later hazards.
    by_cumulative = share * by_hazard * last.feedback
    last.by_output *= share * by_hazard
    for index in range(len(steps) - 1, -1, -1):
        n, h, span = 4 * index, steps[index].length, steps[index].span
        first, second, third, fourth = nodes[n], nodes[n + 1], nodes[n + 2], nodes[n + 3]
        direct = by_within if span == WITHIN else 1.0 if span == BEFORE else 0.0
        eighth = (by_cumulative + share * direct) * h / 8
        # Each stage's hazard counts in the step's gain, and in the H of the stages after it.
        by_k4 = eighth
        by_H4 = by_k4 * fourth.feedback
        by_k3 = 3 * eighth + h * by_H4
        by_H3 = by_k3 * third.feedback
        by_k2 = 3 * eighth + h * (by_H3 - by_H4)
        by_H2 = by_k2 * second.feedback
        by_k1 = eighth + h * by_H4 + h / 3 * (by_H2 - by_H3)
        by_cumulative += by_k1 * first.feedback + by_H2 + by_H3 + by_H4
        first.by_output *= by_k1
        second.by_output *= by_k2
        third.by_output *= by_k3
        fourth.by_output *= by_k4


@inner
def add_row(
    network: Network, work: Workspace, back: GradientSums, drives: Floats, slot: int
) -> None:
    """Add one row to the sums. `close_gradient` multiplies in the output's weights."""
    solve, nodes, active = work.solves[slot], work.nodes[slot], work.active[slot]
    drive, by_drive = drives[solve.row], back.by_drive[solve.row]
    weights, by_weights, blocks = network.later[0], back.gradient.later[0], len(drive) // LANES
    for part in range(weights.shape[1] // LANES):
        j = part * LANES
        last = load(network.last, j)
        by_1 = by_H = by_t = filled(0)
        for n in range(solve.node, -1, -1):
            node = nodes[n]
            slopes = only(active[n, blocks + part], filled(node.by_output))
            by_1, by_H, by_t = by_1 + slopes, by_H + slopes * node.H, by_t + slopes * node.t
            # A unit that switches on here is active in the later nodes, so their sums are added.
            # For a unit that switches off they are subtracted.
            for block in range(blocks):
                on = active[n, block]
                # Before node 0, the index wraps round to the node with every unit off.
                switched = on ^ active[n - 1, block]
                while switched:
                    unit, sign, switched = next_switch(block, on, switched)
                    u, a, c = signed_inputs(network, drive, unit, sign)
                    summed = by_weights[unit]
                    store(summed, j, load(summed, j) + by_1 * u + by_H * a + by_t * c)
                    paths = load(weights[unit], j) * last * sign
                    by_drive[unit] += total(paths * by_1)
                    accumulate(back.by_first[0, unit], paths * by_H)
                    accumulate(back.by_first[1, unit], paths * by_t)
        store(by_weights[-1], j, load(by_weights[-1], j) + by_1)
    by_bias = 0.0
    for n in range(solve.node + 1):
        by_bias += nodes[n].by_output
    back.gradient.last[-1] += by_bias


@inner
def close_gradient(network: Network, back: GradientSums) -> None:
    """Finish the gradient from the sums over rows."""
    first, later, last = back.gradient.first, back.gradient.later[0], back.gradient.last
    for which in range(2):
        for unit in range(first.shape[1]):
            whole = np.float32(0)
            for part in back.by_first[which, unit]:
                whole += part
            first[which, unit] = whole
    for j in range(0, later.shape[1], LANES):
        # An active unit's value is linear in its weights, so the gradient of its output weight is
        # the sum of its weights times their gradients.
        values = filled(0)
        for unit in range(len(later)):
            slopes = load(later[unit], j)
            values = values + slopes * load(network.later[0, unit], j)
            store(later[unit], j, slopes * load(network.last, j))
        store(last, j, values)


@inner
def _clear(matrix: Floats) -> None:
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            matrix[row, column] = 0
