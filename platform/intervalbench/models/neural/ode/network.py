"""The hazard network f(H, t, x): ReLU layers and a Softplus output.

Its first weight matrix has a row for H, a row for t, and then a row for each predictor.
"""

from typing import NamedTuple, Self

import numpy as np

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import endpoints
from intervalbench.models.neural.likelihood import event_rate
from intervalbench.models.neural.weights import dense_layers

# The network reads H up to here, where S is 4e-44. Past it, feedback can't make H overflow.
LARGEST_INPUT = 100.0
# A short unit keeps hazards where Softplus is nearly exp, and makes bends in time cheap under L1.
UNITS_A_SPREAD = 4
# The most steps that the tensor path takes, which bounds its memory.
MOST_TENSOR_STEPS = 128


class Clock(NamedTuple):
    """The network's time: 0 in the middle of the data, in a unit set by their spread."""

    middle: float
    unit: float

    @classmethod
    def of(cls, y: Outcomes) -> Self:
        ends = endpoints(y)
        middle = float(np.median(ends))
        spread = max(float(np.abs(ends - middle).mean()), middle / 10)
        return cls(middle, spread / UNITS_A_SPREAD)

    @property
    def origin(self) -> float:
        """When H is 0."""
        return -self.middle / self.unit


def initial_weights(
    n_predictors: int,
    hidden: list[int],
    n_folds: int,
    y: Outcomes,
    clock: Clock,
    rng: np.random.Generator,
) -> dict[str, Floats]:
    """Random networks whose hazard is close to the data's overall event rate."""
    weights = dense_layers([2 + n_predictors, *hidden, 1], n_folds, rng)
    # Time starts with as much say as all predictors together, however many there are.
    weights["weight0"][:, 1] = rng.uniform(-1, 1, (n_folds, hidden[0])) / UNITS_A_SPREAD
    rate = event_rate(y) * clock.unit
    weights[f"bias{len(hidden)}"][:] = rate + np.log(-np.expm1(-rate))
    return weights
