"""Search spaces, as plain values that a study file can also spell."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np


@dataclass(frozen=True)
class Choice:
    values: tuple[Any, ...]

    def at(self, quantile: float) -> Any:
        return self.values[int(quantile * len(self.values))]


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float

    def at(self, quantile: float) -> float:
        return self.low + quantile * (self.high - self.low)


@dataclass(frozen=True)
class LogUniform:
    low: float
    high: float

    def at(self, quantile: float) -> float:
        return self.low * math.exp(quantile * math.log(self.high / self.low))


@dataclass(frozen=True)
class RandInt:
    """Whole numbers from ``low`` to ``high``, both included."""

    low: int
    high: int

    def at(self, quantile: float) -> int:
        return self.low + int(quantile * (self.high - self.low + 1))


Space: TypeAlias = dict[str, Choice | Uniform | LogUniform | RandInt]


def sample(space: Space, count: int, seed: int) -> list[dict[str, Any]]:
    """Settings from a Latin hypercube, which covers each range even when there are few."""
    rng = np.random.default_rng(seed)
    quantiles = {
        name: (rng.permutation(count) + rng.random(count)) / count for name in sorted(space)
    }
    return [
        {name: space[name].at(float(q[i])) for name, q in quantiles.items()} for i in range(count)
    ]
