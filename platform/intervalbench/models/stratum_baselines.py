"""The baselines of a stratified Cox model, as plain data, and the hazards that they give."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from intervalbench.arrays import Curves, Floats, Integers, Outcomes
from intervalbench.data.outcomes import has_event
from intervalbench.data.weights import row_weights
from intervalbench.models.npmle.baseline import Baseline, fitted_baseline, hazard_at
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.model import warn_if_few_decide, warn_if_not_identified
from intervalbench.models.npmle.strata import Stratum
from intervalbench.models.smooth_baseline import (
    SmoothBaseline,
    fit_smooth_baseline,
    smooth_hazard_at,
)

FEWEST_EVENTS = 5
"""A stratum with fewer events can't show the shape of its own hazard, only its level."""


class StratumBaseline(TypedDict):
    """One stratum's step baseline, and its smooth one if predictions use that."""

    step: Baseline
    smooth: SmoothBaseline | None


def fit_stratum_baselines(
    strata: Sequence[Stratum], fits: Sequence[Estimate], y: Outcomes, ratio: Floats, smooth: bool
) -> list[StratumBaseline]:
    """Each stratum's baselines, given each row's hazard ``ratio``."""
    found, common = [], None
    for each, fit in zip(strata, fits, strict=True):
        own, baseline = y[each.rows], None
        step = fitted_baseline(each.support, fit)
        if not smooth:
            warn_if_not_identified(each.support)
            warn_if_few_decide(step, own)
        elif has_event(own).sum() >= FEWEST_EVENTS:
            baseline = fit_smooth_baseline(own, ratio[each.rows])
        else:
            common = common or fit_smooth_baseline(y, ratio)
            baseline = _rescaled(common, own, ratio[each.rows])
        found.append(StratumBaseline(step=step, smooth=baseline))
    return found


def stratified_hazard(
    baselines: Sequence[StratumBaseline], stratum: Integers, ratio: Floats
) -> Curves:
    """The cumulative hazards of rows in these strata, with a column of hazard ratios."""
    members = [(baselines[k], np.flatnonzero(stratum == k)) for k in np.unique(stratum)]

    def hazard(times: Floats) -> Floats:
        times = np.atleast_2d(times)
        values = np.empty((len(ratio), times.shape[1]))
        for each, rows in members:
            own, smooth = times[rows] if len(times) > 1 else times, each["smooth"]
            values[rows] = smooth_hazard_at(smooth, own) if smooth else hazard_at(each["step"], own)
        return ratio * values

    return hazard


def _rescaled(common: SmoothBaseline, y: Outcomes, ratio: Floats) -> SmoothBaseline:
    """All strata's curve, times these rows' observed over expected events, each plus a half."""
    event, weight = has_event(y), row_weights(y)
    until = np.where(event, (y["left"] + y["right"]) / 2, y["left"])
    expected = (
        weight * ratio @ (smooth_hazard_at(common, until) - smooth_hazard_at(common, y["entry"]))
    )
    factor = float((weight @ event + 0.5) / (expected + 0.5))
    return common | {
        "cumulative_hazard": factor * common["cumulative_hazard"],
        "final_hazard": factor * common["final_hazard"],
    }
