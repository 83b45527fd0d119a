"""Rough score tests over every predictor and pair, to shortlist terms for an exact test."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from intervalbench.arrays import Floats
from intervalbench.models.plus.curves import CEILING, LEVEL, ROW_HEADS
from intervalbench.models.plus.features import (
    Factor,
    learn_feature,
    line,
    product,
    radial,
    reads,
    relevance,
    step,
)
from intervalbench.models.plus.likelihood import LossDerivatives
from intervalbench.models.plus.linear import ShrunkenEach
from intervalbench.models.plus.terms import Term

BINS = 24
LEADERS = 6
WIDEST = 12
PARENTS = 6
MOST_PAIRED = 2000
"""Pairs are sought among this many predictors, those with the largest linear effects."""
CUTS_PER_PREDICTOR = 6
"""About how many independent tests a scan of one predictor's thresholds amounts to."""


@dataclass(frozen=True)
class CandidateTerm:
    """A term that the screen proposes, before its columns are computed. See `Term` for fields."""

    family: str
    n_candidates: float
    factors: list[Factor]
    head: int = LEVEL


class TermScreen:
    """Ranks possible terms by approximate score statistics, on standardised predictors.

    A predictor with more than three distinct values counts as continuous, and is binned once so
    that all its thresholds can be tested together. A *strength* is a score statistic.
    """

    def __init__(self, X: Floats, rng: np.random.Generator) -> None:
        self.X, self.squares, self.rng = X, X**2, rng
        ordered = np.sort(X, axis=0)
        self.distinct = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
        self.continuous = np.flatnonzero(self.distinct > 3)
        self.cuts = ordered[np.ix_(np.arange(1, BINS) * len(X) // BINS, self.continuous)].T
        bins = np.empty((len(X), len(self.continuous)), dtype=np.int32)
        for k, j in enumerate(self.continuous):
            bins[:, k] = k * BINS + np.searchsorted(self.cuts[k], X[:, j])
        self.in_bin = sparse.csc_array(
            (np.ones(bins.size), bins.ravel(), np.arange(len(X) + 1) * len(self.continuous)),
            shape=(len(self.continuous) * BINS, len(X)),
        )
        totals = np.bincount(bins.ravel(), X[:, self.continuous].ravel(), self.in_bin.shape[0])
        self.bin_means = (totals / np.maximum(self.in_bin.sum(axis=1), 1)).reshape(-1, BINS)

    def shortlist(self, model: list[Term], slopes: LossDerivatives) -> list[Term]:
        """The most promising terms of each family that are not yet in the model."""
        score, weight = slopes.row[:, LEVEL], slopes.row_row[:, LEVEL, LEVEL]
        # Terms that read a direction lie beyond the predictors' columns, and have their own search.
        p = self.X.shape[1]
        model = [t for t in model if not t.feature or max(reads(t.feature["factors"])) < p]
        found = sorted(
            (t for t in model if t.feature and t.head == LEVEL and t.support > 0.5),
            key=lambda term: -float(term.coef @ term.coef),
        )
        factors = [term.feature["factors"] for term in found if term.feature]
        sizes = next(np.abs(term.effects) for term in model if isinstance(term, ShrunkenEach))
        ranked = largest(sizes, WIDEST)
        leaders = ranked[:LEADERS]
        candidates = [
            *self._sums(),
            *self._products(score, weight, sizes),
            *self._triples(score, weight, ranked),
            *self._curves(score, weight),
            *self._interactions_with_found(score, weight, factors),
            *self._surfaces(found, ranked),
            *self._over_time(slopes, factors, leaders),
        ]
        return new_terms(self.X, candidates, model)

    def _lines(self, *columns: int) -> list[Factor]:
        return [line(self.X, [j]) for j in columns]

    def _sums(self) -> Iterator[CandidateTerm]:
        """Burden scores: one effect, of either sign, that all predictors of a type share."""
        kinds = [self.distinct == 2, self.distinct == 3, self.distinct > 3, self.distinct > 1]
        for kind in kinds:
            if kind.sum() > 3:
                yield CandidateTerm(
                    "sum", len(kinds), [line(self.X, np.flatnonzero(kind).tolist())]
                )

    def _products(self, score: Floats, weight: Floats, sizes: Floats) -> Iterator[CandidateTerm]:
        """Squares and pairs. ``sizes`` are the predictors' linear effects."""
        squares = (score @ self.squares) ** 2 / (weight @ self.squares**2 + 1)
        curved = self.distinct > 2
        for j in largest(squares * curved, 6):
            yield CandidateTerm("square", int(curved.sum()), self._lines(j, j))
        pool = np.argsort(-sizes, kind="stable")[:MOST_PAIRED]
        X = self.X[:, pool].astype(np.float32)
        root = X**2 * np.sqrt(weight, dtype=np.float32)[:, None]
        scores = X.T @ (X * score[:, None].astype(np.float32))
        strength = np.triu(scores**2 / (root.T @ root + 1), 1)
        # Predictors with large effects of their own are likelier to interact.
        for family, among, kept, odds in (
            ("leading pair", LEADERS, 4, 2),
            ("pair", len(pool), 20, 1),
        ):
            block = strength[:among, :among]
            for pair in largest(block, kept):
                j, k = sorted(pool[list(divmod(pair, len(block)))].tolist())
                yield CandidateTerm(
                    family, odds * len(block) * (len(block) - 1) / 2, self._lines(j, k)
                )

    def _triples(self, score: Floats, weight: Floats, ranked: list[int]) -> Iterator[CandidateTerm]:
        triples = np.array(list(combinations(ranked, 3)), dtype=int).reshape(-1, 3)
        values = self.X[:, triples].prod(axis=2)
        for k in largest((score @ values) ** 2 / (weight @ values**2 + 1), 2):
            yield CandidateTerm("triple", 5 * len(triples), self._lines(*triples[k].tolist()))

    def _curves(self, score: Floats, weight: Floats) -> Iterator[CandidateTerm]:
        strength, count = self._threshold_strength(score, weight), len(self.continuous)
        for k in largest(strength.max(axis=1), 5):
            yield CandidateTerm("step", CUTS_PER_PREDICTOR * count, [self._step(k, strength)])
        for k in largest(strength.sum(axis=1), 4):
            for length in (1.5, 0.6):
                yield CandidateTerm(
                    "curve",
                    2 * count,
                    [radial(self.X, [int(self.continuous[k])], length, self.rng)],
                )

    def _interactions_with_found(
        self, score: Floats, weight: Floats, found: list[list[Factor]]
    ) -> Iterator[CandidateTerm]:
        """A threshold or product in the model, multiplied by another predictor or threshold."""
        parents = [f for f in found if len(f) < 3 and all(_is_simple(factor) for factor in f)]
        parents = parents[:PARENTS]
        for parent in parents:
            values = product(self.X, parent)[:, 0]
            scores, weights = score * values, weight * values**2
            for j in largest(self._line_strength(scores, weights), 2):
                yield CandidateTerm(
                    "offspring", len(parents) * self.X.shape[1], parent + self._lines(j)
                )
            strength = self._threshold_strength(scores, weights)
            n_candidates = len(parents) * CUTS_PER_PREDICTOR * len(self.continuous)
            for k in largest(strength.max(axis=1), 2):
                yield CandidateTerm(
                    "step offspring", n_candidates, [*parent, self._step(k, strength)]
                )

    def _surfaces(self, found: list[Term], ranked: list[int]) -> Iterator[CandidateTerm]:
        """Smooth surfaces in the strongest predictors, for effects that products can't express."""
        groups = [group for term in found for group in self._input_groups(term)]
        bent = list(dict.fromkeys(j for group in groups for j in group))
        joint = [group for group in groups if len(group) > 1][:4]
        widest = list(dict.fromkeys(bent + ranked))[:WIDEST]
        choices = (*joint, bent[:LEADERS], ranked[:3], ranked[:LEADERS], widest)
        for inputs in sorted({tuple(sorted(inputs)) for inputs in choices if len(inputs) > 1}):
            factor = radial(self.X, list(inputs), float(np.sqrt(len(inputs))), self.rng)
            yield CandidateTerm("surface", 2 * len(choices), [factor])
        for group in joint:
            if len(group) == 2:
                yield CandidateTerm(
                    "surface", 2 * len(choices), [radial(self.X, group, 0.7, self.rng)]
                )
                if (self.distinct[group] > 3).all():
                    halves = [step(self.X, j, float(np.median(self.X[:, j])), 0.05) for j in group]
                    yield CandidateTerm("quadrants", 2 * len(choices), halves)

    def _input_groups(self, term: Term) -> list[list[int]]:
        """The predictors in a term or, for a wide surface, its 2, 3 and 4 most relevant ones."""
        assert term.feature
        factors = term.feature["factors"]
        inputs = sorted(reads([factor for factor in factors if not _is_sum(factor)]))
        if len(inputs) <= 2 or factors[0]["kind"] != "radial":
            return [inputs]
        ranked = [inputs[k] for k in np.argsort(-relevance(self.X, factors[0], term.coef))]
        return [sorted(ranked[:count]) for count in (2, 3, 4)]

    def _over_time(
        self, slopes: LossDerivatives, found: list[list[Factor]], leaders: list[int]
    ) -> Iterator[CandidateTerm]:
        """Effects on the ceiling and on the clock's slope, which make hazards non-proportional."""
        simple = [factors for factors in found if all(f["kind"] != "radial" for f in factors)]
        for head in range(CEILING, ROW_HEADS):
            family = f"head {head}"
            # A shape of higher frequency is less likely a priori.
            n_candidates = (self.X.shape[1] + len(simple)) * max(head - CEILING, 1)
            strength = self._line_strength(slopes.row[:, head], slopes.row_row[:, head, head])
            for j in dict.fromkeys(largest(strength, 5) + leaders):
                yield CandidateTerm(family, n_candidates, self._lines(j), head)
            for factors in simple[:PARENTS]:
                yield CandidateTerm(family, n_candidates, factors, head)

    def _line_strength(self, score: Floats, weight: Floats) -> Floats:
        return (score @ self.X) ** 2 / (weight @ self.squares + 1)

    def _threshold_strength(self, score: Floats, weight: Floats) -> Floats:
        """The score statistic for each cut of each continuous predictor, beyond a line in it."""
        scores = (self.in_bin @ score).reshape(-1, BINS)
        weights = (self.in_bin @ weight).reshape(-1, BINS)
        below, information = scores.cumsum(axis=1), weights.cumsum(axis=1)
        mean = (weights * self.bin_means).sum(axis=1, keepdims=True) / (weight.sum() + 1e-9)
        for trend in (np.ones_like(weights), self.bin_means - mean):
            size = (weights * trend**2).sum(axis=1, keepdims=True) + 1e-9
            overlap = (weights * trend).cumsum(axis=1)
            below -= overlap * (scores * trend).sum(axis=1, keepdims=True) / size
            information -= overlap**2 / size
        return (below**2 / (np.maximum(information, 0) + 1))[:, :-1]

    def _step(self, k: int, strength: Floats) -> Factor:
        column, cut = int(self.continuous[k]), self.cuts[k, strength[k].argmax()]
        values = self.X[:, column]
        above = values.min(where=values > cut, initial=values.max())
        return step(self.X, column, float(cut + above) / 2, max(float(above - cut) / 10, 1e-9))


def new_terms(X: Floats, candidates: Iterable[CandidateTerm], model: list[Term]) -> list[Term]:
    """The candidates that the model doesn't have yet, with their columns."""
    taken = {_key(term.head, term.feature["factors"]) for term in model if term.feature}
    terms = []
    for each in candidates:
        if (key := _key(each.head, each.factors)) not in taken:
            taken.add(key)
            feature, columns = learn_feature(X, each.factors)
            terms.append(Term(each.head, each.family, columns, 1.0, feature, each.n_candidates))
    return terms


def largest(strength: Floats, count: int) -> list[int]:
    """The flat positions of the largest positive values, from the largest down."""
    flat = strength.ravel()
    top = np.argpartition(-flat, count)[:count] if len(flat) > count else np.arange(len(flat))
    return [int(j) for j in top[np.argsort(-flat[top], kind="stable")] if flat[j] > 0]


def _is_simple(factor: Factor) -> bool:
    return factor["kind"] != "radial" and len(factor["inputs"]) == 1


def _is_sum(factor: Factor) -> bool:
    return factor["kind"] == "line" and len(factor["inputs"]) > 1


def _key(head: int, factors: list[Factor]) -> tuple[object, ...]:
    parts = ((f["kind"], tuple(f["inputs"]), f.get("cut", f.get("length", 0))) for f in factors)
    return head, *sorted(parts)
