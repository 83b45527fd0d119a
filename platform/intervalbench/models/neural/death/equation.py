"""From the predictors to the hazard ratios at the knots, and on to the hazards and the loss.

NumPy and PyTorch share these formulas. ``xp`` is either module, and the arrays are its own. Rows
have the leading axes (networks, n), and ``at`` holds the rows' arrays from `clocks`.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from intervalbench.arrays import Floats, Integers
from intervalbench.metrics.illness_death import log_likelihoods
from intervalbench.models.neural.weights import dense_layers, layers_of

LARGEST_LOG_RATIO = 15.0
FIRST_LAYER_SIZE, HE_GAIN = 0.3, 6**0.5
"""These multiply the usual initial weights."""
PENALISED = "weight0"
PENALTY_FACTOR = 10.0
"""The first layer's weights alone bear the L1 penalty, at this multiple of ``l1``. That drops the
predictors that are noise, and leaves the later layers free to bend the rest."""
DEFAULT_L1 = 0.05
"""This is divided by the root of the rows, as the noise in a mean gradient is."""
TIME_INPUT = 1.5
"""The network reads a knot's rank as its time, from minus this to this, so units don't matter."""


def initial_networks(
    n_predictors: int, hidden: list[int], n_folds: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """Random networks whose hazard ratios are near 1. ``weight0`` has a first row for time."""
    weights = dense_layers([1 + n_predictors, *hidden, 3], n_folds, rng)
    # The first layer starts small, so that predictors must earn their weights. The later layers
    # keep the size of their inputs, or else the penalty would erase effects before they were found.
    for name in weights:
        if name in ("weight0", "bias0"):
            weights[name] *= FIRST_LAYER_SIZE
        elif name.startswith("weight"):
            weights[name] *= HE_GAIN
    weights[f"bias{len(hidden)}"][:] = 0
    return weights


def first_layer_penalty(l1: float | None, rows: int) -> float:
    """The factor of the first layer's absolute weights in the loss."""
    return PENALTY_FACTOR * (DEFAULT_L1 / rows**0.5 if l1 is None else l1)


def knot_inputs(xp: ModuleType, knots: int, like: Any) -> Any:
    """The times that the network reads, as a column."""
    return xp.linspace(-TIME_INPUT, TIME_INPUT, knots, dtype=like.dtype, device=like.device)[
        :, None
    ]


def run_layers(xp: ModuleType, named: Mapping[str, Any], X: Any, knots: int) -> list[Any]:
    """Each layer's values, with shape (networks, n * knots, units). The last are the log ratios."""
    (first, bias), *later = layers_of(named)
    # The predictors are the same at every knot, so their product is taken once.
    by_time = knot_inputs(xp, knots, first) * first[:, :1] + bias
    sums = (X @ first[:, 1:])[:, :, None] + by_time[:, None]
    sums, layers = sums.reshape(len(first), -1, first.shape[2]), []
    for weight, bias in later:
        layers.append(np.maximum(sums, 0, out=sums) if xp is np else sums.relu())
        sums = layers[-1] @ weight
        sums += bias
    return [*layers, sums]


def knot_ratios(xp: ModuleType, log_ratios: Any, at: Mapping[str, Any]) -> Any:
    """The hazard ratios, of shape (networks, n, 3, knots), from the network's last layer."""
    by_knot = log_ratios.reshape(len(log_ratios), -1, at["widths"].shape[-1] + 1, 3)
    by_knot = by_knot.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO).swapaxes(2, 3)
    # The network is in single precision, but differences of cumulative hazards need double.
    return xp.exp(at["outputs"] @ (by_knot.astype(float) if xp is np else by_knot.double()))


def solve(xp: ModuleType, ratios: Any, at: Mapping[str, Any]) -> tuple[Any, Any]:
    """The hazard ratios and the cumulative hazards at the placed times."""
    rises = (at["widths"] * (ratios[..., :-1] + ratios[..., 1:]) / 2).cumsum(-1)
    reached = xp.concatenate([xp.zeros_like(ratios[..., :1]), rises], -1)
    # Past the last knot the ratio keeps its last value.
    following = xp.concatenate([ratios[..., 1:], ratios[..., -1:]], -1)
    by_knot = ratios, following, reached
    if xp is np:
        places = flat_places(ratios, at["segment"])
        first, last, before = (each.take(places) for each in by_knot)
    else:
        first, last, before = (each.gather(-1, at["segment"]) for each in by_knot)
    ratio = first * (1 - at["fraction"]) + last * at["fraction"]
    return ratio, before + at["elapsed"] * (first + ratio) / 2


def flat_places(ratios: Floats, segment: Integers) -> Integers:
    """Where each time's knot lies in ``ratios.ravel()``, which is NumPy's quickest way to it."""
    return np.arange(0, ratios.size, ratios.shape[-1]).reshape(*ratios.shape[:-1], 1) + segment


def path_likelihoods(
    xp: ModuleType, ratio: Any, cumulative: Any, at: Mapping[str, Any]
) -> tuple[Any, Any]:
    """Each row's log-likelihood and its paths' shares, from what `solve` gives."""
    log_hazards = at["log_hazards"] + xp.log(ratio)
    by_transition = xp.moveaxis(log_hazards, 2, 0), xp.moveaxis(cumulative, 2, 0)
    return log_likelihoods(xp, *by_transition, at["log_weights"], at["died"])
