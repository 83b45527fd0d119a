"""Predicted curves: an adaptive solve of each row on its own, with monotone dense output.

A row's steps depend on that row alone, so its curve is the same whichever other rows and times
are asked for.
"""

import math

import numpy as np

from intervalbench.arrays import Curves, Floats, Integers
from intervalbench.models.neural.ode.kernel.compiling import compiled, inner
from intervalbench.models.neural.ode.kernel.solver import (
    SHORTEST_STEP,
    Network,
    Workspace,
    error_scale,
    hazard,
    next_length,
    start_row,
    step,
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
    drives[:, : first.shape[1]] = X @ first[2:] + (bias + origin * first[1])

    def curves(times: Floats) -> Floats:
        times, result = np.array(times, order="C"), np.empty((len(X), times.shape[1]))
        # A stable sort is quick on times that are already in order, as most are.
        order = np.argsort(times, kind="stable")
        if not _solve(network, workspace_for(network, 5), drives, times, order, result):
            raise FloatingPointError("The hazard network overflowed.")
        return result

    return curves


def _network(weights: dict[str, Floats]) -> Network:
    (first, _), *later, (last, last_bias) = layers_of(weights)
    # The solver needs a second layer, and one that copies the first changes nothing.
    later = later or [(np.eye(len(last)), np.zeros((1, len(last))))]
    width = padded(max(weight.shape[1] for weight, _ in later))
    inputs = [padded(first.shape[1])] + [width] * (len(later) - 1)
    network = Network(
        aligned_zeros(2, inputs[0]),
        aligned_zeros(sum(inputs) + len(inputs), width),
        aligned_zeros(1, width + 1),
    )
    network.first[corner(first[:2])] = first[:2]
    layers = np.split(network.later, np.cumsum(np.add(inputs, 1))[:-1])
    for layer, (weight, bias) in zip(layers, later, strict=True):
        layer[corner(weight)], layer[-1:][corner(bias)] = weight, bias
    network.last[corner(last.T)], network.last[:, -1:] = last.T, last_bias
    return network


@compiled
def _solve(
    network: Network, work: Workspace, drives: Floats, times: Floats, order: Integers, out: Floats
) -> bool:
    """Write each row's H at its times to ``out``. Returns False if the network overflowed."""
    for row in range(len(drives)):
        own = min(row, len(times) - 1)
        t, H, h, done, node = 0.0, 0.0, LONGEST_STEP / 4, 0, np.intp(0)
        start_row(network, work)
        k1 = hazard(network, work, drives, row, H, t, node)
        while done < times.shape[1]:
            gain, error, k5 = step(network, work, drives, row, H, t, h, k1, node)
            excess = error / (ABSOLUTE_ERROR + RELATIVE_ERROR * error_scale(H, gain))
            if math.isnan(excess):
                return False
            if excess <= 1 or h <= SHORTEST_STEP * t:
                while done < times.shape[1] and times[own, order[own, done]] <= t + h:
                    column = order[own, done]
                    fraction = (times[own, column] - t) / h
                    out[row, column] = H + _monotone_cubic(fraction, gain, h * k1, h * k5)
                    done += 1
                t, H, k1 = t + h, H + gain, k5
            h = min(next_length(h, excess), max(LONGEST_STEP, t / 8))
    return True


@inner
def _monotone_cubic(fraction: float, gain: float, first_slope: float, last_slope: float) -> float:
    """Hermite's cubic from 0 to ``gain``. Slopes of at most three times that keep it rising."""
    low, high = min(first_slope / 3, gain), gain - min(last_slope / 3, gain)
    rest, squared = 1 - fraction, fraction * fraction
    return min(gain, fraction * (3 * rest * (rest * low + fraction * high) + squared * gain))
