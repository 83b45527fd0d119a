"""Synthetic cohorts with known true curves: the ICODEN paper's (its section 3), and ours."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask, Outcomes
from intervalbench.data.cohort import Cohort
from intervalbench.data.death_simulations import DEATH_SCENARIOS, FEWEST_PREDICTORS, draw_with_death
from intervalbench.data.outcomes import bracket, has_event, intervals
from intervalbench.errors import InputError, unknown

SCENARIOS = ("example", "s1", "s2", "s3", "s4")
SMALLEST_P = 20
MEAN_VISITS = 12
# The paper says "rate 0.1", but only a mean of 0.1 reproduces its Table 1.
MEAN_GAP = 0.1
LOG_BASE_RATE = np.log(0.01)


@dataclass(frozen=True, eq=False)
class WeibullTruth:
    """S(t) = exp(-exp(log_rate) t^shape), with a rate and a shape for each row."""

    log_rate: Floats
    shape: Floats

    def survival(self, times: Floats) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return np.exp(-np.exp(self.log_rate[:, None] + self.shape[:, None] * np.log(times)))

    def transition_hazards(self, times: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            onset = -np.log(self.survival(times))
        return np.stack([onset, np.zeros_like(onset), np.zeros_like(onset)])

    def take(self, rows: Integers | Mask) -> Self:
        return type(self)(self.log_rate[rows], self.shape[rows])

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.exp((np.log(rng.exponential(size=len(self.shape))) - self.log_rate) / self.shape)


def simulate(
    scenario: str, n: int = 1000, p: int = SMALLEST_P, seed: int = 0, calibrated: bool = False
) -> Cohort:
    """Draw a synthetic cohort whose true curves are known.

    Parameters
    ----------
    scenario : str
        One of the ICODEN paper's designs: ``s1`` (proportional hazards, linear), ``s2``
        (nonlinear), ``s3`` (non-proportional), ``s4`` (both), or ``example`` (one binary predictor
        and crossing curves). Or an ageing cohort with entry ages and deaths, in which the
        predictors' effects are ``death-linear`` or ``death-nonlinear``.
    n : int, default=1000
        The number of people.
    p : int, default=20
        The number of predictors: at least 20 for ``s1`` to ``s4``, and at least 6 with deaths.
        ``example`` ignores it.
    seed : int, default=0
        Varies the draw. The coefficients depend on ``p`` alone.
    calibrated : bool, default=False
        In ``s1`` to ``s4``, give the linear predictor the mean and spread that it has at p = 20.
        As printed in the paper it grows with p, until every event precedes the first visit.

    Returns
    -------
    Cohort
        With the predictors ``X``, the outcomes ``y``, and the methods ``true_survival`` and
        ``true_risk``.

    Examples
    --------
    >>> cohort = simulate("s1", n=100)
    >>> cohort.X.shape, cohort.true_survival([1.0, 1.2]).shape
    ((100, 20), (100, 2))
    >>> simulate("death-linear", n=100).y.dtype.names
    ('left', 'right', 'entry', 'end', 'died')
    """
    scenario = scenario.lower()
    if scenario not in (known := SCENARIOS + DEATH_SCENARIOS):
        raise unknown("scenario", scenario, known)
    if n < 1:
        raise InputError(f"n must be at least 1, not {n}.")
    fewest = FEWEST_PREDICTORS if scenario in DEATH_SCENARIOS else SMALLEST_P
    if p < fewest and scenario != "example":
        raise InputError(f"Scenario {scenario} needs p of at least {fewest}, not {p}.")
    rng = np.random.default_rng(seed)

    if scenario in DEATH_SCENARIOS:
        return draw_with_death(scenario, correlated_normals(n, p, rng), rng)
    if scenario == "example":
        X = rng.integers(2, size=(n, 1)).astype(float)
        truth = WeibullTruth(np.full(n, np.log(2)), 1 + X[:, 0])
        visits = np.full(n, 20)
    else:
        X = _predictors(n, p, rng)
        truth = _scenario_truth(scenario, X, calibrated)
        visits = rng.poisson(MEAN_VISITS, n)

    event_time = truth.draw(rng)
    y = observe_at_visits(event_time, visits, MEAN_GAP, rng)
    if not (has_event(y).any() and y["left"].any()):
        raise InputError(
            f"Scenario {scenario} at n = {n}, p = {p} carries no information: every event falls "
            "outside the visits. Set `calibrated: true` (calibrated=True in Python) or raise n."
        )
    names = [f"x{j + 1}" for j in range(X.shape[1])]
    return Cohort(pd.DataFrame(X, columns=names), y, event_time=event_time, truth=truth)


def observe_at_visits(
    event_time: Floats, visits: Integers, mean_gap: float, rng: np.random.Generator
) -> Outcomes:
    """What is seen of each event at that row's number of ``visits``, exponential gaps apart."""
    times = rng.exponential(mean_gap, (len(visits), visits.max() + 1)).cumsum(axis=1)
    attended = np.arange(times.shape[1]) < visits[:, None]
    return intervals(*bracket(event_time, times, attended))


def correlated_normals(n: int, p: int, rng: np.random.Generator) -> Floats:
    """Rows from MVN(0, Sigma), where Sigma[j, k] = exp(-|j - k|): a first-order autoregression."""
    rho = np.exp(-1)
    columns = rng.standard_normal((p, n))
    for j in range(1, p):
        columns[j] = rho * columns[j - 1] + np.sqrt(1 - rho**2) * columns[j]
    return columns.T


def _fifth(p: int) -> int:
    return round(p / 5)


def _predictors(n: int, p: int, rng: np.random.Generator) -> Floats:
    """A fifth continuous, a fifth binary, and the rest 0/1/2 like SNPs."""
    continuous, binary, snps = np.split(
        correlated_normals(n, p, rng), [_fifth(p), 2 * _fifth(p)], axis=1
    )
    return np.hstack([continuous, binary > 0, (snps > -0.5).astype(float) + (snps > 0.5)])


def _coefficients(p: int) -> Floats:
    beta = np.full(p, 0.2)
    first_snp = 2 * _fifth(p)
    beta[first_snp:] += 0.1 * correlated_normals(1, p - first_snp, np.random.default_rng(p))[0]
    return beta


@cache
def _linear_predictor_moments(p: int) -> tuple[float, float]:
    sample = _predictors(4000, p, np.random.default_rng([p, 1])) @ _coefficients(p)
    return float(sample.mean()), float(sample.std())


def _scenario_truth(scenario: str, X: Floats, calibrated: bool) -> WeibullTruth:
    n, p = X.shape
    effect = X @ _coefficients(p)
    if calibrated:
        mean, spread = _linear_predictor_moments(p)
        target_mean, target_spread = _linear_predictor_moments(SMALLEST_P)
        effect = target_mean + (effect - mean) * target_spread / spread
    if scenario in ("s2", "s4"):
        effect += X[:, 0] ** 2 + X[:, 1] ** 2 + X[:, 2] * X[:, 3]
    shape = np.full(n, 10.0)
    if scenario in ("s3", "s4"):
        shape[X[:, _fifth(p)] == 1] = 5.0
    return WeibullTruth(LOG_BASE_RATE + effect, shape)
