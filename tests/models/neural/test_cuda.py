"""A real card against the CPU. These tests skip where there is none."""

import numpy as np
import pytest
import torch
from sklearn.base import clone

import intervalbench as ib
from intervalbench.models import ICODEN, BPNet
from intervalbench.models.neural import estimator
from neural_cases import mixed_cohort, trainer_for

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
CARD = "cuda"
X, Y = mixed_cohort()
MODELS = [ICODEN(solver="tensor"), ICODEN(solver="tensor", hidden=(9, 12, 7)), BPNet()]


def on(device, model, **settings):
    return clone(model).set_params(**{"max_epochs": 5, "batch_size": 20} | settings, device=device)


@pytest.mark.parametrize("model", MODELS)
def test_losses_and_gradients_match_the_cpus(model):
    stacks = [trainer_for(on(device, model, n_folds=2), X, Y) for device in (CARD, "cpu")]
    for method in ("losses", "gradient"):
        card, cpu = (getattr(stack, method)(stack.batches()[0]).cpu() for stack in stacks)
        assert (card - cpu).norm() < 1e-3 * cpu.norm()


@pytest.mark.parametrize("model", MODELS)
def test_a_pack_trains_each_trial_as_the_cpu_does_alone(model, monkeypatch):
    # Training magnifies rounding, so double precision is needed to show that nothing else differs.
    monkeypatch.setattr(estimator, "PRECISION", np.float64)
    changes = [{}, {"learning_rate": 0.05}, {"l1": 0.01, "max_epochs": 2}, {"n_folds": 2}]
    packed = [on(CARD, model, **change) for change in [*changes, {"learning_rate": 1e200}]]
    pack, last = model.pack([(each, X, Y, None) for each in packed]), {}
    while pack.live:
        last |= pack.step()
    assert isinstance(last.pop(len(changes)), FloatingPointError)
    assert list(last.values()) == [None] * len(changes)
    for each, change in zip(packed, changes, strict=False):
        alone = on("cpu", model, **change).fit(X, Y)
        assert each.validation_losses_ == pytest.approx(alone.validation_losses_, abs=1e-6)


def test_a_pack_with_deaths_trains_each_trial_as_the_cpu_does_alone(monkeypatch):
    monkeypatch.setattr(estimator, "PRECISION", np.float64)
    cohort = ib.simulate("death-nonlinear", n=300, p=6)
    changes = [{}, {"hidden": (40, 50)}, {"l1": 0.01, "max_epochs": 2}, {"n_folds": 2}]
    packed = [on(CARD, ICODEN(), **change) for change in changes]
    pack = ICODEN.pack([(each, cohort.X, cohort.y, None) for each in packed])
    while pack.live:
        assert not any(isinstance(each, Exception) for each in pack.step().values())
    for each, change in zip(packed, changes, strict=True):
        alone = on("cpu", ICODEN(), **change).fit(cohort.X, cohort.y)
        assert each.validation_losses_ == pytest.approx(alone.validation_losses_, abs=1e-6)


def test_a_fit_agrees_with_the_cpus_kernel_and_predicts_on_the_cpu():
    card, kernel = on(CARD, ICODEN()).fit(X, Y), on("cpu", ICODEN()).fit(X, Y)
    assert card.validation_losses_ == pytest.approx(kernel.validation_losses_, abs=0.02)
    curves = [model.predict_survival(X, [0.8, 1.0]) for model in (card, kernel)]
    assert np.abs(curves[0] - curves[1]).mean() < 0.01


def test_a_stack_stays_within_its_estimate_of_memory():
    # cuBLAS sets memory aside at its first use, however small the pack.
    on(CARD, MODELS[0], max_epochs=1).fit(X, Y)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    models = [on(CARD, MODELS[0], batch_size=100, random_state=seed) for seed in range(64)]
    pack = ICODEN.pack([(model, X, Y, None) for model in models])
    while pack.live:
        pack.step()
    estimate = sum(model.pack_bytes(*X.shape) for model in models)
    assert torch.cuda.max_memory_allocated() - before < estimate
