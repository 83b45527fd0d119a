"""A cohort: predictors and outcomes, with the truth behind them where it is known."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from intervalbench.arrays import Floats, Integers, Mask, Outcomes
from intervalbench.errors import InputError


class Truth(Protocol):
    """The curves that a simulation drew its event times from, one for each row."""

    def survival(self, times: Floats) -> Floats: ...

    def take(self, rows: Integers | Mask) -> Self: ...


@dataclass(frozen=True, eq=False)
class Cohort:
    X: pd.DataFrame
    y: Outcomes
    groups: NDArray[Any] | None = None
    """Which person each row belongs to. None if every row is a different person."""
    event_time: Floats | None = None
    truth: Truth | None = None

    def __len__(self) -> int:
        return len(self.y)

    def true_survival(self, times: ArrayLike) -> Floats:
        """Each row's true S(t), at times of shape (k,) or (n, k)."""
        if self.truth is None:
            raise InputError("The true curves are known only for simulated cohorts.")
        return self.truth.survival(np.atleast_2d(np.asarray(times, dtype=float)))

    def take(self, rows: Integers | Mask) -> "Cohort":
        return Cohort(
            self.X.iloc[rows].reset_index(drop=True),
            self.y[rows],
            None if self.groups is None else self.groups[rows],
            None if self.event_time is None else self.event_time[rows],
            None if self.truth is None else self.truth.take(rows),
        )
