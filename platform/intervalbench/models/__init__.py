"""Estimators. Each is imported on first use, with the libraries that only it needs."""

from intervalbench.lazy import exports
from intervalbench.models.registry import BUILT_IN

_MODULES = {each.class_name: each.module for each in BUILT_IN.values()}
_MODULES |= {"IntervalModel": "base", "ForwardSelector": "selection"}

__all__ = list(_MODULES)
__getattr__ = exports(__name__, **_MODULES)
