"""The contract that a model keeps with a study, as a test that anyone's class can be put to."""

from typing import Any

from intervalbench.models.registry import make_model
from intervalbench.testing.awkward import AWKWARD
from intervalbench.testing.case import Broken, Case
from intervalbench.testing.interface import ESSENTIAL, FURTHER

__all__ = ["check_model"]


def check_model(model: Any) -> None:
    """Check that a model works in a study, and doesn't go wrong in silence on awkward data.

    The model is fitted about twenty times to synthetic cohorts of at most 150 rows. One of them
    has 2,000 predictors.

    Parameters
    ----------
    model : estimator, class or str
        An unfitted estimator, its class, or a name such as ``"mylab.models:MyModel"``. It need not
        inherit from anything.

    Raises
    ------
    AssertionError
        With a line for each rule that the model breaks.

    Examples
    --------
    >>> check_model("weibull")
    """
    if isinstance(model, str):
        model = make_model(model)
    case = Case(model() if isinstance(model, type) else model)
    faults = []
    for check in (*ESSENTIAL, *FURTHER, *AWKWARD):
        try:
            check(case)
        except Exception as error:
            detail = error if isinstance(error, Broken) else f"{type(error).__name__}: {error}"
            faults.append(f"- {check.__doc__} {detail}")
            if check in ESSENTIAL:
                raise AssertionError(_report(case, faults)) from error
    if faults:
        raise AssertionError(_report(case, faults))


def _report(case: Case, faults: list[str]) -> str:
    return "\n".join([f"{type(case.model).__name__} breaks the model contract:", *faults])
