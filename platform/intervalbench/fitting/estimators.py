"""Estimator objects, such as a scikit-learn Pipeline, in the place of a model's name."""

import hashlib
import inspect
import pickle
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from intervalbench.errors import InputError
from intervalbench.fitting.configured import is_plain
from intervalbench.fitting.spec import ModelSpec
from intervalbench.metrics.held_out import last_estimator
from intervalbench.models.adapter import AdaptedModel
from intervalbench.models.base import IntervalModel
from intervalbench.models.registry import BUILT_IN, make_model, with_params
from intervalbench.results import Result


def entry_for(estimator: Any) -> tuple[dict[str, Any], Any]:
    """The study entry that stands for an estimator, and an unfitted copy if the entry needs one.

    A built-in estimator with plain parameters needs none, because its name and ``params`` say all.
    """
    estimator = vars(estimator)["model"] if isinstance(estimator, Result) else estimator
    estimator = estimator.estimator if isinstance(estimator, AdaptedModel) else estimator
    kind = type(estimator)
    if inspect.isclass(estimator):
        raise InputError(f"Give an estimator, not its class: write {estimator.__name__}()")
    for method in ("fit", "predict_survival", "get_params"):
        if not hasattr(last := last_estimator(estimator), method):
            raise InputError(f"The model {type(last).__name__} has no {method} method")
    entries = [
        {"model": name, "params": _changed(estimator, make_model(name))}
        for name, each in BUILT_IN.items()
        if (f"intervalbench.models.{each.module}", each.class_name)
        == (kind.__module__, kind.__name__)
    ]
    entry = min(entries, key=lambda each: len(each["params"]), default=None)
    if entry and is_plain(entry["params"]):
        return entry, None
    steps = [name for name, _ in getattr(estimator, "steps", ())]
    label = " + ".join(steps) or kind.__name__
    return {"model": f"{kind.__module__}:{kind.__qualname__}", "label": label}, clone(estimator)


def new_estimator(spec: ModelSpec) -> Any:
    """An unfitted estimator with the entry's ``params``."""
    if spec.estimator is None:
        return make_model(spec.model, **spec.params)
    return with_params(clone(spec.estimator), spec.name, spec.params)


def offered_space(estimator: Any) -> dict[str, Any]:
    """The estimator's own search space. A Pipeline offers that of its last step."""
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        return {f"{step}__{name}": values for name, values in offered_space(last).items()}
    return estimator.search_space() if hasattr(estimator, "search_space") else {}


def cut_down_for_trial(model: Any) -> bool:
    """Give a model the cheaper settings that it offers for a trial, and say whether it has any.

    The winner of such trials must be fitted again.
    """
    last = last_estimator(model.estimator if isinstance(model, AdaptedModel) else model)
    cheaper = last._trial_params() if isinstance(last, IntervalModel) else {}
    if cheaper:
        last.set_params(**cheaper)
    return bool(cheaper)


def estimator_version(estimator: Any) -> str:
    """A hash of the estimator's settings and code, which decides whether stored scores still hold.

    It is random if either can't be read, as for a lambda or a class that was typed in a notebook.
    Such a model is then fitted again in every run.
    """
    import joblib

    parts = [estimator, *estimator.get_params().values()]
    kinds = [each if inspect.isfunction(each) else type(each) for each in parts]
    try:
        content = joblib.hash(estimator)
        sources = [
            f"{each.__qualname__} {getattr(each, 'version', '')}".encode()
            + Path(inspect.getfile(each)).read_bytes() * (not _is_built_in(each))
            for each in kinds
            if inspect.isfunction(each) or hasattr(each, "get_params")
        ]
    except pickle.PicklingError, AttributeError, TypeError, OSError:
        return uuid.uuid4().hex[:8]
    return hashlib.sha256(b"".join([content.encode(), *sources])).hexdigest()[:8]


def _changed(estimator: Any, usual: Any) -> dict[str, Any]:
    own = estimator.get_params(deep=False).items()
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in own}
    return {name: v for name, v in plain.items() if repr(v) != repr(getattr(usual, name))}


def _is_built_in(kind: Any) -> bool:
    """A built-in model's own ``version`` says when its answers change, so its code isn't hashed."""
    return kind.__module__.startswith("intervalbench.")
