"""Each predictor's share of the difference between a person's log hazard and a typical person's.

The typical person has the training medians and commonest categories. Every saved model holds those,
so explaining needs none of the training rows.
"""

from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers
from intervalbench.data.encoding import Encoding, encode, encoded_places, unfilled_values
from intervalbench.errors import InputError
from intervalbench.models.adapter import AdaptedModel
from intervalbench.models.base import IntervalModel
from intervalbench.models.illness_death.estimator import IllnessDeath
from intervalbench.models.npmle.model import ProportionalHazards
from intervalbench.models.weibull import WeibullAFT
from intervalbench.terminal import Progress

NEARLY_CERTAIN = 1e-6
"""A curve that is at exactly 0 or 1 has no log hazard, and is moved by this much."""


def log_hazard_ratios(model: IntervalModel) -> Floats | None:
    """A linear model's log hazard ratios of onset, by encoded column. None for any other model."""
    if isinstance(model, ProportionalHazards):
        return model.coef_
    if isinstance(model, WeibullAFT):
        return -model.shape_ * model.coef_
    return model.coef_[0] if isinstance(model, IllnessDeath) else None


def log_hazard(model: IntervalModel, values: Floats, start: Floats | float, time: float) -> Floats:
    """The log of the hazard of onset that rows of ``values`` accumulate from start to time."""
    X, times = as_people(values, model.encoding_), np.stack(np.broadcast_arrays(start, time), -1)
    if model.allows_for_death_:
        before, after = model.predict_transition_hazards(X, times)[0].T
    else:
        before, after = model.predict_cumulative_hazard(X, times).T
    with np.errstate(invalid="ignore"):
        hazard = np.where(np.isinf(after), -np.log(NEARLY_CERTAIN), after - before)
    return np.log(np.where(hazard > 0, hazard, NEARLY_CERTAIN))


def as_people(values: Floats, encoding: Encoding) -> pd.DataFrame:
    """The rows of `unfilled_values` as a table again."""
    frame = pd.DataFrame(values, columns=encoding["columns"])
    for name, levels in encoding["levels"].items():
        codes = frame[name].fillna(-1).astype(int).clip(upper=len(levels) - 1)
        frame[name] = pd.Categorical.from_codes(codes, levels)
    return frame


def predictor_shares(
    model: IntervalModel, X: pd.DataFrame, start: Floats, time: float, progress: Progress
) -> Floats:
    """The shares, of shape (n, predictors). Where they depend on time, they are those up to it."""
    encoding, typical = model.encoding_, model.encoding_["fill"]
    values, coef = unfilled_values(X, encoding), log_hazard_ratios(model)
    if not (isinstance(model, AdaptedModel) and hasattr(model.estimator, "steps")):
        # The model gives these the typical value. Only a Pipeline imputes in its own way.
        unseen = (values < 0) & pd.Index(encoding["columns"]).isin(encoding["levels"])
        values = np.where(np.isnan(values) | unseen, typical, values)
    if coef is None:
        return _shapley_values(model, values, start, time, progress)
    terms = (encode(X, encoding) - encode(as_people(typical[None], encoding), encoding)) * coef
    shares = np.column_stack([terms[:, at].sum(axis=1) for at in encoded_places(encoding).values()])
    if strata := encoding.get("strata"):
        j, alike = encoding["columns"].index(strata), np.tile(typical, (len(X), 1))
        usual = log_hazard(model, alike, start, time)
        alike[:, j] = values[:, j]
        shares[:, j] = np.where(start < time, log_hazard(model, alike, start, time) - usual, np.nan)
    return shares + 0.0  # A CSV file shouldn't show -0.


def _shapley_values(
    model: IntervalModel, values: Floats, start: Floats, time: float, progress: Progress
) -> Floats:
    shap, typical = _shap(), model.encoding_["fill"]
    shares = np.where((start < time)[:, None], np.zeros_like(values), np.nan)

    def with_own_values(row: int, differing: Integers, present: Floats) -> Floats:
        mixed = np.tile(typical, (len(present), 1))
        mixed[:, differing] = np.where(present > 0, values[row, differing], typical[differing])
        return log_hazard(model, mixed, start[row], time)

    # shap draws its subsets from NumPy's global generator, which belongs to the caller.
    state: Any = np.random.get_state()
    try:
        for row in np.flatnonzero(start < time).tolist():
            progress(row, len(values))
            if count := len(differing := np.flatnonzero(values[row] != typical)):
                np.random.seed(0)
                game = partial(with_own_values, row, differing)
                explainer = shap.KernelExplainer(game, np.zeros((1, count)))
                found = explainer.shap_values(np.ones(count), l1_reg=False, silent=True)
                shares[row, differing] = found
    finally:
        np.random.set_state(state)
    return shares


def _shap() -> ModuleType:
    try:
        import shap
    except ImportError:
        raise InputError(
            "Explaining a model that isn't linear needs shap, an optional extra. "
            "Install it with: pip install 'intervalbench[explain]'"
        ) from None
    return shap
