"""Forward selection as a step before any model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Outcomes, Predictors
from intervalbench.data.encoding import as_frame
from intervalbench.errors import InputError
from intervalbench.models.base import TableEstimator
from intervalbench.models.stepwise import Signs, forward_selection


class ForwardSelector(TransformerMixin, TableEstimator):
    """Keeps the first ``k`` measures of `forward_selection`, whose parameters it takes.

    Attributes
    ----------
    selected_
        Their names, in order of entry. An array's columns are called x0, x1 and so on.
    """

    def __init__(
        self, k: int = 18, pool: int = 30, signs: Signs | None = None, demote: Sequence[str] = ()
    ) -> None:
        self.k = k
        self.pool = pool
        self.signs = signs
        self.demote = demote

    def fit(self, X: Predictors, y: Outcomes, groups: ArrayLike | None = None) -> Self:
        """Select on these rows. Nothing is split, so ``groups`` changes nothing."""
        self.selected_ = forward_selection(X, y, **self.get_params()).measures
        self.columns_ = list(as_frame(X).columns)
        self.n_features_in_ = len(self.columns_)
        return self

    def transform(self, X: Predictors) -> Predictors:
        """The selected columns, as they are: by name from a DataFrame, else by position."""
        check_is_fitted(self)
        frame = as_frame(X)
        named = any(isinstance(name, str) for name in getattr(X, "columns", ()))
        if not named:
            if frame.shape[1] != self.n_features_in_:
                raise InputError(f"X has {frame.shape[1]} columns, not {self.n_features_in_}.")
            frame = frame.set_axis(self.columns_, axis=1)
        if absent := [name for name in self.selected_ if name not in frame.columns]:
            raise InputError(f"The model needs the predictor(s) {', '.join(absent)}.")
        return frame[self.selected_] if hasattr(X, "columns") else frame[self.selected_].to_numpy()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        check_is_fitted(self)
        return np.array(self.selected_, dtype=object)
