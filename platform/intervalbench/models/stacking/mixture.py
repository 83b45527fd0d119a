"""The mixture of the members' curves, and the weights that make it likeliest on held-out rows.

With delayed entry, nothing is known of the time before the first entry, and members extrapolate to
it as they please. The mixture therefore starts afresh there, or a member's say in every forecast
would depend on its guess.
"""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from intervalbench.arrays import Curves, Floats, Outcomes, Predictors
from intervalbench.metrics.curves import average_curves, given_survival_to
from intervalbench.metrics.held_out import held_out_rows
from intervalbench.metrics.likelihood import SMALLEST_PROBABILITY, row_nll

PRIOR_PEOPLE = 2.0
"""The members share this many people's worth of evidence equally.

Similar members differ little on any one person, so this much keeps a small cohort's weights steady.
"""


def mixed_hazard(hazards: list[Curves], weights: Floats, first_entry: float) -> Curves:
    """The cumulative hazard of the weighted mean of the members' survival curves."""

    def each(times: Floats) -> Floats:
        # A curve that has reached 0 must not give inf - inf.
        return np.minimum(np.stack([hazard(times) for hazard in hazards]), np.finfo(float).max)

    if not first_entry:
        return lambda times: average_curves(each(times), weights)
    at_entry = each(np.array([[first_entry]]))

    def mixed(times: Floats) -> Floats:
        values = each(times)
        before = np.minimum(values, at_entry)
        return average_curves(before, weights) + average_curves(values - before, weights)

    return mixed


def row_chances(
    model: Any, X: Predictors, y: Outcomes, knots: Floats, first_entry: float
) -> tuple[Floats, Floats]:
    """Each row's chance of its interval given entry, as ``nll`` reads it, and of reaching entry."""
    rows = held_out_rows(model, X, y)
    since_first = given_survival_to(rows.unconditional, np.full(len(y), first_entry))
    entered = since_first(y["entry"][:, None])[:, 0]
    return np.exp(-row_nll(rows.survival, y, knots)), np.maximum(entered, SMALLEST_PROBABILITY)


def stacking_weights(chances: Floats, entered: Floats, people: Floats) -> Floats:
    """The weights w that maximise the mixture's likelihood, times a Dirichlet prior.

    ``chances`` and ``entered`` have shape (members, rows), and come from `row_chances`. ``people``
    is how many people's worth of evidence each row is. A row's likelihood is the mixture's, given
    entry: sum(w * chances * entered) / sum(w * entered).
    """
    joint, prior = chances * entered, PRIOR_PEOPLE / len(chances)

    def loss(logits: Floats) -> tuple[float, Floats]:
        logs = log_softmax(logits)
        weights = np.exp(logs)
        seen, reached = weights @ joint, weights @ entered
        gain = people @ np.log(seen / reached) + prior * logs.sum()
        slope = weights * (joint @ (people / seen) - entered @ (people / reached))
        return -gain, PRIOR_PEOPLE * weights - prior - slope

    found = minimize(loss, np.zeros(len(joint)), jac=True, method="BFGS")
    return np.exp(log_softmax(found.x))
