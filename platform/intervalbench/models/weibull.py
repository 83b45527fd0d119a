"""The Weibull accelerated failure time model, by Newton's method."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.data.encoding import encoded_names
from intervalbench.data.outcomes import endpoints, has_event, is_exact
from intervalbench.models.base import IntervalModel
from intervalbench.models.npmle.columns import (
    informative_columns,
    row_span,
    standardise,
    take_columns,
)
from intervalbench.models.parameters import require_penalty
from intervalbench.models.spaces import LogUniform, Space

MAX_STEPS = 100
NEGLIGIBLE_GAIN = 1e-10
NEGLIGIBLE_STEP = 1e-3
"""A fit has converged only if its last step is shorter than this. Where no maximum exists, the
gains vanish but the steps stay long."""


class WeibullAFT(IntervalModel):
    """The Weibull accelerated failure time model, with an optional ridge.

    The model is S(t | x) = exp(-(t / exp(intercept_ + x @ coef_)) ** shape_). It takes entry times
    and exact times.

    Parameters
    ----------
    l2 : float, default=0.0
        The ridge penalty. It subtracts from the log-likelihood ``l2 / 2`` times the sum of the
        squared log hazard ratios, each for one standard deviation of its predictor. Any positive
        value allows a fit with more predictors than rows.

    Attributes
    ----------
    coef_ : ndarray of shape (n_encoded_columns,)
        The log time ratio for one unit of each encoded column. The hazard ratios are ``exp(-shape_
        * coef_)``. Without a penalty, a column that is constant or a linear combination of earlier
        ones gets 0.
    intercept_ : float
        The log of the Weibull scale where every encoded column is 0.
    shape_ : float
        The Weibull shape. The hazard rises with time if this is above 1.
    log_likelihood_ : float
        The log-likelihood without the penalty. An exact time contributes its density.
    converged_ : bool
        False if the likelihood has no maximum.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import WeibullAFT
    >>> cohort = ib.simulate("s1", n=200)
    >>> model = WeibullAFT().fit(cohort.X, cohort.y)
    >>> model.converged_, model.predict_median(cohort.X).shape
    (True, (200,))
    """

    version = 2

    def __init__(self, l2: float = 0.0) -> None:
        self.l2 = l2

    def search_space(self) -> Space:
        return {"l2": LogUniform(0.1, 1000.0)}

    def summary(self) -> pd.DataFrame:
        """Tabulate the effect of each encoded column.

        Returns
        -------
        DataFrame of shape (n_encoded_columns, 3)
            The columns are ``coef``, ``time_ratio`` and ``hazard_ratio``.
        """
        check_is_fitted(self)
        with np.errstate(over="ignore"):
            ratios = np.exp([self.coef_, -self.shape_ * self.coef_])
        columns = {"coef": self.coef_, "time_ratio": ratios[0], "hazard_ratio": ratios[1]}
        return pd.DataFrame(columns, pd.Index(encoded_names(self.encoding_), name="predictor"))

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        require_penalty("l2", self.l2)
        Z, centre, scale = standardise(X)
        used = informative_columns(Z) if self.l2 == 0 else np.ptp(Z, axis=0) > 0
        if len(aliased := np.array(encoded_names(self.encoding_))[~used & Z.any(axis=0)]):
            warnings.warn(
                f"{len(aliased)} column(s), such as '{aliased[0]}', are combinations of earlier "
                "ones. They get a coefficient of 0, and the earlier ones carry their effect.",
                stacklevel=3,
            )
        Z = take_columns(Z, used)
        Z, rotation = row_span(Z) if Z.shape[1] > len(Z) else (Z, None)
        likelihood = _WeibullLikelihood(np.column_stack([np.ones(len(y)), Z]), y)
        penalty = np.append([0.0, 0.0], np.full(Z.shape[1], self.l2))
        theta, self.converged_ = _maximise(likelihood, penalty)
        self.log_likelihood_ = likelihood.value(theta)
        self.shape_ = float(theta[0] / likelihood.spread)
        log_ratios = theta[2:] if rotation is None else rotation @ theta[2:]
        self.coef_ = np.zeros(len(used))
        self.coef_[used] = -log_ratios / scale[used] / self.shape_
        self.intercept_ = float(likelihood.origin - theta[1] / self.shape_ - centre @ self.coef_)
        if not self.converged_:
            warnings.warn(
                "The Weibull likelihood has no maximum, as when a rare level has no events. "
                "Drop predictors, merge rare levels, or set l2 above 0.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _cumulative_hazard(self, X: Floats) -> Curves:
        location = (self.intercept_ + X @ self.coef_)[:, None]

        def hazard(times: Floats) -> Floats:
            with np.errstate(divide="ignore", over="ignore"):
                return np.exp(self.shape_ * (np.log(times) - location))

        return hazard


class _WeibullLikelihood:
    """The log-likelihood of theta, where log H(t) = theta[0] * log_time + design @ theta[1:].

    ``log_time`` is standardised. In these parameters the log-likelihood is concave, unless there
    are entry times.
    """

    def __init__(self, design: Floats, y: Outcomes) -> None:
        logs = np.log(endpoints(y))
        self.origin, self.spread = logs.mean(), logs.std() if logs[-1] > logs[0] else 1.0
        times = np.array([y["entry"], y["left"], y["right"]])
        self.design, self.exact, self.bracketed = design, is_exact(y), has_event(y) & ~is_exact(y)
        self.known = (times > 0) & np.isfinite(times)
        log_times = np.log(np.where(self.known, times, 1.0))
        self.log_time = np.where(self.known, (log_times - self.origin) / self.spread, 0.0)
        self.jacobian = -(log_times[1, self.exact] + np.log(self.spread)).sum()

    def value(self, theta: Floats) -> float:
        """The log-likelihood, or -inf if the shape is not positive."""
        if theta[0] <= 0:
            return -np.inf
        entry, left, right = self._hazards(theta)
        with np.errstate(divide="ignore"):
            inside = np.log(-np.expm1((left - right)[self.bracketed])).sum()
            density = np.log(theta[0] * left[self.exact]).sum() + self.jacobian
        return float((entry - left).sum() + inside + density)

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """The gradient, and minus the Hessian."""
        hazards = self._hazards(theta)
        # Row k holds the kth derivative of H with respect to theta[0]. Differentiating with respect
        # to the linear predictor leaves H as it is.
        entry, left, right = np.stack([hazards * self.log_time**k for k in range(3)], axis=1)
        inside = np.where(self.bracketed, right - left, 0.0)
        odds = np.zeros(len(self.design))
        odds[self.bracketed] = 1 / np.expm1(np.minimum(inside[0, self.bracketed], 700))
        first = entry - left + odds * inside
        bend = odds * (1 + odds) * np.array([inside[0] ** 2, inside[0] * inside[1], inside[1] ** 2])
        second, exact = bend - first, self.exact.sum()

        by_shape = first[1].sum() + self.log_time[1, self.exact].sum() + exact / theta[0]
        weighted = self.design * np.sqrt(second[0].clip(0))[:, None]
        information = np.empty((len(theta), len(theta)))
        information[0, 0] = second[2].sum() + exact / theta[0] ** 2
        information[0, 1:] = information[1:, 0] = second[1] @ self.design
        information[1:, 1:] = weighted.T @ weighted
        return np.append(by_shape, (first[0] + self.exact) @ self.design), information

    def _hazards(self, theta: Floats) -> Floats:
        """H at entry, left and right, with 0 where that time is 0 or inf."""
        return self.known * np.exp(
            np.minimum(theta[0] * self.log_time + self.design @ theta[1:], 200)
        )


def _maximise(likelihood: _WeibullLikelihood, penalty: Floats) -> tuple[Floats, bool]:
    """The penalised maximum, and whether it was reached."""

    def objective(theta: Floats) -> float:
        return likelihood.value(theta) - float(penalty @ theta**2) / 2

    theta = np.append(min(1.0, 3 / np.abs(likelihood.log_time).max(initial=1)), 0 * penalty[1:])
    best = objective(theta)
    for _ in range(MAX_STEPS):
        gradient, information = likelihood.derivatives(theta)
        gradient -= penalty * theta
        step = _ascent(information + np.diag(penalty), gradient)
        if gradient @ step < NEGLIGIBLE_GAIN * max(1.0, abs(best) / 1000):
            return theta, bool(np.abs(step).max() < NEGLIGIBLE_STEP)
        for length in 0.5 ** np.arange(40):
            if (reached := objective(theta + length * step)) > best:
                theta, best = theta + length * step, reached
                break
        else:
            break
    return theta, False


def _ascent(information: Floats, gradient: Floats) -> Floats:
    """Newton's step, with the least damping that makes the information positive definite."""
    for damping in 10.0 ** np.arange(-8, 16):
        try:
            return cho_solve(cho_factor(information + damping * np.eye(len(gradient))), gradient)
        except LinAlgError:
            continue
    return gradient
