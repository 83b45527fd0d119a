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
"""All training rows share this weight, so a curve continues past its neighbours' follow-up."""
MOST_SPANS = 1000
"""The limit on distinct event intervals. It bounds the cost of each row's own Turnbull fit."""


class IntervalForest(Forest):
    """A random survival forest for interval-censored outcomes (RF-I).

    One Turnbull fit to all rows gives each row a log-rank score, and regression trees split on
    those scores. A new row's curve is estimated from the training rows that share its leaves. The
    model assumes neither proportional hazards nor linear effects, and takes entry times and exact
    times.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many predictors are tried at each split (mtry): a rule, a count, a share of all of them,
        or None for all. Shares are rounded up, here and below.
    min_samples_leaf : int or float, default=0.06
        The fewest rows in a leaf, as a count or a share of all rows. The default is that of R's
        ICcforest. It is large for a big cohort, where it is worth tuning.
    max_depth : int or None, default=None
        The greatest depth of a tree, or None for no limit.
    max_samples : int or float, default=0.632
        The rows drawn for each tree, without replacement, as a count or a share of all rows.
    tol : float, default=0.001
        With ``baseline="step"``, a curve's self-consistency iterations stop once none of its values
        changes by this much. A larger value leaves the curve smoother.
    random_state : int or None, default=0
        Seeds the sampling of rows and predictors.
    baseline : {"smooth", "step"}, default="smooth"
        "smooth" multiplies one smooth baseline hazard by each row's hazard ratio, which may change
        over time. "step" is Turnbull's estimate weighted by shared leaves, as in R.

    Attributes
    ----------
    converged_ : bool
        False if ``baseline="step"`` and delayed entry leaves a part of the curves unidentified.

    References
    ----------
    Yao, W., Frydman, H. and Simonoff, J. S. (2021). An ensemble method for interval-censored
    time-to-event data. *Biostatistics*, 22, 198-213.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import IntervalForest
    >>> cohort = ib.simulate("s2", n=200)
    >>> forest = IntervalForest(n_estimators=10).fit(cohort.X, cohort.y)
    >>> forest.predict_survival(cohort.X[:3], [0.8, 1.0]).shape
    (3, 2)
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
        # The totals are linear in the weights, so they are computed once for each leaf.
        totals = pattern_totals(self.cells_)
        leaves = leaf_vectors(self.trees_, self.leaves_, len(self.pattern_shares_)) @ totals
        shared = SHARED_WEIGHT * self.pattern_shares_ @ totals
        blocks = (own + shared for own in mean_over_trees(self.trees_, leaves, X))
        curves = curves_from_totals(self.cells_, blocks, self.tol)
        return lambda times: survival_at(self.cells_, curves, times)
