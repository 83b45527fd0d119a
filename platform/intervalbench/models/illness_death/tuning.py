"""Choosing a penalty's strength for each transition, by cross-validated likelihood.

A grid over three strengths would take thousands of fits. But one transition's estimates depend only
weakly on the others' penalties. So all three are weakened together, along one path, and each new
estimate of a transition is scored beside the best estimates so far of the other two.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Floats, Mask
from intervalbench.data.folds import number_people, person_folds
from intervalbench.models.illness_death.likelihood import TransitionLikelihood
from intervalbench.models.illness_death.newton import (
    TransitionFit,
    TransitionProblem,
    coefficient_slopes,
    maximise_transitions,
)

FOLDS = 5
LASSO_STEP, RIDGE_STEP = 0.82, 0.45
STRONGEST_RIDGE = 300.0
"""For each predictor. It leaves all of them together a log hazard ratio with an SD of 0.06."""
MOST_STRENGTHS = 25
PATIENCE, CLEARLY_WORSE = 2, 3.0
"""A path ends when it is this many steps past its best, and this far below it in log-likelihood."""
ROUGH_GAIN = 1.0
"""Newton's method converges so fast that a step which gains this little leaves almost nothing."""


class _TuningFold:
    """One fold's latest fit, and the best baselines and held-out linear predictors so far."""

    def __init__(self, problem: TransitionProblem, null: TransitionFit, held_out: Mask) -> None:
        # Held-out rows get a weight of 0, so that no fold needs its own copy of the predictors.
        self.training = problem._replace(weights=problem.weights * ~held_out)
        whole, self.held_out, self.weights = problem.likelihood, held_out, problem.weights[held_out]
        self.test = TransitionLikelihood(whole.y[held_out], whole.baselines, whole.links)
        self.fit = null
        self.eta: Floats = np.zeros((len(null.theta), held_out.sum()))
        self.best_theta = null.theta
        self.best_eta: Floats = self.eta

    def advance(self, l1: Floats, l2: Floats) -> None:
        # Noise in the gradient, which the lasso must outweigh, grows as the root of the rows.
        weaker = replace(self.fit, l1=l1 * np.sqrt(1 - self.held_out.mean()), l2=l2)
        self.fit = maximise_transitions(self.training, weaker, tolerance=ROUGH_GAIN)
        self.eta = self.training.linear_predictors(self.fit.coef)[:, self.held_out]

    def with_latest(self, sets: Mask) -> tuple[Floats, Floats]:
        """The best estimates, with those of these sets replaced by their latest."""
        theta = np.where(sets[:, None], self.fit.theta, self.best_theta)
        return theta, np.where(sets[:, None], self.eta, self.best_eta)

    def score(self, sets: Mask) -> float:
        values = self.test.row_values(*self.with_latest(sets))
        return float(self.weights @ values)


def tune_strengths(
    problem: TransitionProblem,
    null: TransitionFit,
    lasso: Mask,
    strength: Floats,
    groups: NDArray[Any] | None,
    seed: int | None,
) -> Floats:
    """``strength``, with each NaN replaced by the best value for that set's lasso or ridge.

    ``null`` is the fit with no predictors, from which the paths start.
    """
    moving, y = np.isnan(strength), problem.likelihood.y
    no_effects = np.zeros((len(lasso), len(y)))
    found = problem.likelihood.derivatives(null.theta, no_effects, problem.weights)
    steepest = np.abs(coefficient_slopes(problem, found)).max(axis=1).clip(1e-6)
    strongest = np.where(lasso, steepest, STRONGEST_RIDGE * len(problem.columns))
    best = strength = np.where(moving, strongest, strength)

    count = min(FOLDS, number_people(groups, len(y)).max() + 1)
    fold_of = person_folds(y, groups, max(count, 2), seed)
    folds = [_TuningFold(problem, null, fold_of == j) for j in range(count)]
    for fold in folds:
        fold.advance(strength * lasso, strength * ~lasso)
        fold.best_theta, fold.best_eta = fold.fit.theta, fold.eta
    best_score, since_best = sum(fold.score(moving) for fold in folds), np.zeros(len(lasso))

    for _ in range(MOST_STRENGTHS):
        strength = np.where(moving, strength * np.where(lasso, LASSO_STEP, RIDGE_STEP), best)
        for fold in folds:
            fold.advance(strength * lasso, strength * ~lasso)
        for one in np.eye(len(lasso), dtype=bool)[moving]:
            since_best[one] += 1
            if (score := sum(fold.score(one) for fold in folds)) > best_score:
                best, best_score, since_best[one] = np.where(one, strength, best), score, 0
                for fold in folds:
                    fold.best_theta, fold.best_eta = fold.with_latest(one)
            elif since_best[one] >= PATIENCE and not score > best_score - CLEARLY_WORSE:
                moving = moving & ~one
        if not moving.any():
            break
    return best
