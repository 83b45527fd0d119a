"""What the linear models share: splines, and intervals and tests that allow for imputation."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import chi2, f
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Floats, Integers, Outcomes, Predictors
from intervalbench.data.encoding import (
    Encoding,
    encoded_names,
    encoded_places,
    learn_encoding,
    unfilled_values,
)
from intervalbench.data.splines import spline_columns
from intervalbench.data.weights import weights_of
from intervalbench.errors import InputError, unknown
from intervalbench.models.base import IntervalModel
from intervalbench.models.hazard_ratios import hazard_ratio_table
from intervalbench.models.imputation import (
    IncompleteRows,
    Pooled,
    ShiftedLikelihood,
    interval_likelihood,
    pool_imputations,
)
from intervalbench.models.limits.sensitivity import (
    NO_MAXIMUM,
    PENALISED,
    SAVED_WITHOUT,
    HasLimits,
    small_sample_factor,
)
from intervalbench.models.parameters import require_count
from intervalbench.models.sandwich import errors_of

type Names = str | Sequence[str] | None


class SplineModel(IntervalModel):
    """A model that is linear in its encoded columns, and so needs splines to fit a curve."""

    splines: Names
    n_knots: int

    def _learn_encoding(self, X: Predictors, y: Outcomes) -> Encoding:
        require_count("n_knots", self.n_knots, least=3)
        names = [self.splines] if isinstance(self.splines, str) else self.splines or ()
        strata = getattr(self, "strata", None)
        return learn_encoding(X, weights_of(y), dict.fromkeys(names, self.n_knots), strata)


class Regression(SplineModel, HasLimits):
    """A model whose log hazard is linear in the encoded columns, and that has standard errors.

    A subclass calls `_keep_for_imputation` at the end of its fit. The imputations are made only
    when an interval or a test is first asked for, so a fit that only predicts never pays for them.
    """

    takes_weights = True
    l2: Any
    converged_: bool
    imputations: int | None
    coef_: Floats
    n_people_with_onset_: float
    pooled_: Pooled | None = None
    _gaps: dict[str, Integers] | None = None
    _incomplete: IncompleteRows | None = None

    @abstractmethod
    def _parameters(self) -> tuple[Floats, Floats | None]:
        """The estimates, and their covariance if there is one."""

    def _coefficient_starts(self) -> list[int]:
        """Where each hazard's coefficients start among the `_parameters`."""
        return [0]

    def _for_each_hazard(self, table: Callable[[int], pd.DataFrame]) -> pd.DataFrame:
        """Make a table from each of the `_coefficient_starts`, and join them."""
        return table(0)

    def _shifted_likelihood(self, X: Floats, y: Outcomes) -> ShiftedLikelihood:
        return interval_likelihood(self._cumulative_hazard(X), y)

    def _log_hazard_ratios(self, estimate: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """The encoded columns' log hazard ratios and their covariance, from `_parameters`."""
        return estimate, covariance

    def joint_tests(self) -> pd.DataFrame:
        """Test each predictor as a whole, and each spline for non-linearity, by Wald's test.

        A category's test covers all its levels, so it doesn't depend on which is the reference.
        The covariance is the one that `summary` uses.

        Returns
        -------
        DataFrame
            A row for each ``predictor`` and ``test``, which is ``overall`` or ``nonlinear``. The
            columns are ``chi2``, ``df`` and ``p_value``. They are NaN for a penalised fit.
            `IllnessDeath` has these rows for each ``transition``.

        Examples
        --------
        >>> import intervalbench as ib
        >>> from intervalbench.models import IntervalCox
        >>> cohort = ib.simulate("s1", n=200)
        >>> model = IntervalCox(splines="x1").fit(cohort.X[["x1", "x2"]], cohort.y)
        >>> model.joint_tests()["df"].to_dict()
        {('x1', 'overall'): 3, ('x1', 'nonlinear'): 2, ('x2', 'overall'): 1}
        """
        return self._for_each_hazard(partial(self._joint_tests, *self._inference()))

    def _joint_tests(self, estimate: Floats, covariance: Floats, start: int) -> pd.DataFrame:
        every, found = np.arange(start, len(estimate)), {}
        for name, place in encoded_places(self.encoding_).items():
            if name != self.encoding_.get("strata"):
                found[name, "overall"] = self._wald(estimate, covariance, every[place])
            if name in self.encoding_.get("knots", {}):
                found[name, "nonlinear"] = self._wald(estimate, covariance, every[place][1:])
        index = pd.MultiIndex.from_tuples(list(found), names=["predictor", "test"])
        return pd.DataFrame(list(found.values()), index, ["chi2", "df", "p_value"])

    def spline_ratios(
        self,
        predictor: str,
        values: Sequence[float] | Floats | None = None,
        reference: float | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Tabulate a spline's hazard ratios, which its coefficients don't show one by one.

        Parameters
        ----------
        predictor : str
            One of the model's ``splines``.
        values : array-like of shape (k,), default=None
            The predictor's values. By default they are the knots.
        reference : float, default=None
            The value to compare with. By default it is the training median.
        level : float, default=0.95
            The confidence level of the intervals.

        Returns
        -------
        DataFrame of shape (k, 4)
            For each ``value``: the ``reference``, and the ``hazard_ratio`` with its limits
            ``lower`` and ``upper``. `IllnessDeath` has these rows for each ``transition``.

        Examples
        --------
        >>> import intervalbench as ib
        >>> from intervalbench.models import WeibullAFT
        >>> cohort = ib.simulate("s1", n=200)
        >>> model = WeibullAFT(splines="x1").fit(cohort.X, cohort.y)
        >>> model.spline_ratios("x1", [0], reference=0)["hazard_ratio"].tolist()
        [1.0]
        """
        coef, covariance = self._log_hazard_ratios(*self._inference())
        encoding, knots = self.encoding_, self.encoding_.get("knots", {})
        if predictor not in knots:
            raise unknown("spline", predictor, knots)
        at = knots[predictor] if values is None else np.asarray(values, dtype=float)
        if reference is None:
            reference = float(encoding["fill"][encoding["columns"].index(predictor)])
        basis = spline_columns(np.append(at, reference), knots[predictor])
        contrast, columns = basis[:-1] - basis[-1], encoded_places(encoding)[predictor]

        def ratios(start: int) -> pd.DataFrame:
            place = slice(start + columns.start, start + columns.stop)
            own = covariance[place, place]
            # A column that was left out as aliased has the coefficient 0, with no doubt about it.
            own = own if np.isnan(own).all() else np.nan_to_num(own)
            error = np.sqrt(np.abs((contrast @ own * contrast).sum(axis=1)))
            index, df = pd.Index(at, name="value"), float(self._degrees_of_freedom()[place].min())
            return hazard_ratio_table(contrast @ coef[place], error, index, level, df)

        table = self._for_each_hazard(ratios)
        return table.assign(reference=reference)[["reference", "hazard_ratio", "lower", "upper"]]

    def pooled_estimates(self) -> Pooled | None:
        """Give the estimates from multiple imputation, on which the intervals and tests rest.

        Returns
        -------
        dict or None
            It has the number of ``imputations``, their mean ``estimate``, and the ``within`` and
            ``between`` covariances, which add up to the total. None if nothing was imputed.
        """
        check_is_fitted(self)
        if (rows := self._incomplete) is not None:
            self.pooled_, self._incomplete = pool_imputations(self, rows, self.imputations), None
            if self.pooled_ is None:
                warnings.warn(
                    "The model has no maximum on many imputations of the missing values, so no "
                    "intervals are given. Drop predictors, or merge rare levels.",
                    stacklevel=2,
                )
                estimate, unknown_covariance = self._parameters()[0], self._no_covariance()
                self.pooled_ = Pooled(
                    imputations=0,
                    estimate=estimate,
                    within=unknown_covariance,
                    between=unknown_covariance,
                )
        return self.pooled_

    def __getstate__(self) -> dict[str, Any]:
        """The state to save. It has the pooled estimates, and none of the rows behind them."""
        if self._incomplete is not None:
            self.pooled_estimates()
        return dict(super().__getstate__())

    def _learn_encoding(self, X: Predictors, y: Outcomes) -> Encoding:
        if self.imputations is not None:
            require_count("imputations", self.imputations, least=0)
            if self.imputations == 1:
                raise InputError("imputations must be 0, or else at least 2.")
        encoding, self._gaps = super()._learn_encoding(X, y), {}
        if encoding["imputed"] and self.imputations != 0:
            gaps = zip(encoding["columns"], np.isnan(unfilled_values(X, encoding)).T, strict=True)
            self._gaps = {name: np.flatnonzero(rows) for name, rows in gaps if rows.any()}
        return encoding

    def _keep_for_imputation(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        gaps, self._gaps = self._gaps, None
        self.pooled_ = self._incomplete = None
        if gaps and self._parameters()[1] is not None:
            self._incomplete = IncompleteRows(X, y, groups, gaps)

    def _twin(self) -> Self:
        """An unfitted copy with the same encoding, to fit to another imputation of the matrix."""
        twin = clone(self)
        twin.encoding_, twin.first_entry_ = self.encoding_, self.first_entry_
        return twin

    def _inference(self) -> tuple[Floats, Floats]:
        """`_parameters`, pooled over any imputations. A covariance that isn't known is NaN."""
        if pooled := self.pooled_estimates():
            return pooled["estimate"], pooled["within"] + pooled["between"]
        estimate, covariance = self._parameters()
        return estimate, self._no_covariance() if covariance is None else covariance

    def _why_no_limits(self) -> str | None:
        if self._parameters()[1] is None or not hasattr(self, "n_people_with_onset_"):
            return PENALISED if self.l2 != 0 else SAVED_WITHOUT if self.converged_ else NO_MAXIMUM
        return self._why_no_pooling()

    def _why_no_pooling(self) -> str | None:
        if (pooled := self.pooled_estimates()) and not pooled["imputations"]:
            return f"{NO_MAXIMUM} on many imputations of the missing values"
        return None

    def _squared_error(self) -> Floats:
        """The mean squared error matrix of `_parameters`, from which predictions are made.

        Those go with filled-in medians, so their distance from the pooled estimates is a bias.
        """
        estimate, covariance = self._inference()
        bias = self._parameters()[0] - estimate
        factor = self._small_sample_factors()
        return np.outer(factor, factor) * np.nan_to_num(covariance) + np.outer(bias, bias)

    def _small_sample_factors(self) -> Floats:
        """One for all the `_parameters`, or one for each."""
        return small_sample_factor(np.count_nonzero(self.coef_), self.n_people_with_onset_)

    def _no_covariance(self) -> Floats:
        return np.broadcast_to(np.nan, (len(self._parameters()[0]),) * 2)

    def _ratio_table(
        self, coef: Floats, covariance: Floats, level: float, start: int = 0
    ) -> pd.DataFrame:
        """A row for each encoded column, but for those that only mark the strata."""
        names = pd.Index(encoded_names(self.encoding_), name="predictor")
        own, shown = slice(start, start + len(names)), np.ones(len(names), dtype=bool)
        errors, df = errors_of(covariance)[own], self._degrees_of_freedom()[own]
        if strata := self.encoding_.get("strata"):
            shown[encoded_places(self.encoding_)[strata]] = False
        return hazard_ratio_table(coef[own], errors, names, level, df)[shown]

    def _degrees_of_freedom(self) -> Floats:
        """Rubin's, for each parameter. Without imputations, intervals are normal ones."""
        if not (pooled := self.pooled_):
            return np.full(len(self._parameters()[0]), np.inf)
        with np.errstate(divide="ignore", over="ignore"):
            ratio = pooled["within"].diagonal() / pooled["between"].diagonal()
            return np.nan_to_num((pooled["imputations"] - 1) * (1 + ratio) ** 2, nan=np.inf)

    def _wald(self, estimate: Floats, covariance: Floats, tested: Any) -> tuple[float, int, float]:
        known = tested[np.isfinite(covariance.diagonal()[tested])]
        if not len(known):
            return np.nan, len(tested), np.nan
        block, k, unit = np.ix_(known, known), len(known), errors_of(covariance)[known]
        variance, z, df = covariance[block], estimate[known] / unit, np.inf
        if pooled := self.pooled_:
            # A few imputations can't estimate a whole matrix, only the mean rise in variance. This
            # is the statistic D1 of Li, Raghunathan and Rubin (1991).
            within, between = pooled["within"][block], pooled["between"][block]
            rise = max(np.trace(np.linalg.solve(within, between)) / k, 1e-9)
            variance, t = (1 + rise) * within, k * (pooled["imputations"] - 1)
            df = t * (1 + 1 / k) * (1 + 1 / rise) ** 2 / 2
            if t > 4 and k > 1:
                df = 4 + (t - 4) * (1 + (1 - 2 / t) / rise) ** 2
        statistic = float(z @ np.linalg.pinv(variance / np.outer(unit, unit), hermitian=True) @ z)
        p_value = f.sf(statistic / k, k, df) if df < 1e6 else chi2.sf(statistic, k)
        return statistic, k, float(p_value)
