"""ICODEN and BPNet as a user meets them."""

import random

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import intervalbench as ib
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import InputError
from intervalbench.metrics.curves import average_curves
from intervalbench.models import ICODEN, BPNet
from intervalbench.models.neural.folds import InnerFolds
from intervalbench.models.neural.ode.tensor.objective import SweepObjective
from neural_cases import trainer_for

COHORT = ib.simulate("s3", n=150)
TIMES = np.array([0.6, 1.0, 1.3])


@pytest.fixture(
    params=[ICODEN(), ICODEN(solver="tensor"), BPNet()], ids=["kernel", "tensor", "bpnet"]
)
def model(request):
    small = {"hidden": (8, 8), "max_epochs": 4, "batch_size": 50, "n_folds": 1}
    return clone(request.param).set_params(**small, device="cpu")


def curves(model, y=COHORT.y, times=TIMES):
    return clone(model).fit(COHORT.X, y).predict_survival(COHORT.X, times)


def test_icoden_recovers_the_crossing_curves():
    cohort, times = ib.simulate("example"), np.array([0.25, 0.5, 1.0, 1.5])
    flat, rising = ICODEN().fit(cohort.X, cohort.y).predict_survival([[0], [1]], times)
    assert flat == pytest.approx(np.exp(-2 * times), abs=0.05)
    assert rising == pytest.approx(np.exp(-2 * times**2), abs=0.05)
    assert rising[1] > flat[1] and rising[3] < flat[3]


def test_bpnet_recovers_a_hazard_ratio_that_is_the_same_at_all_times():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=3000)
    time = rng.weibull(2, 3000) / np.sqrt(3.0**x)
    y = ib.intervals(np.floor(time * 5) / 5, np.ceil(time * 5) / 5)
    model = BPNet(batch_size=300).fit(x[:, None], y)
    low, high = model.predict_cumulative_hazard([[0], [1]], [0.4, 0.8, 50])
    assert high / low == pytest.approx(np.full(3, high[0] / low[0]))
    assert high[0] / low[0] == pytest.approx(3, rel=0.2)
    assert low[:2] == pytest.approx([0.16, 0.64], rel=0.2)


def test_entry_times_and_exact_times_are_used(model):
    rng = np.random.default_rng(0)
    entry = rng.uniform(0, 2, 600)
    time = entry + rng.exponential(size=600)
    model.set_params(max_epochs=15).fit(np.zeros((600, 1)), ib.intervals(time, time, entry))
    start, end = model.predict_cumulative_hazard([[0]], [0.5, 2])[0]
    assert end - start == pytest.approx(1.5, rel=0.15)


def test_the_seed_fixes_every_bit_and_no_global_state_is_touched(model):
    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before = state()
    assert np.array_equal(curves(model), curves(model))
    assert not np.allclose(curves(model), curves(clone(model).set_params(random_state=1)))
    next(model.fit_epochs(COHORT.X, COHORT.y))
    assert state() == before
    assert torch.is_grad_enabled() and not torch.is_inference_mode_enabled()


@pytest.mark.parametrize("unit", [1e-6, 365.25, 1e9])
def test_the_unit_of_time_drops_out(model, unit):
    y = ib.intervals(COHORT.y["left"] * unit, COHORT.y["right"] * unit)
    assert curves(model, y, TIMES * unit) == pytest.approx(curves(model), abs=1e-5)


@pytest.mark.parametrize("n_folds", [1, 3])
def test_curves_fall_from_one_however_far_out(model, n_folds):
    times = np.concatenate([[0], np.geomspace(1e-3, 1e3, 200), [1e300, np.inf]])
    survival = curves(model.set_params(n_folds=n_folds), times=times)
    assert (survival[:, 0] == 1).all() and (survival[:, -1] == 0).all()
    assert (np.diff(survival) <= 0).all()


def test_absurd_predictors_still_give_curves(model):
    rows = np.outer([-1e300, 1e9, 1e300], np.ones(20))
    survival = model.fit(COHORT.X, COHORT.y).predict_survival(rows, [0, 1e-9, 1, 1e9])
    assert (survival[:, 0] == 1).all() and (np.diff(survival) <= 0).all()


def test_training_stops_after_its_patience_and_keeps_the_best_epoch(model):
    model.set_params(max_epochs=500, patience=3, learning_rate=0.03, l1=0)
    losses = list(model.fit_epochs(COHORT.X, COHORT.y))
    best = int(np.argmin(losses)) + 1
    assert len(losses) == best + 3
    shorter = curves(clone(model).set_params(max_epochs=best))
    assert np.array_equal(model.predict_survival(COHORT.X, TIMES), shorter)


def test_l1_shrinks_the_weights_and_stays_out_of_the_validation_loss(model):
    def fitted(**settings):
        return clone(model).set_params(**settings).fit(COHORT.X, COHORT.y)

    free, shrunk = (np.abs(fitted(l1=l1).weights_["weight1"]).sum() for l1 in (0, 1))
    assert shrunk < 0.8 * free
    still = [fitted(l1=l1, learning_rate=1e-12).validation_losses_ for l1 in (0, 1)]
    assert still[0] == pytest.approx(still[1], abs=1e-4)


@pytest.mark.parametrize("learning_rate", [30, 1e30])
def test_a_diverging_fit_ends_with_its_reason_and_leaves_no_model(model, learning_rate):
    model.fit(COHORT.X, COHORT.y).set_params(learning_rate=learning_rate)
    with pytest.raises(FloatingPointError, match=r"diverged.*learning_rate"):
        model.fit(COHORT.X, COHORT.y)
    with pytest.raises(NotFittedError):
        model.predict_median(COHORT.X)


def test_stacked_folds_learn_nothing_from_each_other(model):
    def first_fold(others):
        trainer = trainer_for(model.set_params(n_folds=3), COHORT.X, COHORT.y)
        trainer.weights[1:] *= others
        if isinstance(objective := getattr(trainer, "objective", None), SweepObjective):
            objective.use_steps(np.full(3, 32))  # With too few, one fold can get an epoch undone.
        trainer.advance()
        return np.asarray(trainer.weights[0])

    # On tensors the folds share their solver's steps, which change only between epochs.
    assert np.array_equal(first_fold(1), first_fold(-1))


def test_folds_keep_people_whole_and_count_each_row_once():
    people = np.arange(150) // 4
    folds = InnerFolds(COHORT.y, people, 4, 0)
    batches = folds.batches(32, np.random.default_rng(0))
    assert batches.shape[2] <= 32
    held_out = [np.unique(rows) for rows in folds.validation]
    assert sorted(np.concatenate(held_out)) == list(range(150))
    for fold, rows in enumerate(held_out):
        assert set(batches[:, fold].ravel()) == set(range(150)) - set(rows)
        assert not set(people[rows]) & set(people[batches[:, fold].ravel()])
    assert (folds.validation * folds.shares).sum() == pytest.approx(
        np.mean([r.mean() for r in held_out])
    )


def test_fold_models_are_averaged_as_survival_curves():
    hazards = np.array([[0, 1e-20, 1, 2000], [0, 3e-20, 2, 3000]])
    expected = [0, 2e-20, -np.log((np.exp(-1) + np.exp(-2)) / 2), 2000 + np.log(2)]
    assert average_curves(hazards) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "left, right",
    [
        ([0, 1] * 10, [1, np.inf] * 10),
        ([2] * 20, [2] * 20),
        ([0] * 20, np.arange(1, 21)),
        ([0, *[5] * 19], [5, *[np.inf] * 19]),
        (np.geomspace(1e-4, 1e4, 20), np.geomspace(2e-4, 2e4, 20)),
        ([*range(19), 1e6], [*range(1, 20), np.inf]),
        ([0.3] * 10 + [0.1] * 10, [0.1 + 0.2] * 20),
    ],
    ids=["one visit", "ties", "all left", "one event", "wide", "outlier", "rounding"],
)
def test_awkward_outcomes_are_fitted(model, left, right):
    X = np.column_stack([np.arange(20), np.ones(20)])
    assert np.isfinite(model.fit(X, ib.intervals(left, right)).score(X, ib.intervals(left, right)))


@pytest.mark.parametrize(
    "name, value",
    [
        ("hidden", 64),
        ("hidden", ()),
        ("hidden", (10**9,)),
        ("l1", -1),
        ("learning_rate", "fast"),
        ("batch_size", 0),
        ("max_epochs", 2.5),
        ("n_folds", 0),
        ("device", "tpu"),
        ("device", "cuda:99"),
        ("random_state", -1),
    ],
)
def test_a_bad_setting_is_named(model, name, value):
    with pytest.raises(InputError, match=name):
        model.set_params(**{name: value}).fit(COHORT.X, COHORT.y)


def test_the_default_penalty_lets_a_large_cohort_show_many_weak_effects():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 40))
    time = rng.exponential(np.exp(-X @ rng.choice([-0.07, 0.07], 40)))
    y = ib.intervals(
        np.floor(10 * time).clip(max=3), np.where(time < 0.3, np.ceil(10 * time), np.inf)
    )
    default, fixed = (ICODEN(l1=l1, recipe="paper").fit(X[:6000], y[:6000]) for l1 in (None, 0.003))
    for model in (default, ICODEN(n_folds=1).fit(X[:6000], y[:6000])):
        assert model.score(X[6000:], y[6000:]) > fixed.score(X[6000:], y[6000:]) + 0.005


def wide_cohort(n, p, seed, effect=0.0):
    """Frequent visits, and 300 new rows. A tenth of the columns share a factor with this effect."""
    rng = np.random.default_rng(seed)
    X, factor = rng.normal(size=(n + 300, p)), rng.normal(size=n + 300)
    X[:, : p // 10] += factor[:, None] * (effect > 0)
    time = rng.weibull(2, n + 300) * np.exp(-effect * factor / 2)
    return X, observe_at_visits(time, np.full(n + 300, 25), 0.1, rng)


def gain_from_predictors(n, X, y):
    """In held-out log-likelihood, over the same network with one constant column."""
    fits = ((ICODEN().fit(own[:n], y[:n]), own) for own in (X, np.zeros((len(X), 1))))
    wide, blind = (model.score(own[n:], y[n:]) for model, own in fits)
    return wide - blind


@pytest.mark.parametrize("n, p", [(40, 2000), (100, 5000)])
def test_icoden_does_not_memorise_noise_far_wider_than_the_cohort(n, p):
    gains = [gain_from_predictors(n, *wide_cohort(n, p, seed)) for seed in range(4)]
    assert np.mean(gains) > -0.05 and min(gains) > -0.15


def test_icoden_still_finds_a_real_effect_among_far_more_columns_than_rows():
    assert gain_from_predictors(100, *wide_cohort(100, 2000, seed=0, effect=1.5)) > 0.15
