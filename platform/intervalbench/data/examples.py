"""A cohort that needs no download: real patients, seen through simulated visits."""

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask, Outcomes
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import bracket, intervals

GBSG2_NAME = "gbsg2 (simulated visits)"
GBSG2_CREDIT = (
    "Recurrence-free survival in years in the German Breast Cancer Study Group 2 trial "
    "(Schumacher et al. 1994), as shipped by scikit-survival. The patients and event times are "
    "real; the visits that bracket each event are simulated."
)


def gbsg2() -> Cohort:
    """Each event is found at the next visit. Visits are 6 to 18 months apart."""
    from sksurv.datasets import load_gbsg2

    X, outcome = load_gbsg2()
    years, event = outcome["time"] / 365.25, outcome["cens"]
    visits = np.random.default_rng(0).uniform(0.5, 1.5, (len(X), 20)).cumsum(axis=1).round(3)
    time = np.where(event, years, years.round(3))
    return Cohort(pd.DataFrame(X), seen_at_visits(time, event, visits))


def seen_at_visits(time: Floats, event: Mask, visits: Floats) -> Outcomes:
    """Right-censored times as intervals, with each event found at the first visit from then on.

    A censored row keeps its own time. Moving it back to a visit would drop time at risk in which
    other rows' events still count, and so raise the hazard.
    """
    return intervals(*np.where(event, bracket(time, visits), [time, np.full(len(time), np.inf)]))
