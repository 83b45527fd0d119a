"""Cox-I: proportional hazards for interval-censored data, with an unspecified baseline."""

import warnings
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.encoding import encoded_names
from intervalbench.models.hazard_ratios import hazard_ratio_table
from intervalbench.models.npmle.columns import informative_columns, standardise, take_columns
from intervalbench.models.npmle.information import Profile
from intervalbench.models.npmle.model import ProportionalHazards
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.ridge import fit_ridge
from intervalbench.models.npmle.support import Support, find_support
from intervalbench.models.parameters import require_penalty
from intervalbench.models.sandwich import among_all_columns, covariance_of, errors_of
from intervalbench.models.smooth_baseline import BaselineKind
from intervalbench.models.spaces import LogUniform, Space

FALLBACK_L2 = 1.0
# A standard error this large, for the log hazard ratio per SD, means that the likelihood is flat.
NO_INFORMATION = 1e4


class IntervalCox(ProportionalHazards):
    """The Cox proportional-hazards model for interval-censored data, with an optional ridge.

    The model is S(t | x) = S0(t) ** exp(x'b), with the baseline S0 left unspecified. The fit
    minimises ``-log likelihood + l2 / 2 * sum(b ** 2)``, with b on standardised columns. It takes
    entry times and exact times.

    Parameters
    ----------
    l2 : float or "cv", default=0
        The ridge penalty. With 0 the fit is the maximum-likelihood estimate. "cv" chooses the
        penalty by approximate leave-one-person-out likelihood.
    baseline : {"smooth", "step"}, default="smooth"
        The baseline that predictions use. "smooth" is a spline, fitted with the coefficients held
        fixed. "step" is the step function that maximises the likelihood, as in R's icenReg. The
        coefficients and the log-likelihood are the same for both.

    Attributes
    ----------
    coef_ : ndarray of shape (n_encoded_columns,)
        The log hazard ratio for one unit of each encoded column. Without a penalty, a column that
        is constant or a linear combination of earlier ones gets 0.
    standard_error_ : ndarray of shape (n_encoded_columns,)
        The standard errors of ``coef_``, as described in `summary`.
    covariance_ : ndarray of shape (n_encoded_columns, n_encoded_columns), or None
        Their covariance matrix. It is None for a penalised fit.
    log_likelihood_ : float
        The log-likelihood of the fit, without the penalty.
    converged_ : bool
        False if the maximum-likelihood estimate does not exist. A warning then names the cause, and
        the model is fitted with ``l2=1`` instead.
    l2_ : float
        The penalty that was used.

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

    def __init__(self, l2: float | Literal["cv"] = 0, baseline: BaselineKind = "smooth") -> None:
        self.l2 = l2
        self.baseline = baseline

    def search_space(self) -> Space:
        return {} if self.l2 == 0 else {"l2": LogUniform(0.1, 1e4)}

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the hazard ratios, with Wald confidence intervals and tests.

        Standard errors come from the curvature of the profile likelihood, and are cluster-robust if
        ``fit`` was given groups in which people have several rows. They are NaN for a column that
        was left out, and for a penalised fit, whose estimates are biased on purpose.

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
        check_is_fitted(self)
        names = pd.Index(encoded_names(self.encoding_), name="predictor")
        return hazard_ratio_table(self.coef_, self.standard_error_, names, level)

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        require_penalty("l2", self.l2, "cv")
        support = find_support(y)
        Z, centre, scale = standardise(X)
        self.standard_error_, self.covariance_ = np.full(len(scale), np.nan), None
        fault = (
            self._fit_unpenalised(support, Z, centre, scale, y, groups) if self.l2 == 0 else None
        )
        if self.l2 != 0 or fault:
            l2 = None if self.l2 == "cv" else float(self.l2) or FALLBACK_L2
            used = np.ptp(Z, axis=0) > 0
            estimate, self.l2_ = fit_ridge(support, take_columns(Z, used), l2, groups)
            self._store_estimate(support, estimate, used, centre, scale)
        self._fit_prediction_baseline(support, X, y)
        if fault:
            self.converged_ = False
            warnings.warn(
                f"The maximum-likelihood estimate doesn't exist: {fault}. This fit uses l2=1 "
                'instead. Drop predictors, merge rare levels, or use l2="cv".',
                ConvergenceWarning,
                stacklevel=3,
            )

    def _fit_unpenalised(
        self, support: Support, Z: Floats, centre: Floats, scale: Floats, y: Outcomes, groups: Any
    ) -> str | None:
        """Store the maximum-likelihood fit and return None, or return the reason that none
        exists."""
        used = informative_columns(Z)
        if used.sum() >= len(Z):
            return f"there are {used.sum()} predictors for {len(Z)} rows"
        Z, names = take_columns(Z, used), np.array(encoded_names(self.encoding_))[used]
        estimate = maximise(support, Z)
        if not estimate.converged:
            if not len(support):
                return "one event time would explain every row"
            furthest = names[np.abs(estimate.coef * np.ptp(Z, axis=0)).argmax()]
            return f"the predictors separate the outcomes, '{furthest}' most of all"
        profile = Profile(support, Z, estimate)
        covariance = covariance_of(Z.T @ profile.weigh(Z), lambda: profile.row_scores(Z), y, groups)
        errors = errors_of(covariance)
        if (errors > NO_INFORMATION).any():
            return f"the outcomes say nothing about '{names[errors.argmax()]}'"
        self._store_estimate(support, estimate, used, centre, scale)
        self.covariance_ = among_all_columns(covariance / np.outer(scale[used], scale[used]), used)
        self.standard_error_, self.l2_ = errors_of(self.covariance_), 0.0
        return None
