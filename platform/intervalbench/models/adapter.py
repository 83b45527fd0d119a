"""A user's own model or a scikit-learn Pipeline, with all the methods of a built-in model."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from intervalbench.arrays import Curves, Floats, Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import as_frame, encoded_names
from intervalbench.data.outcomes import as_outcomes
from intervalbench.data.weights import weight_kind
from intervalbench.metrics.held_out import last_estimator, last_step
from intervalbench.models.base import IntervalModel
from intervalbench.models.training import fit_to


def adapted(model: Any) -> IntervalModel:
    """The model itself if it is already an `IntervalModel`, and otherwise its adapter."""
    return model if isinstance(model, IntervalModel) else AdaptedModel(model)


class Wrapper(IntervalModel):
    """A model that fits other estimators. Its ``_fit`` gets whatever its ``_matrix`` returns."""

    def _training_rows(
        self, X: Predictors, y: Outcomes, groups: ArrayLike | None
    ) -> tuple[Any, Outcomes, NDArray[Any] | None]:
        _, fitted_y, groups = super()._training_rows(X, y, groups)
        frame, y = as_frame(X), as_outcomes(y, with_death=True, with_weights=True)
        return self._matrix(frame.iloc[self._rows_to_fit(y, frame.shape[1])[0]]), fitted_y, groups

    def _can_weigh(self, y: Outcomes) -> bool:
        return weight_kind(y) == "sampling"  # Counts reach the estimator as repeated rows.

    def _largest_call(self, n: int, p: int) -> float:
        return math.inf  # Nothing is known of the estimator's work, so its threads aren't limited.


class AdaptedModel(Wrapper):
    """Fits ``estimator`` in place, and records what built-in models record of their training rows.

    A plain model gets a DataFrame of finite numbers, which are imputed and coded from its training
    rows alone. A Pipeline gets the columns as they are, because its own steps prepare them.
    """

    takes_death = True  # The estimator itself declines what it can't use, under its own name.

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __getattr__(self, name: str) -> Any:
        if name not in ("converged_", "max_epochs", "summary"):
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        found = getattr(last_estimator(self.estimator), name)
        return self._named_summary if name == "summary" else found

    def _named_summary(self, *args: Any, **kwargs: Any) -> Any:
        """The last step's summary. It calls the columns of an array x0, x1 and so on."""
        last = last_estimator(self.estimator)
        summary, encoding = last.summary(*args, **kwargs), getattr(last, "encoding_", None)
        if encoding is None or encoding["named"] or not hasattr(self.estimator, "steps"):
            return summary
        try:
            names = self.estimator[:-1].get_feature_names_out(self.encoding_["columns"])
            return summary.rename(index=dict(zip(encoding["columns"], names, strict=True)))
        except AttributeError, ValueError:  # Some step doesn't say what its columns are.
            return summary

    def fit_epochs(
        self, X: Predictors, y: Outcomes, groups: ArrayLike | None = None
    ) -> Iterator[float]:
        """The estimator's own ``fit_epochs``."""
        return fit_to(self.estimator, Cohort(*self._training_rows(X, y, groups)), "fit_epochs")

    def survival_curves(self, X: Predictors) -> Curves:
        """The estimator's own answers, unchanged, so that a score can check them."""
        return _survival_of(*last_step(self.estimator, self._matrix(X)))

    def _fit(self, X: Any, y: Outcomes, groups: NDArray[Any] | None) -> None:
        fit_to(self.estimator, Cohort(X, y, groups))

    def _matrix(self, X: Predictors) -> Any:
        if hasattr(self.estimator, "steps"):
            return as_frame(X)[self.encoding_["columns"]]
        return pd.DataFrame(super()._matrix(X), columns=encoded_names(self.encoding_))

    def _cumulative_hazard(self, X: Floats) -> Curves:
        model, rows = last_step(self.estimator, X)
        if isinstance(model, IntervalModel):
            return model.hazard_curves(rows)

        def hazard(times: Floats) -> Floats:
            with np.errstate(divide="ignore"):
                return -np.log(np.clip(model.predict_survival(rows, _as_promised(times)), 0, 1))

        return hazard

    def _transition_hazards(self, X: Floats) -> Curves:
        model, rows = last_step(self.estimator, X)
        return lambda times: model.predict_transition_hazards(rows, _as_promised(times))


def _survival_of(model: Any, X: Predictors) -> Curves:
    is_built_in = isinstance(model, IntervalModel)
    return model.survival_curves(X) if is_built_in else partial(model.predict_survival, X)


def _as_promised(times: Floats) -> Floats:
    """A user's model is promised times of shape (k,) or (n, k), and never (1, k)."""
    return times[0] if len(times) == 1 else times
