"""Turnbull's nonparametric estimate of one survival curve."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.errors import InputError
from intervalbench.models.no_predictors import OneCurveModel
from intervalbench.models.npmle.baseline import fitted_baseline, hazard_at, hazard_bounds
from intervalbench.models.npmle.model import warn_if_few_decide, warn_if_not_identified
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.support import find_support, merge_equal_rows, widest_intervals


class Turnbull(OneCurveModel):
    """The maximum-likelihood curve for all rows together. It ignores X, which may be None.

    The likelihood fixes how much survival is lost in each innermost interval, but not where in
    it. Predictions fall linearly there, and `band` gives the limits.

    Attributes
    ----------
    log_likelihood_
    converged_
        False, with a warning, if delayed entry leaves the curve not identified.
    """

    def band(self, times: ArrayLike) -> tuple[Floats, Floats]:
        """The lowest and highest S(t) among curves that fit equally well.

        This is no confidence band: the two agree wherever the estimate is unique.
        """
        check_is_fitted(self)
        times = np.asarray(times, dtype=float)
        if not (times >= 0).all():
            raise InputError("times must be numbers, none of them negative.")
        least, most = hazard_bounds(self.widest_baseline_, times)
        known = (times <= self.horizon_) & (times <= self.unidentified_from_)
        return np.exp(-most) * known, np.exp(-least)

    def masses(self) -> pd.DataFrame:
        """Each interval (left, right] that holds events: its probability, and survival after it."""
        check_is_fitted(self)
        start, end = self.baseline_["start"], self.baseline_["end"]
        survival = np.exp(-self.baseline_["cumulative_hazard"])
        return pd.DataFrame(
            {
                "left": np.where(np.nextafter(start, np.inf) == end, end, start),
                "right": end,
                "mass": -np.diff(survival, prepend=1.0),
                "survival": survival,
            }
        )

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        support = merge_equal_rows(find_support(y))
        warn_if_not_identified(support)
        estimate = maximise(support, X[: len(support.left)])
        identified = bool(np.isinf(support.unidentified_from))
        self.baseline_ = fitted_baseline(support, estimate)
        warn_if_few_decide(self.baseline_, y)
        self.widest_baseline_ = fitted_baseline(widest_intervals(support), estimate)
        self.log_likelihood_ = estimate.log_likelihood
        self.unidentified_from_ = support.unidentified_from
        self.converged_ = estimate.converged and identified

    def _cumulative_hazard(self, X: Floats) -> Curves:
        return lambda times: np.ones((len(X), 1)) * hazard_at(self.baseline_, times)
