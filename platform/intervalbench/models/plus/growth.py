"""The fit: start from a shrunken linear model, and add the terms that the data support."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.folds import number_people
from intervalbench.data.weights import row_weights
from intervalbench.models.plus.admission import admit
from intervalbench.models.plus.curves import CLOCK, LEVEL, LINK, learn_axes
from intervalbench.models.plus.direction_trial import DirectionSearch, without_idle_directions
from intervalbench.models.plus.directions import Loadings
from intervalbench.models.plus.features import learn_feature, product, step
from intervalbench.models.plus.likelihood import PlusLikelihood
from intervalbench.models.plus.linear import linear_term
from intervalbench.models.plus.posterior import Posterior
from intervalbench.models.plus.screening import TermScreen
from intervalbench.models.plus.terms import Term, bends, weibull_terms


def grow(
    X: Floats, y: Outcomes, groups: NDArray[Any] | None, rounds: int, rng: np.random.Generator
) -> Posterior:
    """Search for terms and return the fitted posterior. ``X`` must be standardised."""
    screen, directions = TermScreen(X, rng), DirectionSearch(rng)
    first = _start(X, y)
    if groups is not None:
        residual = first.likelihood.slopes(first.heads()).row[:, LEVEL]
        first.likelihood.weight = row_weights(y) * person_weights(residual, groups)
    first.set_terms([*first.terms, linear_term(X)])
    first = _search(first, screen, directions, rounds)
    first.finish()
    likely = {term.head for term in first.terms if term.support > 0.5}
    if CLOCK not in likely or likely <= {LEVEL, CLOCK}:
        return first
    # The clock is curved and hazards aren't proportional. The curvature may belong in the link
    # instead, as in a mixture cure model, and no sequence of small steps would move it there. So
    # the search is run again, from the level's terms, with a clock that is straight at first.
    second = _start(X, y, straight_clock=True)
    second.likelihood.weight = first.likelihood.weight
    _take_level_terms(second, first.fork())
    second = _search(second, screen, directions, rounds)
    second.set_terms(second.terms + bends(CLOCK))
    second.finish()
    return max(first, second, key=Posterior.log_evidence)


def _start(X: Floats, y: Outcomes, *, straight_clock: bool = False) -> Posterior:
    """A fit with no predictors."""
    terms = weibull_terms(len(y)) + bends(LINK) + ([] if straight_clock else bends(CLOCK))
    posterior = Posterior(X, PlusLikelihood(y, learn_axes(y)), terms)
    posterior.likelihood.weight = row_weights(y)
    posterior.optimise(tolerance=1.0, steps=10)
    return posterior


def _take_level_terms(fresh: Posterior, fitted: Posterior) -> None:
    """Give a fit with no predictors the other's level terms and directions, with no effect yet."""
    terms = [term for term in fitted.terms[1:] if term.head == LEVEL]
    for term in terms:
        if not isinstance(term, Loadings):
            term.coef = np.zeros_like(term.coef)
    fresh.X, fresh.slopes = fitted.X, fitted.slopes
    fresh.set_terms(fresh.terms + terms)


def _search(
    posterior: Posterior, screen: TermScreen, directions: DirectionSearch, rounds: int
) -> Posterior:
    """In each round add a direction or some terms, until nothing is probably real."""
    posterior.optimise(tolerance=0.5, steps=10)
    for _ in range(rounds):
        slopes = posterior.likelihood.slopes(posterior.heads())
        shortlist = screen.shortlist(posterior.terms, slopes) + directions.shortlist(posterior)
        added = admit(posterior, shortlist, slopes)
        if better := directions.improve(posterior, slopes, added):
            posterior = better
        elif not _extend(posterior, added):
            break
    return without_idle_directions(posterior)


def _extend(posterior: Posterior, added: list[Term]) -> bool:
    """Add some terms, and return whether any is probably real."""
    if not added:
        return False
    posterior.set_terms(posterior.terms + added)
    posterior.optimise(tolerance=0.5, steps=3)
    for term in posterior.terms:
        _move_thresholds(term, posterior)
    posterior.prune(posterior.terms)
    posterior.optimise(tolerance=0.5, steps=4)
    return any(term.support > 0.5 for term in added)


def person_weights(residual: Floats, groups: NDArray[Any]) -> Floats:
    """Each row's weight: 1 / (1 + (m - 1) * rho), for a person with m rows.

    rho is the correlation of ``residual`` within people. The denominator is the design effect,
    which stops a person's similar rows from counting as independent evidence.
    """
    person = number_people(groups, len(residual))
    others = np.bincount(person)[person] - 1
    with_others = residual @ (np.bincount(person, residual)[person] - residual)
    correlation = np.clip(with_others / (others @ residual**2 + 1e-12), 0, 1)
    return 1 / (1 + others * correlation)


def _move_thresholds(term: Term, posterior: Posterior) -> None:
    """Give each of a term's steps the posterior mean and SD of its cut."""
    if term.feature is None:
        return
    X = posterior.X
    factors, effect = list(term.feature["factors"]), term.coef[0] / term.feature["scale"]
    for k, factor in enumerate(factors):
        if factor["kind"] != "step":
            continue
        jump = effect * product(X, factors[:k] + factors[k + 1 :])[:, 0]
        height = product(X, [factor])[:, 0] + factor["share"]
        losses = []
        for side in (0, 1):
            heads = posterior.heads()
            heads[term.head] = heads[term.head] + jump * (side - height)
            losses.append(posterior.likelihood.row_losses(heads))
        (column,) = factor["inputs"]
        values, tie = np.unique(X[:, column], return_inverse=True)
        chance = softmax(np.bincount(tie, losses[1] - losses[0]).cumsum()[:-1])
        cuts, gaps = (values[1:] + values[:-1]) / 2, np.diff(values)
        cut = float(chance @ cuts)
        width = float(np.sqrt(chance @ ((cuts - cut) ** 2 + (gaps / 10) ** 2)))
        factors[k] = step(X, column, cut, width)
        term.feature, term.columns = learn_feature(X, factors)
        term.coef = np.array([effect * term.feature["scale"]])
