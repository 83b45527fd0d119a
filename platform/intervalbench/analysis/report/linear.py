"""The coefficients of any linear model, in one form: a set of log hazard ratios for each hazard."""

from typing import Any, NoReturn

import numpy as np

from intervalbench.arrays import Floats
from intervalbench.data.encoding import Encoding
from intervalbench.data.states import TRANSITIONS
from intervalbench.models.illness_death.estimator import IllnessDeath
from intervalbench.models.imputation import Pooled
from intervalbench.models.regression import Regression, SplineModel
from intervalbench.models.weibull import WeibullAFT


class LogHazardRatios(Regression):
    """Estimates from another model, which get the joint tests and spline ratios of a regression."""

    def __init__(self, encoding: Encoding, coef: Floats, covariance: Floats | None) -> None:
        self.encoding_, self.coef_, self.covariance_ = encoding, coef, covariance

    def summary(self) -> Any:
        """The hazard ratios, with 95% intervals if there is a covariance."""
        return self._ratio_table(*self._inference(), 0.95)

    def _parameters(self) -> tuple[Floats, Floats | None]:
        return self.coef_, self.covariance_

    def _only_estimates(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("These are another model's estimates. They can't be fitted or predict.")

    _fit = _cumulative_hazard = _sensitivities = _only_estimates


def regressions(model: Any) -> dict[str, Any]:
    """A `Regression` for each of `TRANSITIONS` that the model has. A nonlinear model has none."""
    if not isinstance(model, SplineModel):
        return {}
    if isinstance(model, IllnessDeath):
        names = np.array(TRANSITIONS)[model.happens_].tolist()
        pairs = zip(names, model._coefficient_starts(), strict=True)
        return {name: _one_transition(model, start) for name, start in pairs}
    if isinstance(model, Regression):
        return {"onset": model}
    return {"onset": LogHazardRatios(model.encoding_, vars(model)["coef_"], None)}


def _one_transition(model: IllnessDeath, start: int) -> LogHazardRatios:
    """The coefficients that begin at ``start``, with their part of any pooled estimates."""
    own, (estimate, covariance) = slice(start, start + model.coef_.shape[1]), model._parameters()
    covariance = None if covariance is None else covariance[own, own]
    part = LogHazardRatios(model.encoding_, estimate[own], covariance)
    if pooled := model.pooled_estimates():
        part.pooled_ = Pooled(
            imputations=pooled["imputations"],
            estimate=pooled["estimate"][own],
            within=pooled["within"][own, own],
            between=pooled["between"][own, own],
        )
    return part


def predicting_coefficients(regression: Any) -> Floats:
    """The log hazard ratios that predictions use, which no multiple imputation has changed."""
    return regression.coef_ * (-regression.shape_ if isinstance(regression, WeibullAFT) else 1)
