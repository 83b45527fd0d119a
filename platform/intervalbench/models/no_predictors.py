"""The yardstick: one smooth survival curve for everybody."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Curves, Floats, Outcomes, Predictors
from intervalbench.data.outcomes import as_outcomes
from intervalbench.data.weights import with_sample_weight
from intervalbench.models.base import IntervalModel
from intervalbench.models.illness_death.transitions import (
    fit_without_predictors,
    proportional_hazards,
)
from intervalbench.models.smooth_baseline import fit_smooth_baseline, smooth_hazard_at


class OneCurveModel(IntervalModel):
    """A model that ignores X, which may be None."""

    def fit(
        self,
        X: Predictors,
        y: Outcomes,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit one curve for everybody.

        Parameters
        ----------
        X : array-like of shape (n, p), or None
            Only its length is read.
        y : structured array of shape (n,)
            The outcomes, from `intervalbench.intervals`.
        groups : array-like of shape (n,), default=None
            The person that each row belongs to. It makes no difference to the curve.
        sample_weight : array-like of shape (n,), default=None
            Counts or sampling weights, as in `IntervalModel.fit`.

        Returns
        -------
        self
        """
        y = with_sample_weight(as_outcomes(y, with_death=True, with_weights=True), sample_weight, X)
        return super().fit(np.empty((len(y if X is None else X), 0)), y, groups)

    def _matrix(self, X: Predictors) -> Floats:
        check_is_fitted(self)
        return np.empty((1 if X is None else len(X), 0))


class NoPredictors(OneCurveModel):
    """The best smooth curve that uses no predictors. It ignores X, which may be None.

    It is made as the Cox models' smooth baseline is, so what a model gains on it is what the
    predictors are worth. Every study has it as ``no-predictors``. If the outcome records death, it
    is the illness-death model with spline baselines and no predictors.

    Attributes
    ----------
    smooth_baseline_ : dict
        The ``cumulative_hazard`` at each ``time`` of a fine grid, and the ``final_hazard``, which
        holds past the end of follow-up.
    baselines_ : dict
        In place of that, if the outcome records death: the splines of the three hazards.

    Examples
    --------
    >>> import intervalbench as ib
    >>> y = ib.intervals([0, 1, 1, 2], [1, 2, 3, float("inf")])
    >>> NoPredictors().fit(None, y).predict_survival(None, [1, 2]).shape
    (1, 2)
    """

    takes_death = True
    takes_weights = True

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        if self.allows_for_death_:
            self.baselines_ = fit_without_predictors(y)
            return
        self.smooth_baseline_ = fit_smooth_baseline(y)
        self.first_entry_ = self.smooth_baseline_["first_entry"]

    def _cumulative_hazard(self, X: Floats) -> Curves:
        return lambda times: np.ones((len(X), 1)) * smooth_hazard_at(self.smooth_baseline_, times)

    def _transition_hazards(self, X: Floats) -> Curves:
        return proportional_hazards(self.baselines_, np.zeros((3, len(X))))
