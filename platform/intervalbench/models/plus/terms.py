"""Terms, and the matrices that turn their coefficients into heads."""

from dataclasses import dataclass, field
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import expit

from intervalbench.arrays import Floats, Integers
from intervalbench.models.plus.curves import (
    CLOCK,
    LEVEL,
    LINK,
    LINK_KNOTS,
    ROW_HEADS,
    SEGMENTS,
    Heads,
    cosines,
)
from intervalbench.models.plus.features import Feature
from intervalbench.models.plus.likelihood import LossDerivatives

FREE, LINEAR = "free", "linear"


@dataclass(eq=False)
class Term:
    """Columns that add to one head, with a normal prior on their coefficients."""

    head: int
    family: str
    """Terms of one family share their prior chance of having an effect."""
    columns: Floats
    prior_variance: float = 1.0
    feature: Feature | None = None
    n_candidates: float = 0.0
    """How many terms of this family the screen chose among. More of them lower the prior."""
    log_odds: float = -np.inf
    """The posterior log odds that the term has an effect."""
    coef: Floats = field(init=False)
    variance: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.coef = np.zeros(self.columns.shape[1])
        self.variance = np.full(self.columns.shape[1], self.prior_variance)

    @property
    def support(self) -> float:
        """The posterior probability that the term has an effect."""
        return float(expit(self.log_odds))


def weibull_terms(rows: int) -> list[Term]:
    """The terms of a Weibull model with no predictors: an intercept and the clock's log slope."""
    return [
        Term(LEVEL, FREE, np.ones((rows, 1)), prior_variance=100.0),
        Term(CLOCK, FREE, np.ones((SEGMENTS, 1)), prior_variance=4.0),
    ]


def bends(head: int) -> list[Term]:
    """Two terms, a smooth and a rough one, that let the clock or the link curve."""
    # The link's mean log slope near the pivot is held at 0: it would only rescale the level.
    weights = np.ones(SEGMENTS) if head == CLOCK else np.exp(-(LINK_KNOTS**2) / 4)
    waves = cosines(len(weights), len(weights))[:, 1:]
    waves -= np.average(waves, axis=0, weights=weights)
    frequency = np.arange(1.0, len(weights))
    return [
        Term(head, f"bend {head}", (waves / frequency**2)[:, :6], prior_variance=0.05),
        Term(head, f"ripple {head}", waves / frequency, prior_variance=0.05),
    ]


class TermDesign:
    """The design matrix of each head, with all the terms' coefficients in one vector."""

    def __init__(self, terms: list[Term]) -> None:
        self.terms = sorted(terms, key=lambda term: term.head)
        self.place = dict(zip(self.terms, _slices([len(t.coef) for t in self.terms]), strict=True))
        rows = len(self.terms[0].columns)
        self.matrices = [
            np.hstack([t.columns for t in self.terms if t.head == head] or [np.empty((rows, 0))])
            for head in range(LINK + 1)
        ]
        self.blocks = _slices([matrix.shape[1] for matrix in self.matrices])

    @property
    def coef(self) -> Floats:
        return np.concatenate([term.coef for term in self.terms])

    @coef.setter
    def coef(self, values: Floats) -> None:
        """All the terms' coefficients, in order of head."""
        for term, place in self.place.items():
            term.coef = values[place]

    @property
    def variance(self) -> Floats:
        """The prior variance of each coefficient."""
        return np.concatenate([term.variance for term in self.terms])

    def positions(self, terms: list[Term]) -> Integers:
        """Where these terms' coefficients are in `coef`."""
        return np.r_[*(self.place[term] for term in terms)]

    def heads(self, coef: Floats) -> Heads:
        """The value of each head at these coefficients."""
        return [matrix @ coef[at] for matrix, at in zip(self.matrices, self.blocks, strict=True)]

    def derivatives(self, slopes: LossDerivatives) -> tuple[Floats, Floats]:
        """The loss's gradient and curvature in the coefficients."""
        clock, link = self.matrices[ROW_HEADS:]
        to_shared = np.zeros((len(clock) + len(link), clock.shape[1] + link.shape[1]))
        to_shared[: len(clock), : clock.shape[1]] = clock
        to_shared[len(clock) :, clock.shape[1] :] = link
        shared = slice(self.blocks[CLOCK].start, None)
        gradient = np.empty(self.blocks[-1].stop)
        curvature = np.empty((len(gradient), len(gradient)))
        gradient[shared] = slopes.shared @ to_shared
        curvature[shared, shared] = to_shared.T @ slopes.shared_shared @ to_shared
        used = [head for head in range(ROW_HEADS) if self.matrices[head].size]
        for first, second in combinations_with_replacement(used, 2):
            matrix, here, there = self.matrices[first], self.blocks[first], self.blocks[second]
            weight = slopes.row_row[:, first, second, None]
            if first == second:
                gradient[here] = slopes.row[:, first] @ matrix
                root = matrix * np.sqrt(weight)
                curvature[here, here] = root.T @ root
                block, there = matrix.T @ slopes.row_shared[:, first] @ to_shared, shared
            else:
                block = matrix.T @ (weight * self.matrices[second])
            curvature[here, there], curvature[there, here] = block, block.T
        return gradient, curvature


def _slices(sizes: list[int]) -> list[slice]:
    ends = np.cumsum(sizes).tolist()
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
