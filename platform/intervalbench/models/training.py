"""Calling the ``fit`` of any model, built in or not. Only the fit path in fitting/ may use this."""

import inspect
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import deaths_declined, has_delayed_entry, records_death
from intervalbench.errors import UnsupportedDataError


def fit_to(model: Any, cohort: Cohort, method: str = "fit") -> Any:
    """Call the model's ``method``, with the groups if it takes them."""
    last, prefix = model, ""
    while hasattr(last, "steps"):
        # A Pipeline hands the keyword "STEP__NAME" to that step.
        step, last = last.steps[-1]
        prefix += f"{step}__"
    if has_delayed_entry(cohort.y) and not getattr(last, "takes_entry", True):
        raise UnsupportedDataError(f"{type(last).__name__} can't take entry times.")
    if records_death(cohort.y) and not getattr(last, "takes_death", False):
        raise deaths_declined(type(last).__name__)
    takes_groups = "groups" in inspect.signature(getattr(last, method)).parameters
    keywords = {f"{prefix}groups": cohort.groups} if takes_groups else {}
    return getattr(model, method)(cohort.X, cohort.y, **keywords)
