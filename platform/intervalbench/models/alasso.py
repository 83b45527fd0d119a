"""ALASSO: the adaptive lasso for the interval-censored Cox model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.encoding import encoded_names
from intervalbench.data.outcomes import has_event
from intervalbench.data.weights import weights_of
from intervalbench.models.npmle.columns import informative_columns, standardise, take_columns
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.likelihood import Likelihood
from intervalbench.models.npmle.model import ProportionalHazards
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.penalty import Penalty
from intervalbench.models.npmle.ridge import fit_ridge
from intervalbench.models.npmle.support import Support, find_support
from intervalbench.models.parameters import require_penalty
from intervalbench.models.regression import Names, SplineModel
from intervalbench.models.smooth_baseline import BaselineKind

PATH = np.logspace(0, -4, 101)
# Most fits on the path stop at this tolerance. Newton's last step is still taken, so their
# remaining error is about its square.
ROUGH_TOLERANCE = 0.05
# A rough fit is solved exactly if its BIC is within this many times log(n) of the lowest.
BIC_MARGIN = 10
EVENTS_PER_COEFFICIENT = 10


class AdaptiveLassoCox(ProportionalHazards, SplineModel):
    """The interval-censored Cox model with an adaptive lasso penalty, which selects predictors.

    The fit minimises ``-log likelihood + theta / 2 * sum(|b| / |pilot|)`` on standardised columns.
    The pilot estimate is the unpenalised fit or, where that does not exist, the tuned ridge fit.

    Parameters
    ----------
    theta : float or None, default=None
        The penalty. None takes the one with the lowest BIC among 101 values, which run down four
        decades from the smallest that keeps every predictor out. With at least as many columns as
        rows, only fits with about ten events for each coefficient are considered.
    baseline : {"smooth", "step"}, default="smooth"
        The baseline that predictions use, as in `IntervalCox`.
    splines : str or list of str, default=None
        Numeric predictors whose effects are restricted cubic splines, and not straight lines.
    n_knots : int, default=4
        The number of knots in each spline, from 3 to 7. They are quantiles of the training rows.

    Attributes
    ----------
    coef_ : ndarray of shape (n_encoded_columns,)
        The log hazard ratio for one unit of each encoded column. It is 0 for those left out.
    theta_ : float
        The penalty that was used.
    log_likelihood_ : float
        The log-likelihood of the chosen fit, without the penalty.
    bic_ : float
        Its BIC: -2 log likelihood + log(n) * (the number of non-zero coefficients).
    bic_path_ : ndarray of shape (n_penalties,)
        The BIC for each row of `path`.
    pilot_ : {"unpenalised", "ridge"}
        The fit that gave the pilot estimate.
    converged_ : bool
        Whether the chosen fit converged.

    References
    ----------
    Li, C., Pak, D. and Todem, D. (2020). Adaptive lasso for the Cox regression with interval
    censored and possibly left truncated data. *Statistical Methods in Medical Research*, 29,
    1243-1255.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import AdaptiveLassoCox
    >>> cohort = ib.simulate("example", n=200)
    >>> model = AdaptiveLassoCox().fit(cohort.X, cohort.y)
    >>> model.pilot_, len(model.path())
    ('unpenalised', 101)
    """

    def __init__(
        self,
        theta: float | None = None,
        baseline: BaselineKind = "smooth",
        splines: Names = None,
        n_knots: int = 4,
    ) -> None:
        self.theta = theta
        self.baseline = baseline
        self.splines = splines
        self.n_knots = n_knots

    def summary(self) -> pd.DataFrame:
        """Tabulate the predictors that were selected, with their shrunken hazard ratios.

        Returns
        -------
        DataFrame of shape (n_selected, 2)
            The columns are ``coef`` and ``hazard_ratio``.
        """
        check_is_fitted(self)
        names = pd.Index(encoded_names(self.encoding_), name="predictor")
        table = pd.DataFrame({"coef": self.coef_, "hazard_ratio": np.exp(self.coef_)}, names)
        return table[self.coef_ != 0]

    def path(self) -> pd.DataFrame:
        """Tabulate the coefficients at each penalty that was tried.

        Returns
        -------
        DataFrame of shape (n_penalties, n_encoded_columns)
            It is indexed by theta, from the largest down.
        """
        check_is_fitted(self)
        thetas = pd.Index(self.thetas_, name="theta")
        return pd.DataFrame(self.coef_path_, thetas, encoded_names(self.encoding_))

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        theta = self.theta
        require_penalty("theta", theta, None)
        support = find_support(y)
        Z, centre, scale = standardise(X, weights_of(y))
        used = informative_columns(Z)
        Z = take_columns(Z, used)
        pilot, self.pilot_ = _pilot(support, Z, groups)
        weights = 1 / (2 * np.maximum(np.abs(pilot.coef), 1e-100))

        null = replace(maximise(support, Z[:, :0]), coef=np.zeros(Z.shape[1]))
        self.thetas_ = _largest_theta(support, Z, null, weights) * PATH
        if theta is not None:
            self.thetas_ = np.append(self.thetas_[self.thetas_ > theta], theta)
        fits = _follow_path(support, Z, null, self.thetas_, weights)
        self.coef_path_ = np.zeros((len(fits), len(used)))
        self.coef_path_[:, used] = [fit.coef / scale[used] for fit in fits]
        self.bic_path_ = np.array([_bic(fit, float(support.weight.sum())) for fit in fits])

        # With as many columns as rows, some fit explains noise perfectly, and BIC would take it.
        events = support.weight @ has_event(y)
        most = np.ceil(events / EVENTS_PER_COEFFICIENT) if used.sum() >= len(y) else np.inf
        eligible = np.count_nonzero(self.coef_path_, axis=1) <= most
        best = int(np.where(eligible, self.bic_path_, np.inf).argmin()) if theta is None else -1
        self.theta_, self.bic_ = float(self.thetas_[best]), float(self.bic_path_[best])
        self._store_estimate(support, fits[best], used, centre, scale)
        self._fit_prediction_baseline(support, X, y)


def _pilot(support: Support, Z: Floats, groups: NDArray[Any] | None) -> tuple[Estimate, str]:
    if Z.shape[1] < len(Z) and (unpenalised := maximise(support, Z)).converged:
        return unpenalised, "unpenalised"
    return fit_ridge(support, Z, None, groups)[0], "ridge"


def _follow_path(
    support: Support, Z: Floats, null: Estimate, thetas: Floats, weights: Floats
) -> list[Estimate]:
    """Fit at each theta. The last fit, and any that could have the lowest BIC, is made exact."""
    fits, n = [null, null], float(support.weight.sum())
    lowest = _bic(null, n)
    for theta in thetas:
        penalty = Penalty(l1=theta * weights)
        fit = maximise(support, Z, penalty, _extrapolated(*fits[-2:]), ROUGH_TOLERANCE)
        if _bic(fit, n) < lowest + BIC_MARGIN * np.log(n) or theta == thetas[-1]:
            fit = maximise(support, Z, penalty, fit)
        fits.append(fit)
        lowest = min(lowest, _bic(fit, n))
    return fits[2:]


def _extrapolated(before: Estimate, last: Estimate) -> Estimate:
    """A starting point that repeats the path's last change, without letting any value cross 0."""

    def again(old: Floats, new: Floats) -> Floats:
        return new + np.clip(new - old, -np.abs(new) / 2, np.abs(new) / 2)

    return Estimate(again(before.coef, last.coef), again(before.steps, last.steps), last.origin)


def _largest_theta(support: Support, Z: Floats, null: Estimate, weights: Floats) -> float:
    """A penalty just large enough to keep every coefficient at 0."""
    slope = Likelihood(support, null.levels, np.zeros(len(Z))).derivatives().by_row()[0]
    return float(np.max(np.abs(slope @ Z) / weights, initial=1e-12)) * (1 + 1e-4)


def _bic(fit: Estimate, n: float) -> float:
    return float(-2 * fit.log_likelihood + np.log(n) * np.count_nonzero(fit.coef))
