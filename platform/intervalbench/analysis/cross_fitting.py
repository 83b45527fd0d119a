"""Held-out predictions for every row of a cohort."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.arrays import Floats, Integers
from intervalbench.data.cohort import Cohort
from intervalbench.data.folds import person_folds
from intervalbench.errors import InputError
from intervalbench.models.training import fitted_copy
from intervalbench.terminal import Progress, silent


@dataclass(frozen=True, eq=False)
class CrossFitted:
    """Answers for each row of one cohort from the model that never saw that row's person."""

    models: list[Any]
    fold: Integers

    def predict_survival(self, X: pd.DataFrame, times: ArrayLike) -> Floats:
        if len(X) != len(self.fold):
            raise InputError("A cross-fitted model answers only for the cohort it was made from.")
        grid = np.asarray(times, dtype=float)
        survival = np.empty((len(X), grid.shape[-1]))
        for k, model in enumerate(self.models):
            rows = self.fold == k
            survival[rows] = model.predict_survival(X[rows], grid[rows] if grid.ndim == 2 else grid)
        return survival


def cross_fit(
    model: Any,
    cohort: Cohort,
    folds: int | Integers = 5,
    seed: int = 0,
    progress: Progress = silent,
) -> CrossFitted:
    """Fit a copy of ``model`` for each fold of people, on everyone else.

    ``folds`` is their number, or each row's fold, counting from 0.
    """
    if isinstance(folds, np.ndarray):
        fold = folds
    elif folds >= 2:
        fold = person_folds(cohort.y, cohort.groups, folds, seed)
    else:
        raise InputError(f"There must be at least 2 folds, not {folds}.")
    count, models = int(fold.max()) + 1, []
    for k in range(count):
        progress(k, count)
        models.append(fitted_copy(model, cohort.take(fold != k)))
    return CrossFitted(models, fold)
