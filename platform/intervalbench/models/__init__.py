"""Estimators. Each is imported on first use, with the libraries that only it needs."""

from intervalbench.lazy import exports

_MODULES = {
    "IntervalModel": "base",
    "ICODEN": "neural.icoden",
    "ICODENPlus": "neural.icoden_plus",
    "BPNet": "neural.bpnet",
    "IntervalCox": "cox",
    "AdaptiveLassoCox": "alasso",
    "Turnbull": "turnbull",
    "RightCensoredForest": "forests.right_censored",
    "IntervalForest": "forests.interval",
    "WeibullAFT": "weibull",
    "BoostedAFT": "boosted",
    "ForwardSelector": "selection",
}

__all__ = list(_MODULES)
__getattr__ = exports(__name__, **_MODULES)
