"""One row's solve and gradient, by one warp.

Every lane follows the row's steps for itself, and all of them reach the same decisions. So they may
write a node at the same time, since they write the same values.
"""

import math
from typing import Any

import numpy as np

from intervalbench.models.neural.ode.gpu.memory import MASKS, Network, Trace
from intervalbench.models.neural.ode.gpu.warp import (
    LANES,
    MOST_PARTS,
    at,
    cuda,
    from_cpu_kernel,
    lanes_where,
    on_gpu,
    sum_of_lanes,
    this_lane,
)
from intervalbench.models.neural.ode.kernel.forward import (
    BEFORE,
    PROGRESS,
    TOLERANCE,
    WITHIN,
    end_step,
    start_row,
)
from intervalbench.models.neural.ode.kernel.solver import SOLVE, place_stage
from intervalbench.models.neural.ode.network import LARGEST_INPUT

_start_row, _place_stage, _end_step = map(from_cpu_kernel, (start_row, place_stage, end_step))
# A lane holds its own element of each part of these vectors in registers, as the rows of one array.
_u, _a, _c, _last, _A, _B, _C = range(7)
_ZERO, _ONE = np.float32(0), np.float32(1)


@on_gpu
def solve_row(
    network: Network, trace: Trace, drive: Any, ends: Any, origin: float
) -> tuple[float, float, int, bool]:
    """Solve a row to its last endpoint.

    Returns H(left) - H(entry), H(right) - H(left), the last node's index, and whether every step
    met the tolerance.
    """
    solve, progress = cuda.local.array(1, SOLVE)[0], cuda.local.array(1, PROGRESS)[0]
    first, _, second, last, width = network
    nodes, _, steps = trace
    held, masks = (
        cuda.local.array((7, MOST_PARTS), np.float32),
        cuda.local.array(MOST_PARTS, np.uint32),
    )
    for part in range(MOST_PARTS):
        masks[part] = held[_B, part] = held[_C, part] = 0
        unit = part * LANES + this_lane()
        if unit < width:
            held[_u, part], held[_last, part] = drive[at(unit)], last[at(unit)]
            held[_a, part], held[_c, part] = first[at(unit)], first[at(width + unit)]
            held[_A, part] = second[at(width * width + unit)]
    solve.node = solve.pending = 0
    solve.t = solve.H = 0.0
    nodes[0].H, nodes[0].t = 0.0, origin
    _start_row(solve, progress, steps, ends)
    # Node 0 and every stage go through one call of `_evaluate`, which keeps the code small.
    stage, accurate = 0, True
    while True:
        _evaluate(network, trace, held, masks, drive, solve.pending)
        if stage == 4:
            goes_on, within_tolerance = _end_step(solve, progress, nodes, steps, ends, TOLERANCE)
            stage, accurate = 0, accurate and within_tolerance
            if not goes_on:
                return progress.gains[BEFORE], progress.gains[WITHIN], solve.node, accurate
        _place_stage(solve, nodes, stage, origin)
        stage += 1


@on_gpu
def _evaluate(
    network: Network, trace: Trace, held: Any, masks: Any, drive: Any, index: int
) -> None:
    """Bring A, B and C to a node, and find the hazard there and its derivatives.

    ``masks`` has the first layer's active units at the node before, and is brought up to date.
    """
    first, _, second, last, width = network
    nodes, active, _ = trace
    node = nodes[index]
    H, t = node.H, node.t
    for part in range(MOST_PARTS):
        if part * LANES < width:
            on = lanes_where(held[_u, part] + held[_c, part] * t + held[_a, part] * H > _ZERO)
            switched = np.uint32(on ^ masks[part])
            masks[part] = active[at(index * MASKS + part)] = on
            while switched:
                unit, sign, switched = _next_switch(part, on, switched)
                u, a, c = _signed_inputs(first, width, drive, unit, sign)
                for j in range(MOST_PARTS):
                    if j * LANES < width:
                        weight = second[at(unit * width + j * LANES + this_lane())]
                        held[_A, j] += weight * u
                        held[_B, j] += weight * a
                        held[_C, j] += weight * c
    output = slope = _ZERO
    for part in range(MOST_PARTS):
        if part * LANES < width:
            value = held[_A, part] + held[_C, part] * t + held[_B, part] * H
            active[at(index * MASKS + MOST_PARTS + part)] = lanes_where(value > _ZERO)
            weight = held[_last, part] if value > _ZERO else _ZERO
            output, slope = output + weight * value, slope + weight * held[_B, part]
    output, slope = sum_of_lanes(output) + last[at(width)], sum_of_lanes(slope)
    # This form of Softplus and its slope can't overflow, and it passes NaN on.
    small = math.exp(-abs(output))
    by_output = (_ONE if output > _ZERO else small) / (_ONE + small)
    node.hazard = (output if output > _ZERO else _ZERO) + math.log1p(small)
    node.by_output = by_output
    node.feedback = slope * by_output if np.float32(LARGEST_INPUT) > H else _ZERO


@on_gpu
def add_row(
    network: Network, gradient: Network, trace: Trace, last_node: int, drive: Any, by_drive: Any
) -> None:
    """Add a row to the gradient, once `find_output_slopes` has been through its nodes.

    As on the CPU, `close_gradient` multiplies in the output's weights.
    """
    by_1 = cuda.local.array(MOST_PARTS, np.float32)
    by_H = cuda.local.array(MOST_PARTS, np.float32)
    by_t = cuda.local.array(MOST_PARTS, np.float32)
    own_last = cuda.local.array(MOST_PARTS, np.float32)
    first, _, second, last, width = network
    nodes, active, _ = trace
    by_first, _, by_second, by_last, _ = gradient
    lane, by_bias = this_lane(), _ZERO
    for part in range(MOST_PARTS):
        by_1[part] = by_H[part] = by_t[part] = 0
        if part * LANES < width:
            own_last[part] = last[at(part * LANES + lane)]
            by_drive[at(part * LANES + lane)] = 0
    cuda.syncwarp()
    for index in range(last_node, -1, -1):
        node, masks = nodes[at(index)], index * MASKS
        by_output, H, t = np.float32(node.by_output), node.H, node.t
        by_bias += by_output
        for part in range(MOST_PARTS):
            if part * LANES < width and active[at(masks + MOST_PARTS + part)] >> lane & 1:
                by_1[part] += by_output
                by_H[part] += by_output * H
                by_t[part] += by_output * t
        for part in range(width // LANES):
            on = active[at(masks + part)]
            # Before node 0, every unit is off.
            switched = np.uint32(on ^ active[at(masks - MASKS + part)]) if index else on
            while switched:
                unit, sign, switched = _next_switch(part, on, switched)
                u, a, c = _signed_inputs(first, width, drive, unit, sign)
                by_u = by_a = by_c = _ZERO
                for j in range(MOST_PARTS):
                    if j * LANES < width:
                        place = at(unit * width + j * LANES + lane)
                        change = by_1[j] * u + by_H[j] * a + by_t[j] * c
                        cuda.atomic.add(by_second, place, change)
                        path = second[place] * own_last[j]
                        by_u += path * by_1[j]
                        by_a += path * by_H[j]
                        by_c += path * by_t[j]
                by_u, by_a, by_c = sum_of_lanes(by_u), sum_of_lanes(by_a), sum_of_lanes(by_c)
                if lane == 0:
                    cuda.atomic.add(by_drive, at(unit), sign * by_u)
                    cuda.atomic.add(by_first, at(unit), sign * by_a)
                    cuda.atomic.add(by_first, at(width + unit), sign * by_c)
    for part in range(MOST_PARTS):
        if part * LANES < width:
            cuda.atomic.add(by_second, at(width * width + part * LANES + lane), by_1[part])
    if lane == 0:
        cuda.atomic.add(by_last, at(width), by_bias)


@on_gpu
def _next_switch(part: int, on: np.uint32, switched: np.uint32) -> tuple[int, np.float32, Any]:
    """Take a unit from the mask: its index, 1 or -1 as it came on or went off, and the rest."""
    lane = cuda.ffs(switched) - 1
    sign = _ONE if on >> lane & 1 else -_ONE
    return part * LANES + lane, sign, np.uint32(switched & (switched - 1))


@on_gpu
def _signed_inputs(
    first: Any, width: int, drive: Any, unit: int, sign: float
) -> tuple[Any, Any, Any]:
    a, c = first[at(unit)], first[at(width + unit)]
    return sign * drive[at(unit)], sign * a, sign * c
