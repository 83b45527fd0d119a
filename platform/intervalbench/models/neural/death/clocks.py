"""The three clocks and their knots, and where any time lies on them."""

from typing import Any, TypedDict

import numpy as np

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import endpoints, has_died, has_event, horizon, last_news
from intervalbench.metrics.illness_death import row_paths
from intervalbench.models.illness_death.baseline import TransitionBaselines
from intervalbench.models.illness_death.likelihood import NO_HAZARD
from intervalbench.models.illness_death.transitions import FittedBaselines, fit_without_predictors

KNOTS = 6


class Clocks(TypedDict):
    """What is learnt before the network, as plain data that a saved model can hold."""

    baselines: FittedBaselines
    knots: Floats
    """Time 0, the end of follow-up, and between them quantiles of the times of onset and death."""


def fit_clocks(y: Outcomes) -> Clocks:
    """Fit the hazards with no predictors, and place the knots."""
    events = np.append(endpoints(y[has_event(y)]), last_news(y)[has_died(y)])
    inner = np.quantile(events, (np.arange(KNOTS - 2) + 0.5) / (KNOTS - 2))
    knots = np.concatenate([[0.0], inner, [horizon(y)]])
    return Clocks(baselines=fit_without_predictors(y), knots=knots)


def place_times(clocks: Clocks, times: Floats) -> dict[str, Any]:
    """All that `solve` needs to know of times of shape (n, k). Each array starts with (n, 3).

    A time lies in the ``segment`` that follows a knot, has ``elapsed`` this much of the clock since
    that knot, and so has gone a ``fraction`` of the way to the next. The last segment has no end.
    ``widths`` holds the clock's rise from each knot to the next, and ``outputs`` says which of the
    network's outputs gives each transition's hazard ratio.
    """
    fitted, knots = clocks["baselines"], clocks["knots"]
    baselines, theta = TransitionBaselines(fitted["scale"]), fitted["theta"]
    at_knots, now = (
        baselines.cumulative_hazards(theta, each) * fitted["happens"][:, None, None]
        for each in (knots[None], times)
    )
    at_knots, segment = at_knots[:, 0], np.searchsorted(knots, times, side="right") - 1
    widths = np.diff(at_knots, append=np.inf).clip(0)
    elapsed, width = (now - at_knots[:, segment]).clip(0), widths[:, segment]
    fraction = np.divide(elapsed, width, out=np.zeros_like(elapsed), where=width > 0).clip(max=1)
    # Where the ill were taken to die as the healthy do, they share the network's output too.
    outputs = np.eye(3)[[0, 1, 1 if np.array_equal(theta[1], theta[2]) else 2]]
    return {
        "segment": np.broadcast_to(segment[:, None], (len(times), 3, times.shape[1])),
        "elapsed": elapsed.swapaxes(0, 1),
        "fraction": fraction.swapaxes(0, 1),
        "widths": np.broadcast_to(widths[:, :-1], (len(times), 3, len(knots) - 1)),
        "outputs": np.broadcast_to(outputs, (len(times), 3, 3)),
    }


def path_arrays(clocks: Clocks, y: Outcomes) -> dict[str, Floats]:
    """All that the loss needs to know of each row: its paths, and their times on the clocks."""
    fitted, (times, log_weights, died) = clocks["baselines"], row_paths(y)
    baselines = TransitionBaselines(fitted["scale"])
    log_hazards = baselines.hazards(fitted["theta"], baselines.place(times))[0]
    log_hazards[~fitted["happens"]] = NO_HAZARD
    paths = {"log_hazards": log_hazards.swapaxes(0, 1), "log_weights": log_weights, "died": died}
    arrays = paths | place_times(clocks, times)
    return {name: np.array(each, order="C") for name, each in arrays.items()}
