"""Trying a proposed direction in a copy of the fit, which replaces the fit if it is likelier."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from intervalbench.arrays import Floats
from intervalbench.models.plus.admission import admit
from intervalbench.models.plus.curves import CEILING, LEVEL, ROW_HEADS
from intervalbench.models.plus.direction_screen import propose_directions
from intervalbench.models.plus.directions import (
    MOST_DIRECTIONS,
    Loadings,
    loadings_in,
    predictors_in,
    straight,
    terms_of,
)
from intervalbench.models.plus.features import learn_feature, radial, reads
from intervalbench.models.plus.likelihood import LossDerivatives
from intervalbench.models.plus.linear import SpannedEffects
from intervalbench.models.plus.posterior import Posterior
from intervalbench.models.plus.priors import NO_EFFECT, slab
from intervalbench.models.plus.screening import CandidateTerm, new_terms
from intervalbench.models.plus.terms import FREE, Term

MOST_INPUTS = 100
"""A direction has loadings for at most this many predictors, which bounds the cost of a step."""
CLEAR = 2.0
"""The log odds at which a term counts as clearly there."""
ODDS_OF_ANOTHER = 6.0
"""Where there is one direction there are usually more, so each further one gains these log odds."""
RIVALS = 3
"""A direction must promise more than this many simple terms together, or it would imitate them."""


class DirectionSearch:
    """Adds directions to a fit, one in a round. It remembers how good a failed one had looked."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.bar = rng, -np.inf

    def shortlist(self, fit: Posterior) -> list[Term]:
        """The terms that the fit's directions could gain."""
        return new_terms(fit.X, self._candidates(fit, fit.directions()), fit.terms)

    def improve(
        self, fit: Posterior, slopes: LossDerivatives, rivals: list[Term]
    ) -> Posterior | None:
        """A likelier fit with one more direction, or None. ``rivals`` would enter otherwise."""
        X, known, linear = predictors_in(fit.X), fit.directions(), fit.linear()
        if X.shape[1] < 3 or len(known) == MOST_DIRECTIONS or isinstance(linear, SpannedEffects):
            return None
        rival = sum([term.log_odds for term in rivals if term.family != "surface"][:RIVALS])
        # Once there is one direction, it hides part of the next from the rough tests.
        bar = max(self.bar, rival if rival > CLEAR else -3 * bool(known))
        for proposal in propose_directions(X, linear.coef, fit.X[:, known], slopes)[:3]:
            if proposal.log_odds > bar and (trial := self._start(fit, slopes, proposal.loadings)):
                if _settles(trial) and _merit(trial) > _merit(fit):
                    return trial
                self.bar = proposal.log_odds + 5
                break
        return None

    def _start(self, fit: Posterior, slopes: LossDerivatives, loadings: Floats) -> Posterior | None:
        """A copy of the fit with this direction and its first terms, or None if it has none."""
        trial = fit.fork()
        X, known = predictors_in(trial.X), trial.directions()
        column = min(set(range(X.shape[1], trial.X.shape[1])) - set(known))
        loadings = loadings / (X @ loadings).std()
        trial.X[:, column] = X @ loadings
        trial.set_terms([*trial.terms, _trend(trial, column, loadings)])
        own = (c for c in self._candidates(trial, [*known, column]) if column in reads(c.factors))
        added = admit(trial, new_terms(trial.X, own, trial.terms), slopes)
        if not any(term.log_odds > CLEAR for term in added):
            return None
        trial.set_terms(trial.terms + added)
        trial.optimise(tolerance=0.5, steps=1, learn_priors=False)
        size = float(np.sqrt(np.mean(np.sort(loadings**2)[-MOST_INPUTS:])))
        direction = Loadings(LEVEL, "loadings", X, column=column, inputs=np.arange(X.shape[1]))
        direction.mixture = 0.25 * NO_EFFECT + 0.75 * slab(size)
        direction.coef, direction.variance = loadings, np.maximum(size**2 / 2, loadings**2)
        trial.set_terms([*trial.terms, direction])
        return trial

    def _candidates(self, fit: Posterior, columns: list[int]) -> Iterator[CandidateTerm]:
        over_time = [[straight(column)] for column in columns]
        for term in fit.terms:
            factors = term.feature["factors"] if term.feature and term.support > 0.5 else []
            if term.head == LEVEL and len(factors) > 1 and reads(factors) <= set(columns):
                over_time.append(factors)
        for head in range(CEILING, ROW_HEADS):
            yield from (CandidateTerm("direction in time", 5 * head, f, head) for f in over_time)
        for column in columns:
            yield CandidateTerm("direction square", 1, [straight(column)] * 2)
            for length in (1.5, 0.6):
                yield CandidateTerm(
                    "direction curve", 2, [radial(fit.X, [column], length, self.rng)]
                )
        pairs = list(combinations(sorted(columns), 2))
        for pair in pairs:
            yield CandidateTerm("direction pair", len(pairs), [straight(j) for j in pair])
        for group in pairs[:3] + [tuple(sorted(columns))] * (len(columns) > 2):
            surface = radial(fit.X, list(group), 0.8 * np.sqrt(len(group)), self.rng)
            yield CandidateTerm("direction surface", 4, [surface])


def without_idle_directions(fit: Posterior) -> Posterior:
    """Drop each direction that is no longer worth its loadings, since later terms do its work."""
    for column in fit.directions():
        if column not in fit.directions():
            continue
        direction = next(each for each in loadings_in(fit.terms) if each.column == column)
        own = [term for term in terms_of(direction, fit.terms) if term.family != FREE]
        # Loadings cost about a unit of evidence for each degree of freedom.
        if sum(term.log_odds for term in own) > CLEAR * fit.design.degrees_of_freedom(direction):
            continue
        trial = fit.fork()
        kept = zip(trial.terms, fit.terms, strict=True)
        trial.prune([copy for copy, term in kept if term not in own])
        trial.optimise(tolerance=0.5, steps=5)
        fit = max(fit, trial, key=_merit)
    return fit


def _merit(fit: Posterior) -> float:
    return fit.log_evidence() + ODDS_OF_ANOTHER * max(len(fit.directions()) - 1, 0)


def _trend(trial: Posterior, column: int, loadings: Floats) -> Term:
    """The direction's linear term. It takes over the linear predictor, if it lies along it.

    The predictors' linear effects can then shrink away, and inform the loadings instead.
    """
    feature, values = learn_feature(trial.X, [straight(column)])
    trend, linear = Term(LEVEL, FREE, values, feature=feature, log_odds=np.inf), trial.linear()
    index = linear.columns @ linear.coef
    shared = index @ trial.X[:, column] / len(index)
    if abs(shared) > 0.7 * index.std():
        trend.coef, linear.coef = np.array([shared]), linear.coef - shared * loadings
        left = max(np.mean(linear.coef**2), 0.1 * np.mean(linear.variance))
        linear.variance = np.minimum(linear.variance, left)
    return trend


def _settles(trial: Posterior) -> bool:
    """Fit the newest direction's loadings, and return whether it keeps a term."""
    direction = loadings_in(trial.terms)[-1]
    for _ in range(2):
        _choose_inputs(trial, direction)
        trial.optimise(tolerance=0.5, steps=4)
        trial.prune(trial.terms)
        if direction not in trial.terms:
            return False
    trial.optimise(tolerance=0.5, steps=1)
    return True


def _choose_inputs(trial: Posterior, direction: Loadings) -> None:
    """Keep the predictors whose loadings would be largest, counting those that have none yet."""
    p = predictors_in(trial.X).shape[1]
    if p <= MOST_INPUTS:
        return
    score, information = trial.design.loading_tests(direction)
    coef, variance = np.zeros(p), np.full(p, np.median(direction.variance))
    coef[direction.inputs], variance[direction.inputs] = direction.coef, direction.variance
    sizes = np.abs(coef + score / (information + 1e-9))
    direction.inputs = np.sort(np.argsort(-sizes, kind="stable")[:MOST_INPUTS])
    direction.coef, direction.variance = coef[direction.inputs], variance[direction.inputs]
    trial.set_terms(trial.terms)
