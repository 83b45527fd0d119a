from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid

import intervalbench as ib
from death_cases import every_kind_of_row, paq1000
from intervalbench.data.outcomes import has_event, without_death
from intervalbench.errors import NotIdentifiedWarning
from intervalbench.fitting.configured import configure
from intervalbench.fitting.procedure import fit_model
from intervalbench.fitting.spec import ModelSpec
from intervalbench.models import ICODEN, IllnessDeath, NoPredictors
from intervalbench.models.neural import devices
from intervalbench.models.neural import stack as stacking
from intervalbench.models.neural.death.objective import DeathObjective
from intervalbench.models.neural.death.trainer import DeathTrainer
from intervalbench.models.neural.stack import NetworkStack
from neural_cases import task_for

COHORT = ib.simulate("death-nonlinear", n=300, p=6)
X, Y = COHORT.X, COHORT.y
SMALL = {"hidden": (8, 8), "max_epochs": 3, "learning_rate": 0.03, "n_folds": 1}


@cache
def small_fit():
    return ICODEN(**SMALL).fit(X, Y)


def with_ends(end, died):
    return ib.intervals(Y["left"], Y["right"], Y["entry"], end, died)


def test_it_halves_the_error_of_proportional_hazards_where_effects_are_nonlinear():
    train, test = ib.simulate("death-nonlinear", 1500, 6), ib.simulate("death-nonlinear", 300, 6, 1)
    network, linear = (
        ib.evaluate(model.fit(train.X, train.y), test.X, test.y, test)
        for model in (ICODEN(hidden=(32, 32)), IllnessDeath("weibull"))
    )
    assert network["risk_mse"] < linear["risk_mse"] / 2
    assert network["death_nll"] < linear["death_nll"]


def test_on_paq1000_it_scores_as_proportional_hazards_do():
    X, y = paq1000()
    network, linear = (
        model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for model in (ICODEN(), IllnessDeath())
    )
    assert network > linear - 0.02


@pytest.mark.parametrize("tied", [False, True])
def test_the_closed_form_gradient_is_autograds(tied):
    y, rng = np.tile(every_kind_of_row(), 3), np.random.default_rng(0)
    task = task_for(ICODEN(hidden=(5, 4), n_folds=2), rng.normal(size=(len(y), 3)), y)
    task.X = task.X.astype(float)
    if tied:
        task.outcomes["outputs"][:] = np.eye(3)[[0, 1, 1]]
    rows = np.stack([np.arange(24), np.arange(12, 36)])
    trainer, stack = DeathTrainer(task), NetworkStack([task], DeathObjective, torch.device("cpu"))
    assert trainer.losses(rows) == pytest.approx(stack.losses(torch.tensor(rows)).numpy())
    assert trainer.differentiate(rows) == pytest.approx(stack.gradient(torch.tensor(rows)).numpy())


def test_on_a_gpu_a_pack_with_deaths_is_stacked(monkeypatch):
    stacks = []

    def stack_on_the_cpu(tasks, objective, device):
        stacks.append((len(tasks), objective, device.type))
        return NetworkStack(tasks, objective, torch.device("cpu"))

    monkeypatch.setattr(devices, "find_device", lambda name: torch.device("cuda:0"))
    monkeypatch.setattr(stacking, "NetworkStack", stack_on_the_cpu)
    models = [ICODEN(**SMALL, l1=l1, device="cuda") for l1 in (None, 0.01)]
    pack = ICODEN.pack([(model, X, Y, None) for model in models])
    while pack.live:
        assert not any(isinstance(each, Exception) for each in pack.step().values())
    assert stacks == [(2, DeathObjective, "cuda")]
    assert models[0].validation_losses_ == pytest.approx(small_fit().validation_losses_, abs=1e-3)


def test_the_loss_is_the_score_of_the_predictions():
    model = small_fit()
    rows = task_for(ICODEN(**SMALL), X, Y).folds.validation[0]
    assert model.validation_losses_.min() == pytest.approx(
        -model.score(X.iloc[rows], Y[rows]), 1e-4
    )


def test_ratios_of_one_give_the_model_with_no_predictors():
    model, times = ICODEN(**SMALL).fit(X, Y), [0, 50, 70, 85, 100, 200]
    model.weights_["weight2"][:] = model.weights_["bias2"][:] = 0
    expected = NoPredictors().fit(X, Y).predict_transition_hazards(X[:2], times)
    assert model.predict_transition_hazards(X[:2], times) == pytest.approx(expected)


def test_the_risk_is_the_integral_of_the_hazard_of_onset_among_the_healthy():
    model, times = small_fit(), np.linspace(70, 110, 2001)
    onset, death, _ = model.predict_transition_hazards(X[:3], times)
    healthy = np.exp(onset[:, :1] + death[:, :1] - onset - death)
    expected = cumulative_trapezoid(healthy, onset, initial=0)[:, ::500]
    assert model.predict_risk(X[:3], times[::500], 70) == pytest.approx(expected, abs=1e-4)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.floats(-1e12, 1e12), st.lists(st.floats(0, 1e300), max_size=5))
def test_any_row_has_finite_hazards_that_never_fall(value, times):
    model = small_fit()
    times = np.sort([0, *times, *model.clocks_["knots"], *np.linspace(60, 110, 50)])
    hazards = model.predict_transition_hazards(X[:2] * value, times)
    assert np.isfinite(hazards).all()
    assert (hazards[..., 0] == 0).all()
    assert (np.diff(hazards) >= -1e-12 * hazards[..., 1:]).all()


def test_the_unit_of_time_changes_nothing():
    days = ib.intervals(*(365 * Y[name] for name in ("left", "right", "entry", "end")), Y["died"])
    risk = ICODEN(**SMALL).fit(X, days).predict_risk(X[:5], [365 * 90], 365 * 70)
    assert risk == pytest.approx(small_fit().predict_risk(X[:5], [90], 70), abs=1e-3)


@pytest.mark.parametrize("solver", ["fast", "tensor"])
def test_a_pack_trains_each_member_as_it_would_alone(solver):
    models = [ICODEN(**SMALL, solver=solver), ICODEN((6, 7), 0.01, max_epochs=2, solver=solver)]
    pack = ICODEN.pack([(model, X, Y, None) for model in models])
    while pack.live:
        assert not any(isinstance(each, Exception) for each in pack.step().values())
    assert len(models[1].validation_losses_) == 2
    error = np.abs(models[0].predict_risk(X, [90], 70) - small_fit().predict_risk(X, [90], 70))
    assert error.max() <= (0 if solver == "fast" else 1e-3)


def test_a_search_refits_the_best_trial():
    space = {"learning_rate": [1e-7, 0.03]}
    spec = ModelSpec(
        model="icoden",
        params={"hidden": [8, 8], "max_epochs": 9, "l1": 1e-4},
        search={"trials": 4, "space": space},
    )
    model = fit_model(configure(spec, timeout=60), ib.simulate("death-linear", n=600, p=6))
    assert model.learning_rate == 0.03
    assert model.allows_for_death_


def test_a_saved_model_gives_the_same_states(tmp_path):
    model = ICODEN(hidden=(4,), max_epochs=2, n_folds=2, device="cpu").fit(X, Y)
    ib.save_model(model, tmp_path / "model")
    again = ib.load_model(tmp_path / "model").predict_states(X[:3], [80, 90], 70)
    assert np.array_equal(again, model.predict_states(X[:3], [80, 90], 70))


def test_a_refit_without_deaths_keeps_nothing_of_them():
    refitted = ICODEN(**SMALL).fit(X, Y).fit(X, without_death(Y))
    fresh = ICODEN(**SMALL).fit(X, without_death(Y))
    assert np.array_equal(refitted.predict_survival(X, [85]), fresh.predict_survival(X, [85]))
    again = refitted.fit(X, Y).predict_survival(X, [85])
    assert np.array_equal(again, small_fit().predict_survival(X, [85]))


def test_if_nobody_died_the_hazards_of_death_are_zero():
    model = ICODEN(**SMALL).fit(X, with_ends(Y["end"], np.zeros(len(Y))))
    assert (model.predict_states(X, [95], 70).dead < 1e-12).all()


def test_if_follow_up_ends_at_diagnosis_the_ill_die_as_the_healthy_do():
    ill = has_event(Y)
    y = with_ends(np.where(ill, Y["right"], Y["end"]), Y["died"] & ~ill)
    with pytest.warns(NotIdentifiedWarning, match="same rate as the healthy"):
        hazards = ICODEN(**SMALL).fit(X, y).predict_transition_hazards(X, [80, 90])
    assert hazards[1] == pytest.approx(hazards[2])
