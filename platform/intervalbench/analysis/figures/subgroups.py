"""The ICODEN paper's Figures 3 and 4: the mixture, beside each subgroup's Turnbull band."""

# These annotations stay text, so that `inspect.signature` works without the names that they use.
from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import stats

from intervalbench.charts import PALETTE, AnyMark, Band, Chart, Line, Panel

if TYPE_CHECKING:
    from intervalbench.analysis.subgroups.result import Subgroups

COOL_TO_WARM = [PALETTE[k] for k in (0, 2, 4, 3, 5, 6, 7)]
SMALLEST_P = 1e-300


def subgroups_chart(found: Subgroups) -> Chart:
    """Plot the mixture of risks beside each subgroup's survival.

    Parameters
    ----------
    found : Subgroups
        From `intervalbench.subgroups` or `find_subgroups`. Its ``plot`` draws the same figure.

    Returns
    -------
    Chart
        Two panels, for `save_chart` or `to_plotly`.

    Examples
    --------
    >>> import intervalbench as ib
    >>> found = ib.subgroups(ib.simulate("s1", n=200), "weibull", time=1, n_groups=2, quiet=True)
    >>> len(subgroups_chart(found).panels)
    2
    """
    score = found.rows["log_cumulative_hazard"].to_numpy()
    bins, weights = int(np.clip(np.sqrt(len(score)), 10, 50)), found.outcomes.get("sampling_weight")
    density, edges = np.histogram(score, bins, density=True, weights=weights)
    grid = np.linspace(edges[0] - score.std() / 2, edges[-1] + score.std() / 2, 300)
    left: list[AnyMark] = [Band(edges.repeat(2)[1:-1], 0 * density.repeat(2), density.repeat(2))]
    right: list[AnyMark] = []
    colours, peak = {}, density.max()
    hues = [*COOL_TO_WARM[: len(found.summary) - 1], PALETTE[1]]
    for (label, group), colour in zip(found.summary.iterrows(), hues, strict=True):
        name = f"{label.capitalize()} (n = {group['rows']:.0f})"
        component = group["weight"] * stats.norm.pdf(grid, group["mean"], group["sd"])
        left.append(Line(grid, component, name=name))
        band = found.bands[found.bands["subgroup"] == label]
        right.append(Band(band["time"], band["low"], band["high"], name=name))
        right.append(Line(band["time"], band["survival"], name=name))
        colours[name], peak = colour, max(peak, component.max())
    hazard = f"Predicted log cumulative hazard at time {found.time:g}"
    test = f", log-rank {p_value_text(found.logrank.p_value)}" if found.logrank else ""
    cut = " (not distinct groups)" if len(found.summary) > found.peaks else ""
    panels = [
        Panel(left, hazard, "Density", f"A  Gaussian mixture{cut}", y_range=(0, 1.05 * peak)),
        Panel(right, "Time", "Survival", f"B  Turnbull estimates{test}", y_range=(0, 1.02)),
    ]
    return Chart(panels, colours)


def p_value_text(p_value: float) -> str:
    """Text such as "P = 0.012". A P value too small for a float is given as a bound."""
    return f"P < {SMALLEST_P:g}" if p_value < SMALLEST_P else f"P = {p_value:.2g}"
