"""More synthetic cohorts with deaths, whose effects take other forms than the built-in ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

import intervalbench as ib
from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.death_simulations import IllnessDeathTruth, follow_cohort
from intervalbench.data.outcomes import has_event
from intervalbench.data.weights import with_weights

TURNING_AGE = 83.0
EFFECTS = np.array([[0.6, 0.0, -0.4], [0.4, 0.0, 0.2], [0.3, 0.0, 0.0]])

type FitArguments = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class TurningTruth(IllnessDeathTruth):
    """Hazards that aren't proportional: the effects change to ``later`` at one age."""

    later: Floats

    def transition_hazards(self, times: Floats) -> Floats:
        late = IllnessDeathTruth(self.later).transition_hazards
        rise = late(np.maximum(times, TURNING_AGE)) - late(np.array([[TURNING_AGE]]))
        return super().transition_hazards(np.minimum(times, TURNING_AGE)) + rise

    def take(self, rows: Integers | Mask) -> Self:
        return replace(self, effects=self.effects[:, rows], later=self.later[:, rows])

    def draw_after(self, transition: int, age: Floats, rng: np.random.Generator) -> Floats:
        early = super().draw_after(transition, age, rng)
        late = IllnessDeathTruth(self.later).draw_after(transition, age.clip(TURNING_AGE), rng)
        return np.where(early < TURNING_AGE, early, late)


def squares(x: Floats) -> IllnessDeathTruth:
    u = x.clip(-2.5, 2.5) ** 2 - 1
    return IllnessDeathTruth(np.array([0.5 * u[0] + 0.4 * x[1], 0.4 * u[2], 0.3 * x[1]]))


def products(x: Floats) -> IllnessDeathTruth:
    onset = 0.7 * x[0] * x[1] + 0.4 * x[2]
    return IllnessDeathTruth(np.array([onset, 0.5 * x[2] * x[3], 0.3 * x[0]]))


def thresholds(x: Floats) -> IllnessDeathTruth:
    onset = 1.8 * ((x[0] > 0) == (x[1] > 0)) - 0.9
    return IllnessDeathTruth(np.array([onset, 1.0 * (abs(x[2]) > 1) - 0.3, 0.5 * (x[3] > 0)]))


def waves(x: Floats) -> IllnessDeathTruth:
    onset = 1.2 * np.cos(x[0] + x[1] + 0.5 * x[2]) - 0.4
    return IllnessDeathTruth(np.array([onset, 0.7 * np.sin(2 * x[3]), 0.4 * np.tanh(x[0])]))


def crossing(x: Floats) -> IllnessDeathTruth:
    early = np.array([1.0 * x[0] + 0.8 * (abs(x[1]) - 0.8), 0.6 * x[2], 0.3 * x[2]])
    return TurningTruth(early, np.array([-0.7 * x[0] + 0.8 * (abs(x[1]) - 0.8), *early[1:] / 3]))


def rings(x: Floats) -> IllnessDeathTruth:
    onset = 1.3 * (np.hypot(x[0], x[1]) - 1.25)
    return IllnessDeathTruth(np.array([onset, 0.6 * (x[2:5].max(axis=0) - 0.85), 0.3 * x[2]]))


def drawn(truth_of: Callable[[Floats], IllnessDeathTruth], n: int, p: int, seed: int) -> Cohort:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return follow_cohort(X, truth_of(X.T), rng)


def correlated(n: int, rng: np.random.Generator) -> Cohort:
    """Three predictors with linear `EFFECTS`. The second has none, but follows the first."""
    X = rng.normal(size=(n, 3))
    X[:, 1] = 0.7 * (X[:, 0] + X[:, 1])
    return follow_cohort(X, IllnessDeathTruth(EFFECTS @ X.T), rng)


# Each design gives the arguments of a fit that allows for it, and of one that ignores it.
def two_eyes(rng: np.random.Generator) -> tuple[FitArguments, FitArguments]:
    """Half of the people have a second row that repeats the first, which is the worst case."""
    people = np.append(np.arange(600), np.arange(300))
    rows = correlated(600, rng).take(people)
    return (rows.X, rows.y, people), (rows.X, rows.y)


def oversampled(rng: np.random.Generator) -> tuple[FitArguments, FitArguments]:
    """All the diagnosed are kept, and a third of the rest."""
    cohort = correlated(1500, rng)
    weights = np.where(has_event(cohort.y), 1.0, 3.0)
    kept = rng.random(len(cohort)) < 1 / weights
    rows = cohort.take(kept)
    return (rows.X, with_weights(rows.y, weights[kept], "sampling")), (rows.X, rows.y)


def with_gaps(rng: np.random.Generator) -> tuple[FitArguments, FitArguments]:
    """Three people in ten lack the first predictor."""
    cohort = correlated(800, rng)
    X = cohort.X.assign(x1=cohort.X["x1"].mask(rng.random(len(cohort)) < 0.3))
    return (X, cohort.y), (X, cohort.y)


SHAPES_OF_EFFECT = squares, products, thresholds, waves, crossing, rings
GENERATORS: dict[str, Callable[[int, int, int], Cohort]] = {
    "death-nonlinear": partial(ib.simulate, "death-nonlinear"),
    **{f.__name__: partial(drawn, f) for f in SHAPES_OF_EFFECT},
    "death-linear": partial(ib.simulate, "death-linear"),
}
