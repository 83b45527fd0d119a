"""Simulated outcomes for real covariates, as in section 3.3 of the ICODEN paper."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import Field

from intervalbench.arrays import Floats
from intervalbench.data import simulations
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import centre_and_scale, encode, learn_encoding
from intervalbench.data.outcomes import has_event
from intervalbench.data.settings import Settings
from intervalbench.data.simulations import WeibullTruth
from intervalbench.data.tables.spelling import match_name
from intervalbench.errors import InputError


class KnownOutcomes(Settings):
    """Which columns stand for the paper's covariates. One that is not named has no effect."""

    age: str | None = None
    education: str | None = None
    sex: str | None = None
    carrier: str | None = None
    signal: int = Field(default=200, ge=1)
    train: int = Field(default=1000, ge=2)
    centred: bool = True

    def named(self) -> list[str]:
        """The columns that these settings name."""
        return [name for name in (self.age, self.education, self.sex, self.carrier) if name]

    def truth(self, X: pd.DataFrame, snps: Sequence[str], seed: int) -> WeibullTruth:
        """Each row's curve. ``signal`` of the ``snps`` have an effect, and the rest are noise."""
        if len(snps) < self.signal:
            raise InputError(f"`signal` is {self.signal}, but there are only {len(snps)} SNPs.")
        if (self.sex is None) != (self.education is None):
            raise InputError("`sex` and `education` enter as a product: name both or neither.")
        rng = np.random.default_rng(seed)
        chosen = [snps[j] for j in np.sort(rng.choice(len(snps), self.signal, replace=False))]
        beta = 0.2 + 0.1 * simulations.correlated_normals(1, self.signal, rng)[0]
        effect = np.column_stack([_numbers(X, name) for name in chosen]) @ beta
        if self.centred:
            effect -= effect.mean()
        if self.age:
            effect += _scaled(X, self.age) ** 2
        if self.sex and self.education:
            sex = _numbers(X, self.sex)
            effect += (sex - sex.min()) * _scaled(X, self.education)
        carrier = _numbers(X, self.carrier) > 0 if self.carrier else np.ones(len(X), dtype=bool)
        return WeibullTruth(simulations.LOG_BASE_RATE + effect, np.where(carrier, 10.0, 5.0))


def draw_outcomes(X: pd.DataFrame, truth: WeibullTruth, rng: np.random.Generator) -> Cohort:
    """Draw each row's event time from its true curve, and observe it at random visits."""
    event_time = truth.draw(rng)
    visits = rng.poisson(simulations.MEAN_VISITS, len(X))
    y = simulations.observe_at_visits(event_time, visits, simulations.MEAN_GAP, rng)
    if not (has_event(y).any() and y["left"].any()):
        raise InputError(
            "The known outcomes carry no information: every event falls outside the visits. "
            "Set `centred: true`, or lower `signal`."
        )
    return Cohort(X, y, event_time=event_time, truth=truth)


def _numbers(X: pd.DataFrame, name: str) -> Floats:
    column = X[[match_name(name, X.columns)]]
    values = encode(column, learn_encoding(column))
    if values.shape[1] != 1:
        raise InputError(f"Column '{name}' must hold numbers, or two levels.")
    return values[:, 0]


def _scaled(X: pd.DataFrame, name: str) -> Floats:
    values = _numbers(X, name)
    centre, scale = centre_and_scale(values[:, None])
    return (values - centre) / scale
