"""Checks of the parameters that users give to models."""

import math
from numbers import Integral, Real
from typing import Any

from intervalbench.errors import InputError

MOST_LAYERS = 16
LARGEST = {
    "hidden": 4096,
    "degree": 100,
    "imputations": 1000,
    "n_folds": 1000,
    "n_knots": 7,
    "repeats": 1000,
    "trials": 10_000,
    "seed": 2**32 - 1,
    "n_estimators": 100_000,
    "max_rounds": 100_000,
    **dict.fromkeys(
        ["batch_size", "max_depth", "max_epochs", "max_features", "max_samples", "patience"], 10**9
    ),
}
"""The largest value of each size that a built-in model or a function takes. hidden is a width."""


def require_count(name: str, value: object, least: int = 1) -> None:
    """Raise InputError unless ``value`` is a whole number from ``least`` to its limit."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    require_size(name, value)


def require_size(name: str, value: object) -> None:
    """Raise InputError if a built-in model's parameter is larger than ``LARGEST`` allows."""
    sizes = value if isinstance(value, list | tuple) else [value]
    if name == "hidden" and len(sizes) > MOST_LAYERS:
        raise InputError(f"hidden must list at most {MOST_LAYERS} layers, not {len(sizes)}.")
    for size in sizes if name in LARGEST else ():
        if isinstance(size, Real) and not size <= LARGEST[name]:
            raise InputError(f"{name} must be at most {LARGEST[name]:,}, not {size:,}.")


def require_penalty(name: str, value: object, *also: object) -> None:
    """Raise InputError unless ``value`` is a finite number, 0 or more, or is one of ``also``."""
    if value not in also and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        choices = "".join(f"{each!r} or " for each in also)
        raise InputError(f"{name} must be {choices}a number, 0 or more, not {value!r}.")


def run_parameters(model: Any, seed: int | None, device: str) -> dict[str, Any]:
    """The seed and the device, as far as a model that was given by name takes them."""
    offered = {"random_state": seed, "device": device}
    return {name: offered[name] for name in model.get_params() if name in offered}


def unset_parameters(estimator: Any, seed: int | None, device: str) -> dict[str, Any]:
    """The seed and the device, for each of the estimator's steps that has left them open."""
    supplied = {"random_state": (None, seed), "device": ("auto", device)}
    return {
        name: supplied[own][1]
        for name, value in estimator.get_params().items()
        if (own := name.rpartition("__")[2]) in supplied and value == supplied[own][0]
    }
