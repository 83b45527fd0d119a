"""A model that only takes time, for measuring the scheduler."""

import time
from collections.abc import Iterator
from typing import Any, Self

import numpy as np


class Sleeper:
    """Its trials sleep for ``seconds``, and report ``loss`` after each of their ``epochs``."""

    def __init__(self) -> None:
        self.seconds, self.loss, self.epochs = 1.0, 0.5, 1

    def get_params(self) -> dict[str, float]:
        return dict(vars(self))

    def set_params(self, **params: float) -> Self:
        vars(self).update(params)
        return self

    def fit_epochs(self, X: Any, y: Any) -> Iterator[float]:
        time.sleep(self.seconds)
        yield from [self.loss] * self.epochs

    def fit(self, X: Any, y: Any) -> Self:
        return self

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        return np.exp(-np.asarray(times)) * np.ones((len(X), 1))
