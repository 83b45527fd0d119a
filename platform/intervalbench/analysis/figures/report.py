"""The figures that a paper on a prediction model needs: forest plot, risk and decision curves."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from intervalbench.analysis.figures.checks import shortened
from intervalbench.charts import GREY, PALETTE, AnyMark, AtRisk, Band, Chart, Line, Panel, Ratios

LONGEST_ROW_LABEL = 48
STRATEGIES = {"Model, with its 95% band": PALETTE[0], "Treat all": PALETTE[1], "Treat none": GREY}
RISK_COLOURS = [PALETTE[0], PALETTE[2], PALETTE[1]]


def forest_chart(
    ratios: pd.DataFrame, labels: Sequence[str], captions: Sequence[str], x_title: str
) -> Chart:
    """A row for each ``hazard_ratio``, with ``lower`` and ``upper``. A blank row is a heading."""
    short = [shortened(label, LONGEST_ROW_LABEL) for label in labels]
    values, low, high = (ratios[name] for name in ("hazard_ratio", "lower", "upper"))
    mark = Ratios(short, values, low, high, captions, colour=PALETTE[0])
    return Chart([Panel([mark], x_title)], wide=True)


def incidence_chart(curves: pd.DataFrame, at_risk: AtRisk, x_title: str, y_title: str) -> Chart:
    """A curve of ``risk`` over ``time`` for each ``group``, from the lowest risk up."""
    lines = [
        Line(rows["time"], rows["risk"], name=name)
        for name, rows in curves.groupby("group", sort=False)
    ]
    span = (curves["time"].min(), curves["time"].max())
    highest = min(1.02, 1.08 * np.nanmax([*curves["risk"], 0.01]))
    panel = Panel(lines, x_title, y_title, x_range=span, y_range=(0, highest), at_risk=at_risk)
    return Chart([panel], dict(zip(at_risk.counts, RISK_COLOURS, strict=False)), wide=True)


def decision_chart(table: pd.DataFrame, title: Callable[[float], str]) -> Chart:
    """A panel for each ``time`` of `decision_curve`. A column ``no_predictors`` adds a line."""
    (model, everyone, nobody), panels = STRATEGIES, []
    for time, rows in table.groupby("time"):
        x, highest = rows["threshold"], np.nanmax([*rows["upper"], *rows["treat_all"], 1e-6])
        marks: list[AnyMark] = [
            Band(x, rows["lower"], rows["upper"], name=model),
            Line(x, rows["net_benefit"], name=model),
            Line(x, rows["treat_all"], "dashed", name=everyone),
            Line([0, x.max()], [0, 0], "dotted", name=nobody),
        ]
        if "no_predictors" in rows:
            marks.append(Line(x, rows["no_predictors"], name="No predictors", colour=PALETTE[2]))
        titles = ("Threshold risk", "Net benefit", title(time))
        panels.append(Panel(marks, *titles, (0, x.max()), (-0.2 * highest, 1.05 * highest)))
    return Chart(panels, STRATEGIES)
