"""Plots of predicted against observed survival, for `check` and for the dashboard.

The dashboard draws hundreds of these, so they group with NumPy, which is many times quicker here.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask
from intervalbench.charts import GREY, PALETTE, AnyMark, Chart, Line, Panel, Points

REFERENCES = {
    "truth": ("True", "survival"),
    "turnbull": ("Turnbull", "survival"),
    "true risk": ("True", "risk"),
    "smooth risk": ("Observed", "risk"),
    "observed risk": ("Observed", "risk"),
}
"""For each value of a table's ``reference``: what ``observed`` is called, and what it measures."""
SERIES = ("predicted", "observed", "low", "high")


def calibration_chart(table: pd.DataFrame) -> Chart:
    """Plot observed against predicted survival, with a panel for each time.

    Parameters
    ----------
    table : DataFrame
        From `calibration`: ``group``, ``time``, ``predicted`` and ``observed``. ``low`` and
        ``high`` give error bars, and a ``model`` column gives a series for each model. Rows for the
        same model, time and group, as from several splits, are averaged.

    Returns
    -------
    Chart
        For `save_chart` or `to_plotly`.

    Examples
    --------
    >>> table = {"group": [1, 2], "time": 5, "predicted": [0.9, 0.6], "observed": [0.85, 0.62]}
    >>> len(calibration_chart(pd.DataFrame(table)).panels)
    1
    """
    series = [table[name].to_numpy(float) for name in SERIES if name in table]
    times, groups = table["time"].to_numpy(float), table["group"].to_numpy()
    known, models = ~np.isnan(series[1]), list(_by_model(table))
    panels, (reference, quantity) = [], _reference(table)
    for time in np.unique(times[known]):
        marks: list[AnyMark] = [Line([0, 1], [0, 1], dash="dashed")]
        for name, of_model in models:
            rows = of_model & known & (times == time)
            x, y, *limits = (_means(values[rows], groups[rows])[1] for values in series)
            style: dict[str, Any] = {"name": name} if "model" in table else {"colour": PALETTE[0]}
            marks += [Line(x, y, **style), Points(x, y, *limits, **style)]
        titles = (f"Predicted {quantity}", f"{reference} {quantity}", f"Time {time:g}")
        shown = np.array(series)[:, known & (times == time)]
        low = min(np.floor(10 * np.nanmin(shown)) / 10, 0.9)
        span = (low, max(np.ceil(10 * np.nanmax(shown)) / 10, low + 0.1))
        panels.append(Panel(marks, *titles, x_range=span, y_range=span))
    return Chart(panels)


def survival_chart(table: pd.DataFrame) -> Chart:
    """Mean predicted survival against the reference, from ``time``, ``predicted``, ``observed``.

    A ``model`` column gives one curve for each model. Splits, told apart by a ``key`` column, are
    averaged over the times that they all cover.
    """
    times, predicted, observed = (table[name].to_numpy(float) for name in ("time", *SERIES[:2]))
    split = pd.factorize(table["key"])[0] if "key" in table else np.zeros(len(table))
    marks: list[AnyMark] = [
        Line(*_mean_curve(times[rows], predicted[rows], split[rows]), name=name)
        for name, rows in _by_model(table)
    ]
    known, (reference, quantity) = ~np.isnan(observed), _reference(table)
    if known.any():
        curve = _mean_curve(times[known], observed[known], split[known])
        marks.append(Line(*curve, "dashed", name=reference, colour=GREY))
    highest = 1.0 if quantity == "survival" else np.nanmax([predicted, observed])
    return Chart([Panel(marks, "Time", f"Mean {quantity}", y_range=(0, 1.02 * highest))])


def _by_model(table: pd.DataFrame) -> Iterator[tuple[str, Mask]]:
    names = table["model"] if "model" in table else np.full(len(table), "Predicted", dtype=object)
    codes, distinct = pd.factorize(names)
    return ((name, codes == code) for code, name in enumerate(distinct))


def _reference(table: pd.DataFrame) -> tuple[str, str]:
    return REFERENCES[table["reference"].iloc[0] if "reference" in table else "turnbull"]


def _means(values: Floats, keys: Any) -> tuple[Floats, Floats]:
    distinct, position = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(position, values) / np.bincount(position)


def _mean_curve(times: Floats, values: Floats, split: Any) -> tuple[Floats, Floats]:
    curves = [_means(values[split == each], times[split == each]) for each in np.unique(split)]
    grid = np.unique(times)
    mean = np.mean([np.interp(grid, *curve, left=np.nan, right=np.nan) for curve in curves], axis=0)
    return grid[~np.isnan(mean)], mean[~np.isnan(mean)]
