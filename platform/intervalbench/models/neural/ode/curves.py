"""Predicted curves: an adaptive solve of each row on its own, with monotone dense output.

A row's steps depend on that row alone, so its curve is the same whichever other rows and times
are asked for.
"""

import math

import numpy as np
from numba import njit

from intervalbench.arrays import Curves, Floats, Integers
from intervalbench.models.neural.ode.network import LARGEST_INPUT
from intervalbench.models.neural.weights import layers_of

RELATIVE_ERROR = 5e-5
ABSOLUTE_ERROR = 1e-7
LONGEST_STEP = 0.25
SHORTEST_STEP = 1e-12

Network = tuple[Floats, Floats, Integers]
"""The first layer's rows for H and t; each later layer's bias and weights, flat; the widths."""


def adaptive_curves(X: Floats, weights: dict[str, Floats], origin: float) -> Curves:
    """One network's H, at times since ``origin`` in the network's own unit."""
    (first, bias), *later = layers_of(weights)
    drives = X @ first[2:] + (bias + origin * first[1])
    network = (
        first[:2].copy(),
        np.concatenate([part.ravel() for weight, bias in later for part in (bias, weight)]),
        np.array([len(weight) for weight, _ in later] + [1]),
    )
    return lambda times: _solve(network, drives, np.ascontiguousarray(times), np.argsort(times))


@njit(cache=True, fastmath={"contract", "reassoc"}, error_model="numpy")
def _hazard(network: Network, drive: Floats, H: float, t: float, scratch: Floats) -> float:
    first, later, widths = network
    values, outputs, H = scratch[0], scratch[1], min(H, LARGEST_INPUT)
    for i in range(widths[0]):
        values[i] = drive[i] + H * first[0, i] + t * first[1, i]
    at = 0
    for layer in range(len(widths) - 2):
        width = widths[layer + 1]
        for j in range(width):
            outputs[j] = later[at + j]
        for i in range(widths[layer]):
            at += width
            value = values[i]
            if value > 0:
                row = later[at : at + width]
                for j in range(width):
                    outputs[j] += value * row[j]
        at += width
        values, outputs = outputs, values
    z, row = later[at], later[at + 1 :]
    for i in range(len(row)):
        z += max(values[i], 0.0) * row[i]
    return max(z, 0.0) + math.log1p(math.exp(-abs(z)))


@njit(cache=True, error_model="numpy")
def _solve(network: Network, drives: Floats, times: Floats, order: Integers) -> Floats:
    """Kutta's 3/8 rule, whose third-order companion gives each step's error."""
    result = np.empty((len(drives), times.shape[1]))
    scratch = np.empty((2, network[2].max()))
    for row, drive in enumerate(drives):
        own = min(row, len(times) - 1)
        t, H, h, done = 0.0, 0.0, LONGEST_STEP / 4, 0
        k1 = _hazard(network, drive, H, t, scratch)
        while done < times.shape[1]:
            k2 = _hazard(network, drive, H + h * k1 / 3, t + h / 3, scratch)
            k3 = _hazard(network, drive, H + h * (k2 - k1 / 3), t + 2 * h / 3, scratch)
            k4 = _hazard(network, drive, H + h * (k1 - k2 + k3), t + h, scratch)
            gain = h * (k1 + 3 * (k2 + k3) + k4) / 8
            k5 = _hazard(network, drive, H + gain, t + h, scratch)
            error = h * (abs(k1 - 3 * k2 + 3 * k3 - k5) + 3 * abs(k4 - k5)) / 24
            excess = error / (ABSOLUTE_ERROR + RELATIVE_ERROR * (H + gain) * max(1.0, min(H, 20.0)))
            if not excess > 1 or h <= SHORTEST_STEP * t:
                while done < times.shape[1] and times[own, order[own, done]] <= t + h:
                    column = order[own, done]
                    fraction = (times[own, column] - t) / h
                    result[row, column] = H + _monotone_cubic(fraction, gain, h * k1, h * k5)
                    done += 1
                t, H, k1 = t + h, H + gain, k5
            h *= min(4.0, max(0.2, 0.85 * excess**-0.25))
            h = min(h, LONGEST_STEP * max(1.0, t / 2))
    return result


@njit(cache=True)
def _monotone_cubic(fraction: float, gain: float, first_slope: float, last_slope: float) -> float:
    """Hermite's cubic from 0 to ``gain``. Slopes of at most three times that keep it rising."""
    low, high = min(first_slope / 3, gain), gain - min(last_slope / 3, gain)
    rest = 1 - fraction
    return min(gain, fraction * (3 * rest * (rest * low + fraction * high) + fraction**2 * gain))
