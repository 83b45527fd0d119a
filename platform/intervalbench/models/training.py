"""Calling the ``fit`` of any model, built in or not. Only the fit path in fitting/ may use this."""

import inspect
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import deaths_declined, has_delayed_entry, records_death
from intervalbench.data.weights import row_weights, weight_kind, weights_declined, without_weights
from intervalbench.errors import UnsupportedDataError
from intervalbench.metrics.held_out import last_estimator


def fit_to(model: Any, cohort: Cohort, method: str = "fit") -> Any:
    """Call the model's ``method``, with whatever it takes of the cohort's groups and terms."""
    last, prefix = model, ""
    while hasattr(last, "steps"):
        # A Pipeline hands the keyword "STEP__NAME" to that step.
        step, last = last.steps[-1]
        prefix += f"{step}__"
    if has_delayed_entry(cohort.y) and not getattr(last, "takes_entry", True):
        raise UnsupportedDataError(f"{type(last).__name__} can't take entry times.")
    if records_death(cohort.y) and not getattr(last, "takes_death", False):
        raise deaths_declined(type(last).__name__)
    # A process that only schedules fits imports this module, and has no need of scikit-learn.
    from intervalbench.models.base import IntervalModel

    accepted, is_ours = (
        inspect.signature(getattr(last, method)).parameters,
        isinstance(last, IntervalModel),
    )
    if last is not model or not is_ours:
        cohort = cohort.by_person()
    y, keywords = cohort.y, {"groups": cohort.groups} if "groups" in accepted else {}
    if weight_kind(y) and not is_ours:
        if "sample_weight" not in accepted:
            raise weights_declined(type(last).__name__, "sampling")
        y, keywords["sample_weight"] = without_weights(y), row_weights(y)
    if cohort.splines or cohort.strata:
        _set_terms(model, cohort)
    return getattr(model, method)(cohort.X, y, **{prefix + k: v for k, v in keywords.items()})


def _set_terms(model: Any, cohort: Cohort) -> None:
    """Give the cohort's splines and strata to a linear model or a stack, unless it has its own."""
    from intervalbench.models.regression import SplineModel
    from intervalbench.models.stacking.estimator import Stack

    last = last_estimator(getattr(model, "estimator", model))
    if not isinstance(last, SplineModel | Stack):
        return
    splines = [name for name in cohort.splines or () if name in cohort.X]
    for name, value in {"splines": splines, "strata": cohort.strata}.items():
        if value and getattr(last, name, "not taken") is None:
            last.set_params(**{name: value})
