"""A nearer origin for times that start far from 0, such as ages and calendar years.

A model that spreads its flexibility evenly from time 0 wastes nearly all of it when the data run
from 2000 to 2010. It is fitted on a scale that squeezes the empty years into a short lead-in.
"""

from typing import TypedDict

import numpy as np
from scipy.optimize import minimize_scalar

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import endpoints, has_event, records_death

EARLY_SHARE = 0.01
"""This share of the times may lie before the data's start, so that a stray one doesn't set it."""
TAIL_SHARE = 0.1
SHORTEST_LEAD = 0.01
"""As a multiple of the data's spread, which is the mean time past their start."""
PLAUSIBLE = 2.0
"""A lead-in fits about as well as the best if its log-likelihood is no further below."""
MOST_ROWS = 5000


class TimeShift(TypedDict):
    """The model's time is ``lead`` at the data's ``start``, and runs at the true pace after it."""

    start: float
    lead: float


def find_shift(y: Outcomes) -> TimeShift | None:
    """The shift for these outcomes, or None if they start near enough to 0."""
    ends = endpoints(y)
    seen = np.append(ends, y["entry"][y["entry"] > 0])
    start, tail_end = map(float, np.quantile(seen, [EARLY_SHARE, TAIL_SHARE], method="lower"))
    spread = float(np.maximum(ends - start, 0).mean())
    # Times that begin thinly need room for the rest of their tail. A shared start needs none.
    shared = (y["left"] == start).sum() > max(1, EARLY_SHARE * len(y))
    shortest = max(0.0 if shared else tail_end - start, SHORTEST_LEAD * spread)
    if not 0 < max(spread, shortest) < start:
        return None
    # Left-censored events need room before the start: as much as a steady hazard would take to
    # produce them. Where the data can't tell, the longest lead-in changes least.
    leads = np.geomspace(shortest, start, int(2 * np.log2(start / shortest)) + 2)
    some = y[:: len(y) // MOST_ROWS + 1]
    fits = np.array([_steady_fit(some, TimeShift(start=start, lead=lead)) for lead in leads])
    longest = np.flatnonzero(fits >= fits.max() - PLAUSIBLE)[-1]
    return TimeShift(start=start, lead=float(leads[longest])) if leads[longest] < start else None


def shifted_times(times: Floats, shift: TimeShift | None) -> Floats:
    """Times on the model's scale. The map rises smoothly, and keeps 0 and inf as they are."""
    if shift is None:
        return times
    start, lead = shift["start"], shift["lead"]
    early = np.minimum(times, start)
    squeezed = lead * early / (early + (start - early) * start / lead)
    return squeezed + (times - early)


def shifted_outcomes(y: Outcomes, shift: TimeShift | None) -> Outcomes:
    """Outcomes on the model's scale."""
    if shift is None:
        return y
    moved = y.copy()
    for name in ("left", "right", "entry", "end")[: 3 + records_death(y)]:
        moved[name] = shifted_times(y[name], shift)
    return moved


def _steady_fit(y: Outcomes, shift: TimeShift) -> float:
    """The best log-likelihood, but for a constant, of a constant hazard on the shifted scale.

    Entry times are ignored, so that data with no events before the start get a short lead-in.
    """
    event = has_event(y)
    left, right = shifted_times(y["left"], shift), shifted_times(y["right"][event], shift)
    waited, width = left.sum(), right - left[event]
    wide = width[width > 0]

    def loss(log_rate: float) -> float:
        rate = np.exp(log_rate)
        inside = np.log(-np.expm1(-rate * wide)).sum() + (len(width) - len(wide)) * log_rate
        return float(rate * waited - inside)

    guess = np.log(max(len(width), 1) / (waited + width.sum() / 2))
    return -float(minimize_scalar(loss, bounds=(guess - 3, guess + 3)).fun)
