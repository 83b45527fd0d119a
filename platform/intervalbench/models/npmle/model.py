"""What the estimators on this solver share: a baseline, times a hazard ratio for each row."""

import warnings
from typing import Any

import numpy as np

from intervalbench.arrays import Curves, Floats, Mask, Outcomes
from intervalbench.errors import NotIdentifiedWarning
from intervalbench.models.base import IntervalModel
from intervalbench.models.npmle.baseline import Baseline, fitted_baseline, hazard_at
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.support import Support
from intervalbench.models.smooth_baseline import (
    NOTABLE_HAZARD,
    BaselineKind,
    SmoothBaseline,
    end_of_thin_start,
    fit_smooth_baseline,
    is_smooth,
    smooth_hazard_at,
)

LARGEST_LOG_RATIO = 300.0


def warn_if_not_identified(support: Support) -> None:
    """Warn if delayed entry leaves a stretch of time that nobody is known to survive."""
    if np.isfinite(support.unidentified_from):
        warnings.warn(
            f"Survival is not identified past time {support.unidentified_from:.6g}: some rows "
            "enter later, and nobody is known to survive the stretch in between. The curve is "
            "left flat there, so later values are conditional on surviving that stretch.",
            NotIdentifiedWarning,
            stacklevel=4,
        )


def warn_if_few_decide(baseline: Baseline, y: Outcomes) -> None:
    """Warn if the step curve falls notably while only a few rows have entered."""
    time, few = end_of_thin_start(y)
    if (lost := hazard_at(baseline, np.array(time))) > NOTABLE_HAZARD:
        warnings.warn(
            f"The step curve falls by {-np.expm1(-lost):.0%} before time {time:.6g}, when only "
            f"{few} row(s) have entered, and every later value depends on that. Use a smooth "
            "baseline, or predict for people who are event-free at that time.",
            NotIdentifiedWarning,
            stacklevel=4,
        )


def hazard_ratio(predictor: Floats) -> Floats:
    """exp(predictor) as a column. It is kept from 0 and inf, as the baseline may be either."""
    return np.exp(predictor.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))[:, None]


class ProportionalHazards(IntervalModel):
    """The base of models with S(t | x) = exp(-H0(t) * exp((x - centre_) @ coef_))."""

    version = 2
    takes_weights = True
    baseline: BaselineKind
    coef_: Floats
    smooth_baseline_: SmoothBaseline | None

    @classmethod
    def _upgrade(cls, params: dict[str, Any], fitted: dict[str, Any], version: int) -> None:
        super()._upgrade(params, fitted, version)
        if version < 2:
            params["baseline"], fitted["smooth_baseline_"] = "step", None

    def _store_estimate(
        self, support: Support, estimate: Estimate, used: Mask, centre: Floats, scale: Floats
    ) -> None:
        """Set the fitted attributes from an estimate on the standardised ``used`` columns."""
        self.coef_ = np.zeros(len(used))
        self.coef_[used] = estimate.coef / scale[used]
        self.centre_ = centre
        self.baseline_ = fitted_baseline(support, estimate)
        self.log_likelihood_ = estimate.log_likelihood
        self.converged_ = estimate.converged

    def _fit_prediction_baseline(self, support: Support, X: Floats, y: Outcomes) -> None:
        """Fit the smooth baseline if it is wanted, or else warn of a poor step baseline."""
        self.smooth_baseline_ = None
        if is_smooth(self.baseline):
            self.smooth_baseline_ = fit_smooth_baseline(y, self._hazard_ratio(X)[:, 0])
            self.first_entry_ = self.smooth_baseline_["first_entry"]
        else:
            warn_if_not_identified(support)
            warn_if_few_decide(self.baseline_, y)

    def _hazard_ratio(self, X: Floats) -> Floats:
        return hazard_ratio((X - self.centre_) @ self.coef_)

    def _cumulative_hazard(self, X: Floats) -> Curves:
        ratio, smooth = self._hazard_ratio(X), self.smooth_baseline_
        if smooth:
            return lambda times: ratio * smooth_hazard_at(smooth, times)
        return lambda times: ratio * hazard_at(self.baseline_, times)
