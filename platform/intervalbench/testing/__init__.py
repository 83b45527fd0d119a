"""A test that any model class keeps the contract that a study relies on."""

from typing import Any

from intervalbench.models.registry import make_model
from intervalbench.testing.awkward import AWKWARD
from intervalbench.testing.case import ContractViolation, ModelCase
from intervalbench.testing.interface import ESSENTIAL, FURTHER

__all__ = ["check_model"]


def check_model(model: Any) -> None:
    """Check that a model works in a study, and does not fail silently on awkward data.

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
    >>> from intervalbench.testing import check_model
    >>> check_model("weibull")
    """
    if isinstance(model, str):
        model = make_model(model)
    case = ModelCase(model() if isinstance(model, type) else model)
    faults = []
    for check in (*ESSENTIAL, *FURTHER, *AWKWARD):
        try:
            check(case)
        except Exception as error:
            detail = (
                error
                if isinstance(error, ContractViolation)
                else f"{type(error).__name__}: {error}"
            )
            faults.append(f"- {check.__doc__} {detail}")
            if check in ESSENTIAL:
                raise AssertionError(_report(case, faults)) from error
    if faults:
        raise AssertionError(_report(case, faults))


def _report(case: ModelCase, faults: list[str]) -> str:
    return "\n".join([f"{type(case.model).__name__} breaks the model contract:", *faults])
