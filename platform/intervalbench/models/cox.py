"""Cox-I: proportional hazards for interval-censored data, with an unspecified baseline."""

import warnings
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.encoding import encoded_names
from intervalbench.errors import InputError
from intervalbench.models.npmle.columns import informative_columns, standardise, take_columns
from intervalbench.models.npmle.information import standard_errors
from intervalbench.models.npmle.model import ProportionalHazards
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.ridge import fit_ridge
from intervalbench.models.npmle.support import Support, find_support
from intervalbench.models.parameters import require_penalty
from intervalbench.models.smooth_baseline import BaselineKind
from intervalbench.models.spaces import LogUniform, Space

FALLBACK_L2 = 1.0
# In log hazard ratio per SD. An error this large means that the likelihood is flat.
NO_INFORMATION = 1e4


class IntervalCox(ProportionalHazards):
    """The semiparametric maximum-likelihood Cox model, or its ridge version.

    Minimises ``-log likelihood + l2 / 2 * sum(b ** 2)``, with b on standardised columns.

    Parameters
    ----------
    l2 : float or "cv", default 0
        The ridge penalty: 0 for none, or "cv" to choose it by approximate
        leave-one-person-out likelihood.
    baseline : {"smooth", "step"}, default "smooth"
        What predictions use: a spline fitted with the coefficients held fixed, or the step function
        that maximises the likelihood, as in R. Coefficients and log-likelihood are the same.

    Attributes
    ----------
    coef_
        Log hazard ratios, per unit of each encoded column. Without a penalty, a column that is
        constant or a combination of earlier ones gets 0.
    log_likelihood_
        At the returned fit, without the penalty.
    converged_
        False where the maximum doesn't exist. The fit is then the one with ``l2=1``.
    l2_
        The penalty that was used.
    """

    def __init__(self, l2: float | Literal["cv"] = 0, baseline: BaselineKind = "smooth") -> None:
        self.l2 = l2
        self.baseline = baseline

    def search_space(self) -> Space:
        return {} if self.l2 == 0 else {"l2": LogUniform(0.1, 1e4)}

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each encoded column: its hazard ratio, with a Wald interval and test.

        Errors allow for clustering if ``fit`` was given groups. They are NaN for a column that
        was left out, and for a penalised fit, whose estimates are biased on purpose.
        """
        check_is_fitted(self)
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, not {level}.")
        coef, error = self.coef_, self.standard_error_
        margin = ndtri((1 + level) / 2) * error
        with np.errstate(over="ignore"):
            columns = {
                "coef": coef,
                "se": error,
                "hazard_ratio": np.exp(coef),
                "lower": np.exp(coef - margin),
                "upper": np.exp(coef + margin),
                "z": coef / error,
                "p_value": 2 * ndtr(-np.abs(coef / error)),
            }
        return pd.DataFrame(columns, pd.Index(encoded_names(self.encoding_), name="predictor"))

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        require_penalty("l2", self.l2, "cv")
        support = find_support(y)
        Z, centre, scale = standardise(X)
        self.standard_error_ = np.full(len(scale), np.nan)
        fault = self._fit_unpenalised(support, Z, centre, scale, groups) if self.l2 == 0 else None
        if self.l2 != 0 or fault:
            l2 = None if self.l2 == "cv" else float(self.l2) or FALLBACK_L2
            used = np.ptp(Z, axis=0) > 0
            estimate, self.l2_ = fit_ridge(support, take_columns(Z, used), l2, groups)
            self._keep(support, estimate, used, centre, scale)
        self._settle_baseline(support, X, y)
        if fault:
            self.converged_ = False
            warnings.warn(
                f"The maximum-likelihood estimate doesn't exist: {fault}. This fit uses l2=1 "
                'instead. Drop predictors, merge rare levels, or use l2="cv".',
                ConvergenceWarning,
                stacklevel=3,
            )

    def _fit_unpenalised(
        self, support: Support, Z: Floats, centre: Floats, scale: Floats, groups: Any
    ) -> str | None:
        """Keep the maximum-likelihood fit, or say why there is none."""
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
        errors = standard_errors(support, Z, estimate, groups)
        if (errors > NO_INFORMATION).any():
            return f"the outcomes say nothing about '{names[errors.argmax()]}'"
        self._keep(support, estimate, used, centre, scale)
        self.standard_error_[used], self.l2_ = errors / scale[used], 0.0
        return None
