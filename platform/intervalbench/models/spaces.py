"""Search spaces: the ranges that a search draws each parameter from.

A space is a dict from parameter names to ranges, as a model's ``search_space`` returns. Each
range's ``_at`` maps a quantile in [0, 1) to a value.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Choice:
    """A search range that picks among listed values, each equally often.

    Parameters
    ----------
    values : tuple
        The values to try.

    Examples
    --------
    >>> from intervalbench.models.spaces import Choice
    >>> space = {"distribution": Choice(("normal", "logistic"))}
    """

    values: tuple[Any, ...]

    def _at(self, quantile: float) -> Any:
        return self.values[int(quantile * len(self.values))]


@dataclass(frozen=True)
class Uniform:
    """A search range of numbers, spread evenly.

    Parameters
    ----------
    low, high : float
        The ends of the range.

    Examples
    --------
    >>> from intervalbench.models.spaces import Uniform
    >>> space = {"subsample": Uniform(0.5, 1.0)}
    """

    low: float
    high: float

    def _at(self, quantile: float) -> float:
        return self.low + quantile * (self.high - self.low)


@dataclass(frozen=True)
class LogUniform:
    """A search range of positive numbers, spread evenly on the log scale.

    Parameters
    ----------
    low, high : float
        The ends of the range, both above 0.

    Examples
    --------
    >>> from intervalbench.models.spaces import LogUniform
    >>> space = {"l2": LogUniform(0.1, 1000)}
    """

    low: float
    high: float

    def _at(self, quantile: float) -> float:
        return self.low * math.exp(quantile * math.log(self.high / self.low))


@dataclass(frozen=True)
class RandInt:
    """A search range of whole numbers, each equally likely.

    Parameters
    ----------
    low, high : int
        The ends of the range, both included.

    Examples
    --------
    >>> from intervalbench.models.spaces import RandInt
    >>> space = {"max_depth": RandInt(1, 4)}
    """

    low: int
    high: int

    def _at(self, quantile: float) -> int:
        return self.low + int(quantile * (self.high - self.low + 1))


type Space = dict[str, Choice | Uniform | LogUniform | RandInt]


def sample(space: Space, count: int, seed: int) -> list[dict[str, Any]]:
    """Draw ``count`` settings by Latin hypercube, which covers each range even with few draws.

    A store resumes a search by its trials' numbers, so a seed must draw the same trials in every
    release. That is why this does not call scipy.stats.qmc, which draws others.
    """
    rng = np.random.default_rng(seed)
    quantiles = {
        name: (rng.permutation(count) + rng.random(count)) / count for name in sorted(space)
    }
    return [
        {name: space[name]._at(float(q[i])) for name, q in quantiles.items()} for i in range(count)
    ]
