"""Scores by landmark, with all values so far and with first values only."""

import numpy as np
import pandas as pd

from intervalbench.charts import GREY, PALETTE, AnyMark, Chart, Line, Panel, Points

LATER = "all later"
"""The band that holds every visit but the first."""
SIDES = {"so_far": ("Values so far", -0.1), "first_values": ("First values only", 0.1)}
DIFFERENCE = "Difference"
TITLES = {"auc": ("AUC", "higher"), "brier": ("Brier score", "lower")}


def landmark_chart(scores: pd.DataFrame, at_risk: pd.DataFrame, unit: str) -> Chart:
    """The AUC and the Brier score at one time, above the differences between the two models."""
    bands = at_risk[at_risk["landmark"] != LATER]
    x, time = np.arange(len(bands)), float(scores["time"].iloc[0])
    ticks = dict(zip(x, bands["landmark"] + bands["people"].map("\nn = {:,}".format), strict=True))
    x_title, span = f"Time since the first visit ({unit}), and people at risk", (-0.5, len(x) - 0.5)
    above, below = [], []
    for measure, (title, better) in TITLES.items():
        rows = scores[scores["measure"] == measure].set_index("landmark").loc[bands["landmark"]]
        both = [_points(rows, side, x + shift, name) for side, (name, shift) in SIDES.items()]
        heading = f"Onset {within(time, unit)}"
        y_title = f"{title}, with 95% limits"
        above.append(Panel(both, x_title, y_title, heading, span, _range(rows), x_ticks=ticks))
        gain: list[AnyMark] = [
            Line(span, [0, 0], "dotted"),
            _points(rows, "difference", x, DIFFERENCE),
        ]
        heading, y_title = f"Difference: {better} is better", f"Difference in {title}"
        below.append(Panel(gain, x_title, y_title, heading, span, x_ticks=ticks))
    names = [*(name for name, _ in SIDES.values()), DIFFERENCE]
    return Chart([*above, *below], dict(zip(names, (PALETTE[0], GREY, PALETTE[2]), strict=True)), 0)


def within(time: float, unit: str) -> str:
    """Text such as "within 5 years of the visit"."""
    return f"within {time:g} {'year' if (time, unit) == (1, 'years') else unit} of the visit"


def _range(rows: pd.DataFrame) -> tuple[float, float] | None:
    """The span of both models' scores and limits, with room above them for a legend."""
    values = rows.filter(regex="^(" + "|".join(SIDES) + ")")
    low, high = values.min().min(), values.max().max()
    return (low - 0.05 * (high - low), high + 0.25 * (high - low)) if low < high else None


def _points(rows: pd.DataFrame, side: str, x: np.ndarray, name: str) -> Points:
    return Points(x, rows[side], rows[f"{side}_lower"], rows[f"{side}_upper"], name=name)
