"""The fitted baseline hazard as plain data, and reading it at any time."""

from typing import TypedDict

import numpy as np

from intervalbench.arrays import Floats
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.support import Support


class Baseline(TypedDict):
    """The intervals (start, end] that hold events, and the cumulative hazard at each end."""

    start: Floats
    end: Floats
    cumulative_hazard: Floats


def fitted_baseline(support: Support, estimate: Estimate) -> Baseline:
    """The estimate's cumulative baseline hazard, at the intervals where it rises."""
    jumps = estimate.jumps
    hazard = np.exp(estimate.levels[1:][jumps]) - np.exp(estimate.origin)
    table = np.column_stack([support.start[jumps], support.end[jumps], hazard])
    if support.last:
        table = np.vstack([table, [*support.last, np.inf]])
    start, end, hazard = table.T.copy()
    return Baseline(start=start, end=end, cumulative_hazard=hazard)


def hazard_at(baseline: Baseline, times: Floats) -> Floats:
    """The cumulative hazard, with survival linear inside each interval and flat elsewhere."""
    reached = np.append(0.0, baseline["cumulative_hazard"])
    lost = np.append(-np.expm1(-np.diff(reached)), 0.0)
    start = np.append(baseline["start"], 0.0)
    width = np.append(baseline["end"] - baseline["start"], np.inf)
    passed = np.searchsorted(baseline["end"], times, "right")
    inside = np.maximum(times - start[passed], 0) / width[passed]
    with np.errstate(divide="ignore"):
        return np.minimum(
            reached[passed] - np.log1p(-inside * lost[passed]),
            np.append(reached[1:], np.inf)[passed],
        )


def hazard_bounds(baseline: Baseline, times: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest cumulative hazards: each jump at its interval's end, or start."""
    reached = np.append(0.0, baseline["cumulative_hazard"])
    return (
        reached[np.searchsorted(baseline["end"], times, "right")],
        reached[np.searchsorted(baseline["start"], times)],
    )
