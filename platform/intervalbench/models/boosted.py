"""XGBoost's accelerated failure time model, with its scale and its number of trees fitted."""

import json
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_expit, log_ndtr

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.data.encoding import centre_and_scale
from intervalbench.data.folds import person_folds
from intervalbench.data.outcomes import endpoints, is_exact
from intervalbench.data.weights import row_weights, weight_kind, weights_of
from intervalbench.errors import InputError, unknown
from intervalbench.models.base import IntervalModel
from intervalbench.models.forests.trees import as_float32, concatenate_trees, sum_over_trees
from intervalbench.models.parameters import require_count
from intervalbench.models.spaces import Choice, LogUniform, RandInt, Space, Uniform

ROUNDS_PER_CHECK = 10
PATIENCE = 3
SMALLEST_PROBABILITY = 1e-12
"""This is XGBoost's own floor on a row's probability. It stops one outlier setting the scale."""

# Each error distribution's log survival and log density.
DISTRIBUTIONS = {
    "normal": (lambda z: log_ndtr(-z), lambda z: -(z**2 + np.log(2 * np.pi)) / 2),
    "logistic": (lambda z: log_expit(-z), lambda z: log_expit(z) + log_expit(-z)),
    "extreme": (lambda z: -np.exp(z), lambda z: z - np.exp(z)),
}


class BoostedAFT(IntervalModel):
    """An accelerated failure time model with gradient-boosted trees, fitted by XGBoost.

    The model is log T = f(x) + scale_ * error, where f is the mean of one boosted model for each
    cross-validation fold. XGBoost takes the scale as given, so the folds are boosted together, and
    every ten rounds the scale is set to its maximum-likelihood value on their held-out rows. The
    same likelihood decides when to stop. Fitting needs the ``xgboost`` extra, but prediction does
    not. The model takes exact times and weights, but not entry times.

    Parameters
    ----------
    distribution : {"normal", "logistic", "extreme"}, default="normal"
        The distribution of the error. "extreme" makes T Weibull.
    n_estimators : int, default=2000
        The most boosting rounds.
    learning_rate : float, default=0.1
        The factor by which each tree's contribution is shrunk.
    max_depth : int, default=2
        The greatest depth of a tree.
    subsample : float, default=0.8
        The share of the rows that each tree is grown on.
    colsample_bytree : float, default=1.0
        The share of the columns that each tree may use.
    reg_lambda : float, default=1.0
        The L2 penalty on the leaves' values. It is divided by the square of a scale above 1.
    n_folds : int, default=5
        The number of folds, at least 2. A person's rows stay in one fold.
    random_state : int or None, default=0
        Seeds the folds and XGBoost's sampling.

    Attributes
    ----------
    scale_ : float
        The scale of the error.
    n_estimators_ : int
        The number of rounds with the best held-out likelihood, which are the ones kept.

    References
    ----------
    Barnwal, A., Cho, H. and Hocking, T. (2022). Survival regression with accelerated failure time
    model in XGBoost. *Journal of Computational and Graphical Statistics*, 31, 1292-1302.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import BoostedAFT
    >>> cohort = ib.simulate("s1", n=200)
    >>> model = BoostedAFT(n_estimators=10).fit(cohort.X, cohort.y)
    >>> model.predict_survival(cohort.X[:3], [0.5, 1.0]).shape
    (3, 2)
    """

    version = 2
    takes_entry = False
    takes_weights = True
    needs_near_origin = True

    def __init__(
        self,
        distribution: str = "normal",
        n_estimators: int = 2000,
        learning_rate: float = 0.1,
        max_depth: int = 2,
        subsample: float = 0.8,
        colsample_bytree: float = 1.0,
        reg_lambda: float = 1.0,
        n_folds: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.distribution = distribution
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.reg_lambda = reg_lambda
        self.n_folds = n_folds
        self.random_state = random_state

    def search_space(self) -> Space:
        return {
            "distribution": Choice(tuple(DISTRIBUTIONS)),
            "learning_rate": LogUniform(0.03, 0.3),
            "max_depth": RandInt(1, 4),
            "colsample_bytree": Uniform(0.3, 1.0),
            "reg_lambda": LogUniform(0.1, 100.0),
        }

    @classmethod
    def _upgrade(cls, params: dict[str, Any], fitted: dict[str, Any], version: int) -> None:
        super()._upgrade(params, fitted, version)
        if version < 2:
            fitted["centre_"], fitted["unit_"] = 0.0, 1.0

    def _can_weigh(self, y: Outcomes) -> bool:
        # Counted people must be spread over the folds, so they always get a row each.
        return weight_kind(y) == "sampling"

    def _largest_call(self, n: int, p: int) -> float:
        # The caller limits threads next, and that affects XGBoost only if it is already imported.
        _xgboost()
        return super()._largest_call(n, p)

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        if self.distribution not in DISTRIBUTIONS:
            raise unknown("distribution", self.distribution, DISTRIBUTIONS)
        require_count("n_folds", self.n_folds, least=2)
        require_count("n_estimators", self.n_estimators)
        if not X.shape[1]:
            raise InputError("BoostedAFT needs at least one predictor.")
        self.centre_, self.unit_ = np.median(X, axis=0), centre_and_scale(X)[1]
        self.intercept_ = self._best_intercept(y)
        best, checks_without_gain = np.inf, 0
        for boosters, scale, loss in self._boost(X, y, groups):
            checks_without_gain = 0 if loss < best else checks_without_gain + 1
            if not checks_without_gain:
                best, self.scale_ = loss, scale
                self.n_estimators_ = boosters[0].num_boosted_rounds()
            elif checks_without_gain == PATIENCE:
                break
        self._keep_trees([booster[: self.n_estimators_] for booster in boosters])

    def _boost(
        self, X: Floats, y: Outcomes, groups: NDArray[Any] | None
    ) -> Iterator[tuple[list[Any], float, float]]:
        """Yield the folds' boosters as they grow, with the held-out scale and loss."""
        xgboost = _xgboost()
        bounds = np.array([y["left"], y["right"]]) / np.exp(self.intercept_)
        rng = np.random.default_rng(self.random_state)
        fold = person_folds(y, groups, self.n_folds, self.random_state)
        rows = xgboost.DMatrix(
            self._as_float32(X),
            label_lower_bound=bounds[0],
            label_upper_bound=bounds[1],
            weight=weights_of(y),
        )
        held_out = [np.flatnonzero(fold == k) for k in range(self.n_folds)]
        trains = [rows.slice(np.flatnonzero(fold != k)) for k in range(self.n_folds)]
        tests = [rows.slice(indices) for indices in held_out]
        shared = ("learning_rate", "max_depth", "subsample", "colsample_bytree", "reg_lambda")
        settings = {name: getattr(self, name) for name in shared} | {
            "objective": "survival:aft",
            "aft_loss_distribution": self.distribution,
            "base_score": 1.0,
            "max_bin": 64,
            "seed": int(rng.integers(2**31)),
        }
        boosters = [xgboost.Booster(settings, pair) for pair in zip(trains, tests, strict=True)]
        location = np.zeros(len(y))
        scale, _ = self._best_scale(location, bounds, y)
        for start in range(0, self.n_estimators, ROUNDS_PER_CHECK):
            for booster, train, test, indices in zip(
                boosters, trains, tests, held_out, strict=True
            ):
                booster.set_param(self._settings_at(scale))
                for iteration in range(start, min(start + ROUNDS_PER_CHECK, self.n_estimators)):
                    booster.update(train, iteration)
                location[indices] = booster.predict(test, output_margin=True)
            scale, loss = self._best_scale(location, bounds, y)
            yield boosters, scale, loss

    def _as_float32(self, X: Floats) -> NDArray[np.float32]:
        return as_float32(X, self.centre_, self.unit_)

    def _settings_at(self, scale: float) -> dict[str, float]:
        """XGBoost's settings for this scale.

        A row's curvature falls as 1 / scale ** 2, so fixed penalties would stop the trees growing.
        """
        weight = 1 / max(scale, 1.0) ** 2
        return {
            "aft_loss_distribution_scale": scale,
            "reg_lambda": self.reg_lambda * weight,
            "min_child_weight": weight,
        }

    def _best_intercept(self, y: Outcomes) -> float:
        """The location that fits best with no predictors, which boosting starts from."""
        # Searching around the typical time makes the answer the same in any unit.
        logs = np.log(endpoints(y))
        bounds = np.array([y["left"], y["right"]]) / np.exp(logs.mean())
        reach = 3 * max(logs.std(), 1.0)
        found = minimize_scalar(
            lambda location: self._best_scale(location, bounds, y)[1],
            bounds=(-reach, reach),
            options={"xatol": 1e-2},
        )
        return float(logs.mean() + found.x)

    def _best_scale(
        self, location: Floats | float, bounds: Floats, y: Outcomes
    ) -> tuple[float, float]:
        """The scale with the best penalised likelihood at these locations, and its mean loss."""
        log_survival, log_density = DISTRIBUTIONS[self.distribution]
        exact, weight = is_exact(y), row_weights(y)

        def loss(log_scale: float) -> float:
            with np.errstate(all="ignore"):
                z = (np.log(bounds) - location) / np.exp(log_scale)
                at_left, at_right = log_survival(z)
                each = at_left + np.log(-np.expm1(at_right - at_left))
                each[exact] = log_density(z[0, exact]) - log_scale
            # A standard normal prior on the log scale decides it where the data can't, as when
            # everyone has the same single visit.
            total = (weight * np.fmax(each, np.log(SMALLEST_PROBABILITY))).sum()
            return (log_scale**2 / 2 - total) / weight.sum()

        found = minimize_scalar(loss, bounds=(-7, 4), options={"xatol": 1e-3})
        return float(np.exp(found.x)), float(found.fun)

    def _keep_trees(self, boosters: list[Any]) -> None:
        models = [json.loads(booster.save_raw("json"))["learner"] for booster in boosters]
        trees = [tree for model in models for tree in model["gradient_booster"]["model"]["trees"]]
        grown = [
            SimpleNamespace(
                node_count=len(tree["left_children"]),
                children_left=tree["left_children"],
                children_right=tree["right_children"],
                feature=tree["split_indices"],
            )
            for tree in trees
        ]
        # This field holds a leaf's value, or the float32 that a row must be below to go left.
        numbers = [np.array(tree["split_conditions"], np.float32) for tree in trees]
        self.trees_ = concatenate_trees(
            grown, [np.nextafter(n, -np.inf).astype(float) for n in numbers]
        )
        self.values_ = np.concatenate(numbers).astype(float) / len(boosters)

    def _cumulative_hazard(self, X: Floats) -> Curves:
        log_survival, _ = DISTRIBUTIONS[self.distribution]
        boosted = sum_over_trees(self.trees_, self.values_, self._as_float32(X))
        location = self.intercept_ + boosted[:, None]

        def hazard(times: Floats) -> Floats:
            with np.errstate(divide="ignore", over="ignore"):
                return 0.0 - log_survival((np.log(times) - location) / self.scale_)

        return hazard


def _xgboost() -> ModuleType:
    try:
        import xgboost
    except ImportError:
        raise InputError(
            "The xgboost model needs XGBoost, an optional extra. "
            "Install it with: pip install 'intervalbench[xgboost]'"
        ) from None
    return xgboost
