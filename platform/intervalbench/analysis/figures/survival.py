"""Plots of individual people's predicted survival curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.figures.states import curve_limits, curve_times, states_chart
from intervalbench.arrays import Floats
from intervalbench.charts import BAND_OPACITY, PALETTE, AnyMark, Band, Chart, Line, Panel
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import endpoints

RISK_PERCENTILES = {10: PALETTE[0], 50: PALETTE[2], 90: PALETTE[1]}


def curves_chart(
    model: Any,
    X: pd.DataFrame,
    names: Sequence[str],
    start: Floats,
    *,
    limits: bool = False,
    time_unit: str | None = None,
) -> Chart:
    """Each row's curve to the end of the training follow-up, given no event by its ``start``.

    For a model that allows for death, the chances of all the states are stacked instead.
    """
    x_title = f"Time ({time_unit})" if time_unit else "Time"
    if model.allows_for_death_:
        return states_chart(model, X, names, start, limits, x_title)
    times = curve_times(model, start)
    hazard = model.predict_cumulative_hazard(X, times)
    with np.errstate(invalid="ignore"):
        survival = np.exp(hazard[:, :1] - hazard)
    marks: list[AnyMark] = [
        Line(t, s, name=name) for t, s, name in zip(times, survival, names, strict=True)
    ]
    if limits:
        # Bands overlap, so each is fainter the more there are.
        opacity = BAND_OPACITY / max(len(X), 1) ** 0.4
        bands = zip(times, *curve_limits(model, X, times).survival, names, strict=True)
        marks += [Band(t, low, high, opacity, name=name) for t, low, high, name in bands]
    y_title = "Predicted survival" + ", with 95% limits" * limits
    return Chart([Panel(marks, x_title, y_title, y_range=(0, 1.02))])


def risk_range_chart(model: Any, cohort: Cohort, time_unit: str | None = None) -> Chart:
    """The curves of the rows at the 10th, 50th and 90th percentiles of predicted risk."""
    time, start = [np.median(endpoints(cohort.y))], cohort.y["entry"].min()
    if model.allows_for_death_:
        risk = model.predict_risk(cohort.X, time, start)
    else:
        risk = model.predict_cumulative_hazard(cohort.X, time)
    rows = np.argsort(risk[:, 0])[np.array(list(RISK_PERCENTILES)) * len(risk) // 100]
    colours = {f"{k}th percentile of risk": colour for k, colour in RISK_PERCENTILES.items()}
    shown = cohort.X.iloc[rows], list(colours), np.full(len(rows), start)
    chart = curves_chart(model, *shown, time_unit=time_unit)
    return Chart(chart.panels, {**chart.colours, **colours})
