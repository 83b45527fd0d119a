"""One of a study's models, fitted in this process: its selection, its search, then the fit."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.arrays import Floats
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import Encoding
from intervalbench.errors import InputError
from intervalbench.fitting.configured import ConfiguredModel
from intervalbench.fitting.preparation import as_numbers, prepare
from intervalbench.models.training import fitted_copy
from intervalbench.terminal import Progress, silent


@dataclass(frozen=True, eq=False)
class OnNumbers:
    """An outside model, behind the encoding that built-in models do for themselves."""

    model: Any
    encoding_: Encoding

    def predict_survival(self, X: pd.DataFrame, times: ArrayLike) -> Floats:
        return self.model.predict_survival(as_numbers(X, self.encoding_), times)


def refit(
    configured: ConfiguredModel, train: Cohort, seed: int = 0, progress: Progress = silent
) -> Any:
    """The fitted model. It finds its own predictors by name, so new rows need no selecting."""
    spec, trials_done = configured.spec, count(1)
    train, encoding = prepare(configured, train, {})
    chosen = {}
    if configured.trials:
        # ASHA comes with all of Ray Tune, which takes a second to import.
        from intervalbench.fitting.local_search import tune

        chosen = tune(
            configured, train, seed, lambda: progress(next(trials_done), configured.trials + 1)
        )
    try:
        model = fitted_copy(configured.make(seed, "auto", chosen), train)
    except FloatingPointError as error:
        raise InputError(f"Fitting {spec.name} failed: {error}") from None
    return OnNumbers(model, encoding) if encoding else model
