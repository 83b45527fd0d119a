"""What every built-in model shares: input checks, encoding, and predictions from one hook."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Curves, Floats, Outcomes, Predictors
from intervalbench.data.encoding import as_frame, encode, learn_encoding
from intervalbench.data.outcomes import (
    as_outcomes,
    endpoints,
    has_delayed_entry,
    has_follow_up,
    horizon,
    require_events,
)
from intervalbench.data.rounding import level_constant_columns
from intervalbench.errors import InputError, UnsupportedDataError
from intervalbench.metrics.evaluation import evaluate
from intervalbench.metrics.medians import unbounded_median
from intervalbench.models.spaces import Space
from intervalbench.models.threads import threads_for
from intervalbench.models.time_origin import (
    TimeShift,
    find_shift,
    shifted_outcomes,
    shifted_times,
)


class TableEstimator(BaseEstimator):
    """Tells scikit-learn that y is needed, and that X may have gaps and categories."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


class IntervalModel(TableEstimator, ABC):
    """A scikit-learn estimator for interval-censored outcomes.

    A subclass writes ``_fit`` and ``_cumulative_hazard``. What it learns goes into attributes that
    end in an underscore and hold only plain data (arrays, numbers, text, None, and lists or
    dicts of these), so that a model can be saved without pickling. ``converged_ = False`` flags a
    fit that can be scored but not trusted.
    """

    version: ClassVar[int] = 1
    """Raise this when the same inputs start to give another answer: stored results depend on it."""
    takes_entry: ClassVar[bool] = True
    uses_gpu: ClassVar[bool] = False
    needs_near_origin: ClassVar[bool] = False
    """Whether the fit suffers when times start far from 0. If so, ``_fit`` and
    ``_cumulative_hazard`` see such times counted from shortly before the data start."""
    time_shift_: TimeShift | None = None

    def search_space(self) -> Space:
        """The parameters that a study tunes when it isn't given a space."""
        return {}

    @classmethod
    def _upgrade(cls, params: dict[str, Any], fitted: dict[str, Any], version: int) -> None:
        """Edit a saved model of an earlier ``version`` in place, so that it keeps its curves."""

    @abstractmethod
    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        """Learn from a finite matrix, and rows that all have follow-up."""

    @abstractmethod
    def _cumulative_hazard(self, X: Floats) -> Curves:
        """The rows' cumulative hazards, as a function of finite times of shape (1, k) or (n, k)."""

    def fit(self, X: Predictors, y: Outcomes, groups: ArrayLike | None = None) -> Self:
        """Fit to ``y`` from `intervalbench.intervals`. Inner splits keep each group together."""
        matrix, y, groups = self._training_rows(X, y, groups)
        with threads_for(self._largest_call(*matrix.shape)):
            self._fit(matrix, y, groups)
        return self

    def hazard_curves(self, X: Predictors) -> Callable[[ArrayLike], Floats]:
        """`predict_cumulative_hazard` for these rows, to ask many times for the cost of one."""
        matrix = self._matrix(X)
        rows, hazard = len(matrix), self._hazard_of(matrix) if len(matrix) else None

        def at(times: ArrayLike) -> Floats:
            grid = np.atleast_2d(np.asarray(times, dtype=float))
            if grid.ndim != 2 or len(grid) not in (1, rows):
                raise InputError(f"times must have shape (k,) or ({rows}, k), not {grid.shape}.")
            if not (grid >= 0).all():
                raise InputError("times must be numbers, none of them negative.")
            if hazard is None or not grid.size:
                return np.empty((rows, grid.shape[1]))
            if (never := np.isinf(grid)).any():
                return np.where(never, np.inf, hazard(np.where(never, 0.0, grid)))
            return hazard(grid)

        return at

    def survival_curves(self, X: Predictors) -> Curves:
        """The same for `predict_survival`, whose answer stands if a subclass has changed it."""
        own = ("predict_survival", "predict_cumulative_hazard")
        if any(getattr(type(self), name) is not getattr(IntervalModel, name) for name in own):
            return partial(self.predict_survival, X)
        hazard = self.hazard_curves(X)
        return lambda times: np.exp(-hazard(times))

    def predict_cumulative_hazard(self, X: Predictors, times: ArrayLike) -> Floats:
        """An (n, k) array, for ``times`` of shape (k,) or (n, k)."""
        return self.hazard_curves(X)(times)

    def predict_survival(self, X: Predictors, times: ArrayLike) -> Floats:
        """P(T > t) as an (n, k) array, for ``times`` of shape (k,) or (n, k)."""
        return np.exp(-self.predict_cumulative_hazard(X, times))

    def predict_median(self, X: Predictors) -> Floats:
        """The first t with S(t) <= 0.5, or inf where the model's curve never gets there."""
        matrix = self._matrix(X)
        hazard = self._hazard_of(matrix)
        return unbounded_median(lambda t: np.exp(-hazard(t)), np.zeros(len(matrix)), self.horizon_)

    def predict(self, X: Predictors) -> Floats:
        """The median, under the name that a Pipeline passes through."""
        return self.predict_median(X)

    def score(self, X: Predictors, y: Outcomes) -> float:
        """Minus the ``nll`` metric, so that higher is better."""
        return -evaluate(self, X, y, metrics=["nll"])["nll"]

    def _training_rows(
        self, X: Predictors, y: Outcomes, groups: ArrayLike | None
    ) -> tuple[Floats, Outcomes, NDArray[Any] | None]:
        y = as_outcomes(y)
        rows = len(as_frame(X))
        if rows != len(y) or (groups is not None and len(np.asarray(groups)) != rows):
            raise InputError(f"X has {rows} rows, so y and groups must have {rows} too.")
        require_events(y)
        if has_delayed_entry(y) and not self.takes_entry:
            raise UnsupportedDataError(f"{type(self).__name__} can't take entry times.")
        followed = has_follow_up(y)
        if not followed.all():
            X = X.iloc[followed] if hasattr(X, "iloc") else np.asarray(X)[followed]
            y, groups = y[followed], None if groups is None else np.asarray(groups)[followed]
        self.encoding_ = learn_encoding(X)
        self.n_features_in_ = len(self.encoding_["columns"])
        self.n_without_follow_up_ = rows - len(y)
        self.first_entry_, self.first_endpoint_ = float(y["entry"].min()), float(endpoints(y)[0])
        self.horizon_ = horizon(y)
        if self.needs_near_origin:
            self.time_shift_ = find_shift(y)
            y = shifted_outcomes(y, self.time_shift_)
        matrix = encode(X, self.encoding_)
        level_constant_columns(matrix)
        return matrix, y, None if groups is None else np.asarray(groups)

    def _hazard_of(self, matrix: Floats) -> Curves:
        """`_cumulative_hazard`, as a function of the user's own times."""
        hazard, shift = self._cumulative_hazard(matrix), self.time_shift_
        return lambda times: hazard(shifted_times(times, shift))

    def _largest_call(self, n: int, p: int) -> float:
        """About how many multiplications the fit's largest matrix product takes."""
        return n * p * min(n, p)

    def _matrix(self, X: Predictors) -> Floats:
        check_is_fitted(self)
        return encode(X, self.encoding_)


class EpochModel(IntervalModel):
    """A model that trains in epochs, so that a search can stop it early."""

    max_epochs: int

    @abstractmethod
    def _epochs(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> Iterator[float]:
        """Train, yielding each epoch's validation loss. Fitted once the iterator is exhausted."""

    def fit_epochs(
        self, X: Predictors, y: Outcomes, groups: ArrayLike | None = None
    ) -> Iterator[float]:
        """``fit``, one epoch at a time. Yields the validation loss, without any penalty."""
        matrix, y, groups = self._training_rows(X, y, groups)
        epochs, work = self._epochs(matrix, y, groups), self._largest_call(*matrix.shape)
        # The limit on threads is lifted between epochs, which are the caller's time.
        return iter(threads_for(work)(lambda: next(epochs, None)), None)

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        for _ in self._epochs(X, y, groups):
            pass
