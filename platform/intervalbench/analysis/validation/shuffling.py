"""A model's predictions when one predictor's rows are put in another order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.cross_fitting import CrossFitted
from intervalbench.arrays import Curves, Floats, Integers, Predictors
from intervalbench.data.encoding import as_frame, encode, encoded_places
from intervalbench.models import AdaptiveLassoCox, IntervalCox, WeibullAFT
from intervalbench.models.npmle.model import hazard_ratio

Shuffled = Callable[[str, Integers], tuple[Any, Predictors] | None]
"""Takes a predictor and an order. Returns a model and its X, or None if nothing would change."""

LOG_HAZARD_RATIOS: dict[type, Callable[[Any], Floats]] = {
    IntervalCox: lambda model: model.coef_,
    AdaptiveLassoCox: lambda model: model.coef_,
    WeibullAFT: lambda model: -model.shape_ * model.coef_,
}


def shuffler(model: Any, X: Predictors) -> Shuffled:
    """Make the model's `Shuffled`. If it is cross-fitted, orders must keep rows in their folds."""
    frame = as_frame(X)
    crossed = (
        model if isinstance(model, CrossFitted) else CrossFitted([model], np.zeros(len(X), int))
    )
    if all(_is_proportional(each, frame) for each in crossed.models):
        return _by_hazard_ratio(crossed, frame)

    def shuffled(name: str, order: Integers) -> tuple[Any, Predictors]:
        rows = frame.copy(deep=False)
        rows[name] = frame[name].iloc[order].set_axis(frame.index)
        return model, rows if isinstance(X, pd.DataFrame) else rows.to_numpy()

    return shuffled


def _is_proportional(model: Any, frame: pd.DataFrame) -> bool:
    """Whether it has a hazard ratio for each column, and knows the columns by these names."""
    if type(model) not in LOG_HAZARD_RATIOS or "strata" in model.encoding_:
        return False
    own = model.encoding_["columns"]
    return set(own) <= set(frame) if model.encoding_["named"] else own == list(frame)


@dataclass(frozen=True, eq=False)
class _Rescaled:
    hazard: Curves
    ratio: Floats

    def predict_survival(self, X: object, times: Floats) -> Floats:
        return np.exp(-self.ratio * self.hazard(times))


def _by_hazard_ratio(crossed: CrossFitted, frame: pd.DataFrame) -> Shuffled:
    """A shuffle only multiplies each row's hazard, so its cost doesn't grow with the predictors."""
    folds = []
    for k, model in enumerate(crossed.models):
        rows = np.flatnonzero(crossed.fold == k)
        effects = encode(frame.iloc[rows], model.encoding_) * LOG_HAZARD_RATIOS[type(model)](model)
        hazard = model.hazard_curves(frame.iloc[rows])
        folds.append((rows, effects, encoded_places(model.encoding_), hazard))

    def shuffled(name: str, order: Integers) -> tuple[Any, Predictors] | None:
        effect = np.zeros(len(frame))
        for rows, effects, places, _ in folds:
            effect[rows] = effects[:, places.get(name, slice(0))].sum(axis=1)
        if not effect.any():
            return None
        ratio = hazard_ratio(effect[order] - effect)
        models = [_Rescaled(hazard, ratio[rows]) for rows, *_, hazard in folds]
        return CrossFitted(models, crossed.fold), np.empty((len(frame), 0))

    return shuffled
