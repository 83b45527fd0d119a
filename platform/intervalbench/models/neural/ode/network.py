"""The hazard network f(H, t, x): ReLU layers and a Softplus output.

Its first weight matrix has a row for H, a row for t, and then a row for each predictor.
"""

from typing import NamedTuple, Self

import numpy as np

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import endpoints
from intervalbench.models.neural.weights import dense_layers

# The network's input H is capped here, where S is 4e-44, so that H cannot feed its own overflow.
LARGEST_INPUT = 100.0
# The network's unit of time is the spread of the endpoints divided by this. A short unit keeps
# hazards small, where Softplus is nearly exp, and lets small weights bend the hazard in time.
UNITS_PER_SPREAD = 4
# The most steps that the tensor path takes, which bounds its memory.
MOST_TENSOR_STEPS = 128
# The network reads H and t before the predictors.
OWN_INPUTS = 2
# These multiply the usual initial weights for time, and those of the layers after the first.
TIME_GAIN, LATER_GAIN = 3.0, 2.0
CUMULATIVE_BOUND = 0.2


class TimeScale(NamedTuple):
    """The standardised time that the network reads: (t - middle) / unit."""

    middle: float
    unit: float

    @classmethod
    def of(cls, y: Outcomes) -> Self:
        """Centre on the median endpoint, and scale by the mean absolute deviation from it."""
        ends = endpoints(y)
        middle = float(np.median(ends))
        spread = max(float(np.abs(ends - middle).mean()), middle / 10)
        return cls(middle, spread / UNITS_PER_SPREAD)

    @property
    def origin(self) -> float:
        """The standardised time at t = 0, where H is 0."""
        return -self.middle / self.unit


def initial_weights(
    n_predictors: int,
    hidden: list[int],
    n_folds: int,
    rate: float,
    rng: np.random.Generator,
) -> dict[str, Floats]:
    """Random networks whose hazard is close to ``rate``, in events per unit of their own time."""
    weights = dense_layers([OWN_INPUTS + n_predictors, *hidden, 1], n_folds, rng)
    # Time starts with as much influence as all the predictors together, however many they are.
    weights["weight0"][:, 1] = rng.uniform(-1, 1, (n_folds, hidden[0])) / UNITS_PER_SPREAD
    weights[f"bias{len(hidden)}"][:] = rate + np.log(-np.expm1(-rate))
    return weights


def without_predictors(weights: dict[str, Floats], rng: np.random.Generator) -> dict[str, Floats]:
    """Recast `initial_weights` as networks that ignore the predictors and bend easily in time.

    Random weights for a predictor are noise that training has to undo, so they start at 0. The
    first layer's units switch at times that cover the follow-up, so that even a small cohort's few
    steps can shape the hazard.
    """
    first = weights["weight0"]
    first[:, OWN_INPUTS:] = 0
    first[:, 1] *= TIME_GAIN
    weights["bias0"] = rng.uniform(-1, 1, weights["bias0"].shape)
    first[:, 0] = rng.uniform(-CUMULATIVE_BOUND, CUMULATIVE_BOUND, first[:, 0].shape)
    for name, layer in weights.items():
        if name.startswith("weight") and layer is not first:
            layer *= LATER_GAIN
    return weights
