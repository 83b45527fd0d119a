"""Plots of predicted against observed survival, for `check` and for the dashboard."""

from typing import Any

import pandas as pd

from intervalbench.analysis.figures.chart import GREY, PALETTE, AnyMark, Chart, Line, Panel, Points

REFERENCES = {"truth": "True", "turnbull": "Turnbull"}
SERIES = ("predicted", "observed", "low", "high")
UNNAMED = "Predicted"


def calibration_chart(table: pd.DataFrame) -> Chart:
    """A panel for each time, from ``group``, ``time``, ``predicted`` and ``observed``.

    A ``model`` column gives one series for each model, and ``low`` and ``high`` give error bars.
    Rows for the same model, time and group (from several splits) are averaged.
    """
    table = table.dropna(subset="observed")
    values = [name for name in SERIES if name in table]
    panels = []
    for time, at_time in table.groupby("time"):
        marks: list[AnyMark] = [Line([0, 1], [0, 1], dash="dashed")]
        for name, rows in _by_model(at_time):
            mean = rows.groupby("group")[values].mean()
            x, y, low, high = (mean.get(column) for column in SERIES)
            style: dict[str, Any] = {"name": name} if "model" in table else {"colour": PALETTE[0]}
            marks += [Line(x, y, **style), Points(x, y, low, high, **style)]
        titles = ("Predicted survival", f"{_reference(table)} survival", f"Time {time:g}")
        panels.append(Panel(marks, *titles, x_range=(0, 1), y_range=(0, 1)))
    return Chart(panels)


def survival_chart(table: pd.DataFrame) -> Chart:
    """Mean predicted survival against the reference, from ``time``, ``predicted``, ``observed``.

    A ``model`` column gives one curve for each model. Splits, told apart by a ``key`` column, are
    averaged over the times that they all cover.
    """
    marks: list[AnyMark] = []
    for name, rows in _by_model(table):
        predicted = _mean_over_splits(rows, "predicted")
        marks.append(Line(predicted.index, predicted, name=name))
    observed = _mean_over_splits(table, "observed")
    marks.append(Line(observed.index, observed, "dashed", name=_reference(table), colour=GREY))
    return Chart([Panel(marks, "Time", "Mean survival", y_range=(0, 1.02))])


def _by_model(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return list(table.groupby("model", sort=False)) if "model" in table else [(UNNAMED, table)]


def _reference(table: pd.DataFrame) -> str:
    return REFERENCES[table["reference"].iloc[0] if "reference" in table else "turnbull"]


def _mean_over_splits(table: pd.DataFrame, column: str) -> pd.Series:
    split = table["key"] if "key" in table else pd.Series(0, table.index)
    curves = table.groupby([table["time"], split])[column].mean().unstack()
    curves = curves.dropna(axis=1, how="all").interpolate("index", limit_area="inside")
    return curves.dropna().mean(axis=1)
