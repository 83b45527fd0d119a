"""The hazard network and a Runge-Kutta step, for one row at a time.

For one row, the first layer's input is u + a H + c t, where u comes from the predictors. Until one
of its ReLUs switches, the second layer's input is A + B H + C t for three vectors, and a switch
changes those by one row of the weights. An evaluation therefore costs in proportion to the width,
not to its square. A row starts with every unit off.
"""

import math
from typing import NamedTuple

import numpy as np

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
"""As a share of the time reached. A step this short is accepted whatever its error."""
# The columns of `Workspace.nodes`. The last two are the hazard's slopes in the network's output
# and in H.
CUMULATIVE, TIME, BY_OUTPUT, FEEDBACK = range(4)


class Network(NamedTuple):
    """Single-precision weights, with each hidden layer padded to a whole number of vectors."""

    first: Floats
    """The first layer's weights for H and for t: a and c."""
    later: Floats
    """Each later hidden layer's weights, followed by its bias. These layers have one width."""
    last: Floats
    """One row: the output's weights, followed by its bias."""


class Workspace(NamedTuple):
    """The state of a row's solve, and a record of its evaluations, which are called nodes."""

    lines: Floats
    """A, B and C, and then a row for the input of each later hidden layer."""
    nodes: Floats
    """A row for each node."""
    active: Integers
    """For each node, the units that are on: a set of lanes for each vector of the first two layers.
    The last row has the units that A, B and C stand for."""


def workspace_for(network: Network, nodes: int) -> Workspace:
    first, width = network.first.shape[1], network.later.shape[1]
    layers = 1 + (len(network.later) - first - 1) // (width + 1)
    active = np.zeros((nodes + 1, (first + width) // LANES), dtype=np.uint16)
    return Workspace(aligned_zeros(3 + layers, width), np.zeros((nodes, 4)), active)


@inner
def start_row(network: Network, work: Workspace) -> None:
    """Switch every unit of the first layer off."""
    for j in range(0, network.later.shape[1], LANES):
        store(work.lines, 0, j, load(network.later, network.first.shape[1], j))
        store(work.lines, 1, j, filled(0))
        store(work.lines, 2, j, filled(0))
    for block in range(work.active.shape[1]):
        work.active[-1, block] = 0


@inner
def hazard(
    network: Network, work: Workspace, drives: Floats, row: int, H: float, t: float, node: int
) -> float:
    """f(H, t, x), where ``drives[row]`` is u. The evaluation is recorded as this node."""
    (first, later, last), (lines, nodes, active) = network, work
    blocks, width, read = first.shape[1] // LANES, later.shape[1], min(H, LARGEST_INPUT)
    Hs, ts = filled(read), filled(t)
    for block in range(blocks):
        i = block * LANES
        on = positive_lanes(load(drives, row, i) + load(first, 1, i) * ts + load(first, 0, i) * Hs)
        switched = on ^ active[-1, block]
        active[-1, block] = active[node, block] = on
        while switched:
            lane = first_lane(switched)
            switched &= switched - 1
            unit, sign = i + lane, np.float32(2 * (on >> lane & 1) - 1)
            u = filled(sign * drives[row, unit])
            a, c = filled(sign * first[0, unit]), filled(sign * first[1, unit])
            for j in range(0, width, LANES):
                weights = load(later, unit, j)
                store(lines, 0, j, load(lines, 0, j) + weights * u)
                store(lines, 1, j, load(lines, 1, j) + weights * a)
                store(lines, 2, j, load(lines, 2, j) + weights * c)

    output = output_slope = filled(0)
    for j in range(0, width, LANES):
        slopes = load(lines, 1, j)
        inputs = load(lines, 0, j) + load(lines, 2, j) * ts + slopes * Hs
        store(lines, 3, j, inputs)
        on = positive_lanes(inputs)
        active[node, blocks + j // LANES] = on
        weights = only(on, load(last, 0, j))
        output, output_slope = output + weights * inputs, output_slope + weights * slopes
    z = total(output) if len(lines) == 4 else _deep_output(network, lines)
    value, by_output = _softplus(np.float64(z + last[0, width]))
    nodes[node, CUMULATIVE], nodes[node, TIME], nodes[node, BY_OUTPUT] = read, t, by_output
    nodes[node, FEEDBACK] = by_output * total(output_slope) if H < LARGEST_INPUT else 0.0
    return value


@inner
def _deep_output(network: Network, lines: Floats) -> float:
    """The output, less its bias, through the layers after the second. Training has none."""
    later, width, top = network.later, network.later.shape[1], network.first.shape[1] + 1
    for layer in range(4, len(lines)):
        for j in range(0, width, LANES):
            store(lines, layer, j, load(later, top + width, j))
        for i in range(0, width, LANES):
            on = positive_lanes(load(lines, layer - 1, i))
            while on:
                unit = i + first_lane(on)
                on &= on - 1
                value = filled(lines[layer - 1, unit])
                for j in range(0, width, LANES):
                    weights = load(later, top + unit, j)
                    store(lines, layer, j, load(lines, layer, j) + weights * value)
        top += width + 1
    output = filled(0)
    for j in range(0, width, LANES):
        inputs = load(lines, len(lines) - 1, j)
        output = output + only(positive_lanes(inputs), inputs) * load(network.last, 0, j)
    return total(output)


@inner
def step(
    network: Network,
    work: Workspace,
    drives: Floats,
    row: int,
    H: float,
    t: float,
    h: float,
    k1: float,
    node: int,
) -> tuple[float, float, float]:
    """One step of Kutta's 3/8 rule from ``node``, whose hazard is ``k1``, recorded as four more.

    Returns the gain in H, an estimate of its error, and the hazard at the step's end.
    """
    third = h / 3
    k2 = hazard(network, work, drives, row, H + third * k1, t + third, node + 1)
    k3 = hazard(network, work, drives, row, H - third * k1 + h * k2, t + 2 * third, node + 2)
    k4 = hazard(network, work, drives, row, H + h * (k1 - k2) + h * k3, t + h, node + 3)
    gain = h / 8 * (k1 + 3 * (k2 + k3) + k4)
    k5 = hazard(network, work, drives, row, H + gain, t + h, node + 4)
    # This is the distance to the rule's third-order companion.
    error = h / 24 * (abs(k1 - 3 * k2 + 3 * k3 - k5) + 3 * abs(k4 - k5))
    # That estimate is 0 by chance where h df/dH is 2, so the hazard's curvature counts too.
    return gain, error + h / 400 * abs(k1 - k2 - k3 + k5), k5


@inner
def error_scale(H: float, gain: float) -> float:
    """What a step's error is measured against: H, and up to 20 times more as S nears 0."""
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
    """Softplus and its slope. Each evaluation waits for the last, and exp and log are slow."""
    place = (z + _REACH) * _PIECES_A_UNIT
    if 0 <= place < len(_PIECES):
        piece = int(place)
        x = place - piece
        c0, c1, c2, c3 = _PIECES[piece, 0], _PIECES[piece, 1], _PIECES[piece, 2], _PIECES[piece, 3]
        return c0 + c1 * x + x * x * (c2 + c3 * x), (
            c1 + x * (2 * c2 + 3 * c3 * x)
        ) * _PIECES_A_UNIT
    if z > 0:
        return z, 1.0
    return math.exp(z), math.exp(z)
