"""RF-R: a random survival forest that takes each event to happen at its interval's right end."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from intervalbench.arrays import Curves, Floats, Integers, Mask, Outcomes
from intervalbench.data.outcomes import has_event, intervals
from intervalbench.models.forests.base import Forest
from intervalbench.models.forests.hazard_ratios import fit_hazard_ratios
from intervalbench.models.forests.trees import (
    Trees,
    fill_leaves,
    find_leaves,
    leaf_vectors,
    mean_over_trees,
)
from intervalbench.models.smooth_baseline import BaselineKind, is_smooth
from intervalbench.models.spaces import Choice, LogUniform, Space

CURVE_TIMES = 150
SPLIT_TIMES = 24
"""Splits see event times in this many groups. More are slower, and barely change the log-rank."""


class RightCensoredForest(Forest):
    """A random survival forest that treats each event as exact at its interval's right end (RF-R).

    This is what applying a method for right-censored data to interval-censored data gives. Its
    events come late by design, so it serves as a comparator. The trees are scikit-survival's, and
    split on the log-rank statistic. The model does not take entry times.

    Parameters
    ----------
    n_estimators : int, default=250
        The number of trees.
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many predictors are tried at each split (mtry): a rule, a count, a share of all of them,
        or None for all. Shares are rounded up, here and below.
    min_samples_leaf : int or float, default=12
        The fewest rows in a leaf, as a count or a share of all rows. The default grows about as
        many leaves as randomForestSRC's ``nodesize = 15``, which is not a minimum.
    max_depth : int or None, default=None
        The greatest depth of a tree, or None for no limit.
    max_samples : int or float, default=0.632
        The rows drawn for each tree, without replacement, as a count or a share of all rows.
    random_state : int or None, default=0
        Seeds the sampling of rows and predictors.
    baseline : {"smooth", "step"}, default="smooth"
        "smooth" multiplies one smooth baseline hazard by each row's hazard ratio, which may change
        over time. "step" is the mean of the leaves' Kaplan-Meier curves, as in R.

    References
    ----------
    Ishwaran, H., Kogalur, U. B., Blackstone, E. H. and Lauer, M. S. (2008). Random survival
    forests. *Annals of Applied Statistics*, 2, 841-860.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import RightCensoredForest
    >>> cohort = ib.simulate("s2", n=200)
    >>> forest = RightCensoredForest(n_estimators=10).fit(cohort.X, cohort.y)
    >>> forest.predict_survival(cohort.X[:3], [0.8, 1.0]).shape
    (3, 2)
    """

    takes_entry = False

    def __init__(
        self,
        n_estimators: int = 250,
        max_features: str | float | None = "sqrt",
        min_samples_leaf: float = 12,
        max_depth: int | None = None,
        max_samples: float = 0.632,
        random_state: int | None = 0,
        baseline: BaselineKind = "smooth",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.max_samples = max_samples
        self.random_state = random_state
        self.baseline = baseline

    def search_space(self) -> Space:
        return {
            "max_features": LogUniform(0.05, 1.0),
            "min_samples_leaf": Choice((5, 8, 12, 20, 35, 60)),
        }

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        event = has_event(y)
        time = np.where(event, y["right"], y["left"])
        # Kaplan-Meier reads rows in this order: by time, with events before censorings.
        order = np.lexsort((~event, time))
        X, time, event = X[order], time[order], event[order]
        rng = np.random.default_rng(self.random_state)
        rows = self._subsamples(len(y), rng)
        self.trees_ = self._grow_on_spans(X, time, event, rows, rng)
        reached = find_leaves(self.trees_, X, rows)
        self.hazard_ratios_ = None
        if is_smooth(self.baseline):
            late = intervals(time, np.where(event, time, np.inf))
            self.hazard_ratios_ = fit_hazard_ratios(self.trees_, reached, rows, late)
            return

        self.times_ = _event_quantiles(time, event, CURVE_TIMES)
        drops = _kaplan_meier_drops(reached, event[rows], len(self.trees_["feature"]))
        step = np.searchsorted(self.times_, time).astype(np.int32)
        self.leaves_ = fill_leaves(self.trees_, reached, step[rows], drops)

    def _grow_on_spans(
        self, X: Floats, time: Floats, event: Mask, rows: Integers, rng: np.random.Generator
    ) -> Trees:
        from sksurv.tree import SurvivalTree

        edges = _event_quantiles(time, event, SPLIT_TIMES)
        # A censored row is at risk only in the spans that it outlived.
        span = np.where(
            event, np.searchsorted(edges, time) + 1, np.searchsorted(edges, time, "right")
        )
        target, spans = np.column_stack([span, event]).astype(float), np.arange(len(edges) + 1.0)
        grower = SurvivalTree(min_samples_split=2, low_memory=True)
        # scikit-survival would check its settings for each tree, which takes a sixth of the time.
        grower._validate_params = lambda: None
        # This is the packed outcome that scikit-survival's own forest gives its trees.
        return self._grow(grower, X, lambda sample: (target[sample], spans, spans > 0), rows, rng)

    def _step_survival(self, X: Floats) -> Curves:
        leaves = leaf_vectors(self.trees_, self.leaves_, len(self.times_))
        drops = np.vstack([*mean_over_trees(self.trees_, leaves, X)])
        steps = np.column_stack([np.ones(len(X)), 1 - drops.cumsum(axis=1)])
        return lambda t: np.take_along_axis(steps, np.searchsorted(self.times_, t, "right"), 1)


def _event_quantiles(time: Floats, event: Mask, count: int) -> Floats:
    """The distinct event times, thinned to ``count`` of them. The last is always kept."""
    distinct = np.unique(time[event])
    if len(distinct) <= count:
        return distinct
    levels = np.arange(1, count + 1) / count
    return np.unique(np.quantile(time[event], levels, method="inverted_cdf"))


@njit(cache=True)
def _kaplan_meier_drops(reached: Integers, event: Mask, nodes: int) -> Floats:
    """The fall of its leaf's Kaplan-Meier curve at each row. Rows must be in order of time."""
    at_risk, survival = np.zeros(nodes), np.ones(nodes)
    drops = np.zeros(reached.shape)
    for tree in range(len(reached)):
        for leaf in reached[tree]:
            at_risk[leaf] += 1
        for i, leaf in enumerate(reached[tree]):
            if event[tree, i]:
                drops[tree, i] = survival[leaf] / at_risk[leaf]
                survival[leaf] -= drops[tree, i]
            at_risk[leaf] -= 1
    return drops
