"""Plots of individual people's predicted survival curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats
from intervalbench.charts import PALETTE, Chart, Line, Panel
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import endpoints

CURVE_TIMES = 200
RISK_PERCENTILES = {10: PALETTE[0], 50: PALETTE[2], 90: PALETTE[1]}


def curves_chart(model: Any, X: pd.DataFrame, names: Sequence[str], start: Floats) -> Chart:
    """Each row's curve to the end of the training follow-up, given no event by its ``start``."""
    start = np.maximum(start, getattr(model, "first_entry_", 0.0))
    times = np.linspace(start, np.maximum(start, model.horizon_), CURVE_TIMES, axis=1)
    hazard = model.predict_cumulative_hazard(X, times)
    with np.errstate(invalid="ignore"):
        survival = np.exp(hazard[:, :1] - hazard)
    lines = [Line(t, s, name=name) for t, s, name in zip(times, survival, names, strict=True)]
    return Chart([Panel(lines, "Time", "Predicted survival", y_range=(0, 1.02))])


def risk_range_chart(model: Any, cohort: Cohort) -> Chart:
    """The curves of the rows at the 10th, 50th and 90th percentiles of predicted risk."""
    hazard = model.predict_cumulative_hazard(cohort.X, [np.median(endpoints(cohort.y))])[:, 0]
    rows = np.argsort(hazard)[np.array(list(RISK_PERCENTILES)) * len(hazard) // 100]
    colours = {f"{k}th percentile of risk": colour for k, colour in RISK_PERCENTILES.items()}
    chart = curves_chart(model, cohort.X.iloc[rows], list(colours), np.zeros(len(rows)))
    return Chart(chart.panels, colours)
