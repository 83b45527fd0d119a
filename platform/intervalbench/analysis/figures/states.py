"""Plots of individual people's predictions from a model that allows for death."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats
from intervalbench.charts import PALETTE, AnyMark, Band, Chart, Line, Panel
from intervalbench.models.limits.forecasts import Forecast, forecast, forecast_limits

CURVE_TIMES = 200
MOST_PANELS = 6
RISK, LIMITS = "Risk of onset", "Its 95% limits"
LAYERS = {
    "Ill": PALETTE[4],
    "Dead after onset": PALETTE[1],
    "Dead without onset": "#9CA3AF",
    "Healthy": "#CFE6F5",
}
"""From the bottom up. The first two add up to the absolute risk of onset."""


def states_chart(
    model: Any, X: pd.DataFrame, names: Sequence[str], start: Floats, limits: bool, x_title: str
) -> Chart:
    """A panel for each of the first rows, which stacks its chances of being in each state."""
    X, start = X.iloc[:MOST_PANELS], start[:MOST_PANELS]
    times = curve_times(model, start)
    _, ill, dead, risk = model.predict_states(X, times, start)
    edges = np.stack([np.zeros_like(ill), ill, risk, ill + dead, np.ones_like(ill)], axis=1)
    bounds = curve_limits(model, X, times).risk if limits else np.empty((0, *times.shape))
    panels = []
    for row, (name, x, edge) in enumerate(zip(names, times, edges, strict=False)):
        marks: list[AnyMark] = [
            Band(x, edge[k], edge[k + 1], opacity=1.0, name=layer) for k, layer in enumerate(LAYERS)
        ]
        marks.append(Line(x, edge[2], name=RISK))
        # A shaded band would be lost among the layers.
        marks += [Line(x, bound, "dashed", name=LIMITS) for bound in bounds[:, row]]
        span = (x[0], x[-1]) if x[-1] > x[0] else None
        panels.append(Panel(marks, x_title, "Probability", name, x_range=span, y_range=(0, 1)))
    return Chart(panels, LAYERS | dict.fromkeys([RISK, LIMITS], "#111827"), main=0)


def curve_limits(model: Any, X: pd.DataFrame, times: Floats) -> Forecast:
    """The 95% limits along `curve_times`, given no event by the first of them."""
    estimate = forecast(model, X, times, times[:, 0], median=False)
    return forecast_limits(model, X, times, times[:, 0], estimate)


def curve_times(model: Any, start: Floats) -> Floats:
    """Each row's times to draw: the training follow-up, from that row's ``start`` on."""
    start = np.maximum(start, getattr(model, "first_entry_", 0.0))
    return np.linspace(start, np.maximum(start, model.horizon_), CURVE_TIMES, axis=1)
