"""Fitting any model, built in or not, to a cohort."""

import inspect
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import deaths_declined, has_delayed_entry, records_death
from intervalbench.errors import UnsupportedDataError


def fit_to(model: Any, cohort: Cohort, method: str = "fit") -> Any:
    """Call the model's ``method``, with the groups if it takes them."""
    if has_delayed_entry(cohort.y) and not getattr(model, "takes_entry", True):
        raise UnsupportedDataError(f"{type(model).__name__} can't take entry times.")
    if records_death(cohort.y) and not getattr(model, "takes_death", False):
        raise deaths_declined(type(model).__name__)
    fit = getattr(model, method)
    by_person = {"groups": cohort.groups} if "groups" in inspect.signature(fit).parameters else {}
    return fit(cohort.X, cohort.y, **by_person)


def fitted_copy(model: Any, cohort: Cohort) -> Any:
    from sklearn.base import clone

    copy = clone(model)
    fit_to(copy, cohort)
    return copy
