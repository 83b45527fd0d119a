"""The hazard network and a Runge-Kutta step, with steps of its own for each row.

For one row, the first layer's input is u + a H + c t, where u comes from the predictors. Until one
of its ReLUs switches, the second layer's input is A + B H + C t for three vectors, and a switch
changes those by one row of the weights. An evaluation therefore costs in proportion to the width,
not to its square. A row starts with every unit off.

Each evaluation of a row must wait for the one before, so a small group of rows takes each stage
together, and the processor overlaps their work.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Floats, Integers
from intervalbench.models.neural.ode.kernel.compiling import inner
from intervalbench.models.neural.ode.kernel.vectors import (
    LANES,
    aligned_zeros,
    filled,
    first_lane,
    load,
    only,
    positive_lanes,
    store,
    total,
)
from intervalbench.models.neural.ode.network import LARGEST_INPUT

SHORTEST_STEP = 1e-12
"""A step shorter than this share of the time reached is accepted whatever its error."""
GROUP = 8

NODE = np.dtype(
    [
        ("H", "f4"),
        ("t", "f4"),
        ("hazard", "f8"),
        ("by_output", "f8"),  # The hazard's slope in the network's output.
        ("feedback", "f8"),  # The hazard's slope in H.
    ]
)
"""One evaluation of the network."""
SOLVE = np.dtype(
    [
        ("row", "u4"),
        ("node", "u4"),  # The node at t, from which the next step starts.
        ("latest", "u4"),  # The node that was evaluated last, which A, B and C stand for.
        ("pending", "u4"),  # The node to evaluate next.
        ("t", "f8"),
        ("H", "f8"),
        ("h", "f8"),  # The length of the next step.
    ]
)
"""The state of one row's solve."""
# Kutta's 3/8 rule, with a row for each of stages 2 to 4 and one for the step's result. A row holds
# the weights of the earlier stages' hazards, and then the time as a share of the step.
_STAGES = np.array(
    [
        [1 / 3, 0, 0, 0, 1 / 3],
        [-1 / 3, 1, 0, 0, 2 / 3],
        [1, -1, 1, 0, 1],
        [1 / 8, 3 / 8, 3 / 8, 1 / 8, 1],
    ]
)


class Network(NamedTuple):
    """Single-precision weights, whose rows are padded with zeros to whole vectors."""

    first: Floats
    """The first layer's weights for H and for t: a and c."""
    later: Floats
    """For each later hidden layer, a row of weights for each input, and lastly its bias."""
    last: Floats
    """The output's weights, followed by its bias."""


class Workspace(NamedTuple):
    """A group of rows being solved. Each has a slot, along the first axis of every array."""

    solves: NDArray[Any]
    nodes: NDArray[Any]
    lines: Floats
    """A, B and C, and then the input of each later layer, if there are several."""
    active: Integers
    """For each node, bit masks of the active units: those of the first layer, then the second."""
    live: Integers
    """The slots whose rows are not yet finished, at the front of this array."""
    origin: float
    """The network's time when H is 0. A solve's t counts from there."""


def workspace_for(network: Network, origin: float, steps: int) -> Workspace:
    """Allocate a workspace that records this many steps of each row."""
    first, (layers, _, width) = network.first.shape[1], network.later.shape
    # The last node is never evaluated, so it stands for a network with every unit off.
    shape = GROUP, 4 * steps + 2
    return Workspace(
        solves=np.zeros(GROUP, SOLVE),
        nodes=np.zeros(shape, NODE),
        lines=aligned_zeros(GROUP, 3 + layers, width),
        active=np.zeros((*shape, (first + width) // LANES), dtype=np.int64),
        live=np.zeros(GROUP, dtype=np.uint8),
        origin=origin,
    )


@inner
def start_group(network: Network, work: Workspace, drives: Floats, first_row: int) -> int:
    """Evaluate node 0 of the next rows, whose u are in ``drives``. Returns how many there are."""
    count, bias = min(GROUP, len(drives) - first_row), network.later[0, -1]
    for slot in range(count):
        solve, node, lines = work.solves[slot], work.nodes[slot, 0], work.lines[slot]
        solve.row, solve.latest, work.live[slot] = first_row + slot, work.nodes.shape[1] - 1, slot
        solve.node = solve.pending = 0
        solve.t = solve.H = 0.0
        node.H, node.t = 0.0, work.origin
        for j in range(0, len(bias), LANES):
            store(lines[0], j, load(bias, j))
            store(lines[1], j, filled(0))
            store(lines[2], j, filled(0))
    _evaluate(network, work, drives, count)
    return count


@inner
def try_steps(network: Network, work: Workspace, drives: Floats, count: int) -> None:
    """Evaluate the four further nodes of the next step of each live row."""
    for stage in range(4):
        weights = _STAGES[stage]
        for index in range(count):
            slot = work.live[index]
            solve, nodes = work.solves[slot], work.nodes[slot]
            mean = 0.0
            for earlier in range(stage + 1):
                mean += weights[earlier] * nodes[solve.node + earlier].hazard
            solve.pending = solve.node + stage + 1
            node = nodes[solve.pending]
            node.H = min(solve.H + solve.h * mean, LARGEST_INPUT)
            node.t = work.origin + solve.t + solve.h * weights[4]
        _evaluate(network, work, drives, count)


@inner
def step_result(solve: Any, nodes: NDArray[Any]) -> tuple[float, float]:
    """The increase of H in the step that was tried, and an estimate of its error."""
    n, h = solve.node, solve.h
    k1, k2, k3 = nodes[n].hazard, nodes[n + 1].hazard, nodes[n + 2].hazard
    k4, k5 = nodes[n + 3].hazard, nodes[n + 4].hazard
    # The error estimate is the difference from an embedded third-order rule.
    error = (abs(k1 - 3 * k2 + 3 * k3 - k5) + 3 * abs(k4 - k5)) * (1 / 24)
    # That estimate is 0 by chance where h df/dH is 2, so the hazard's curvature counts too.
    error += abs(k1 - k2 - k3 + k5) * (1 / 400)
    return h * (k1 + 3 * (k2 + k3) + k4) / 8, h * error


@inner
def _evaluate(network: Network, work: Workspace, drives: Floats, count: int) -> None:
    """Evaluate the hazard and its derivatives at each unfinished row's pending node."""
    for index in range(count):
        _find_active(network, work, drives, work.live[index])
    for index in range(count):
        _find_output(network, work, drives, work.live[index])
    for index in range(count):
        slot = work.live[index]
        node = work.nodes[slot, work.solves[slot].latest]
        node.hazard, node.by_output = _softplus(node.hazard)
        node.feedback = node.feedback * node.by_output if node.H < LARGEST_INPUT else 0.0


@inner
def _find_active(network: Network, work: Workspace, drives: Floats, slot: int) -> None:
    solve = work.solves[slot]
    node, on = work.nodes[slot, solve.pending], work.active[slot, solve.pending]
    u, a, c = drives[solve.row], network.first[0], network.first[1]
    H, t = filled(node.H), filled(node.t)
    for block in range(len(u) // LANES):
        i = block * LANES
        on[block] = positive_lanes(load(u, i) + load(c, i) * t + load(a, i) * H)


@inner
def next_switch(block: int, on: int, switched: int) -> tuple[np.uint32, np.float32, int]:
    """Take the first unit from the bit mask ``switched``.

    Returns its index, 1 if it switched on or -1 if it switched off, and the mask without it.
    """
    lane = first_lane(switched)
    sign = np.float32(2 * (on >> lane & 1) - 1)
    return np.uint32(block * LANES + lane), sign, switched & (switched - 1)


@inner
def signed_inputs(network: Network, drive: Floats, unit: int, sign: float) -> tuple[Any, Any, Any]:
    """One unit's u, a and c, times ``sign``, each in every lane of a vector."""
    a, c = network.first[0, unit], network.first[1, unit]
    return filled(sign * drive[unit]), filled(sign * a), filled(sign * c)


@inner
def _find_output(network: Network, work: Workspace, drives: Floats, slot: int) -> None:
    """Bring A, B and C from the latest node to the pending one, and find the network's output.

    The output and its slope in H stand in for the node's hazard and feedback until Softplus.
    """
    solve, lines, last = work.solves[slot], work.lines[slot], network.last
    earlier, now = work.active[slot, solve.latest], work.active[slot, solve.pending]
    node, drive = work.nodes[slot, solve.pending], drives[solve.row]
    blocks, output, slope = len(drive) // LANES, np.float32(0), np.float32(0)
    for part in range(lines.shape[1] // LANES):
        j = part * LANES
        A, B, C = load(lines[0], j), load(lines[1], j), load(lines[2], j)
        for block in range(blocks):
            on = now[block]
            switched = on ^ earlier[block]
            while switched:
                unit, sign, switched = next_switch(block, on, switched)
                u, a, c = signed_inputs(network, drive, unit, sign)
                weights = load(network.later[0, unit], j)
                A, B, C = A + weights * u, B + weights * a, C + weights * c
        store(lines[0], j, A)
        store(lines[1], j, B)
        store(lines[2], j, C)
        inputs = A + C * node.t + B * node.H
        now[blocks + part] = lanes = positive_lanes(inputs)
        weights = only(lanes, load(last, j))
        output, slope = output + total(weights * inputs), slope + total(weights * B)
    if len(network.later) > 1:
        output = _deep_output(network, lines, node.H, node.t)
    solve.latest, node.hazard, node.feedback = solve.pending, output + last[-1], slope


@inner
def _deep_output(network: Network, lines: Floats, H: float, t: float) -> np.float32:
    """The output, without its bias, of a network with over two hidden layers. Only prediction uses
    this."""
    width = lines.shape[1]
    for j in range(0, width, LANES):
        store(lines[3], j, load(lines[0], j) + load(lines[2], j) * t + load(lines[1], j) * H)
    for layer in range(1, len(network.later)):
        earlier, weights = lines[2 + layer], network.later[layer]
        for j in range(0, width, LANES):
            inputs = load(weights[-1], j)
            for block in range(width // LANES):
                on = positive_lanes(load(earlier, block * LANES))
                while on:
                    unit, _, on = next_switch(block, on, on)
                    inputs = inputs + load(weights[unit], j) * earlier[unit]
            store(lines[3 + layer], j, inputs)
    output = filled(0)
    for j in range(0, width, LANES):
        values = load(lines[-1], j)
        output = output + only(positive_lanes(values), values) * load(network.last, j)
    return total(output)


@inner
def error_scale(H: float, gain: float) -> float:
    """The scale for a step's relative error. It is H, eased by up to 20 times as S nears 0."""
    return (H + gain) * max(1.0, min(H, 20.0))


@inner
def next_length(h: float, excess: float) -> float:
    """The step to try after one of length ``h``, whose error was ``excess`` times the limit."""
    return h * min(4.0, max(0.2, 0.85 / math.sqrt(math.sqrt(excess))))


_REACH, _PIECES_A_UNIT = 24, 16


def _softplus_pieces() -> Floats:
    """Hermite's cubic for each short piece of Softplus, with a relative error of 4e-8."""
    z = np.linspace(-_REACH, _REACH, 2 * _REACH * _PIECES_A_UNIT + 1)
    values, slopes = np.logaddexp(0, z), 1 / (1 + np.exp(-z)) / _PIECES_A_UNIT
    rise, first, last = np.diff(values), slopes[:-1], slopes[1:]
    return np.column_stack(
        [values[:-1], first, 3 * rise - 2 * first - last, first + last - 2 * rise]
    )


_PIECES = _softplus_pieces()


@inner
def _softplus(z: float) -> tuple[float, float]:
    """Softplus and its slope. A table is several times faster than exp and log."""
    place = (z + _REACH) * _PIECES_A_UNIT
    if 0 <= place < len(_PIECES):
        piece = np.uint32(place)
        x = place - piece
        c0, c1, c2, c3 = _PIECES[piece, 0], _PIECES[piece, 1], _PIECES[piece, 2], _PIECES[piece, 3]
        return c0 + c1 * x + x * x * (c2 + c3 * x), (
            c1 + x * (2 * c2 + 3 * c3 * x)
        ) * _PIECES_A_UNIT
    if z > 0:
        return z, 1.0
    return math.exp(z), math.exp(z)
