"""Testing shortlisted terms against the whole model, and choosing those that enter."""

import numpy as np

from intervalbench.arrays import Floats
from intervalbench.models.plus.likelihood import LossDerivatives
from intervalbench.models.plus.posterior import Posterior, inverse_root
from intervalbench.models.plus.priors import Evidence, prior_chance, shrink_group
from intervalbench.models.plus.terms import Term

TERMS_PER_ROUND = 10
LOG_ODDS_TO_ENTER = -1.0


def admit(present: Posterior, shortlist: list[Term], slopes: LossDerivatives) -> list[Term]:
    """Choose terms greedily from the shortlist.

    The others' scores are adjusted after each choice, so that near-duplicates don't enter together.
    """
    if not shortlist:
        return []
    score, information, places = _adjusted_scores(present, shortlist, slopes)
    added: list[Term] = []
    while places and len(added) < TERMS_PER_ROUND:
        evidence = {t: Evidence.of_group(score[i], information[i, i]) for t, i in places.items()}
        chance = {term: prior_chance(term, present.terms + added) for term in places}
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
    present: Posterior, shortlist: list[Term], slopes: LossDerivatives
) -> tuple[Floats, Floats, dict[Term, slice]]:
    """The shortlist's score and information, adjusted for the coefficients already in the model."""
    design = present.design_of(present.terms + shortlist)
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
