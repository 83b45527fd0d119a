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

from intervalbench.arrays import Curves, Floats, Integers, Outcomes, Predictors
from intervalbench.data.encoding import Encoding, as_frame, encode, learn_encoding
from intervalbench.data.outcomes import (
    as_outcomes,
    deaths_declined,
    endpoints,
    has_delayed_entry,
    has_follow_up,
    horizon,
    records_death,
    require_events,
)
from intervalbench.data.rounding import level_constant_columns
from intervalbench.data.states import States, integration_grid
from intervalbench.data.weights import (
    WeightKind,
    at_effective_size,
    people_in_rows,
    row_of_each_person,
    weight_kind,
    weights_declined,
    weights_of,
    with_sample_weight,
    without_weights,
)
from intervalbench.errors import InputError, UnsupportedDataError
from intervalbench.metrics.curves import given_survival_to
from intervalbench.metrics.evaluation import evaluate, likelihood_metric
from intervalbench.metrics.medians import unbounded_median
from intervalbench.models.asked_times import (
    checked_curves,
    checked_start,
    checked_times,
    states_by_block,
)
from intervalbench.models.spaces import Space
from intervalbench.models.threads import threads_for
from intervalbench.models.time_origin import (
    TimeShift,
    find_shift,
    shifted_outcomes,
    shifted_times,
)

MOST_REPEATED_CELLS = 2_000_000
"""Counts become repeated rows up to this many values. Beyond it, weighing rows is much quicker."""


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
    fit that can be scored but not trusted. To allow for death, a subclass sets ``takes_death`` and
    also writes ``_transition_hazards``.

    Attributes
    ----------
    allows_for_death_ : bool
        Whether the model was fitted to an outcome that records death.
    weights_are_ : {"counts", "sampling"} or None
        The kind of weights that the model was fitted with, if any.
    n_features_in_ : int
        The number of predictors, before categories are encoded.
    n_without_follow_up_ : int
        The number of training rows that were left out because they carry no information.
    horizon_ : float
        The end of the longest follow-up. Predictions beyond it are extrapolations.

    Examples
    --------
    >>> import intervalbench as ib
    >>> class Exponential(IntervalModel):
    ...     def _fit(self, X, y, groups):
    ...         self.rate_ = np.isfinite(y["right"]).sum() / (y["left"] - y["entry"]).sum()
    ...
    ...     def _cumulative_hazard(self, X):
    ...         return lambda times: self.rate_ * times * np.ones((len(X), 1))
    >>> model = Exponential().fit([[0], [1]], ib.intervals([1, 3], [1, None]))
    >>> model.predict_cumulative_hazard([[0]], [2]).tolist()
    [[0.5]]
    """

    version: ClassVar[int] = 1
    """Raise this when the same inputs start to give another answer: stored results depend on it."""
    takes_entry: ClassVar[bool] = True
    takes_death: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = False
    """Whether ``_fit`` uses ``row_weights(y)``. Any model takes counts, as repeated rows."""
    uses_gpu: ClassVar[bool] = False
    needs_near_origin: ClassVar[bool] = False
    """Whether the fit suffers when times start far from 0. If so, ``_fit`` and
    ``_cumulative_hazard`` see such times counted from shortly before the data start."""
    time_shift_: TimeShift | None = None
    allows_for_death_: bool = False
    weights_are_: WeightKind | None = None

    def search_space(self) -> Space:
        """The parameters that a study tunes when it isn't given a space.

        Returns
        -------
        dict
            For each parameter's name, the range or the choices to draw from.
        """
        return {}

    def _trial_params(self) -> dict[str, Any]:
        """Settings that make a search's trials cheaper than the final fit, and rank them alike."""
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

    def _transition_hazards(self, X: Floats) -> Curves:
        """Like `_cumulative_hazard`, after a fit with deaths. Its values have shape (3, n, k)."""
        raise NotImplementedError

    def fit(
        self,
        X: Predictors,
        y: Outcomes,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. Rows with no follow-up are counted and left out.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors. A DataFrame may have categories, and any value may be missing.
        y : structured array of shape (n,)
            The outcomes, from `intervalbench.intervals`.
        groups : array-like of shape (n,), default=None
            The person that each row belongs to. Inner splits keep a person's rows together.
        sample_weight : array-like of shape (n,), default=None
            Whole numbers are counts, which act as repeated rows, unless they are plainly the
            weights of a sample's strata. Other numbers are sampling weights. To say which they
            are, give them to `intervalbench.intervals` instead.

        Returns
        -------
        self

        Raises
        ------
        UnsupportedDataError
            If ``y`` has entry times, deaths or sampling weights, and this model can't use them.
        """
        matrix, y, groups = self._training_rows(X, with_sample_weight(y, sample_weight, X), groups)
        with threads_for(self._largest_call(*matrix.shape)):
            self._fit(matrix, y, groups)
        return self

    def predict_risk(self, X: Predictors, times: ArrayLike, start: ArrayLike = 0) -> Floats:
        """The chance of an onset by each time, for people who are event-free at ``start``.

        If the model allows for death, this is the absolute risk: people who die first have no
        onset. Otherwise it is ``1 - S(t) / S(start)``, which supposes that nobody dies.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors, with the columns that the model was fitted to.
        times : array-like of shape (k,) or (n, k)
            The same times for every row, or each row's own.
        start : float or array-like of shape (n,), default=0
            The time at which the person is known to be alive and event-free, such as their age now.

        Returns
        -------
        ndarray of shape (n, k)
            It is 0 at times up to ``start``.

        Examples
        --------
        >>> import intervalbench as ib
        >>> from intervalbench.models import NoPredictors
        >>> model = NoPredictors().fit(None, ib.simulate("death-linear", n=200).y)
        >>> model.predict_risk(None, [70, 90], start=70).round(1).tolist()
        [[0.0, 0.3]]
        """
        if self.allows_for_death_:
            return self.predict_states(X, times, start).risk
        rows = len(self._matrix(X))
        since, grid = checked_start(start, rows), checked_times(times, rows)
        survival = given_survival_to(self.survival_curves(X), np.broadcast_to(since, rows))
        return np.where(grid <= since[:, None], 0.0, 1 - survival(grid))

    def predict_states(self, X: Predictors, times: ArrayLike, start: ArrayLike = 0) -> States:
        """The chances of being healthy, ill or dead, from a model that allows for death.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors, with the columns that the model was fitted to.
        times : array-like of shape (k,) or (n, k)
            The same times for every row, or each row's own.
        start : float or array-like of shape (n,), default=0
            The time at which the person is known to be alive and event-free, such as their age now.

        Returns
        -------
        States
            A named tuple of (n, k) arrays. ``healthy``, ``ill`` (and alive) and ``dead`` add up to
            1. ``risk`` is the chance of having had an onset, whether or not death followed.

        Examples
        --------
        >>> import intervalbench as ib
        >>> from intervalbench.models import NoPredictors
        >>> model = NoPredictors().fit(None, ib.simulate("death-linear", n=200).y)
        >>> states = model.predict_states(None, [90], start=70)
        >>> (states.healthy + states.ill + states.dead).round(9).tolist()
        [[1.0]]
        """
        matrix = self._matrix(X)
        self._require_death()
        grid = integration_grid(self.first_endpoint_, self.horizon_)
        return states_by_block(self._transitions_of, matrix, times, start, grid)

    def predict_transition_hazards(self, X: Predictors, times: ArrayLike) -> Floats:
        """The three cumulative hazards of a model that allows for death.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors, with the columns that the model was fitted to.
        times : array-like of shape (k,) or (n, k)
            The same times for every row, or each row's own.

        Returns
        -------
        ndarray of shape (3, n, k)
            For onset, for death while healthy, and for death while ill.
        """
        matrix = self._matrix(X)
        self._require_death()
        return checked_curves(self._transitions_of, matrix, leading=(3,))(times)

    def predict_survival(self, X: Predictors, times: ArrayLike) -> Floats:
        """The chance S(t) of being event-free at each time.

        If the model allows for death, this is the chance of being alive and without an onset.
        One minus that is not the risk of onset, which `predict_risk` gives.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors, with the columns that the model was fitted to.
        times : array-like of shape (k,) or (n, k)
            The same times for every row, or each row's own.

        Returns
        -------
        ndarray of shape (n, k)

        Examples
        --------
        >>> import intervalbench as ib
        >>> from intervalbench.models import NoPredictors
        >>> model = NoPredictors().fit(None, ib.simulate("s1", n=200).y)
        >>> model.predict_survival(None, [0, 3]).round(2).tolist()
        [[1.0, 0.0]]
        """
        return np.exp(-self.predict_cumulative_hazard(X, times))

    def predict_cumulative_hazard(self, X: Predictors, times: ArrayLike) -> Floats:
        """The cumulative hazard, which is minus the log of `predict_survival`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors, with the columns that the model was fitted to.
        times : array-like of shape (k,) or (n, k)
            The same times for every row, or each row's own.

        Returns
        -------
        ndarray of shape (n, k)
        """
        return self.hazard_curves(X)(times)

    def predict_median(self, X: Predictors) -> Floats:
        """The first time at which `predict_survival` is 0.5 or less.

        If the model allows for death, this is the median time to onset or death, whichever is
        first. Onset alone often has no median, because most people die without one.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors, with the columns that the model was fitted to.

        Returns
        -------
        ndarray of shape (n,)
            It is inf where the curve never falls that far.

        Examples
        --------
        >>> import intervalbench as ib
        >>> from intervalbench.models import NoPredictors
        >>> model = NoPredictors().fit(None, ib.simulate("s1", n=200).y)
        >>> model.predict_median(None).round(1).tolist()
        [1.2]
        """
        matrix = self._matrix(X)
        hazard = self._hazard_of(matrix)
        return unbounded_median(lambda t: np.exp(-hazard(t)), np.zeros(len(matrix)), self.horizon_)

    def predict(self, X: Predictors) -> Floats:
        """`predict_median`, under the name that a Pipeline passes through.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors, with the columns that the model was fitted to.

        Returns
        -------
        ndarray of shape (n,)
        """
        return self.predict_median(X)

    def score(self, X: Predictors, y: Outcomes, sample_weight: ArrayLike | None = None) -> float:
        """The mean held-out log-likelihood, so that higher is better.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors, with the columns that the model was fitted to.
        y : structured array of shape (n,)
            The outcomes, from `intervalbench.intervals`.
        sample_weight : array-like of shape (n,), default=None
            As in `fit`.

        Returns
        -------
        float
            Minus the ``nll`` metric or, if ``y`` records death, minus ``death_nll``.
        """
        metric = likelihood_metric(np.asarray(y))
        return -evaluate(self, X, y, metrics=[metric], sample_weight=sample_weight)[metric]

    def hazard_curves(self, X: Predictors) -> Callable[[ArrayLike], Floats]:
        """`predict_cumulative_hazard` for fixed rows, which is quicker to ask many times.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors, with the columns that the model was fitted to.

        Returns
        -------
        callable
            It takes times of shape (k,) or (n, k), and returns an (n, k) array.
        """
        return checked_curves(self._hazard_of, self._matrix(X))

    def survival_curves(self, X: Predictors) -> Curves:
        """`predict_survival` for fixed rows, which is quicker to ask many times.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors, with the columns that the model was fitted to.

        Returns
        -------
        callable
            It takes times of shape (k,) or (n, k), and returns an (n, k) array.
        """
        # If a subclass has replaced either method, its own answer must be the one that is used.
        own = ("predict_survival", "predict_cumulative_hazard")
        if any(getattr(type(self), name) is not getattr(IntervalModel, name) for name in own):
            return partial(self.predict_survival, X)
        hazard = self.hazard_curves(X)
        return lambda times: np.exp(-hazard(times))

    def _training_rows(
        self, X: Predictors, y: Outcomes, groups: ArrayLike | None
    ) -> tuple[Floats, Outcomes, NDArray[Any] | None]:
        y = as_outcomes(y, with_death=True, with_weights=True)
        rows, columns = as_frame(X).shape
        if rows != len(y) or (groups is not None and len(np.asarray(groups)) != rows):
            raise InputError(f"X has {rows} rows, so y and groups must have {rows} too.")
        require_events(y)
        if has_delayed_entry(y) and not self.takes_entry:
            raise UnsupportedDataError(f"{type(self).__name__} can't take entry times.")
        if records_death(y) and not self.takes_death:
            raise deaths_declined(type(self).__name__)
        if weight_kind(y) == "sampling" and not self._can_weigh(y):
            raise weights_declined(type(self).__name__, "sampling")
        self.weights_are_ = weight_kind(y)
        self.n_without_follow_up_ = int((~has_follow_up(y)).sum())
        taken, y = self._rows_to_fit(y, columns)
        if not np.array_equal(taken, np.arange(rows)):
            X = X.iloc[taken] if hasattr(X, "iloc") else np.asarray(X)[taken]
            groups = None if groups is None else np.asarray(groups)[taken]
        self.__dict__.pop("bootstrap_", None)  # Refits to other rows would give wrong limits.
        self.encoding_ = self._learn_encoding(X, y)
        self.n_features_in_ = len(self.encoding_["columns"])
        self.first_entry_, self.first_endpoint_ = float(y["entry"].min()), float(endpoints(y)[0])
        self.horizon_, self.allows_for_death_ = horizon(y), records_death(y)
        if self.needs_near_origin:
            self.time_shift_ = find_shift(y)
            y = shifted_outcomes(y, self.time_shift_)
        matrix = encode(X, self.encoding_)
        level_constant_columns(matrix)
        return matrix, y, None if groups is None else np.asarray(groups)

    def _rows_to_fit(self, y: Outcomes, columns: int) -> tuple[Integers, Outcomes]:
        """The rows with follow-up, repeated if they have counts, and their outcomes."""
        taken = np.flatnonzero(has_follow_up(y))
        y = y if len(taken) == len(y) else y[taken]
        if weight_kind(y) != "counts":
            return taken, at_effective_size(y)
        # A row's outcome costs a fit about as much as twenty predictors do.
        people = people_in_rows(y).sum()
        if self._can_weigh(y) and people > max(MOST_REPEATED_CELLS / (columns + 20), 3 * len(y)):
            return taken, y
        copies = row_of_each_person(y, columns)
        return taken[copies], without_weights(y)[copies]

    def _can_weigh(self, y: Outcomes) -> bool:
        """Whether ``_fit`` can use this outcome's weights."""
        return self.takes_weights

    def _learn_encoding(self, X: Predictors, y: Outcomes) -> Encoding:
        return learn_encoding(X, weights_of(y))

    def _hazard_of(self, matrix: Floats) -> Curves:
        """`_cumulative_hazard`, as a function of the user's own times."""
        if self.allows_for_death_:
            hazards = self._transitions_of(matrix)
            return lambda times: hazards(times)[:2].sum(axis=0)
        hazard, shift = self._cumulative_hazard(matrix), self.time_shift_
        return lambda times: hazard(shifted_times(times, shift))

    def _transitions_of(self, matrix: Floats) -> Curves:
        """`_transition_hazards`, as a function of the user's own times."""
        hazards, shift = self._transition_hazards(matrix), self.time_shift_
        return lambda times: hazards(shifted_times(times, shift))

    def _require_death(self) -> None:
        if not self.allows_for_death_:
            raise UnsupportedDataError(
                f"This {type(self).__name__} was fitted without deaths, so it can't predict them. "
                "Fit a model such as illness-death to an outcome that has end and died."
            )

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
        """Fit the model one epoch at a time.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, p)
            The predictors. A DataFrame may have categories, and any value may be missing.
        y : structured array of shape (n,)
            The outcomes, from `intervalbench.intervals`.
        groups : array-like of shape (n,), default=None
            The person that each row belongs to. Inner splits keep a person's rows together.

        Returns
        -------
        iterator of float
            Each epoch's validation loss, without any penalty. The model is fitted when it ends.
        """
        matrix, y, groups = self._training_rows(X, y, groups)
        epochs, work = self._epochs(matrix, y, groups), self._largest_call(*matrix.shape)
        # The limit on threads is lifted between epochs, which are the caller's time.
        return iter(threads_for(work)(lambda: next(epochs, None)), None)

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        for _ in self._epochs(X, y, groups):
            pass
