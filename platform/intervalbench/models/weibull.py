"""The Weibull accelerated failure time model, by Newton's method."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.special import xlogy
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Curves, Floats, Mask, Outcomes
from intervalbench.data.encoding import encoded_names
from intervalbench.data.outcomes import endpoints, has_event, is_exact
from intervalbench.data.weights import row_weights, weights_of
from intervalbench.models.limits.sensitivity import Sensitivity, people_with, row_covariance
from intervalbench.models.npmle.columns import (
    informative_columns,
    row_span,
    standardise,
    take_columns,
)
from intervalbench.models.parameters import require_penalty
from intervalbench.models.regression import Names, Regression
from intervalbench.models.sandwich import among_all_columns, covariance_of, errors_of
from intervalbench.models.spaces import LogUniform, Space

MAX_STEPS = 100
NEGLIGIBLE_GAIN = 1e-10
NEGLIGIBLE_STEP = 1e-3
"""A fit has converged only if its last step is shorter than this. Where no maximum exists, the
gains vanish but the steps stay long."""


class WeibullAFT(Regression):
    """The Weibull accelerated failure time model, with an optional ridge.

    The model is S(t | x) = exp(-(t / exp(intercept_ + x @ coef_)) ** shape_). It takes entry
    times, exact times and weights.

    Parameters
    ----------
    l2 : float, default=0.0
        The ridge penalty. It subtracts from the log-likelihood ``l2 / 2`` times the sum of the
        squared log hazard ratios, each for one standard deviation of its predictor. Any positive
        value allows a fit with more predictors than rows.
    splines : str or list of str, default=None
        Numeric predictors whose effects are restricted cubic splines, and not straight lines.
    n_knots : int, default=4
        The number of knots in each spline, from 3 to 7. They are quantiles of the training rows.
    imputations : int or None, default=None
        How many times missing predictors are imputed for `summary` and the tests. None takes 10 to
        40, by the share that is missing. With 0, the filled-in medians are treated as observed.

    Attributes
    ----------
    coef_ : ndarray of shape (n_encoded_columns,)
        The log time ratio for one unit of each encoded column. The hazard ratios are ``exp(-shape_
        * coef_)``. Without a penalty, a column that is constant or a linear combination of earlier
        ones gets 0.
    standard_error_ : ndarray of shape (n_encoded_columns,)
        The standard errors of ``coef_``, with any filled-in values treated as observed.
    covariance_ : ndarray of shape (n_encoded_columns, n_encoded_columns), or None
        Their covariance matrix. It is None for a penalised fit, and if there is no maximum.
    full_covariance_ : ndarray of shape (n_encoded_columns + 2, n_encoded_columns + 2), or None
        The covariance matrix of ``coef_``, ``intercept_`` and ``log(shape_)``, in that order.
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
    full_covariance_: Floats | None = None
    _only_for_inference = ("full_covariance_", "_incomplete")

    def __init__(
        self,
        l2: float = 0.0,
        splines: Names = None,
        n_knots: int = 4,
        imputations: int | None = None,
    ) -> None:
        self.l2 = l2
        self.splines = splines
        self.n_knots = n_knots
        self.imputations = imputations

    def search_space(self) -> Space:
        return {"l2": LogUniform(0.1, 1000.0)}

    @property
    def covariance_(self) -> Floats | None:
        check_is_fitted(self)
        return None if self.full_covariance_ is None else self.full_covariance_[:-2, :-2]

    @property
    def standard_error_(self) -> Floats:
        covariance = self.covariance_
        return np.full(len(self.coef_), np.nan) if covariance is None else errors_of(covariance)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the time ratios and hazard ratios, with Wald confidence intervals and tests.

        Standard errors come from the observed information. Otherwise they are made as in
        `IntervalCox.summary`, which describes clustering, weights and missing values.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level of the intervals.

        Returns
        -------
        DataFrame of shape (n_encoded_columns, 10)
            The columns are ``coef``, ``se``, ``time_ratio`` with its limits ``time_lower`` and
            ``time_upper``, ``hazard_ratio`` with ``lower`` and ``upper``, ``z`` and ``p_value``.
        """
        estimate, covariance = self._inference()
        times = self._ratio_table(estimate, covariance, level)
        hazards = self._ratio_table(*self._log_hazard_ratios(estimate, covariance), level)
        ratios = {"hazard_ratio": "time_ratio", "lower": "time_lower", "upper": "time_upper"}
        table = times.rename(columns=ratios)
        return pd.concat([table.iloc[:, :5], hazards[list(ratios)], table.iloc[:, 5:]], axis=1)

    def _parameters(self) -> tuple[Floats, Floats | None]:
        return np.append(self.coef_, [self.intercept_, np.log(self.shape_)]), self.full_covariance_

    def _log_hazard_ratios(self, estimate: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        coef, shape = estimate[:-2], np.exp(estimate[-1])
        if np.isnan(covariance[-1, -1]):
            return -shape * coef, covariance[:-2, :-2]
        cross = np.outer(coef, covariance[-1, :-2] + covariance[-1, -1] * coef / 2)
        return -shape * coef, shape**2 * (covariance[:-2, :-2] + cross + cross.T)

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        require_penalty("l2", self.l2)
        Z, centre, scale = standardise(X, weights_of(y))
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
        theta, information, self.converged_ = _maximise(likelihood, penalty)
        self.log_likelihood_ = likelihood.value(theta)
        self.shape_ = float(theta[0] / likelihood.spread)
        log_ratios = theta[2:] if rotation is None else rotation @ theta[2:]
        self.coef_ = np.zeros(len(used))
        self.coef_[used] = -log_ratios / scale[used] / self.shape_
        self.intercept_ = float(likelihood.origin - theta[1] / self.shape_ - centre @ self.coef_)
        self.full_covariance_ = None
        if self.converged_ and self.l2 == 0:
            covariance = covariance_of(information, lambda: likelihood.row_scores(theta), y, groups)
            # The delta method. Mapping the rows and then the columns needs no matrix product.
            for _ in range(2):
                covariance = self._changes(covariance, theta, used, centre, scale).T
            self.full_covariance_ = among_all_columns(covariance, np.append(used, [True, True]))
        self.n_people_with_onset_ = people_with(has_event(y), y, groups)
        self._keep_for_imputation(X, y, groups)
        if not self.converged_:
            warnings.warn(
                "The Weibull likelihood has no maximum, as when a rare level has no events. "
                "Drop predictors, merge rare levels, or set l2 above 0.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _changes(
        self, moves: Floats, theta: Floats, used: Mask, centre: Floats, scale: Floats
    ) -> Floats:
        """How ``coef_``, ``intercept_`` and ``log(shape_)`` follow each column of small moves."""
        log_shape = moves[0] / theta[0]
        coef = -moves[2:] / (scale[used, None] * self.shape_) - self.coef_[used, None] * log_shape
        intercept = (theta[1] * log_shape - moves[1]) / self.shape_ - centre[used] @ coef
        return np.vstack([coef, intercept, log_shape])

    def _cumulative_hazard(self, X: Floats) -> Curves:
        location = (self.intercept_ + X @ self.coef_)[:, None]

        def hazard(times: Floats) -> Floats:
            with np.errstate(divide="ignore", over="ignore"):
                return np.exp(self.shape_ * (np.log(times) - location))

        return hazard

    def _has_parametric_tail(self) -> bool:
        return True

    def _sensitivities(self, X: Floats) -> Iterator[tuple[slice, Sensitivity]]:
        hazard = self._cumulative_hazard(X)

        def at(times: Floats) -> tuple[Floats, Floats]:
            """With derivatives in the row's log scale, and in the log shape."""
            values = hazard(times)[None]
            return values, np.stack([-self.shape_ * values, xlogy(values, values)], axis=-1)

        design = np.column_stack([X, np.ones(len(X))])
        yield slice(None), Sensitivity(at, row_covariance(design, self._squared_error()))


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
        self.weight = row_weights(y)
        self.jacobian = -self.weight[self.exact] @ (log_times[1, self.exact] + np.log(self.spread))

    def value(self, theta: Floats) -> float:
        """The log-likelihood, or -inf if the shape is not positive."""
        if theta[0] <= 0:
            return -np.inf
        entry, left, right = self._hazards(theta)
        with np.errstate(divide="ignore"):
            inside = self.weight[self.bracketed] @ np.log(-np.expm1((left - right)[self.bracketed]))
            density = self.weight[self.exact] @ np.log(theta[0] * left[self.exact]) + self.jacobian
        return float(self.weight @ (entry - left) + inside + density)

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """The gradient, and minus the Hessian."""
        by_shape, by_predictor, second = self._by_row(theta)
        weighted = self.design * np.sqrt(second[0].clip(0))[:, None]
        information = np.empty((len(theta), len(theta)))
        information[0, 0] = second[2].sum() + self.weight @ self.exact / theta[0] ** 2
        information[0, 1:] = information[1:, 0] = second[1] @ self.design
        information[1:, 1:] = weighted.T @ weighted
        return np.append(by_shape.sum(), by_predictor @ self.design), information

    def row_scores(self, theta: Floats) -> Floats:
        """Each row's part of the gradient."""
        by_shape, by_predictor, _ = self._by_row(theta)
        return np.column_stack([by_shape, by_predictor[:, None] * self.design])

    def _by_row(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's weighted slopes in the shape and in the predictor, and its curvatures."""
        hazards = self._hazards(theta)
        # Row k holds the kth derivative of H with respect to theta[0]. Differentiating with respect
        # to the linear predictor leaves H as it is.
        entry, left, right = np.stack([hazards * self.log_time**k for k in range(3)], axis=1)
        inside = np.where(self.bracketed, right - left, 0.0)
        odds = np.zeros(len(self.design))
        odds[self.bracketed] = 1 / np.expm1(np.minimum(inside[0, self.bracketed], 700))
        first = entry - left + odds * inside
        bend = odds * (1 + odds) * np.array([inside[0] ** 2, inside[0] * inside[1], inside[1] ** 2])
        by_shape = first[1] + self.exact * (self.log_time[1] + 1 / theta[0])
        weight = self.weight
        return weight * by_shape, weight * (first[0] + self.exact), weight * (bend - first)

    def _hazards(self, theta: Floats) -> Floats:
        """H at entry, left and right, with 0 where that time is 0 or inf."""
        return self.known * np.exp(
            np.minimum(theta[0] * self.log_time + self.design @ theta[1:], 200)
        )


def _maximise(likelihood: _WeibullLikelihood, penalty: Floats) -> tuple[Floats, Floats, bool]:
    """The penalised maximum, the information there, and whether it was reached."""

    def objective(theta: Floats) -> float:
        return likelihood.value(theta) - float(penalty @ theta**2) / 2

    theta = np.append(min(1.0, 3 / np.abs(likelihood.log_time).max(initial=1)), 0 * penalty[1:])
    best = objective(theta)
    for _ in range(MAX_STEPS):
        gradient, information = likelihood.derivatives(theta)
        gradient -= penalty * theta
        step = _ascent(information + np.diag(penalty), gradient)
        if gradient @ step < NEGLIGIBLE_GAIN * max(1.0, abs(best) / 1000):
            return theta, information, bool(np.abs(step).max() < NEGLIGIBLE_STEP)
        for length in 0.5 ** np.arange(40):
            if (reached := objective(theta + length * step)) > best:
                theta, best = theta + length * step, reached
                break
        else:
            break
    return theta, information, False


def _ascent(information: Floats, gradient: Floats) -> Floats:
    """Newton's step, with the least damping that makes the information positive definite."""
    for damping in 10.0 ** np.arange(-8, 16):
        try:
            return cho_solve(cho_factor(information + damping * np.eye(len(gradient))), gradient)
        except LinAlgError:
            continue
    return gradient
