"""Plots of hazard ratios: along a spline, and over time."""

from collections.abc import Mapping

import pandas as pd

from intervalbench.charts import PALETTE, Band, Chart, Line, Panel

OVER_TIME = "Allowed to change, with its 95% band"
CONSTANT = "Under proportional hazards"


def spline_chart(ratios: Mapping[str, pd.DataFrame]) -> Chart:
    """A panel for each predictor, from its ``spline_ratios``."""
    panels = []
    for name, table in ratios.items():
        at = table.index.to_numpy()
        marks = (
            Line(at[[0, -1]], [1, 1], "dotted"),
            Band(at, table["lower"], table["upper"], colour=PALETTE[0]),
            Line(at, table["hazard_ratio"], colour=PALETTE[0]),
        )
        against = f"Hazard ratio against {table['reference'].iloc[0]:.4g}"
        panels.append(Panel(marks, name, against, log_y=True))
    return Chart(panels)


def time_trend_chart(curves: pd.DataFrame, at_risk: pd.Series, time_title: str) -> Chart:
    """A panel for each effect, from the results of `check_proportional_hazards`."""
    ticks = {time: f"{time:g}\n({count})" for time, count in at_risk.items()}
    panels, x_title = [], f"{time_title}\n(number at risk)"
    for name, rows in curves.groupby("effect", sort=False):
        marks = (
            Line(rows["time"].iloc[[0, -1]], [1, 1], "dotted"),
            Band(rows["time"], rows["lower"], rows["upper"], name=OVER_TIME),
            Line(rows["time"], rows["hazard_ratio"], name=OVER_TIME),
            Line(rows["time"], rows["constant"], "dashed", name=CONSTANT),
        )
        title = f"{name}\nP = {rows['p_value'].iloc[0]:.2g}"
        panels.append(Panel(marks, x_title, "Hazard ratio", title, log_y=True, x_ticks=ticks))
    return Chart(panels, {OVER_TIME: PALETTE[0], CONSTANT: PALETTE[1]})
