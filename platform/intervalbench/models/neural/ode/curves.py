"""Predicted curves: an adaptive solve of each row on its own, with monotone dense output.

A row's steps depend on that row alone, so its curve is the same whichever other rows and times
are asked for.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from intervalbench.arrays import Curves, Floats, Integers
from intervalbench.models.neural.ode.network import LARGEST_INPUT
from intervalbench.models.neural.weights import layers_of

RELATIVE_ERROR = 1e-4
ABSOLUTE_ERROR = 2e-7
LONGEST_STEP = 1.0
SHORTEST_STEP = 1e-12


class Network(NamedTuple):
    first: Floats
    """The first layer's rows for H and for t."""
    middle: Floats
    """The later hidden layers' weights, each followed by its bias, padded with 0 to one width."""
    last: Floats
    """The output's weights, followed by its bias."""


def adaptive_curves(X: Floats, weights: dict[str, Floats], origin: float) -> Curves:
    """One network's H, at times since ``origin`` in the network's own unit."""
    (first, bias), *later = layers_of(weights)
    width = max(len(weight) for weight, _ in later)
    padded = np.zeros((len(later), width + 1, width), dtype=np.float32)
    for layer, (weight, own_bias) in zip(padded, later, strict=True):
        layer[: len(weight), : weight.shape[1]], layer[-1, : weight.shape[1]] = weight, own_bias
    network = Network(first[:2].copy(), padded[:-1], padded[-1, :, 0].copy())
    drives = X @ first[2:] + (bias + origin * first[1])
    return lambda times: _solve(network, drives, np.ascontiguousarray(times), np.argsort(times))


@njit(cache=True, fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")
def _hazard(
    network: Network, drive: Floats, H: float, t: float, values: Floats, active: Integers
) -> float:
    first, middle, last = network
    width, H = len(last) - 1, min(H, LARGEST_INPUT)
    for i in range(len(drive)):
        values[0, i] = max(drive[i] + H * first[0, i] + t * first[1, i], 0.0)
    for layer in range(len(middle)):
        # Units that ReLU has zeroed are skipped, and the rest are taken four at a time.
        count = 0
        for i in range(width):
            active[count] = i
            count += values[layer, i] > 0
        active[count : count + 3] = width
        for j in range(width):
            values[layer + 1, j] = middle[layer, width, j]
        for k in range(0, count, 4):
            a, b, c, d = active[k], active[k + 1], active[k + 2], active[k + 3]
            A, B, C, D = values[layer, a], values[layer, b], values[layer, c], values[layer, d]
            for j in range(width):
                values[layer + 1, j] += (
                    A * middle[layer, a, j]
                    + B * middle[layer, b, j]
                    + C * middle[layer, c, j]
                    + D * middle[layer, d, j]
                )
    z = last[width]
    for i in range(width):
        z += max(values[len(middle), i], np.float32(0)) * last[i]
    return max(z, 0.0) + math.log1p(math.exp(-abs(np.float64(z))))


@njit(cache=True, error_model="numpy")
def _solve(network: Network, drives: Floats, times: Floats, order: Integers) -> Floats:
    """Kutta's 3/8 rule, whose third-order companion gives each step's error."""
    result = np.empty((len(drives), times.shape[1]))
    values = np.zeros((len(network.middle) + 1, len(network.last)), dtype=np.float32)
    active = np.empty(len(network.last) + 3, dtype=np.uint32)
    for row, drive in enumerate(drives):
        own = min(row, len(times) - 1)
        t, H, h, done = 0.0, 0.0, LONGEST_STEP / 4, 0
        k1 = _hazard(network, drive, H, t, values, active)
        while done < times.shape[1]:
            k2 = _hazard(network, drive, H + h * k1 / 3, t + h / 3, values, active)
            k3 = _hazard(network, drive, H + h * (k2 - k1 / 3), t + 2 * h / 3, values, active)
            k4 = _hazard(network, drive, H + h * (k1 - k2 + k3), t + h, values, active)
            gain = h * (k1 + 3 * (k2 + k3) + k4) / 8
            k5 = _hazard(network, drive, H + gain, t + h, values, active)
            error = h * (abs(k1 - 3 * k2 + 3 * k3 - k5) + 3 * abs(k4 - k5)) / 24
            # That estimate is 0 by chance where h df/dH is 2, so the hazard's curvature counts too.
            error += h * abs(k1 - k2 - k3 + k5) / 400
            excess = error / (ABSOLUTE_ERROR + RELATIVE_ERROR * (H + gain) * max(1.0, min(H, 20.0)))
            if math.isnan(excess):
                raise FloatingPointError("The hazard network overflowed.")
            if excess <= 1 or h <= SHORTEST_STEP * t:
                while done < times.shape[1] and times[own, order[own, done]] <= t + h:
                    column = order[own, done]
                    fraction = (times[own, column] - t) / h
                    result[row, column] = H + _monotone_cubic(fraction, gain, h * k1, h * k5)
                    done += 1
                t, H, k1 = t + h, H + gain, k5
            h *= min(4.0, max(0.2, 0.85 * excess**-0.25))
            h = min(h, max(LONGEST_STEP, t / 8))
    return result


@njit(cache=True)
def _monotone_cubic(fraction: float, gain: float, first_slope: float, last_slope: float) -> float:
    """Hermite's cubic from 0 to ``gain``. Slopes of at most three times that keep it rising."""
    low, high = min(first_slope / 3, gain), gain - min(last_slope / 3, gain)
    rest = 1 - fraction
    return min(gain, fraction * (3 * rest * (rest * low + fraction * high) + fraction**2 * gain))
