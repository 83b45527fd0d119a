"""Forward selection as a scikit-learn transformer, to put before any model in a Pipeline."""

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
    """A transformer that keeps the columns chosen by forward selection with a Cox model.

    See `intervalbench.models.stepwise.forward_selection` for the method.

    Parameters
    ----------
    k : int, default=18
        The most columns to keep.
    pool : int, default=30
        How many of the columns that fit best alone are candidates.
    signs : dict, default=None
        The expected sign of a column's log hazard ratio, by name: 1 or "+", or -1 or "-".
    demote : sequence of str, default=()
        Columns that are added only when no other can be.

    Attributes
    ----------
    selected_ : list of str
        The names of the selected columns, in order of entry. An array's columns are named x0, x1
        and so on.
    n_features_in_ : int
        The number of columns seen in `fit`.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import ForwardSelector
    >>> cohort = ib.simulate("s1", n=200)
    >>> ForwardSelector(k=2, pool=5).fit(cohort.X, cohort.y).transform(cohort.X).shape
    (200, 2)
    """

    def __init__(
        self, k: int = 18, pool: int = 30, signs: Signs | None = None, demote: Sequence[str] = ()
    ) -> None:
        self.k = k
        self.pool = pool
        self.signs = signs
        self.demote = demote

    def fit(self, X: Predictors, y: Outcomes, groups: ArrayLike | None = None) -> Self:
        """Select the columns.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The predictors.
        y : structured array of shape (n_rows,)
            The outcomes, from `intervalbench.intervals`.
        groups : array-like of shape (n_rows,), default=None
            Ignored, because selection does not split the rows.

        Returns
        -------
        self
        """
        self.selected_ = forward_selection(X, y, **self.get_params()).measures
        self.columns_ = list(as_frame(X).columns)
        self.n_features_in_ = len(self.columns_)
        return self

    def transform(self, X: Predictors) -> Predictors:
        """Keep the selected columns, with their values unchanged.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Columns are matched by name in a DataFrame, and otherwise by position.

        Returns
        -------
        DataFrame or ndarray of shape (n_rows, n_selected)
            It is a DataFrame if X is one.
        """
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
        """Get the names of the selected columns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Ignored. It is accepted because a Pipeline passes it.

        Returns
        -------
        ndarray of shape (n_selected,)
            The names, in order of entry.
        """
        check_is_fitted(self)
        return np.array(self.selected_, dtype=object)
