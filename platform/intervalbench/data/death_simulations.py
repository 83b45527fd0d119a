"""Synthetic ageing cohorts in which many people die, some after an onset that no visit saw.

Time is age in years. The three hazards are Weibull, with about the sizes of those for dementia and
death in the PAQUID study. Only the first six predictors have any effect.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import bracket, intervals

DEATH_SCENARIOS = ("death-linear", "death-nonlinear")
FEWEST_PREDICTORS = 6
SHAPES = np.array([11.0, 8.5, 7.5])
SCALES = np.array([94.0, 92.0, 78.0])
"""For each transition, the age at which the baseline cumulative hazard reaches 1."""
LOG_HAZARD_RATIOS = np.array(
    [
        [0.6, -0.5, 0.4, 0.0, 0.5, 0.0],
        [0.3, 0.0, 0.0, 0.4, 0.0, 0.5],
        [0.2, 0.0, 0.0, 0.3, 0.0, 0.4],
    ]
)
ENTRY_AGES = (65.0, 85.0)
YEARS_FOLLOWED = (12.0, 20.0)
YEARS_BETWEEN_VISITS = (1.5, 3.5)
DROP_OUT = 0.05
"""The chance of coming to no more visits, at each one. Deaths are still reported after that."""


@dataclass(frozen=True, eq=False)
class IllnessDeathTruth:
    """Weibull hazards, each multiplied by the exponential of a row's effect, of shape (3, n)."""

    effects: Floats

    def transition_hazards(self, times: Floats) -> Floats:
        baselines = (times / SCALES[:, None, None]) ** SHAPES[:, None, None]
        return baselines * np.exp(self.effects)[..., None]

    def survival(self, times: Floats) -> Floats:
        return np.exp(-self.transition_hazards(times)[:2].sum(axis=0))

    def take(self, rows: Integers | Mask) -> Self:
        return type(self)(self.effects[:, rows])

    def draw_after(self, transition: int, age: Floats, rng: np.random.Generator) -> Floats:
        """The age at which a transition would happen to people who are at risk from ``age``."""
        shape, scale = SHAPES[transition], SCALES[transition]
        wait = rng.exponential(size=len(age)) * np.exp(-self.effects[transition])
        return scale * ((age / scale) ** shape + wait) ** (1 / shape)


def draw_with_death(scenario: str, X: Floats, rng: np.random.Generator) -> Cohort:
    """A cohort whose predictors are the normal columns of ``X``, with x5 and x6 made binary."""
    X[:, 4:6] = X[:, 4:6] > 0
    return follow_cohort(X, IllnessDeathTruth(_effects(scenario, X)), rng)


def follow_cohort(X: Floats, truth: IllnessDeathTruth, rng: np.random.Generator) -> Cohort:
    """Draw these people's ages at entry, onset and death, and what their visits see."""
    n, p = X.shape
    entry = np.asarray(rng.uniform(*ENTRY_AGES, n))
    onset, death = truth.draw_after(0, entry, rng), truth.draw_after(1, entry, rng)
    ill = onset < death
    onset, death = np.where(ill, [onset, truth.draw_after(2, onset, rng)], [onset + np.inf, death])
    end = np.minimum(death, entry + rng.uniform(*YEARS_FOLLOWED, n))

    most = int(YEARS_FOLLOWED[1] / YEARS_BETWEEN_VISITS[0])
    visits = entry[:, None] + rng.uniform(*YEARS_BETWEEN_VISITS, (n, most)).cumsum(axis=1)
    attended = (visits < end[:, None]) & (np.arange(1, most + 1) < rng.geometric(DROP_OUT, (n, 1)))
    y = intervals(*bracket(onset, visits, attended), entry, end, death == end)
    names = [f"x{j + 1}" for j in range(p)]
    return Cohort(pd.DataFrame(X, columns=names), y, event_time=onset, truth=truth)


def _effects(scenario: str, X: Floats) -> Floats:
    x1, x2, x3, x4, x5, x6 = first = X[:, :FEWEST_PREDICTORS].T
    if scenario == "death-linear":
        return LOG_HAZARD_RATIOS @ first - LOG_HAZARD_RATIOS[:, 4:].sum(axis=1)[:, None] / 2
    # A U shape, an interaction and a threshold, which no linear predictor can follow.
    return np.array(
        [
            1.2 * (np.abs(x1) - 0.8) + 0.6 * x2 * x3 + 0.5 * (x5 - 0.5),
            0.8 * (np.abs(x4) - 0.8) + 0.6 * ((x1 > 0.5) - 0.3) + 0.5 * (x6 - 0.5),
            0.5 * (np.abs(x4) - 0.8) + 0.4 * (x6 - 0.5),
        ]
    )
