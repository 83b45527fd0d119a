"""Synthetic cohorts unlike the paper's: other baselines, effects of both signs, cure, and entry."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import intervals
from intervalbench.data.simulations import correlated_normals, observe_at_visits

Law = Callable[[Floats, Floats, Floats], Floats]
"""Survival, from times, the linear predictor as a column, and the predictors."""

LONGEST = 6.0
"""A later event, or none, is scored up to this time: twice the usual follow-up."""


@dataclass(frozen=True, eq=False)
class LawTruth:
    law: Law
    effect: Floats
    X: Floats

    def survival(self, times: Floats) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return self.law(times, self.effect[:, None], self.X)

    def take(self, rows: Integers | Mask) -> Self:
        return replace(self, effect=self.effect[rows], X=self.X[rows])

    def time_at(self, survival: Floats) -> Floats:
        """When each row's curve falls to this value, by bisection in log time."""
        log_time = np.zeros(len(survival))
        for move in 20 * 0.5 ** np.arange(45):
            later = self.survival(np.exp(log_time)[:, None])[:, 0] > survival
            log_time += np.where(later, move, -move)
        return np.exp(log_time)


@dataclass(frozen=True)
class Generator:
    law: Law
    p: int = 10
    effects: int = 10
    """How many predictors have a linear effect. Signs and sizes are drawn from a normal."""
    spread: float = 1.0
    """The length of the coefficient vector."""
    observed: str = "visits"
    """Or "entry" (delayed, then visits), "exact", or "decades" (visits spaced in log time)."""

    def draw(self, n: int, seed: int) -> Cohort:
        """The seed varies the coefficients too, so split one draw into training and test rows."""
        rng = np.random.default_rng(seed)
        X = correlated_normals(n, self.p, rng)
        X[:, 4::3] = X[:, 4::3] > 0
        coef = np.zeros(self.p)
        coef[rng.permutation(self.p)[: self.effects]] = rng.standard_normal(self.effects)
        coef *= self.spread / (np.linalg.norm(coef) or 1)
        return self.follow(X, (X - X.mean(axis=0)) @ coef, rng)

    def follow(self, X: Floats, effect: Floats, rng: np.random.Generator) -> Cohort:
        """Draw the onsets of people with these predictors and effects, and observe them."""
        n, truth = len(X), LawTruth(self.law, effect, X)
        entry = rng.uniform(0, 0.8, n) * (self.observed == "entry")
        time = truth.time_at(truth.survival(entry[:, None])[:, 0] * rng.random(n))
        visits = 1 + rng.poisson(11, n)
        if self.observed == "exact":
            end = rng.uniform(1, 4, n)
            y = intervals(np.minimum(time, end), np.where(time < end, time, np.inf))
        elif self.observed == "decades":
            seen = observe_at_visits(np.log1p(1e4 * time), visits, 1.5, rng)
            y = intervals(np.expm1(seen["left"]) / 1e4, np.expm1(seen["right"]) / 1e4)
        else:
            seen = observe_at_visits(time - entry, visits, 0.25, rng)
            y = intervals(entry + seen["left"], entry + seen["right"], entry)
        scored_to = time if self.observed == "decades" else np.minimum(time, LONGEST)
        frame = pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(self.p)])
        return Cohort(frame, y, event_time=scored_to, truth=truth)


def log_normal(t: Floats) -> Floats:
    return ndtr(-np.log(t) / 0.7)


def bathtub(t: Floats) -> Floats:
    return np.exp(-0.4 * t**0.4 - (t / 2.2) ** 6)


def two_peaks(t: Floats) -> Floats:
    return 0.4 * ndtr(-np.log(t / 0.5) / 0.25) + 0.6 * ndtr(-np.log(t / 2) / 0.2)


def weibull(t: Floats) -> Floats:
    return np.exp(-0.6 * t**1.5)


def proportional(
    baseline: Callable[[Floats], Floats], extra: Callable[[Floats], Floats] | None = None
) -> Law:
    return lambda t, effect, X: baseline(t) ** np.exp(effect + (extra(X)[:, None] if extra else 0))


def accelerated(baseline: Callable[[Floats], Floats]) -> Law:
    return lambda t, effect, X: baseline(t * np.exp(effect))


def thresholds(X: Floats) -> Floats:
    return (
        1.5 * (X[:, 0] > 0.5) - 1.2 * (X[:, 1] < -0.3) + 1.5 * (X[:, 2] > 0) * (X[:, 3] > 0) - 0.5
    )


def waves(X: Floats) -> Floats:
    return np.sin(2 * X[:, 0]) + np.abs(X[:, 1]) + np.tanh(2 * X[:, 2] * X[:, 3]) - 1


def pairs(X: Floats) -> Floats:
    return 0.8 * X[:, 0] * X[:, 17] - 0.8 * X[:, 5] * X[:, 42]


def mixture_cure(t: Floats, effect: Floats, X: Floats) -> Floats:
    """Two predictors decide who is cured, and the linear predictor how soon the rest fail."""
    cured = expit(-0.7 + X[:, [0]] - X[:, [2]])
    return cured + (1 - cured) * weibull(2 * t) ** np.exp(effect)


def crossing(t: Floats, effect: Floats, X: Floats) -> Floats:
    """Two groups with different baselines."""
    return np.where(X[:, [4]] > 0, bathtub(t), log_normal(t / 1.2)) ** np.exp(effect)


def waning(t: Floats, effect: Floats, X: Floats) -> Floats:
    """A treatment that cuts the hazard to a fifth, until t = 0.8, and then doubles it."""
    treated = 0.2 * np.minimum(t, 0.8) + 2 * np.maximum(t - 0.8, 0)
    return np.exp(-0.7 * np.where(X[:, [4]] > 0, treated, t) * np.exp(effect))


GENERATORS = {
    "log-normal baseline": Generator(proportional(log_normal)),
    "bathtub": Generator(proportional(bathtub)),
    "two peaks": Generator(proportional(two_peaks)),
    "two peaks, exact times": Generator(proportional(two_peaks), observed="exact"),
    "bathtub, delayed entry": Generator(proportional(bathtub), observed="entry"),
    "cure, proportional": Generator(proportional(lambda t: 0.4 + 0.6 * log_normal(2 * t))),
    "times over eight decades": Generator(
        proportional(lambda t: 1 / (1 + t**0.4)), observed="decades"
    ),
    "mixed signs, p = 50": Generator(proportional(log_normal), p=50, effects=50, spread=1.5),
    "sparse, p = 100": Generator(proportional(bathtub), p=100, effects=5),
    "pure noise, p = 50": Generator(proportional(two_peaks), p=50, effects=0),
    "log-normal, accelerated": Generator(accelerated(log_normal)),
    "two peaks, accelerated": Generator(accelerated(two_peaks), spread=0.5),
    "cure, mixture": Generator(mixture_cure),
    "thresholds": Generator(proportional(bathtub, thresholds), spread=0.5),
    "smooth effects": Generator(proportional(log_normal, waves), spread=0.5),
    "two pairs, p = 200": Generator(proportional(two_peaks, pairs), p=200, effects=5),
    "crossing baselines": Generator(crossing),
    "waning treatment": Generator(waning),
}
