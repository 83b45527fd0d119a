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
from intervalbench.models.npmle.columns import informative_columns, standardise, take_columns
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.likelihood import Likelihood
from intervalbench.models.npmle.model import ProportionalHazards
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.penalty import Penalty
from intervalbench.models.npmle.ridge import fit_ridge
from intervalbench.models.npmle.support import Support, find_support
from intervalbench.models.parameters import require_penalty
from intervalbench.models.smooth_baseline import BaselineKind

PATH = np.logspace(0, -4, 101)
# Newton's last step is still taken, so what remains is about the square of this.
ROUGH = 0.05
# How many coefficients' worth of BIC a rough fit may be behind, and still be made exact.
CONTENDING = 10
EVENTS_A_COEFFICIENT = 10


class AdaptiveLassoCox(ProportionalHazards):
    """Minimises ``-log likelihood + theta / 2 * sum(|b| / |pilot|)`` on standardised columns.

    The pilot is the unpenalised fit or, where that doesn't exist, the tuned ridge fit.

    Parameters
    ----------
    theta : float or None, default None
        The penalty. None takes the lowest BIC among 101 values, which run down four decades
        from the one that keeps every predictor out. At p >= n, only fits with about ten events
        for each coefficient are considered.
    baseline : {"smooth", "step"}, default "smooth"
        What predictions use: a spline fitted with the coefficients held fixed, or the step function
        that maximises the likelihood, as in R. Coefficients and log-likelihood are the same.

    Attributes
    ----------
    coef_, theta_, bic_, log_likelihood_
        Of the chosen fit. BIC is -2 log likelihood + log(n) * (non-zero coefficients).
    pilot_
        "unpenalised" or "ridge".
    """

    def __init__(self, theta: float | None = None, baseline: BaselineKind = "smooth") -> None:
        self.theta = theta
        self.baseline = baseline

    def summary(self) -> pd.DataFrame:
        """The predictors that were kept, with their shrunken hazard ratios."""
        check_is_fitted(self)
        names = pd.Index(encoded_names(self.encoding_), name="predictor")
        table = pd.DataFrame({"coef": self.coef_, "hazard_ratio": np.exp(self.coef_)}, names)
        return table[self.coef_ != 0]

    def path(self) -> pd.DataFrame:
        """The coefficients at each theta. ``bic_path_`` holds the matching BIC values."""
        check_is_fitted(self)
        thetas = pd.Index(self.thetas_, name="theta")
        return pd.DataFrame(self.coef_path_, thetas, encoded_names(self.encoding_))

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        theta = self.theta
        require_penalty("theta", theta, None)
        support = find_support(y)
        Z, centre, scale = standardise(X)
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
        self.bic_path_ = np.array([_bic(fit, len(y)) for fit in fits])

        # With as many columns as rows, some fit explains noise perfectly, and BIC would take it.
        most = (
            np.ceil(has_event(y).sum() / EVENTS_A_COEFFICIENT) if used.sum() >= len(y) else np.inf
        )
        eligible = np.count_nonzero(self.coef_path_, axis=1) <= most
        best = int(np.where(eligible, self.bic_path_, np.inf).argmin()) if theta is None else -1
        self.theta_, self.bic_ = float(self.thetas_[best]), float(self.bic_path_[best])
        self._keep(support, fits[best], used, centre, scale)
        self._settle_baseline(support, X, y)


def _pilot(support: Support, Z: Floats, groups: NDArray[Any] | None) -> tuple[Estimate, str]:
    if Z.shape[1] < len(Z) and (unpenalised := maximise(support, Z)).converged:
        return unpenalised, "unpenalised"
    return fit_ridge(support, Z, None, groups)[0], "ridge"


def _follow_path(
    support: Support, Z: Floats, null: Estimate, thetas: Floats, weights: Floats
) -> list[Estimate]:
    """A fit at each theta: exact at the last, and wherever it could have the lowest BIC."""
    fits, n = [null, null], len(Z)
    lowest = _bic(null, n)
    for theta in thetas:
        penalty = Penalty(l1=theta * weights)
        fit = maximise(support, Z, penalty, _carried_on(*fits[-2:]), ROUGH)
        if _bic(fit, n) < lowest + CONTENDING * np.log(n) or theta == thetas[-1]:
            fit = maximise(support, Z, penalty, fit)
        fits.append(fit)
        lowest = min(lowest, _bic(fit, n))
    return fits[2:]


def _carried_on(before: Estimate, last: Estimate) -> Estimate:
    """The last change along the path made again, short of taking anything through zero."""

    def again(old: Floats, new: Floats) -> Floats:
        return new + np.clip(new - old, -np.abs(new) / 2, np.abs(new) / 2)

    return Estimate(again(before.coef, last.coef), again(before.steps, last.steps), last.origin)


def _largest_theta(support: Support, Z: Floats, null: Estimate, weights: Floats) -> float:
    """Just past the penalty at which the first predictor enters."""
    slope = Likelihood(support, null.levels, np.zeros(len(Z))).derivatives().by_row()[0]
    return float(np.max(np.abs(slope @ Z) / weights, initial=1e-12)) * (1 + 1e-4)


def _bic(fit: Estimate, n: int) -> float:
    return float(-2 * fit.log_likelihood + np.log(n) * np.count_nonzero(fit.coef))
