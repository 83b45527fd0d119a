"""What every check uses: the model, a synthetic cohort, and functions that assert a rule."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.simulations import observe_at_visits
from intervalbench.metrics.held_out import ROUNDING

ROWS = 150
TIMES = np.array([0.0, 0.2, 0.5, 0.8, 1.2, 2.0, 30.0])
TOLERANCE = 2e-3
"""How far two predictions of the same value may differ. An adaptive solver's steps, and so its
error, depend on the times that it is asked for."""


class ContractViolation(Exception):
    """A rule doesn't hold. The message says what was found instead."""


class ModelCase:
    """The model under test, and a cohort with left-, interval- and right-censored rows."""

    def __init__(self, model: Any) -> None:
        rng = np.random.default_rng(0)
        self.model = model
        self.X = pd.DataFrame({"a": rng.normal(size=ROWS), "b": rng.integers(2, size=ROWS) * 1.0})
        self.typical_time = np.exp(-0.4 * self.X.sum(axis=1).to_numpy())
        self.time = rng.weibull(2, ROWS) * self.typical_time
        self.y = observe_at_visits(self.time, np.full(ROWS, 5), 0.25, rng)

    def true_curves(self, times: Floats) -> Floats:
        """Each row's true survival at these times."""
        return np.exp(-((times / self.typical_time[:, None]) ** 2))

    def unfitted(self) -> Any:
        """A clone of the model, with a fixed seed if it takes one."""
        copy = clone(self.model)
        return copy.set_params(random_state=0) if "random_state" in copy.get_params() else copy

    def fit(self, y: Outcomes, model: Any = None) -> Any:
        """Fit ``model``, or else a clone, to the cohort's predictors and these outcomes."""
        model = self.unfitted() if model is None else model
        model.fit(self.X.copy(), y.copy())
        return model

    def predict(self, model: Any, times: Floats = TIMES, rows: Any = slice(None)) -> Floats:
        """A fitted model's survival curves for some of the cohort's rows."""
        return np.asarray(model.predict_survival(self.X.iloc[rows], times), dtype=float)

    @cached_property
    def fitted(self) -> Any:
        """The model fitted to the plain cohort, which other fits are compared with."""
        return self.fit(self.y)

    @cached_property
    def curves(self) -> Floats:
        """The plain fit's survival at `TIMES`."""
        return self.predict(self.fitted)


def require(holds: Any, otherwise: str) -> None:
    """Raise ContractViolation with the message ``otherwise``, unless the condition holds."""
    if not holds:
        raise ContractViolation(otherwise)


def require_close(first: Floats, second: Floats, tolerance: float = TOLERANCE) -> None:
    """Require two sets of curves to have the same shape and nearly the same values."""
    require(first.shape == second.shape, f"The shape was {first.shape}, not {second.shape}.")
    gap = np.abs(first - second).max()
    require(gap <= tolerance, f"The curves differ by {gap:.3g}.")


def require_curves(values: Floats, rows: int = ROWS) -> None:
    """Require valid survival curves at `TIMES`: finite, starting at 1, and never rising."""
    shape = (rows, len(TIMES))
    require(values.shape == shape, f"The shape was {values.shape}, not {shape}.")
    require(np.isfinite(values).all(), "Some values are NaN or infinite.")
    require(np.abs(values - 0.5).max() <= 0.5 + ROUNDING, "Some values are outside [0, 1].")
    require(np.diff(values).max() <= ROUNDING, "Some curves rise with time.")
    require(values[:, 0].min() >= 1 - TOLERANCE, "S(0) is not 1.")
