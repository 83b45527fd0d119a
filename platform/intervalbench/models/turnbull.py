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
    """Turnbull's nonparametric maximum-likelihood estimate of one survival curve for all rows.

    It ignores X, which may be None. The likelihood fixes how much survival is lost in each
    innermost interval, but not where in the interval. Predictions fall linearly there, and `band`
    gives the limits.

    Attributes
    ----------
    log_likelihood_ : float
        The maximised log-likelihood.
    converged_ : bool
        False, with a warning, if delayed entry leaves a part of the curve unidentified.

    References
    ----------
    Turnbull, B. W. (1976). The empirical distribution function with arbitrarily grouped, censored
    and truncated data. *Journal of the Royal Statistical Society B*, 38, 290-295.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import Turnbull
    >>> curve = Turnbull().fit(None, ib.intervals([0, 1, 1, 2], [1, 2, 2, 3]))
    >>> curve.predict_survival(None, [1, 2]).round(2)
    array([[0.75, 0.25]])
    """

    takes_weights = True

    def band(self, times: ArrayLike) -> tuple[Floats, Floats]:
        """Give the lowest and highest survival among the curves that fit equally well.

        This is not a confidence band. The two limits agree wherever the estimate is unique.

        Parameters
        ----------
        times : array-like of shape (n_times,)
            The times, none of them negative.

        Returns
        -------
        low, high : ndarray of shape (n_times,)
            The limits of S(t).
        """
        check_is_fitted(self)
        times = np.asarray(times, dtype=float)
        if not (times >= 0).all():
            raise InputError("times must be numbers, none of them negative.")
        least, most = hazard_bounds(self.widest_baseline_, times)
        known = (times <= self.horizon_) & (times <= self.unidentified_from_)
        return np.exp(-most) * known, np.exp(-least)

    def masses(self) -> pd.DataFrame:
        """Tabulate the intervals to which the estimate gives any probability.

        Returns
        -------
        DataFrame of shape (n_intervals, 4)
            Each interval (``left``, ``right``], its probability ``mass``, and the ``survival`` at
            its end.
        """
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
