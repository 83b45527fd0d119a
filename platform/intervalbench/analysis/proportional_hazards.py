"""`check_proportional_hazards`: whether hazard ratios stay the same over time."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.analysis.at_risk import numbers_at_risk
from intervalbench.analysis.calibration import round_times
from intervalbench.analysis.figures.effects import time_trend_chart
from intervalbench.arrays import Outcomes, Predictors
from intervalbench.charts import Chart
from intervalbench.data.encoding import model_columns
from intervalbench.data.folds import number_people
from intervalbench.data.weights import weight_kind, with_sample_weight
from intervalbench.errors import InputError
from intervalbench.fitting.from_visits import time_axis_unit
from intervalbench.metrics.held_out import last_step
from intervalbench.models.proportionality import TimeTrends
from intervalbench.results import Result
from intervalbench.store.saved_model import fitted_estimator

MOST_CURVES = 12
MOST_TICKS = 5


@dataclass(frozen=True, eq=False, repr=False)
class ProportionalHazardsCheck(Result):
    """What `intervalbench.check_proportional_hazards` found. Its plot shows the curves.

    Attributes
    ----------
    tests : DataFrame
        For each ``predictor``, and then for ``(all)``: ``chi2``, ``df`` and ``p_value``.
    curves : DataFrame
        For up to 12 effects with the lowest P values, the ``hazard_ratio`` at each ``time`` with
        its 95% limits ``lower`` and ``upper``, and the ``constant`` one of the Cox model.
    at_risk : Series
        The number at risk at round times, as the plot writes it. A row with an onset counts until
        the middle of its interval.
    time_unit : str or None
        The unit of time that the plot names.
    """

    tests: pd.DataFrame
    curves: pd.DataFrame
    at_risk: pd.Series
    time_unit: str | None = None

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"proportional_hazards": self.tests, "hazard_ratios_over_time": self.curves}

    def charts(self) -> dict[str, Chart]:
        if not len(known := self.curves.dropna()):
            return {}
        title = f"Time ({self.time_unit})" if self.time_unit else "Time"
        return {"hazard_ratios_over_time": time_trend_chart(known, self.at_risk, title)}

    def sections(self) -> Iterator[str | pd.DataFrame]:
        yield "Proportional hazards, where a small P value means that a ratio changes with time:"
        yield self.tests


def check_proportional_hazards(
    model: Any,
    X: Predictors = None,
    y: Outcomes | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    *,
    time_unit: str | None = None,
) -> ProportionalHazardsCheck:
    """Test whether each predictor's hazard ratio rises or falls with time, and trace its course.

    This is a score test in Cox-I, which does for interval-censored data what R's ``cox.zph`` does
    for exact times. It allows for entry times, strata, weights and people with several rows.

    Parameters
    ----------
    model : FittedModel, fitted estimator, str or path
        It supplies the predictors, splines and strata. They are tested in an unpenalised Cox-I.
    X : DataFrame or array-like of shape (n, p), default=None
        The predictors. By default, the rows that a model from `fit` was fitted to are used.
    y : structured array of shape (n,), default=None
        The outcomes that go with ``X``, from `intervalbench.intervals`, with any weights.
    groups : array-like of shape (n,), default=None
        The person that each row of ``X`` belongs to.
    sample_weight : array-like of shape (n,), default=None
        Counts or sampling weights, unless ``y`` has them.
    time_unit : str, default=None
        The unit of the times, such as ``"years"``, to show in the plot.

    Returns
    -------
    ProportionalHazardsCheck

    Examples
    --------
    >>> import intervalbench as ib
    >>> fitted = ib.fit(ib.simulate("s1", n=200), "cox-i", columns=["x1", "x2"], quiet=True)
    >>> ib.check_proportional_hazards(fitted).tests["predictor"].tolist()
    ['x1', 'x2', '(all)']
    """
    if X is None and y is None and hasattr(model, "cohort"):
        X, y, groups = model.cohort.X, model.cohort.y, model.cohort.groups
    if X is None or y is None:
        raise InputError("Give X and y. Only a result of `intervalbench.fit` keeps its own rows.")
    model = fitted_estimator(model)
    time_unit = time_axis_unit(model, time_unit)
    model, X = last_step(getattr(model, "estimator", model), X)
    if not hasattr(model, "encoding_"):
        raise InputError(f"Give a fitted built-in model, which this {type(model).__name__} isn't.")
    y = with_sample_weight(y, sample_weight, X)
    if getattr(model, "weights_are_", None) and not weight_kind(np.asarray(y)):
        warnings.warn(
            "The model was fitted with weights, and is tested here without. Give sample_weight.",
            stacklevel=2,
        )
    trends = TimeTrends(model, model_columns(X, model.encoding_), y, groups)
    tests = trends.tests()
    p_values = tests["p_value"].to_numpy()[pd.factorize(trends.effects["predictor"])[0]]
    shown = np.sort(np.argsort(p_values, kind="stable")[:MOST_CURVES])
    curves = pd.concat(
        [trends.curve(effect).assign(p_value=p_values[effect]) for effect in shown],
        ignore_index=True,
    )
    first, last = curves["time"].min(), curves["time"].max()
    times = round_times(first, last, MOST_TICKS) if first < last else np.array([first])
    counts = numbers_at_risk(np.asarray(y), number_people(groups, len(y)), times)
    at_risk = pd.Series(counts, pd.Index(times, name="time"), name="at_risk")
    return ProportionalHazardsCheck(tests.reset_index(), curves, at_risk, time_unit)
