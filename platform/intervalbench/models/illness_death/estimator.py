"""The illness-death estimator."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from intervalbench.arrays import Curves, Floats, Mask, Outcomes
from intervalbench.data.encoding import encoded_names
from intervalbench.data.states import TRANSITIONS
from intervalbench.data.weights import weights_of
from intervalbench.errors import InputError, unknown
from intervalbench.models.illness_death.estimation import (
    Penalties,
    TransitionEstimate,
    fit_penalised,
    fit_unpenalised,
)
from intervalbench.models.illness_death.newton import TransitionFit
from intervalbench.models.illness_death.sensitivity import transition_sensitivity
from intervalbench.models.illness_death.transitions import (
    FittedBaselines,
    new_problem,
    proportional_hazards,
    seen_transitions,
    shifted_likelihood,
)
from intervalbench.models.imputation import ShiftedLikelihood
from intervalbench.models.limits.sensitivity import (
    NO_MAXIMUM,
    PENALISED,
    Sensitivity,
    people_with,
    small_sample_factor,
)
from intervalbench.models.npmle.columns import informative_columns, standardise
from intervalbench.models.parameters import require_penalty
from intervalbench.models.regression import Names, Regression

type PenaltyKind = Literal["ridge", "lasso"] | None
TUNED_RIDGE = Penalties(np.zeros(3, dtype=bool), np.full(3, np.nan))


class IllnessDeath(Regression):
    """Proportional hazards for onset, for death while healthy, and for death while ill.

    The likelihood allows for an onset that came, unseen, between the last visit and death. If
    ``y`` has no deaths, this is a proportional hazards model of onset alone.

    Parameters
    ----------
    baseline : {"spline", "weibull"}, default="spline"
        The shape of the three baseline hazards. A spline's smoothness is learnt from the data.
    penalty : {"ridge", "lasso"}, None, or a list of three of these, default=None
        The penalty on the coefficients of standardised predictors. A list has one for each of
        onset, death while healthy, and death while ill.
    strength : float, None, or a list of three of these, default=None
        The log-likelihood loses ``strength * sum(abs(b))`` for a lasso, and
        ``strength / 2 * sum(b ** 2)`` for a ridge. None chooses a strength for each penalised
        transition by five-fold cross-validation.
    random_state : int or None, default=0
        Seeds the folds of that cross-validation.
    splines : str or list of str, default=None
        Numeric predictors whose effects are restricted cubic splines, and not straight lines.
    n_knots : int, default=4
        The number of knots in each spline, from 3 to 7. They are quantiles of the training rows.
    imputations : int or None, default=None
        How many imputations of missing predictors the tables of an unpenalised fit pool. None means
        one for each 1% of rows that lack the worst column, from 10 to 40. With 0 there are none.

    Attributes
    ----------
    coef_ : ndarray of shape (3, p)
        Each transition's log hazard ratios, per unit of each encoded column. Without a penalty, a
        column that is constant or a combination of earlier ones gets 0.
    standard_error_ : ndarray of shape (3, p)
        Their standard errors. They are NaN for a penalised fit, which is biased on purpose.
    parameters_ : ndarray of shape (3, m + p)
        Each transition's m baseline parameters, and then its coefficients. Predictions are made
        from these, so a copy of the model with other values gives that draw's predictions.
    covariance_ : ndarray of shape (3 (m + p), 3 (m + p)), or None for a penalised fit
        The covariance of ``parameters_.ravel()``. It is the sandwich estimate with sampling
        weights, and if ``fit`` was given groups in which people have several rows.
    shape_, scale_ : ndarray of shape (3,)
        With Weibull baselines, a cumulative hazard is ``(t / scale_) ** shape_ * exp(x @ coef_)``.
    log_likelihood_ : float
        At the returned fit, without any penalty. Deaths and exact onsets count by their densities.
    strength_ : ndarray of shape (3,)
        The strengths that were used.
    converged_ : bool
        False where the maximum doesn't exist. An unpenalised fit then becomes a tuned ridge.

    References
    ----------
    Joly P, Commenges D, Helmer C, Letenneur L (2002). A penalized likelihood approach for an
    illness-death model with interval-censored data. Biostatistics 3, 433-443.

    Examples
    --------
    >>> import intervalbench as ib
    >>> cohort = ib.simulate("death-linear", n=500, p=6)
    >>> model = IllnessDeath().fit(cohort.X, cohort.y)
    >>> bool(model.summary().loc[("onset", "x1"), "lower"] > 1)
    True
    >>> model.predict_risk(cohort.X[:2], times=[80, 85, 90], start=75).shape
    (2, 3)
    """

    takes_death = True
    _only_for_inference = ("covariance_", "_incomplete")
    _maximum: TransitionFit | None = None
    """The unpenalised fit, from which a fit to another imputation starts."""
    _original: IllnessDeath | None = None
    """For a fit to an imputation, the model that was fitted to the medians."""

    def __init__(
        self,
        baseline: Literal["spline", "weibull"] = "spline",
        penalty: PenaltyKind | list[PenaltyKind] = None,
        strength: float | list[float | None] | None = None,
        random_state: int | None = 0,
        splines: Names = None,
        n_knots: int = 4,
        imputations: int | None = None,
    ) -> None:
        self.baseline = baseline
        self.penalty = penalty
        self.strength = strength
        self.random_state = random_state
        self.splines = splines
        self.n_knots = n_knots
        self.imputations = imputations

    @property
    def coef_(self) -> Floats:  # type: ignore[override]
        """The log hazard ratios, which are the last columns of ``parameters_``."""
        return self.parameters_[:, self.parameters_.shape[1] - len(self.centre_) :]

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The hazard ratios, with Wald intervals and tests.

        If predictors had missing values, the table pools fits to several imputations by Rubin's
        rules. It then differs from ``coef_``, which goes with the medians that predictions fill in.

        Parameters
        ----------
        level : float, default=0.95
            The intervals' coverage.

        Returns
        -------
        DataFrame
            A row for each transition and encoded column, with ``coef``, ``se``, ``hazard_ratio``,
            ``lower``, ``upper``, ``z`` and ``p_value``. The transitions are ``onset``,
            ``death_healthy`` and ``death_ill``, less any whose hazard is 0.
        """
        return self._for_each_hazard(partial(self._ratio_table, *self._inference(), level))

    def _parameters(self) -> tuple[Floats, Floats | None]:
        if self.covariance_ is None:
            return self.parameters_.ravel(), None
        estimated = self.covariance_.diagonal() != 0
        covariance = np.where(np.outer(estimated, estimated), self.covariance_, np.nan)
        return self.parameters_.ravel(), covariance

    def _coefficient_starts(self) -> list[int]:
        ends = (np.flatnonzero(self.happens_) + 1) * self.parameters_.shape[1]
        return (ends - len(self.centre_)).tolist()

    def _for_each_hazard(self, table: Callable[[int], pd.DataFrame]) -> pd.DataFrame:
        names = np.array(TRANSITIONS)[self.happens_].tolist()
        return pd.concat(map(table, self._coefficient_starts()), keys=names, names=["transition"])

    def _shifted_likelihood(self, X: Floats, y: Outcomes) -> ShiftedLikelihood:
        return shifted_likelihood(self._baselines(), self.coef_ @ (X - self.centre_).T, y)

    def _twin(self) -> Self:
        twin = super()._twin()
        twin._original = self
        return twin

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        if self.baseline not in ("spline", "weibull"):
            raise unknown("baseline", self.baseline, ("spline", "weibull"))
        penalties = self._penalties()
        Z, self.centre_, scale = standardise(X, weights_of(y))
        used = np.asarray(Z.any(axis=0)) if penalties.strength.all() else informative_columns(Z)
        columns, near = Z.T[used], None
        del Z
        if original := self._original:
            # Baselines can be pooled only if all of them describe the same person.
            columns += ((self.centre_ - original.centre_)[used] / scale[used])[:, None]
            self.centre_, near = original.centre_, original._maximum
        problem = new_problem(y, columns, self.baseline == "weibull")
        names, fault = np.array(encoded_names(self.encoding_))[used], None
        if penalties.strength.any():
            estimate = fit_penalised(problem, penalties, groups, self.random_state)
        elif isinstance(found := fit_unpenalised(problem, groups, names, near), str):
            estimate = fit_penalised(problem, TUNED_RIDGE, groups, self.random_state)
            fault = (
                f"The maximum-likelihood estimate doesn't exist: {found}. This fit uses a tuned "
                'ridge instead. Drop predictors, merge rare levels, or set penalty="ridge".'
            )
        else:
            estimate, self._maximum = found, found.fit
        if not (fault or estimate.fit.converged):
            fault = "The penalised likelihood's maximum wasn't reached. Try a stronger penalty."
        self._store_estimate(estimate, used, scale)
        self._keep_for_imputation(X, y, groups)
        seen = seen_transitions(y)
        self.n_people_by_transition_ = np.array([people_with(each, y, groups) for each in seen])
        self.converged_ = fault is None
        if fault:
            warnings.warn(fault, ConvergenceWarning, stacklevel=3)

    def _penalties(self) -> Penalties:
        kinds, strengths = _three("penalty", self.penalty), _three("strength", self.strength)
        for kind, strength in zip(kinds, strengths, strict=True):
            if kind not in ("ridge", "lasso", None):
                raise unknown("penalty", kind, ("ridge", "lasso", None))
            require_penalty("strength", strength, None)
            if strength and not kind and not (any(kinds) and isinstance(self.strength, Real)):
                raise InputError('A strength needs a penalty: set penalty="ridge" or "lasso".')
        given = np.where([kind is None for kind in kinds], 0.0, np.array(strengths, dtype=float))
        return Penalties(np.array(kinds) == "lasso", given)

    def _store_estimate(self, estimate: TransitionEstimate, used: Mask, scale: Floats) -> None:
        """Store the fit by transition, and in the predictors' own units."""
        problem, fit, covariance = estimate
        likelihood, eta = problem.likelihood, problem.linear_predictors(fit.coef)
        links, size = likelihood.links, likelihood.baselines.size
        kept, units = np.append(np.ones(size, bool), used), np.append(np.ones(size), scale[used])
        self.time_scale_, self.happens_ = likelihood.baselines.scale, links.sum(axis=1) > 0
        self.parameters_ = np.zeros((3, len(kept)))
        self.parameters_[:, kept] = links @ np.hstack([fit.theta, fit.coef]) / units
        self.log_likelihood_ = float(problem.weights @ likelihood.row_values(fit.theta, eta))
        self.strength_ = links @ (fit.l1 + fit.l2)

        self.covariance_, self.standard_error_ = None, np.full(self.coef_.shape, np.nan)
        if covariance is not None:
            sets, estimated = links.argmax(axis=1)[self.happens_], np.outer(self.happens_, kept)
            scaled = (covariance / units[:, None, None] / units)[sets][:, :, sets]
            self.covariance_ = np.zeros((estimated.size,) * 2)
            self.covariance_[np.outer(estimated, estimated)] = scaled.ravel()
            errors = np.sqrt(self.covariance_.diagonal()).reshape(estimated.shape)
            self.standard_error_ = np.where(estimated, errors, np.nan)[:, size:]
        if self.time_scale_["weibull"]:
            level, slope = self.parameters_[:, 0], self.parameters_[:, 1]
            self.shape_ = np.where(self.happens_, slope / self.time_scale_["spread"], np.nan)
            with np.errstate(all="ignore"):
                at_centre = level - np.log(slope) - self.coef_ @ self.centre_
                self.scale_ = np.exp(self.time_scale_["centre"] - at_centre / self.shape_)

    def _baselines(self) -> FittedBaselines:
        theta = self.parameters_[:, : 2 + len(self.time_scale_["knots"])]
        return FittedBaselines(scale=self.time_scale_, theta=theta, happens=self.happens_)

    def _transition_hazards(self, X: Floats) -> Curves:
        return proportional_hazards(self._baselines(), self.coef_ @ (X - self.centre_).T)

    def _why_no_limits(self) -> str | None:
        if self.covariance_ is None:
            return PENALISED if self.converged_ else NO_MAXIMUM
        return self._why_no_pooling()

    def _has_parametric_tail(self) -> bool:
        return self.baseline == "weibull"

    def _sensitivities(self, X: Floats) -> Iterator[tuple[slice, Sensitivity]]:
        centred, covariance = X - self.centre_, self._squared_error()
        eta = self.coef_[: 1 + self.allows_for_death_] @ centred.T
        yield slice(None), transition_sensitivity(self._baselines(), centred, eta, covariance)

    def _small_sample_factors(self) -> Floats:
        estimated = np.count_nonzero(self.coef_, axis=1)
        factors = small_sample_factor(estimated, self.n_people_by_transition_)
        return factors.repeat(self.parameters_.shape[1])

    def _cumulative_hazard(self, X: Floats) -> Curves:
        hazards = self._transition_hazards(X)
        return lambda times: hazards(times)[0]


def _three(name: str, value: Any) -> list[Any]:
    """A setting for each transition, from one for all or a list of three."""
    values = list(value) if isinstance(value, list | tuple | np.ndarray) else [value] * 3
    if len(values) != 3:
        raise InputError(f"{name} must be one value, or one for each of {', '.join(TRANSITIONS)}.")
    return values
