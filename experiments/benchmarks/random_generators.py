"""A family of synthetic cohorts in which a seed draws the generator itself, and not only its rows.

The seed chooses the number of predictors and their correlation, the kinds of effect and their
size, the baseline, how the effects act on it, and how people are followed. Signs are always mixed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from generators import (
    Generator,
    Law,
    accelerated,
    bathtub,
    log_normal,
    proportional,
    two_peaks,
    weibull,
)
from scipy.special import expit, ndtri

from intervalbench.arrays import Floats
from intervalbench.data.cohort import Cohort

type Random = np.random.Generator
type Effect = Callable[[Floats], Floats]

WIDTHS = (10, 20, 30, 50, 100, 300)
BASELINES = (weibull, log_normal, bathtub, two_peaks)
BENDS = (np.abs, np.sin, np.tanh, lambda z: np.maximum(z, 0), lambda z: np.exp(-(z**2)))
REFERENCE_ROWS = 2000


def sparse(p: int, rng: Random) -> Effect:
    columns = rng.permutation(p)[: rng.integers(2, 8)]
    coef = rng.standard_normal(len(columns))
    return lambda X: X[:, columns] @ coef


def polygenic(p: int, rng: Random) -> Effect:
    coef = rng.standard_t(5, p)
    return lambda X: X @ coef


def thresholds(p: int, rng: Random) -> Effect:
    """A sum of rules, each of which needs one or two predictors to be past a cut."""
    rules = rng.integers(3, 7)
    columns, cuts = rng.integers(p, size=(rules, 2)), rng.uniform(-0.8, 0.8, (rules, 2))
    sides, coef = rng.choice([-1, 1], (rules, 2)), rng.standard_normal(rules)
    unused = np.column_stack([np.zeros(rules, dtype=bool), rng.random(rules) < 0.5])
    return lambda X: ((sides * (X[:, columns] - cuts) > 0) | unused).all(axis=2) @ coef


def curves(p: int, rng: Random) -> Effect:
    """Smooth functions of a few single predictors, and the product of two of them."""
    return _bent(np.eye(p)[:, rng.permutation(p)[: rng.integers(2, 6)]], rng)


def directions(p: int, rng: Random) -> Effect:
    """Smooth functions of a few combinations of many predictors, and the product of two."""
    return _bent(_loadings(p, rng.integers(2, 4), rng), rng)


def index(p: int, rng: Random) -> Effect:
    """A wave, a bowl or a bump in one combination, on a slope."""
    loadings, shift, slope = _loadings(p, 1, rng)[:, 0], rng.normal(0, 0.5), rng.normal(0, 0.2)
    bend = (lambda z: np.sin(2 * z), np.abs, lambda z: 2 * np.exp(-(z**2)))[rng.integers(3)]
    return lambda X: bend(_unit(X @ loadings) + shift) + slope * _unit(X @ loadings)


def surface(p: int, rng: Random) -> Effect:
    """A function of two or three combinations that is no sum of functions of each."""
    loadings, form = _loadings(p, 3, rng), rng.integers(5)

    def effect(X: Floats) -> Floats:
        a, b, c = _unit(X @ loadings).T
        return (
            a * b + c / 2,
            np.hypot(a - 0.5, b),
            np.maximum(np.maximum(a, b), c),
            np.tanh(2 * a) * np.tanh(2 * b + 1),
            np.where(a > 0, b, c),
        )[form]

    return effect


def network(p: int, rng: Random) -> Effect:
    """A random network with one or two hidden layers."""
    width, unit = rng.choice([3, 6, 12, 32]), (np.tanh, lambda z: np.maximum(z, 0))[rng.integers(2)]
    first, bias = _loadings(p, width, rng), rng.normal(0, 0.7, width)
    middle = rng.normal(0, np.sqrt(2 / width), (rng.integers(2), width, width))
    last = rng.standard_normal(width)

    def effect(X: Floats) -> Floats:
        hidden = unit(1.5 * _unit(X @ first) + bias)
        for weights in middle:
            hidden = unit((hidden - hidden.mean(axis=0)) @ weights)
        return hidden @ last

    return effect


def _loadings(p: int, count: int, rng: Random) -> Floats:
    """Combinations of unit length, of 8 to 40 predictors or, half the time, of up to 100."""
    loadings = rng.standard_normal((p, count))
    loadings[rng.permutation(p)[rng.choice([rng.integers(8, 41), 100]) :]] = 0
    return loadings / np.linalg.norm(loadings, axis=0)


def _unit(z: Floats) -> Floats:
    return (z - z.mean(axis=0)) / z.std(axis=0)


def _bent(loadings: Floats, rng: Random) -> Effect:
    bends = [BENDS[k] for k in rng.integers(len(BENDS), size=loadings.shape[1])]
    coef, product = rng.standard_normal(len(bends)), rng.normal(0, 0.3)
    slopes = rng.uniform(0.8, 1.8, len(bends))

    def effect(X: Floats) -> Floats:
        z = (X @ loadings).T
        return coef @ [bend(a * each) for bend, a, each in zip(bends, slopes, z, strict=True)] + (
            product * z[0] * z[1]
        )

    return effect


EFFECTS = (sparse, polygenic, thresholds, curves, directions, index, surface, network)


def _law(rng: Random, p: int) -> tuple[str, Law]:
    baseline, other = (BASELINES[k] for k in rng.permutation(len(BASELINES))[:2])
    hazards, column, change = proportional(baseline), [rng.integers(p)], rng.uniform(0.5, 1.2)
    combination = _loadings(p, 1, rng)

    def odds(t: Floats, effect: Floats, X: Floats) -> Floats:
        return baseline(t) / (baseline(t) + np.exp(effect) * (1 - baseline(t)))

    def crossing(t: Floats, effect: Floats, X: Floats) -> Floats:
        return np.where(X[:, column] > 0, baseline(t), other(t)) ** np.exp(effect)

    def fading(t: Floats, effect: Floats, X: Floats) -> Floats:
        early = baseline(np.minimum(t, change))
        return early ** np.exp(effect) * (baseline(t) / early) ** np.exp(effect / 4)

    def cure(t: Floats, effect: Floats, X: Floats) -> Floats:
        cured = expit(X[:, column] - 1)
        return cured + (1 - cured) * hazards(t, effect, X)

    def spread(t: Floats, effect: Floats, X: Floats) -> Floats:
        return baseline(t ** np.exp(0.5 * np.tanh(X @ combination))) ** np.exp(effect)

    laws: dict[str, Law] = {
        "proportional": hazards,
        "accelerated": lambda t, effect, X: accelerated(baseline)(t, effect / 2, X),
        "odds": odds,
        "crossing": crossing,
        "fading": fading,
        "cure": cure,
        "spread": spread,
    }
    name = str(rng.choice(["proportional", *laws]))
    return name, laws[name]


def _predictors(rng: Random, p: int) -> tuple[str, Callable[[int, Random], Floats]]:
    """Normal scores, of which a share is cut into SNP-like counts of 0, 1 or 2, less 1."""
    kind, strength = str(rng.choice(["independent", "chained", "factors"])), rng.uniform(0.4, 0.8)
    loadings = rng.standard_normal((3, p))
    loadings *= strength / np.linalg.norm(loadings, axis=0)
    is_count, frequency = rng.random(p) < rng.choice([0, 0.3, 0.8]), rng.uniform(0.25, 0.75, p)
    cuts = ndtri([(1 - frequency) ** 2, 1 - frequency**2])

    def draw(n: int, rng: Random) -> Floats:
        X, own = rng.standard_normal((n, p)), np.sqrt(1 - strength**2)
        if kind == "factors":
            X = own * X + rng.standard_normal((n, 3)) @ loadings
        for before, j in pairwise(range(p) if kind == "chained" else ()):
            X[:, j] = strength * X[:, before] + own * X[:, j]
        return np.where(is_count, (X[..., None] > cuts.T).sum(axis=2) - 1, X)

    return kind, draw


@dataclass(frozen=True)
class RandomGenerator:
    """One member of the family. `of` draws it."""

    description: str
    generator: Generator
    predictors: Callable[[int, Random], Floats]
    effect: Effect

    @classmethod
    def of(cls, seed: int) -> RandomGenerator:
        """The main kind of effect goes by turns, so that any eight seeds in a row have them all."""
        rng = np.random.default_rng([seed, 1])
        p = int(rng.choice(WIDTHS))
        (correlation, predictors), (acts, law) = _predictors(rng, p), _law(rng, p)
        kinds = [EFFECTS[seed % len(EFFECTS)]]
        kinds += [EFFECTS[rng.integers(len(EFFECTS))]] * (rng.random() < 0.5)
        parts, reference = [kind(p, rng) for kind in kinds], predictors(REFERENCE_ROWS, rng)
        sizes = rng.uniform(0.8, 1.8) * np.array([1, 0.5])[: len(parts)]
        seen = np.array([part(reference) for part in parts])
        coef = sizes / np.maximum(seen.std(axis=1), 1e-9)
        centre = coef @ seen.mean(axis=1)
        observed = str(rng.choice(["visits", "visits", "entry", "exact"]))
        named = " + ".join(dict.fromkeys(kind.__name__ for kind in kinds))
        return cls(
            f"{named}; {acts}; {p} {correlation}; {observed}",
            Generator(law, p=p, observed=observed),
            predictors,
            lambda X: coef @ [part(X) for part in parts] - centre,
        )

    def draw(self, n: int, seed: int) -> Cohort:
        """Some effects are scaled on the rows drawn, so split one draw into training and test."""
        rng = np.random.default_rng(seed)
        X = self.predictors(n, rng)
        return self.generator.follow(X, self.effect(X), rng)
