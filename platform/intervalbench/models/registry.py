"""The names that a study knows models by."""

from importlib import import_module
from typing import Any

from intervalbench import models
from intervalbench.errors import InputError, unknown

BUILT_IN: dict[str, tuple[str, dict[str, Any]]] = {
    "icoden": ("ICODEN", {}),
    "icoden-plus": ("ICODENPlus", {}),
    "bpnet": ("BPNet", {}),
    "cox-i": ("IntervalCox", {}),
    "cox-ridge": ("IntervalCox", {"l2": "cv"}),
    "alasso": ("AdaptiveLassoCox", {}),
    "rf-r": ("RightCensoredForest", {}),
    "rf-i": ("IntervalForest", {}),
    "turnbull": ("Turnbull", {}),
    "weibull": ("WeibullAFT", {}),
    "xgboost": ("BoostedAFT", {}),
}


def make_model(name: str, **params: Any) -> Any:
    """An unfitted model, from a built-in name or from ``module:Class``."""
    if ":" in name:
        model = _outside_class(name)()
    elif name in BUILT_IN:
        class_name, defaults = BUILT_IN[name]
        model = getattr(models, class_name)(**defaults)
    else:
        raise InputError(f"{unknown('model', name, BUILT_IN)} For your own, write module:Class.")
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
