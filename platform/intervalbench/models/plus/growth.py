"""The fit: start from a shrunken linear model, and add the terms that the data support."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.folds import number_people
from intervalbench.data.weights import row_weights
from intervalbench.models.plus.curves import CLOCK, LEVEL, LINK, learn_axes
from intervalbench.models.plus.features import learn_feature, product, step
from intervalbench.models.plus.likelihood import LossDerivatives, PlusLikelihood
from intervalbench.models.plus.posterior import Posterior, inverse_root
from intervalbench.models.plus.priors import Evidence, prior_chance, shrink_group
from intervalbench.models.plus.screening import TermScreen
from intervalbench.models.plus.terms import LINEAR, Term, TermDesign, bends, weibull_terms

TERMS_PER_ROUND = 10
LOG_ODDS_TO_ENTER = -1.0
SUPPORT_TO_STAY = 0.15


def grow(
    X: Floats, y: Outcomes, groups: NDArray[Any] | None, rounds: int, rng: np.random.Generator
) -> Posterior:
    """Search for terms and return the fitted posterior. ``X`` must be standardised."""
    screen = TermScreen(X, rng)
    first = _start(y)
    if groups is not None:
        residual = first.likelihood.slopes(first.heads()).row[:, LEVEL]
        first.likelihood.weight = row_weights(y) * person_weights(residual, groups)
    _search(first, screen, rounds)
    first.finish()
    likely = {term.head for term in first.terms if term.support > 0.5}
    if CLOCK not in likely or likely <= {LEVEL, CLOCK}:
        return first
    # The clock is curved and hazards aren't proportional. The curvature may belong in the link
    # instead, as in a mixture cure model, and no sequence of small steps would move it there. So
    # the search is run again with a clock that is straight at first.
    second = _start(y, straight_clock=True)
    second.likelihood.weight = first.likelihood.weight
    _search(second, screen, rounds)
    second.design = TermDesign(second.terms + bends(CLOCK))
    second.finish()
    return max(first, second, key=Posterior.log_evidence)


def _start(y: Outcomes, *, straight_clock: bool = False) -> Posterior:
    """A fit with no predictors."""
    terms = weibull_terms(len(y)) + bends(LINK) + ([] if straight_clock else bends(CLOCK))
    posterior = Posterior(PlusLikelihood(y, learn_axes(y)), terms)
    posterior.likelihood.weight = row_weights(y)
    posterior.optimise(tolerance=1.0, steps=10)
    return posterior


def _search(posterior: Posterior, screen: TermScreen, rounds: int) -> None:
    linear = Term(LEVEL, LINEAR, screen.X, prior_variance=1 / max(screen.X.shape[1], 1))
    posterior.design = TermDesign([*posterior.terms, linear])
    posterior.optimise(tolerance=0.5, steps=10)
    for _ in range(rounds):
        if not _extend(posterior, screen):
            break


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


def _extend(posterior: Posterior, screen: TermScreen) -> bool:
    """Run one round of the search, and return whether it added a term that is probably real."""
    slopes = posterior.likelihood.slopes(posterior.heads())
    added = _admit(posterior.terms, screen.shortlist(posterior.terms, slopes), slopes)
    if not added:
        return False
    posterior.design = TermDesign(posterior.terms + added)
    posterior.optimise(tolerance=0.5, steps=3)
    for term in posterior.terms:
        _move_thresholds(term, posterior, screen.X)
    posterior.design = TermDesign(
        [term for term in posterior.terms if not term.feature or term.support > SUPPORT_TO_STAY]
    )
    posterior.optimise(tolerance=0.5, steps=4)
    return any(term.support > 0.5 for term in added)


def _admit(model: list[Term], shortlist: list[Term], slopes: LossDerivatives) -> list[Term]:
    """Choose terms greedily from the shortlist.

    The others' scores are adjusted after each choice, so that near-duplicates don't enter together.
    """
    if not shortlist:
        return []
    score, information, places = _adjusted_scores(model, shortlist, slopes)
    added: list[Term] = []
    while places and len(added) < TERMS_PER_ROUND:
        evidence = {t: Evidence.of_group(score[i], information[i, i]) for t, i in places.items()}
        chance = {term: prior_chance(term, model + added) for term in places}
        odds = {term: evidence[term].log_odds(chance[term]) for term in places}
        best = max(odds, key=odds.__getitem__)
        if odds[best] < LOG_ODDS_TO_ENTER:
            break
        shrink_group(best, evidence[best], chance[best], damped=False)
        added.append(best)
        at = places.pop(best)
        explained = np.linalg.solve(
            information[at, at] + np.diag(1 / best.variance), information[at]
        )
        score = score - score[at] @ explained
        information = information - information[:, at] @ explained
        places = {term: place for term, place in places.items() if odds[term] > -6}
    return added


def _adjusted_scores(
    model: list[Term], shortlist: list[Term], slopes: LossDerivatives
) -> tuple[Floats, Floats, dict[Term, slice]]:
    """The shortlist's score and information, adjusted for the coefficients already in the model."""
    design = TermDesign(model + shortlist)
    gradient, curvature = design.derivatives(slopes)
    new = np.concatenate([np.full(len(term.coef), term in shortlist) for term in design.terms])
    precision = 1 / design.variance[~new]
    root = inverse_root(curvature[np.ix_(~new, ~new)], precision)
    overlap = root @ curvature[np.ix_(~new, new)]
    score = root @ (gradient[~new] + precision * design.coef[~new]) @ overlap - gradient[new]
    before = new.cumsum() - 1
    places = {
        term: slice(start := before[design.place[term].start], start + len(term.coef))
        for term in shortlist
    }
    return score, curvature[np.ix_(new, new)] - overlap.T @ overlap, places


def _move_thresholds(term: Term, posterior: Posterior, X: Floats) -> None:
    """Give each of a term's steps the posterior mean and SD of its cut."""
    if term.feature is None:
        return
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
