"""How the hazards of leaving health move with the illness-death model's parameters."""

import numpy as np

from intervalbench.arrays import Floats
from intervalbench.data.states import integration_grid
from intervalbench.models.illness_death.baseline import TransitionBaselines
from intervalbench.models.illness_death.likelihood import LARGEST_EFFECT
from intervalbench.models.illness_death.transitions import FittedBaselines
from intervalbench.models.limits.sensitivity import (
    Sensitivity,
    proportional_sensitivity,
    row_covariance,
)

NUDGE = 1e-6


def transition_sensitivity(
    fitted: FittedBaselines, centred: Floats, eta: Floats, covariance: Floats
) -> Sensitivity:
    """The sensitivity of the first transitions, whose linear predictors are the rows of ``eta``.

    ``covariance`` is the model's: each transition's baseline parameters, then its coefficients.
    """
    scale, theta, causes = fitted["scale"], fitted["theta"], len(eta)
    baselines, size = TransitionBaselines(scale), theta.shape[1]
    grid = integration_grid(scale["first_time"], scale["last_time"])
    # Differences follow the predictions' own rules before the first entry and after the last time.
    nudged = [theta, *(theta + NUDGE * each for each in np.eye(size))]
    tables = np.stack([baselines.cumulative_hazards(t, grid[None])[:, 0] for t in nudged], axis=-1)
    tables[..., 1:] = (tables[..., 1:] - tables[..., :1]) / NUDGE

    places = np.arange(len(covariance)).reshape(3, -1)[:causes]
    order = np.append(places[:, size:], places[:, :size])
    joint = row_covariance(centred, covariance[np.ix_(order, order)], causes)
    ratios = np.exp(np.minimum(eta, LARGEST_EFFECT)) * fitted["happens"][:causes, None]
    return proportional_sensitivity(grid, list(tables[:causes]), ratios, joint)
