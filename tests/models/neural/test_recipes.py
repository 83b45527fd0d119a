"""ICODEN's two recipes: the sparse standard one, and the paper's."""

import numpy as np
import pytest
import torch

import intervalbench as ib
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import InputError
from intervalbench.fitting.configured import configure
from intervalbench.fitting.pack import Trial, TrialPack
from intervalbench.fitting.spec import ModelSpec
from intervalbench.fitting.trial import TrialRecord
from intervalbench.models import ICODEN
from intervalbench.models.neural.sparsity import shrink_predictors

COHORT = ib.simulate("s3", n=150)


def two_effects(n, p, shape=2):
    """A cohort of n rows and 500 more, in which only the first two predictors matter."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n + 500, p))
    time = rng.weibull(shape, len(X)) * np.exp((X[:, 1] - X[:, 0]) * 0.7 / shape)
    return X, observe_at_visits(time, np.full(len(X), 25), 0.1, rng)


@pytest.mark.parametrize("kind", [np.array, torch.tensor])
def test_the_sparsity_step_by_hand(kind):
    weights = kind([[[0.0, 0.0], [0.6, 0.8], [3.0, -4.0]]])
    shrink_predictors(weights, 2.0, 5.0)
    # A length of 5 equals the reach, so it loses half of the threshold.
    assert np.asarray(weights[0]) == pytest.approx(np.array([[0, 0], [0, 0], [2.4, -3.2]]))


@pytest.mark.parametrize("solver", ["fast", "tensor"])
def test_noise_is_dropped_and_effects_are_kept(solver):
    X, y = two_effects(100, 100)
    model = ICODEN(hidden=(8, 8), max_epochs=8, n_folds=1, solver=solver, device="cpu")
    lengths = np.linalg.norm(model.fit(X, y).weights_["weight0"][0, 2:], axis=1)
    assert lengths[:2].min() > 2 * lengths[2:].max() and (lengths[2:] == 0).mean() > 0.5
    assert model.set_params(sparsity=0).fit(X, y).weights_["weight0"].any(axis=2).all()


def test_it_beats_the_papers_recipe_among_much_noise():
    X, y = two_effects(400, 300)
    ours, papers = (
        ICODEN(recipe=recipe).fit(X[:400], y[:400]).score(X[400:], y[400:])
        for recipe in ("standard", "paper")
    )
    assert ours > papers + 0.05


def test_the_papers_recipe_trains_as_it_did_before_there_was_another():
    model = ICODEN(recipe="paper", max_epochs=3).fit(COHORT.X, COHORT.y)
    assert model.weights_["weight0"].shape == (1, 22, 64)
    assert model.validation_losses_ == pytest.approx([1.3214, 1.1995, 1.1181], abs=1e-3)
    assert model.search_space()["hidden"].values[-1] == (128, 128)


def test_a_model_that_was_saved_before_there_were_recipes_has_the_papers():
    params = {"hidden": (64, 64), "n_folds": 1}
    ICODEN._upgrade(params, {}, version=2)
    assert ICODEN(**params).recipe == "paper"


@pytest.mark.parametrize(
    "params, folds, needs_refit",
    [({}, 1, True), ({"n_folds": 2, "patience": 9}, 2, False), ({"recipe": "paper"}, 1, False)],
)
def test_a_trial_cuts_down_only_what_was_left_open_and_is_then_refitted(params, folds, needs_refit):
    icoden = configure(ModelSpec(model="icoden", params={"max_epochs": 2, **params}), 60)
    trial = Trial(TrialRecord(0), icoden, icoden.make(0, "cpu", {}), COHORT, 0)
    TrialPack([trial]).train({trial: 9})
    assert trial.record.status == "completed" and trial.is_fitted != needs_refit
    assert len(trial.model.weights_["weight0"]) == folds
    final = icoden.make(0, "cpu", {}).fit(COHORT.X, COHORT.y)
    assert len(final.weights_["weight0"]) == (5 if needs_refit else folds)


@pytest.mark.parametrize("name, value", [("recipe", "papr"), ("recipe", []), ("sparsity", -1)])
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=name):
        ICODEN(**{name: value}).fit(COHORT.X, COHORT.y)
