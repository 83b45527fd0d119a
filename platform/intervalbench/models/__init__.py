"""The estimators. Each is imported on first use, with the libraries that only it needs."""

import lazy_loader

from intervalbench.models.registry import BUILT_IN

_CLASSES = {"base": {"IntervalModel"}, "selection": {"ForwardSelector"}}
for _model in BUILT_IN.values():
    _CLASSES.setdefault(_model.module, set()).add(_model.class_name)

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=_CLASSES)
