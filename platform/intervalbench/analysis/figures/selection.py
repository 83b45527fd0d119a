"""Cross-validated scores against the number of measures, with a line for each model."""

# These annotations stay text, so that `inspect.signature` works without the names that they use.
from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from intervalbench.charts import GREY, AnyMark, Chart, Line, Panel
from intervalbench.metrics.catalogue import METRICS

if TYPE_CHECKING:
    from intervalbench.analysis.selection import SelectionResult

FIGURES = {
    "ibs": ("ibs",),
    "p_within": ("p_within_event", "p_within_censored", "p_within"),
    "p_before": ("p_before",),
}


def selection_charts(result: SelectionResult) -> dict[str, Chart]:
    """Plot the cross-validated scores against the number of measures.

    Parameters
    ----------
    result : SelectionResult
        From `intervalbench.select`, whose ``plot`` draws the same figures.

    Returns
    -------
    dict of str to Chart
        ``"ibs"``, ``"p_within"`` and ``"p_before"``, and the metric that chose the number of
        measures if it is another.
    """
    drawn = any(result.metric in metrics for metrics in FIGURES.values())
    figures = FIGURES if drawn else FIGURES | {result.metric: (result.metric,)}
    return {
        name: size_chart(result.means(), result.k, metrics) for name, metrics in figures.items()
    }


def size_chart(means: pd.DataFrame, k: int, metrics: Sequence[str]) -> Chart:
    """A panel for each metric's means, by model and k. A dotted line marks the chosen ``k``."""
    panels = []
    for metric in metrics:
        values = means[metric]
        marks: list[AnyMark] = [
            Line(curve.index.get_level_values("k"), curve, markers=True, name=model)
            for model, curve in values.groupby("model", sort=False)
        ]
        marks.append(
            Line([k, k], [values.min(), values.max()], "dotted", name=f"K = {k}", colour=GREY)
        )
        panels.append(Panel(marks, "Number of measures, K", METRICS[metric].title, whole_x=True))
    return Chart(panels)
