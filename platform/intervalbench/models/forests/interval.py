"""RF-I: a random forest for interval-censored outcomes, after Yao, Frydman and Simonoff."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.models.forests.base import Forest
from intervalbench.models.forests.hazard_ratios import fit_hazard_ratios
from intervalbench.models.forests.trees import (
    fill_leaves,
    find_leaves,
    leaf_vectors,
    mean_over_trees,
)
from intervalbench.models.forests.weighted_turnbull import (
    curves_from_totals,
    find_cells,
    pattern_totals,
    survival_at,
)
from intervalbench.models.npmle.model import warn_if_not_identified
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.scores import log_rank_scores
from intervalbench.models.npmle.support import find_support
from intervalbench.models.smooth_baseline import BaselineKind, is_smooth
from intervalbench.models.spaces import Choice, LogUniform, Space

SHARED_WEIGHT = 1e-3
"""Spread over all rows, so that no curve ends just because its own neighbours have run out."""
MOST_SPANS = 1000
"""Every row has a Turnbull fit of its own, so this bounds the cost of a row's step curve."""


class IntervalForest(Forest):
    """Trees split on log-rank scores. A curve comes from the rows that share its leaves.

    The scores come from one Turnbull fit to all rows, which makes each log-rank split a
    least-squares one. Entry times and exact times count in the scores and in the curves.

    Parameters
    ----------
    max_features
        Predictors tried at each split (mtry): "sqrt", "log2", None for all, a number or a fraction.
    min_samples_leaf
        The fewest rows in a leaf, as a number or as a fraction of all rows.
    max_samples
        The rows of each tree, drawn without replacement, as a number or a fraction.
    tol
        A step curve's self-consistency iterations stop once none of its values moves this far.
        Stopping sooner leaves it smoother.
    baseline : {"smooth", "step"}, default "smooth"
        "smooth" multiplies one smooth baseline hazard by each row's hazard ratios over time.
        "step" is Turnbull's estimate, weighted by shared leaves, as in R.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_features: str | float | None = "sqrt",
        min_samples_leaf: float = 0.06,
        max_depth: int | None = None,
        max_samples: float = 0.632,
        tol: float = 1e-3,
        random_state: int | None = 0,
        baseline: BaselineKind = "smooth",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_samples = max_samples
        self.tol = tol
        self.random_state = random_state
        self.baseline = baseline

    def search_space(self) -> Space:
        trees: Space = {
            "max_features": LogUniform(0.05, 1.0),
            "min_samples_leaf": LogUniform(0.005, 0.1),
        }
        return trees if is_smooth(self.baseline) else trees | {"tol": Choice((1e-2, 1e-3))}

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        rng = np.random.default_rng(self.random_state)
        rows, support = self._subsamples(len(y), rng), find_support(y)
        scores = log_rank_scores(support, maximise(support, np.empty((len(y), 0))))
        self.trees_ = self._grow(DecisionTreeRegressor(), X, scores.take, rows, rng)
        reached = find_leaves(self.trees_, X, rows)
        self.hazard_ratios_, self.converged_ = None, True
        if is_smooth(self.baseline):
            self.hazard_ratios_ = fit_hazard_ratios(self.trees_, reached, rows, y)
            self.first_entry_ = self.hazard_ratios_["baseline"]["first_entry"]
            return

        warn_if_not_identified(support)
        self.cells_, pattern = find_cells(support, MOST_SPANS)
        self.pattern_shares_ = np.bincount(pattern) / len(y)
        weights = 1 / np.bincount(reached.ravel())[reached]
        self.leaves_ = fill_leaves(self.trees_, reached, pattern[rows], weights)
        self.converged_ = bool(np.isinf(support.unidentified_from))

    def _step_survival(self, X: Floats) -> Curves:
        # Totals are sums, so each leaf's are taken once, and not again for every row in it.
        totals = pattern_totals(self.cells_)
        leaves = leaf_vectors(self.trees_, self.leaves_, len(self.pattern_shares_)) @ totals
        shared = SHARED_WEIGHT * self.pattern_shares_ @ totals
        blocks = (own + shared for own in mean_over_trees(self.trees_, leaves, X))
        curves = curves_from_totals(self.cells_, blocks, self.tol)
        return lambda times: survival_at(self.cells_, curves, times)
