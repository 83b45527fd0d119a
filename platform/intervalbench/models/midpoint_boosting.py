"""scikit-survival's boosted Cox model, with each event put at the middle of its interval."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sksurv.ensemble import GradientBoostingSurvivalAnalysis
from sksurv.ensemble.survival_loss import CoxPH
from sksurv.util import Surv

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.data.encoding import centre_and_scale
from intervalbench.data.folds import person_folds
from intervalbench.data.outcomes import has_event
from intervalbench.errors import InputError
from intervalbench.models.base import IntervalModel
from intervalbench.models.forests.trees import as_float32, concatenate_trees, sum_over_trees
from intervalbench.models.parameters import require_count
from intervalbench.models.smooth_baseline import fit_smooth_baseline, smooth_hazard_at
from intervalbench.models.spaces import LogUniform, RandInt, Space

FEWEST_ROUNDS_PER_CHECK = 5
PATIENCE = 3


class MidpointBoosting(IntervalModel):
    """Gradient-boosted Cox regression by scikit-survival, on the midpoints of the intervals.

    This is the usual way to give interval-censored data to a method for right-censored data, so it
    serves as a comparator. One model is boosted for each cross-validation fold, until their
    cross-validated partial likelihood stops rising. The log hazard ratio is their mean. Only the
    trees see midpoints: the smooth baseline hazard is fitted to the intervals themselves. The
    model does not take entry times.

    Parameters
    ----------
    n_estimators : int, default=500
        The most boosting rounds.
    learning_rate : float, default=0.2
        The factor by which each tree's contribution is shrunk.
    max_depth : int, default=2
        The greatest depth of a tree.
    min_samples_leaf : int, default=10
        The fewest rows in a leaf.
    subsample : float, default=0.6
        The share of the rows that each tree is grown on.
    breadth : float, default=2.0
        Each split tries this many times the square root of the number of columns.
    n_folds : int, default=3
        The number of folds, at least 2. A person's rows stay in one fold.
    random_state : int or None, default=0
        Seeds the folds and the sampling of rows and columns.

    Attributes
    ----------
    n_estimators_ : int
        The number of rounds with the best cross-validated likelihood, which are the ones kept.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import MidpointBoosting
    >>> cohort = ib.simulate("s1", n=200)
    >>> model = MidpointBoosting(n_estimators=10).fit(cohort.X, cohort.y)
    >>> model.predict_survival(cohort.X[:3], [0.5, 1.0]).shape
    (3, 2)
    """

    takes_entry = False

    def __init__(
        self,
        n_estimators: int = 500,
        learning_rate: float = 0.2,
        max_depth: int = 2,
        min_samples_leaf: int = 10,
        subsample: float = 0.6,
        breadth: float = 2.0,
        n_folds: int = 3,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.subsample = subsample
        self.breadth = breadth
        self.n_folds = n_folds
        self.random_state = random_state

    def search_space(self) -> Space:
        return {
            "learning_rate": LogUniform(0.1, 0.8),
            "max_depth": RandInt(1, 4),
            "min_samples_leaf": RandInt(3, 25),
            "breadth": LogUniform(0.5, 4.0),
        }

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        self._check_settings(X.shape[1])
        self.centre_, self.unit_ = np.median(X, axis=0), centre_and_scale(X)[1]
        rows, event = as_float32(X, self.centre_, self.unit_), has_event(y)
        outcome = Surv.from_arrays(event, np.where(event, (y["left"] + y["right"]) / 2, y["left"]))
        fold = person_folds(y, groups, self.n_folds, self.random_state)
        # Events are spread evenly, so a fold's training rows lack any only if one person has all.
        trains = [fold != k for k in range(self.n_folds) if event[fold != k].any()]
        rng = np.random.default_rng(self.random_state)
        boosters = [self._booster(X.shape[1], int(rng.integers(2**31))) for _ in trains]
        best, checks_without_gain, rounds = np.inf, 0, 0
        held_out = np.zeros(len(y))
        while rounds < self.n_estimators and checks_without_gain < PATIENCE:
            rounds = min(rounds + max(FEWEST_ROUNDS_PER_CHECK, rounds // 4), self.n_estimators)
            loss, scores = 0.0, np.zeros(len(y))
            for booster, train in zip(boosters, trains, strict=True):
                score = booster.grown_to(rounds, rows[train], outcome[train]).predict(rows)
                # This is Verweij and van Houwelingen's criterion, which keeps whole risk sets.
                loss += SortedCox()(outcome, score) - SortedCox()(outcome[train], score[train])
                scores[~train] = score[~train]
            checks_without_gain = 0 if loss < best else checks_without_gain + 1
            if not checks_without_gain:
                best, held_out, self.n_estimators_ = loss, scores, rounds
        self._keep_trees(boosters)
        # Held-out scores vary with the outcome as a new person's do, which fitted ones overstate.
        self.baseline_ = fit_smooth_baseline(y, np.exp(held_out))

    def _check_settings(self, columns: int) -> None:
        require_count("n_folds", self.n_folds, least=2)
        for name in ("n_estimators", "max_depth", "min_samples_leaf"):
            require_count(name, getattr(self, name))
        for name, most in (("learning_rate", 1), ("subsample", 1), ("breadth", 10**6)):
            if not 0 < (value := getattr(self, name)) <= most:
                raise InputError(f"{name} must be above 0 and at most {most:,}, not {value!r}.")
        if not columns:
            raise InputError("MidpointBoosting needs at least one predictor.")

    def _booster(self, columns: int, seed: int) -> Booster:
        shared = ("learning_rate", "max_depth", "min_samples_leaf", "subsample")
        return Booster(
            **{name: getattr(self, name) for name in shared},
            max_features=min(math.ceil(self.breadth * columns**0.5), columns),
            warm_start=True,
            random_state=seed,
        )

    def _keep_trees(self, boosters: list[Booster]) -> None:
        kept = [each.estimators_[: self.n_estimators_, 0] for each in boosters]
        trees = [tree.tree_ for tree in np.concatenate(kept)]
        self.trees_ = concatenate_trees(trees, [tree.threshold for tree in trees])
        values = np.concatenate([tree.value.ravel() for tree in trees])
        self.values_ = values * self.learning_rate / len(boosters)

    def _cumulative_hazard(self, X: Floats) -> Curves:
        score = sum_over_trees(self.trees_, self.values_, as_float32(X, self.centre_, self.unit_))
        ratio = np.exp(score)[:, None]
        return lambda times: ratio * smooth_hazard_at(self.baseline_, times)


class Booster(GradientBoostingSurvivalAnalysis):
    """scikit-survival's model, without the two parts whose cost is quadratic in the rows."""

    def grown_to(self, rounds: int, X: NDArray[np.float32], outcome: NDArray[Any]) -> Booster:
        """Go on boosting until there are this many trees."""
        self.n_estimators = rounds
        with config_context(skip_parameter_validation=True):
            return self.fit(X, outcome)

    def _get_loss(self, sample_weight: object) -> SortedCox:
        return SortedCox()

    def _set_baseline_model(self, *_: object) -> None:
        """Breslow's baseline on midpoints is never used."""


class SortedCox(CoxPH):
    """scikit-survival's Cox loss and gradient, from running sums over the sorted times."""

    def __call__(
        self, y_true: NDArray[Any], raw_prediction: Floats, sample_weight: object = None
    ) -> float:
        score = raw_prediction.ravel()
        return float((np.log(_at_risk(y_true["time"], np.exp(score))) - score) @ y_true["event"])

    def gradient(self, y_true: NDArray[Any], raw_prediction: Floats, **_: object) -> Floats:
        """The martingale residuals, which scikit-survival's trees are fitted to."""
        time, event, ratio = y_true["time"], y_true["event"], np.exp(raw_prediction.ravel())
        # Reversing time turns a sum over later rows into one over earlier rows.
        return event - ratio * _at_risk(-time, event / _at_risk(time, ratio))


def _at_risk(time: Floats, values: Floats) -> Floats:
    """For each row, the sum of ``values`` over the rows whose time is no earlier."""
    distinct, place = np.unique(-time, return_inverse=True)
    return np.bincount(place, values, len(distinct)).cumsum()[place]
