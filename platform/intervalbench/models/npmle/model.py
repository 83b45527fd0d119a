"""What the estimators on this solver share: a baseline, times a hazard ratio for each row."""

import warnings

import numpy as np

from intervalbench.arrays import Curves, Floats, Mask
from intervalbench.models.base import IntervalModel
from intervalbench.models.npmle.baseline import fitted_baseline, hazard_at
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.support import Support

LARGEST_LOG_RATIO = 300.0


class NotIdentifiedWarning(UserWarning):
    """Delayed entry leaves a stretch of time in which nobody is known to survive."""


def warn_if_not_identified(support: Support) -> None:
    if np.isfinite(support.unidentified_from):
        warnings.warn(
            f"Survival is not identified past time {support.unidentified_from:.6g}: some rows "
            "enter later, and nobody is known to survive the stretch in between. The curve is "
            "left flat there, so later values are conditional on surviving that stretch.",
            NotIdentifiedWarning,
            stacklevel=4,
        )


def hazard_ratio(predictor: Floats) -> Floats:
    """A column that is never 0 or inf, since the baseline that it multiplies can be either."""
    return np.exp(predictor.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))[:, None]


class ProportionalHazards(IntervalModel):
    """S(t | x) = exp(-baseline(t) exp((x - centre_) @ coef_))."""

    def _keep(
        self, support: Support, estimate: Estimate, used: Mask, centre: Floats, scale: Floats
    ) -> None:
        """Hold on to an estimate that was made on the ``used`` columns, standardised."""
        self.coef_ = np.zeros(len(used))
        self.coef_[used] = estimate.coef / scale[used]
        self.centre_ = centre
        self.baseline_ = fitted_baseline(support, estimate)
        self.log_likelihood_ = estimate.log_likelihood
        self.converged_ = estimate.converged

    def _cumulative_hazard(self, X: Floats) -> Curves:
        ratio = hazard_ratio((X - self.centre_) @ self.coef_)
        return lambda times: ratio * hazard_at(self.baseline_, times)
