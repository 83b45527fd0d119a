"""The score for letting log hazard ratios change with time, at a proportional hazards fit.

Under the alternative, a row's hazard is multiplied by exp(gamma * v * g(t)), for a column v. The
slope of its log cumulative hazard in gamma is then v times the running mean of g, weighted by the
baseline hazard. That is all that the likelihood of an interval needs, so no event time is imputed.
"""

from typing import NamedTuple

import numpy as np

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import has_event
from intervalbench.data.weights import row_weights
from intervalbench.models.npmle.strata import StratifiedProfile

CLOCK_STEPS = 50


class EventClock(NamedTuple):
    """The function g: the share of the events that have happened by each time, less a half.

    It doesn't depend on the unit of time, and no late event can dominate it.
    """

    times: Floats
    shares: Floats

    def __call__(self, times: Floats) -> Floats:
        return np.interp(times, self.times, self.shares) - 0.5


def event_clock(y: Outcomes) -> EventClock:
    """The clock on which each event is spread evenly over its interval."""
    events = y[has_event(y)]
    left, right = events["left"], events["right"]
    times = np.unique(np.quantile([left, right], np.linspace(0, 1, CLOCK_STEPS + 1)))
    width, weight = np.maximum(right - left, 1e-12 * right), row_weights(events)
    shares = [weight @ np.clip(1 - (right - time) / width, 0, 1) for time in times]
    return EventClock(times, np.array(shares) / weight.sum())


def trend_scores(
    profile: StratifiedProfile, columns: Floats, powers: Floats, clock: EventClock
) -> tuple[Floats, Floats]:
    """Each row's efficient scores, and the information, for each column times a power of g."""
    scores, information = np.zeros_like(columns), np.zeros((columns.shape[1],) * 2)
    for stratum, _, part in profile.parts:
        g = clock((stratum.support.start + stratum.support.end) / 2)[:, None] ** powers
        scores[stratum.rows], own = part.over_time(columns[stratum.rows], g)
        information += own
    return scores, information
