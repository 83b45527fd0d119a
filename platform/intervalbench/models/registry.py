"""The names that a study knows models by."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple

from intervalbench.errors import InputError, unknown


class BuiltIn(NamedTuple):
    module: str
    class_name: str
    params: Mapping[str, Any] = {}


YARDSTICK = "no-predictors"
"""The model that every study has, to show what the predictors are worth."""

BUILT_IN = {
    "icoden": BuiltIn("neural.icoden", "ICODEN"),
    "icoden-plus": BuiltIn("plus.estimator", "ICODENPlus"),
    "bpnet": BuiltIn("neural.bpnet", "BPNet"),
    "cox-i": BuiltIn("cox", "IntervalCox"),
    "cox-ridge": BuiltIn("cox", "IntervalCox", {"l2": "cv"}),
    "alasso": BuiltIn("alasso", "AdaptiveLassoCox"),
    "gb-midpoint": BuiltIn("midpoint_boosting", "MidpointBoosting"),
    "illness-death": BuiltIn("illness_death.estimator", "IllnessDeath"),
    "rf-r": BuiltIn("forests.right_censored", "RightCensoredForest"),
    "rf-i": BuiltIn("forests.interval", "IntervalForest"),
    YARDSTICK: BuiltIn("no_predictors", "NoPredictors"),
    "stack": BuiltIn("stacking.estimator", "Stack"),
    "turnbull": BuiltIn("turnbull", "Turnbull"),
    "weibull": BuiltIn("weibull", "WeibullAFT"),
    "xgboost": BuiltIn("boosted", "BoostedAFT"),
}


def make_model(name: str, **params: Any) -> Any:
    """An unfitted model, from a built-in name or from ``module:Class``."""
    if ":" in name:
        model = _outside_class(name)()
    elif name in BUILT_IN:
        module, class_name, defaults = BUILT_IN[name]
        model = getattr(import_module(f"{__package__}.{module}"), class_name)(**defaults)
    else:
        raise InputError(f"{unknown('model', name, BUILT_IN)} For your own, write module:Class.")
    return with_params(model, name, params)


def with_params(model: Any, name: str, params: Mapping[str, Any]) -> Any:
    """Set the model's parameters, or name one that it doesn't have."""
    known = model.get_params()
    for param in params:
        if param not in known:
            raise unknown(f"{name} parameter", param, known)
    return model.set_params(**params)


def _outside_class(name: str) -> Any:
    module, _, class_name = name.partition(":")
    try:
        found = getattr(import_module(module), class_name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Can't load model '{name}': {error}.") from None
    for method in ("fit", "predict_survival", "get_params", "set_params"):
        if not hasattr(found, method):
            raise InputError(f"Model '{name}' has no {method} method.")
    return found
