import numpy as np
import pytest
from sksurv.ensemble import GradientBoostingSurvivalAnalysis
from sksurv.util import Surv

import intervalbench as ib
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import InputError
from intervalbench.models import MidpointBoosting
from intervalbench.models.forests.trees import sum_over_trees
from intervalbench.models.midpoint_boosting import Booster

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 3))
RATE = np.where(X[:, 0] > 0, 1.5, 0.5)
TIME = RNG.exponential(1 / RATE)
Y = observe_at_visits(TIME, np.full(len(X), 5), 0.4, RNG)


def test_the_kept_trees_give_scikit_survivals_own_scores_with_tied_times():
    rows, outcome = X.astype(np.float32), Surv.from_arrays(X[:, 2] < 1, TIME.round(1))
    model = MidpointBoosting()
    booster = model._booster(columns=3, seed=4)
    theirs = GradientBoostingSurvivalAnalysis(**booster.get_params() | {"n_estimators": 12})
    theirs.fit(rows, outcome)
    assert isinstance(booster.grown_to(5, rows, outcome).grown_to(15, rows, outcome), Booster)
    model.n_estimators_ = 12
    model._keep_trees([booster])
    assert sum_over_trees(model.trees_, model.values_, rows) == pytest.approx(theirs.predict(rows))
    assert booster.train_score_[:12] == pytest.approx(theirs.train_score_)


def test_it_finds_a_threshold_and_stops_early():
    model, times = MidpointBoosting().fit(X, Y), np.array([0.2, 0.8, 1.5])
    error = model.predict_survival(X, times) - np.exp(-RATE[:, None] * times)
    assert np.abs(error).mean() < 0.05 and model.n_estimators_ < 100


def test_one_event_is_enough():
    y = ib.intervals([1, 2, 3, 4, 5, 6], [2, None, None, None, None, None])
    assert 0 < MidpointBoosting().fit(X[:6], y).predict_survival(X[:1], [3])[0, 0] < 1


@pytest.mark.parametrize("name", ["learning_rate", "subsample", "breadth", "max_depth"])
def test_a_setting_of_zero_is_named(name):
    with pytest.raises(InputError, match=f"{name} must be"):
        MidpointBoosting(**{name: 0}).fit(X, Y)
