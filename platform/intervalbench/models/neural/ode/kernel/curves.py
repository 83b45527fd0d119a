"""Predicted curves: an adaptive solve of each row on its own, with monotone dense output.

A row's steps depend on that row alone, so its curve is the same whichever other rows and times
are asked for.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from intervalbench.arrays import Curves, Floats, Integers
from intervalbench.errors import InputError
from intervalbench.models.neural.ode.kernel.compiling import compiled, inner
from intervalbench.models.neural.ode.kernel.solver import (
    GROUP,
    SHORTEST_STEP,
    Network,
    Workspace,
    error_scale,
    next_length,
    start_group,
    step_result,
    try_steps,
    workspace_for,
)
from intervalbench.models.neural.ode.kernel.vectors import aligned_zeros, padded
from intervalbench.models.neural.weights import corner, layers_of

RELATIVE_ERROR = 1e-4
ABSOLUTE_ERROR = 2e-7
LONGEST_STEP = 1.0


def adaptive_curves(X: Floats, weights: dict[str, Floats], origin: float) -> Curves:
    """One network's H, at times since ``origin`` in the network's own unit."""
    first, bias = layers_of(weights)[0]
    network = _network(weights)
    drives = aligned_zeros(len(X), network.first.shape[1])
    drives[:, : first.shape[1]] = X @ first[2:] + bias

    def curves(times: Floats) -> Floats:
        times, result = np.array(times, order="C"), np.empty((len(X), times.shape[1]))
        # A stable sort is quick on times that are already in order, as most are.
        order = np.argsort(times, kind="stable")
        work, done = workspace_for(network, origin, steps=1), np.empty(GROUP, dtype=np.uint32)
        if not _solve(network, work, drives, times, order, done, result):
            raise FloatingPointError("The hazard network overflowed.")
        return result

    return curves


def _network(weights: dict[str, Floats]) -> Network:
    """The weights in the padded layout that the compiled solver reads."""
    layers = layers_of(weights)
    # Compiled code checks no bounds, and these weights may have come from a file.
    if any(a.shape[1] != len(b) for (a, _), (b, _) in pairwise(layers)):
        raise InputError("The model is damaged: its layers' sizes don't match.")
    (first, _), *later, (last, last_bias) = layers
    # The solver needs a second layer, and one that copies the first changes nothing.
    later = later or [(np.eye(len(last)), np.zeros((1, len(last))))]
    width = padded(max(weight.shape[1] for weight, _ in later))
    inputs = max(len(weight) for weight, _ in later)
    network = Network(
        aligned_zeros(2, padded(first.shape[1])),
        aligned_zeros(len(later), inputs + 1, width),
        aligned_zeros(width + 1),
    )
    network.first[corner(first[:2])] = first[:2]
    for layer, (weight, bias) in zip(network.later, later, strict=True):
        layer[corner(weight)], layer[-1:][corner(bias)] = weight, bias
    network.last[: len(last)], network.last[-1] = last[:, 0], last_bias.item()
    return network


@compiled
def _solve(
    network: Network,
    work: Workspace,
    drives: Floats,
    times: Floats,
    order: Integers,
    done: Integers,
    out: Floats,
) -> bool:
    """Write each row's H at its times to ``out``. Returns False if the network overflowed.

    ``done`` counts, for each slot, the requested times that have been written.
    """
    for first_row in range(0, len(drives), GROUP):
        count = start_group(network, work, drives, first_row)
        for slot in range(count):
            work.solves[slot].h, done[slot] = LONGEST_STEP / 4, 0
        while count:
            try_steps(network, work, drives, count)
            tried, count = count, 0
            for index in range(tried):
                slot = work.live[index]
                solve, nodes = work.solves[slot], work.nodes[slot]
                gain, error = step_result(solve, nodes)
                excess = error / (ABSOLUTE_ERROR + RELATIVE_ERROR * error_scale(solve.H, gain))
                if math.isnan(excess):
                    return False
                if excess <= 1 or solve.h <= SHORTEST_STEP * solve.t:
                    own = min(solve.row, len(times) - 1)
                    done[slot] = _accept(
                        solve, nodes, gain, times[own], order[own], done[slot], out[solve.row]
                    )
                solve.h = min(next_length(solve.h, excess), max(LONGEST_STEP, solve.t / 8))
                work.live[count] = slot
                count += done[slot] < times.shape[1]
    return True


@inner
def _accept(
    solve: Any, nodes: Any, gain: float, times: Floats, order: Integers, done: int, out: Floats
) -> int:
    """Take the step that was tried, write H at the times in it, and return how many are done."""
    t, H, h = solve.t, solve.H, solve.h
    first_slope, last_slope = h * nodes[0].hazard, h * nodes[4].hazard
    while done < len(times) and times[order[done]] <= t + h:
        fraction = (times[order[done]] - t) / h
        out[order[done]] = H + _monotone_cubic(fraction, gain, first_slope, last_slope)
        done += 1
    solve.t, solve.H, nodes[0].hazard = t + h, H + gain, nodes[4].hazard
    return done


@inner
def _monotone_cubic(fraction: float, gain: float, first_slope: float, last_slope: float) -> float:
    """Hermite's cubic from 0 to ``gain``. Slopes of at most three times that keep it rising."""
    low, high = min(first_slope / 3, gain), gain - min(last_slope / 3, gain)
    rest, squared = 1 - fraction, fraction * fraction
    return min(gain, fraction * (3 * rest * (rest * low + fraction * high) + squared * gain))
