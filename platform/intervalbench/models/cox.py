"""Cox-I: proportional hazards for interval-censored data, with an unspecified baseline."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from intervalbench.arrays import Curves, Floats, Integers, Mask, Outcomes
from intervalbench.data.encoding import encoded_names, encoded_places
from intervalbench.data.outcomes import has_event
from intervalbench.data.weights import people_in_rows, weights_of
from intervalbench.models.limits.cox_baseline import (
    BaselineErrors,
    baseline_errors,
    cox_sensitivity,
)
from intervalbench.models.limits.sensitivity import Sensitivity, people_with
from intervalbench.models.npmle.columns import (
    informative_columns,
    row_span,
    standardise,
    take_columns,
)
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.model import ProportionalHazards
from intervalbench.models.npmle.ridge import fit_ridge
from intervalbench.models.npmle.strata import (
    StratifiedProfile,
    Stratum,
    centred_within,
    maximise_strata,
    split_into_strata,
)
from intervalbench.models.npmle.support import find_support
from intervalbench.models.parameters import require_penalty
from intervalbench.models.regression import Names, Regression
from intervalbench.models.sandwich import among_all_columns, covariance_of, errors_of
from intervalbench.models.smooth_baseline import BaselineKind, is_smooth
from intervalbench.models.spaces import LogUniform, Space
from intervalbench.models.stratum_baselines import (
    FEWEST_EVENTS,
    StratumBaseline,
    fit_stratum_baselines,
    stratified_hazard,
)

FALLBACK_L2 = 1.0
# A standard error this large, for the log hazard ratio per SD, means that the likelihood is flat.
NO_INFORMATION = 1e4
SMALL_STRATUM = 20


class IntervalCox(ProportionalHazards, Regression):
    """The Cox proportional-hazards model for interval-censored data, with an optional ridge.

    The model is S(t | x) = S0(t) ** exp(x'b), with the baseline S0 left unspecified. The fit
    minimises ``-log likelihood + l2 / 2 * sum(b ** 2)``, with b on standardised columns. It takes
    entry times, exact times and weights.

    Parameters
    ----------
    l2 : float or "cv", default=0
        The ridge penalty. With 0 the fit is the maximum-likelihood estimate. "cv" chooses the
        penalty by approximate leave-one-person-out likelihood.
    baseline : {"smooth", "step"}, default="smooth"
        The baseline that predictions use. "smooth" is a spline, fitted with the coefficients held
        fixed. "step" is the step function that maximises the likelihood, as in R's icenReg. The
        coefficients and the log-likelihood are the same for both.
    strata : str, default=None
        A column of X, each of whose levels gets its own baseline. The coefficients are shared.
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
        The log hazard ratio for one unit of each encoded column. Without a penalty, a column that
        is constant or a linear combination of earlier ones gets 0. So do the indicators of strata.
    standard_error_ : ndarray of shape (n_encoded_columns,)
        The standard errors of ``coef_``, with any filled-in values treated as observed.
    covariance_ : ndarray of shape (n_encoded_columns, n_encoded_columns), or None
        Their covariance matrix. It is None for a penalised fit.
    log_likelihood_ : float
        The log-likelihood of the fit, without the penalty.
    converged_ : bool
        False if the maximum-likelihood estimate does not exist. A warning then names the cause, and
        the model is fitted with ``l2=1`` instead.
    l2_ : float
        The penalty that was used.
    strata_ : dict or None
        For each stratum, its ``step`` and ``smooth`` baselines, at the predictors ``centre_``.

    References
    ----------
    Finkelstein, D. M. (1986). A proportional hazards model for interval-censored failure time data.
    *Biometrics*, 42, 845-854.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import IntervalCox
    >>> cohort = ib.simulate("s1", n=200)
    >>> model = IntervalCox().fit(cohort.X, cohort.y)
    >>> model.predict_survival(cohort.X[:3], [0.5, 1.0]).shape
    (3, 2)
    >>> list(model.summary())
    ['coef', 'se', 'hazard_ratio', 'lower', 'upper', 'z', 'p_value']
    """

    covariance_: Floats | None = None
    strata_: dict[str, StratumBaseline] | None = None
    baseline_errors_: list[BaselineErrors | None] | None = None
    _rows: tuple[Floats, Outcomes, NDArray[Any] | None] | None = None
    _only_for_inference = ("covariance_", "_rows", "_incomplete")

    def __init__(
        self,
        l2: float | Literal["cv"] = 0,
        baseline: BaselineKind = "smooth",
        strata: str | None = None,
        splines: Names = None,
        n_knots: int = 4,
        imputations: int | None = None,
    ) -> None:
        self.l2 = l2
        self.baseline = baseline
        self.strata = strata
        self.splines = splines
        self.n_knots = n_knots
        self.imputations = imputations

    def search_space(self) -> Space:
        return {} if self.l2 == 0 else {"l2": LogUniform(0.1, 1e4)}

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the hazard ratios, with Wald confidence intervals and tests.

        Standard errors come from the curvature of the profile likelihood. They are sandwich errors
        with sampling weights, and if ``fit`` was given groups in which people have several rows.
        They are NaN for a column that was left out, and for a penalised fit, whose estimates are
        biased on purpose.

        If predictors had missing values, the table pools fits to several imputations by Rubin's
        rules. It then differs from ``coef_``, which goes with the medians that predictions fill in.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level of the intervals.

        Returns
        -------
        DataFrame of shape (n_encoded_columns, 7)
            The columns are ``coef``, ``se``, ``hazard_ratio``, its limits ``lower`` and ``upper``,
            ``z`` and ``p_value``.
        """
        return self._ratio_table(*self._inference(), level)

    def _parameters(self) -> tuple[Floats, Floats | None]:
        return self.coef_, self.covariance_

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        require_penalty("l2", self.l2, "cv")
        strata = split_into_strata(y, self._stratum_of(X))
        Z, centre, scale = standardise(X, weights_of(y))
        self.standard_error_, self.covariance_ = np.full(len(scale), np.nan), None
        fault = None
        if self.l2 == 0:
            used = self._estimable_columns(strata, Z)
            fits, fault = self._unpenalised(strata, take_columns(Z, used), used, scale, y, groups)
        if self.l2 != 0 or fault:
            used = (np.ptp(Z, axis=0) > 0) & ~self._marks_strata()
            fits = self._penalised(strata, Z, used, y, groups)
        self._store_estimate(strata[0].support, fits[0], used, centre, scale)
        self.strata_ = None
        if len(strata) == 1:
            self._fit_prediction_baseline(strata[0].support, X, y)
        else:
            self._store_strata(strata, fits, X, y)
        self.n_people_with_onset_ = people_with(has_event(y), y, groups)
        self._keep_for_imputation(X, y, groups)
        # The baseline's errors wait until limits are asked for, or the model is saved.
        self.baseline_errors_ = self._rows = None
        if self.covariance_ is not None:
            self._rows = X, y.copy(), None if groups is None else groups.copy()
        if fault:
            self.converged_ = False
            warnings.warn(
                f"The maximum-likelihood estimate doesn't exist: {fault}. This fit uses l2=1 "
                'instead. Drop predictors, merge rare levels, or use l2="cv".',
                ConvergenceWarning,
                stacklevel=3,
            )

    def __getstate__(self) -> dict[str, Any]:
        """The state to save. It has the baseline's errors, and none of the rows behind them."""
        self._baseline_errors()
        return super().__getstate__()

    def _sensitivities(self, X: Floats) -> Iterator[tuple[Integers | slice, Sensitivity]]:
        centred, ratio = X - self.centre_, self._hazard_ratio(X)[:, 0]
        covariance = self._squared_error()
        for rows, errors in zip(self._members(X), self._baseline_errors(), strict=True):
            if errors and len(rows):
                yield rows, cox_sensitivity(errors, centred[rows], ratio[rows], covariance)

    def _baseline_errors(self) -> list[BaselineErrors | None]:
        """One for each stratum that has enough events. The first call lets the training rows go."""
        if self._rows is not None:
            (X, y, groups), found = self._rows, list[BaselineErrors | None]()
            for rows in self._members(X):
                if self.strata_ and people_in_rows(y[rows]) @ has_event(y[rows]) < FEWEST_EVENTS:
                    found.append(None)
                    continue
                people = None if groups is None else groups[rows]
                ratio = self._hazard_ratio(X[rows])[:, 0]
                found.append(baseline_errors(X[rows] - self.centre_, y[rows], ratio, people))
            self.baseline_errors_, self._rows = found, None
        return self.baseline_errors_ or []

    def _members(self, X: Floats) -> list[Integers]:
        """The rows of each stratum."""
        if self.strata_ is None:
            return [np.arange(len(X))]
        stratum = self._stratum_of(X)
        return [np.flatnonzero(stratum == k) for k in range(len(self.strata_))]

    def _twin(self) -> Self:
        # The coefficients don't depend on the baseline, and the step one needs no further fit.
        return super()._twin().set_params(baseline="step")

    def _estimable_columns(self, strata: list[Stratum], Z: Floats) -> Mask:
        if len(strata) == 1:
            return informative_columns(Z)
        return informative_columns(centred_within(strata, Z)) & ~self._marks_strata()

    def _unpenalised(
        self, strata: list[Stratum], Z: Floats, used: Mask, scale: Floats, y: Outcomes, groups: Any
    ) -> tuple[list[Estimate], str | None]:
        """The maximum-likelihood fit, whose errors are stored, or the reason that none exists."""
        if used.sum() >= len(Z):
            return [], f"there are {used.sum()} predictors for {len(Z)} rows"
        names = np.array(encoded_names(self.encoding_))[used]
        fits = maximise_strata(strata, Z)
        if not all(fit.converged for fit in fits):
            if not len(names) or not any(len(each.support) for each in strata):
                return fits, "one event time would explain every row"
            furthest = names[np.abs(fits[0].coef * np.ptp(Z, axis=0)).argmax()]
            return fits, f"the predictors separate the outcomes, '{furthest}' most of all"
        profile = StratifiedProfile(strata, Z, fits)
        covariance = covariance_of(profile.information(), profile.row_scores, y, groups)
        if ((errors := errors_of(covariance)) > NO_INFORMATION).any():
            return fits, f"the outcomes say nothing about '{names[errors.argmax()]}'"
        self.covariance_ = among_all_columns(covariance / np.outer(scale[used], scale[used]), used)
        self.standard_error_, self.l2_ = errors_of(self.covariance_), 0.0
        return fits, None

    def _penalised(
        self, strata: list[Stratum], Z: Floats, used: Mask, y: Outcomes, groups: Any
    ) -> list[Estimate]:
        """The ridge fit, whose penalty is stored."""
        l2 = None if self.l2 == "cv" else float(self.l2) or FALLBACK_L2
        if len(strata) == 1:
            estimate, self.l2_ = fit_ridge(strata[0].support, take_columns(Z, used), l2, groups)
            return [estimate]
        if l2 is None:
            # The choice needs one baseline, so it is made with the strata as a predictor.
            every = take_columns(Z, used | self._marks_strata())
            l2 = fit_ridge(find_support(y), every, None, groups)[1]
        Z, self.l2_ = take_columns(Z, used), l2
        Z, rotation = row_span(Z) if Z.shape[1] > len(Z) else (Z, None)
        fits = maximise_strata(strata, Z, l2)
        return fits if rotation is None else [replace(f, coef=rotation @ f.coef) for f in fits]

    def _store_strata(
        self, strata: list[Stratum], fits: list[Estimate], X: Floats, y: Outcomes
    ) -> None:
        name, ratio = self.encoding_["strata"], self._hazard_ratio(X)[:, 0]
        baselines = fit_stratum_baselines(strata, fits, y, ratio, is_smooth(self.baseline))
        self.strata_ = dict(zip(self.encoding_["levels"][name], baselines, strict=True))
        self.log_likelihood_ = sum(fit.log_likelihood for fit in fits)
        self.converged_ = all(fit.converged for fit in fits)
        # No one baseline stands for the model.
        del self.baseline_
        self.smooth_baseline_ = None
        if (size := people_in_rows(y).sum() / len(strata)) < SMALL_STRATUM:
            warnings.warn(
                f"The strata of '{name}' have {size:.3g} rows on average. With a baseline for each "
                "of so few, hazard ratios come out too far from 1. Merge strata.",
                stacklevel=4,
            )

    def _marks_strata(self) -> Mask:
        """Which encoded columns are the indicators of the strata."""
        marks = np.zeros(len(encoded_names(self.encoding_)), dtype=bool)
        if name := self.encoding_.get("strata"):
            marks[encoded_places(self.encoding_)[name]] = True
        return marks

    def _stratum_of(self, X: Floats) -> Integers | None:
        """Each row's stratum, from 0, or None if the model has none."""
        if "strata" not in self.encoding_:
            return None
        indicators = X[:, self._marks_strata()]
        return (indicators @ np.arange(1, indicators.shape[1] + 1)).astype(int)

    def _cumulative_hazard(self, X: Floats) -> Curves:
        if self.strata_ is None or (stratum := self._stratum_of(X)) is None:
            return super()._cumulative_hazard(X)
        return stratified_hazard(list(self.strata_.values()), stratum, self._hazard_ratio(X))
