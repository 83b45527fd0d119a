"""Plots of the Brier score over time, and of permutation importance."""

import pandas as pd

from intervalbench.charts import GREY, PALETTE, Bars, Chart, Line, Panel
from intervalbench.models.registry import YARDSTICK

MOST_BARS = 20
LONGEST_LABEL = 28


def brier_chart(table: pd.DataFrame) -> Chart:
    """A curve for each ``model``, from rows of `brier_over_time`."""
    lines = [
        Line(rows["time"], rows["brier"], name=name)
        for name, rows in table.groupby("model", sort=False)
    ]
    panel = Panel(lines, "Time", "Brier score", y_range=(0, 1.08 * table["brier"].max()))
    return Chart([panel], {YARDSTICK: GREY})


def importance_chart(table: pd.DataFrame) -> Chart:
    """The first 20 rows of `permutation_importance`."""
    top = table.head(MOST_BARS)
    labels = [shortened(name) for name in top["predictor"]]
    bars = Bars(labels, top["importance"], top["low"], top["high"], colour=PALETTE[5])
    return Chart([Panel([bars], "Rise in held-out nll when shuffled")])


def shortened(name: str, longest: int = LONGEST_LABEL) -> str:
    """The name with its middle left out, if it is too long to stand beside a plot."""
    half = longest // 2
    return name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"
