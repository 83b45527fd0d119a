"""Plots of predicted against observed survival, for `check` and for the dashboard.

The dashboard draws hundreds of these, so they group with NumPy, which is many times quicker here.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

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
NEARLY_NONE = 0.005
"""A survival plot ends once every curve is below this, which leaves room to see them fall."""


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
        span = _span(np.array(series)[:, known & (times == time)])
        panels.append(Panel(marks, *titles, x_range=span, y_range=span))
    return Chart(panels)


def pooled_calibration_chart(table: pd.DataFrame) -> Chart:
    """One panel of calibration over several splits, each of which was judged at a time of its own.

    A point is the mean of one ``model`` and ``group`` over splits. Its bar is the 95% t interval
    of observed minus predicted over those splits, so a single split has none.
    """
    predicted, observed = (table[name].to_numpy(float) for name in SERIES[:2])
    groups, known, gap = table["group"].to_numpy(), ~np.isnan(observed), observed - predicted
    marks: list[AnyMark] = [Line([0, 1], [0, 1], dash="dashed")]
    shown = []
    for name, of_model in _by_model(table):
        rows = of_model & known
        x, y, square = (
            _means(each[rows], groups[rows])[1] for each in (predicted, observed, gap**2)
        )
        freedom = np.unique_counts(groups[rows]).counts - 1.0
        freedom[freedom == 0] = np.nan
        margin = stdtrit(freedom, 0.975) * np.sqrt((square - (y - x) ** 2).clip(min=0) / freedom)
        low, high = np.clip([y - margin, y + margin], 0, 1)
        marks += [Line(x, y, name=name), Points(x, y, low, high, name=name)]
        shown += [*x, *y, *low, *high]
    if not shown:
        return Chart([])
    (reference, quantity), span = _reference(table), _span(np.array(shown))
    first, last = np.sort(table["time"].to_numpy(float)[known])[[0, -1]]
    when = f"Time {first:g}" if first == last else f"Times {first:g} to {last:g}"
    return Chart(
        [Panel(marks, f"Predicted {quantity}", f"{reference} {quantity}", when, span, span)]
    )


def survival_chart(table: pd.DataFrame) -> Chart:
    """Mean predicted survival against the reference, from ``time``, ``predicted``, ``observed``.

    A ``model`` column gives one curve for each model. Splits, told apart by a ``split`` column,
    are averaged from the start until the shortest follow-up ends.
    """
    times, predicted, observed = (table[name].to_numpy(float) for name in ("time", *SERIES[:2]))
    split = pd.factorize(table["split"])[0] if "split" in table else np.zeros(len(table))
    known, (reference, quantity) = ~np.isnan(observed), _reference(table)
    falls = quantity == "survival"
    lines = [
        Line(*_mean_curve(times[rows], predicted[rows], split[rows], falls), name=name)
        for name, rows in _by_model(table)
    ]
    if known.any():
        curve = _mean_curve(times[known], observed[known], split[known], falls)
        lines.append(Line(*curve, "dashed", name=reference, colour=GREY))
    highest = 1.0 if falls else np.nanmax([predicted, observed])
    x_range = _until_fallen(lines) if falls else None
    return Chart([Panel(lines, "Time", f"Mean {quantity}", "", x_range, (0, 1.02 * highest))])


def _span(probabilities: Floats) -> tuple[float, float]:
    low = min(np.floor(10 * np.nanmin(probabilities)) / 10, 0.9)
    return low, max(np.ceil(10 * np.nanmax(probabilities)) / 10, low + 0.1)


def _until_fallen(lines: list[Line]) -> tuple[float, float]:
    times = np.concatenate([np.asarray(line.x) for line in lines])
    values = np.concatenate([np.asarray(line.y) for line in lines])
    later = times[times > times[values >= NEARLY_NONE].max(initial=0)]
    return times.min(), later.min(initial=times.max())


def _by_model(table: pd.DataFrame) -> Iterator[tuple[str, Mask]]:
    names = table["model"] if "model" in table else np.full(len(table), "Predicted", dtype=object)
    codes, distinct = pd.factorize(names)
    return ((name, codes == code) for code, name in enumerate(distinct))


def _reference(table: pd.DataFrame) -> tuple[str, str]:
    return REFERENCES[table["reference"].iloc[0] if "reference" in table else "turnbull"]


def _means(values: Floats, keys: Any) -> tuple[Floats, Floats]:
    distinct, position = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(position, values) / np.bincount(position)


def _mean_curve(times: Floats, values: Floats, split: Any, falls: bool) -> tuple[Floats, Floats]:
    curves = [_means(values[split == each], times[split == each]) for each in np.unique(split)]
    if falls:
        curves = [_from_one(*curve) for curve in curves]
    grid, before = np.unique(np.concatenate([x for x, _ in curves])), 1.0 if falls else np.nan
    mean = np.mean([np.interp(grid, *curve, left=before, right=np.nan) for curve in curves], axis=0)
    return grid[~np.isnan(mean)], mean[~np.isnan(mean)]


def _from_one(times: Floats, survival: Floats) -> tuple[Floats, Floats]:
    """Add the curve's start. Stored times are evenly spaced, and begin within a step of it."""
    start = max(2 * times[0] - times[1], 0) if len(times) > 1 else 0
    return np.append(round(start, 12), times), np.append(1.0, survival)
