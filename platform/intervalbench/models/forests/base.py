"""What the two forests share: their settings, their subsamples, and growing their trees."""

import math
from abc import abstractmethod
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import config_context

from intervalbench.arrays import Curves, Floats, Integers
from intervalbench.errors import InputError
from intervalbench.models.base import IntervalModel
from intervalbench.models.forests.cuts import BinnedPredictors
from intervalbench.models.forests.hazard_ratios import HazardRatios, smooth_hazards
from intervalbench.models.forests.trees import Trees, concatenate_trees
from intervalbench.models.parameters import require_count
from intervalbench.models.smooth_baseline import BaselineKind


class Forest(IntervalModel):
    """The base of the two forests. A subclass chooses the splits' outcome and the step curve."""

    n_estimators: int
    max_features: Any
    min_samples_leaf: float
    max_depth: int | None
    max_samples: float
    baseline: BaselineKind
    trees_: Trees
    hazard_ratios_: HazardRatios | None
    """What the smooth curves are computed from, or None if the baseline is "step"."""

    version = 2

    @classmethod
    def _upgrade(cls, params: dict[str, Any], fitted: dict[str, Any], version: int) -> None:
        super()._upgrade(params, fitted, version)
        if version < 2:
            params["baseline"], fitted["hazard_ratios_"] = "step", None

    @abstractmethod
    def _step_survival(self, X: Floats) -> Curves:
        """The rows' step curves. All the work of the trees is done before this returns."""

    def _cumulative_hazard(self, X: Floats) -> Curves:
        if self.hazard_ratios_:
            return smooth_hazards(self.trees_, self.hazard_ratios_, X)
        survival = self._step_survival(X)

        def hazard(times: Floats) -> Floats:
            with np.errstate(divide="ignore"):
                return 0.0 - np.log(survival(times).clip(0, 1))

        return hazard

    def _subsamples(self, n: int, rng: np.random.Generator) -> Integers:
        """The rows of each tree, drawn without replacement and in ascending order."""
        require_count("n_estimators", self.n_estimators)
        size = min(_count("max_samples", self.max_samples, n), n)
        draws = [np.sort(rng.permutation(n)[:size]) for _ in range(self.n_estimators)]
        return np.array(draws, dtype=np.int32)

    def _grow(
        self,
        grower: Any,
        X: Floats,
        outcome: Callable[[Integers], Any],
        rows: Integers,
        rng: np.random.Generator,
    ) -> Trees:
        """Fit a scikit-learn style tree to the ``outcome`` of each sample of ``rows``."""
        seeds = np.random.RandomState(rng.integers(2**31))
        grower.set_params(**self._tree_settings(*X.shape), random_state=seeds)
        cuts, grown, thresholds = BinnedPredictors(X), [], []
        with config_context(skip_parameter_validation=True):
            for sample in rows:
                shift = cuts.draw_shift(rng)
                grower.fit(cuts.binned(sample, shift), outcome(sample), check_input=False)
                grown.append(grower.tree_)
                thresholds.append(cuts.thresholds(grower.tree_, shift))
        return concatenate_trees(grown, thresholds)

    def _tree_settings(self, n: int, p: int) -> dict[str, Any]:
        if not p:
            raise InputError(f"{type(self).__name__} needs at least one predictor.")
        if self.max_depth is not None:
            require_count("max_depth", self.max_depth)
        named = {"sqrt": math.ceil(p**0.5), "log2": math.ceil(math.log2(p)) or 1, None: p}
        features = named.get(self.max_features, self.max_features)
        return {
            "max_features": min(_count("max_features", features, p), p),
            "min_samples_leaf": _count("min_samples_leaf", self.min_samples_leaf, n),
            "max_depth": self.max_depth,
        }


def _count(name: str, value: Any, total: int) -> int:
    """A whole number as it is, or a fraction of ``total`` rounded up."""
    if isinstance(value, Integral) and int(value) >= 1:
        return int(value)
    if isinstance(value, Real) and 0 < float(value) <= 1:
        return math.ceil(float(value) * total)
    raise InputError(f"{name} must be a whole number or a fraction in (0, 1], not {value!r}.")
