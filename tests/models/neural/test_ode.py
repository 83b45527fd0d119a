"""ICODEN's solvers, against closed forms and torchdiffeq."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchdiffeq import odeint

import intervalbench as ib
from intervalbench.errors import InputError
from intervalbench.models import ICODEN
from intervalbench.models.neural.likelihood import (
    event_kinds,
    finite_ends,
    interval_nll,
    nll_slopes,
)
from intervalbench.models.neural.ode.kernel import trainer as kernel
from intervalbench.models.neural.ode.kernel.curves import adaptive_curves
from intervalbench.models.neural.ode.reference import ReferenceObjective, reference_curves
from intervalbench.models.neural.ode.tensor import objective as tensor
from intervalbench.models.neural.ode.tensor.mesh import ZONES, Mesh, first_cuts
from intervalbench.models.neural.stack import NetworkStack
from intervalbench.models.neural.weights import dense_layers
from neural_cases import mixed_cohort, task_for

CPU = torch.device("cpu")
X, Y = mixed_cohort()


def named(trainer, task, flat):
    on_tensors = isinstance(trainer, NetworkStack)
    return trainer.layout.read(flat, like=task.initial) if on_tensors else trainer.named(flat)


def trained(epochs, **settings):
    """A model with its last epoch's weights, its task, and its trainer."""
    defaults = {"hidden": (16, 8), "learning_rate": 0.03, "batch_size": 40, "device": "cpu"}
    model = ICODEN(patience=100, **defaults | {"n_folds": 1} | settings)
    task = task_for(model, X, Y)
    trainer = model._trainer([task])
    while len(task.history.losses) < epochs:
        assert not task.history.ended
        trainer.advance()
    model.weights_ = named(trainer, task, np.asarray(trainer.weights))
    return model, task, trainer


class FineReference(ReferenceObjective):
    def integrate(self, field, start, named):
        # A solver's error control watches H alone. Its gradient needs short steps too.
        options = {"first_step": 0.005, "max_step": 0.005}
        return odeint(field, start, start.new_tensor([0, 1]), rtol=1e-4, options=options)[1]


def losses_and_gradient(trainer, task, rows):
    if isinstance(trainer, NetworkStack):
        rows = torch.as_tensor(rows)
        losses, gradient = trainer.losses(rows).numpy(), trainer.gradient(rows).numpy()
    else:
        losses = np.array([trainer.losses(*each) for each in enumerate(rows)])
        gradient = np.array([trainer.differentiate(*each).copy() for each in enumerate(rows)])
    return losses, named(trainer, task, gradient)


def one_unit(by_cumulative, by_time, bias):
    """A network whose hazard is softplus(relu(by_cumulative H + by_time t + bias))."""
    first = np.array([[by_cumulative], [by_time], [0.0]])
    return {
        "weight0": first,
        "bias0": np.array([[bias]], dtype=float),
        "weight1": np.ones((1, 1)),
        "bias1": np.zeros((1, 1)),
    }


def test_the_likelihood_by_hand():
    y = ib.intervals([1, 1, 1], [2, np.inf, 1])
    before, within, hazard = (torch.full((3,), x, requires_grad=True) for x in (0.5, 0.25, 2.0))
    kinds = torch.as_tensor(event_kinds(y)).T
    losses = interval_nll(torch, before, within, hazard, *kinds)
    expected = -np.log([np.exp(-0.5) - np.exp(-0.75), np.exp(-0.5), 2 * np.exp(-0.5)])
    assert losses.tolist() == pytest.approx(expected, abs=1e-6)
    assert interval_nll(np, 0.5, 0.25, 2.0, *event_kinds(y).T) == pytest.approx(expected, abs=1e-6)
    slopes = nll_slopes(torch, within, hazard, *kinds)
    torch.testing.assert_close(slopes, torch.autograd.grad(losses.sum(), [within, hazard]))


@pytest.mark.parametrize("solve", [adaptive_curves, reference_curves])
def test_curves_match_closed_forms(solve):
    # Past 30, Softplus is the identity.
    X, times = np.zeros((1, 1)), np.linspace(0, 0.02, 9)[None]
    assert solve(X, one_unit(0, 0, 0), 0)(times) == pytest.approx(np.log(2) * times)
    ramp = solve(X, one_unit(0, 5000, 30), 0)(times)
    assert ramp == pytest.approx(30 * times + 2500 * times**2, rel=1e-5)
    explosion = solve(X, one_unit(200, 0, 30), 0)(times)
    assert explosion == pytest.approx(30 / 200 * np.expm1(200 * times), rel=1e-3)


@pytest.mark.parametrize("output", [-40, -24, -23.99, -3.3, 0, 0.71, 23.99, 24, 500])
def test_a_constant_output_gives_the_hazard_that_softplus_does(output):
    weights = one_unit(0, 0, 0) | {"bias1": np.array([[output]], dtype=np.float32)}
    found = adaptive_curves(np.zeros((1, 1)), weights, 0)(np.ones((1, 1)))
    assert found.item() == pytest.approx(np.logaddexp(0, weights["bias1"].item()), rel=1e-7, abs=0)


def test_layers_that_do_not_fit_together_never_reach_the_compiled_code():
    weights = {
        name: w[0] for name, w in dense_layers([3, 90, 4, 1], 1, np.random.default_rng(0)).items()
    }
    with pytest.raises(InputError, match="damaged"):
        adaptive_curves(np.ones((1, 1)), weights | {"weight1": weights["weight1"][:2]}, 0)


@pytest.mark.parametrize("hidden", [(5,), (140, 17), (20, 73, 7, 18)])
def test_prediction_matches_the_reference_at_any_depth(hidden):
    rng = np.random.default_rng(0)
    weights = {name: 2 * w[0] for name, w in dense_layers([5, *hidden, 1], 1, rng).items()}
    rows, times = rng.normal(size=(6, 3)), rng.uniform(0, 5, (6, 2))
    ours, exact = (f(rows, weights, -2.0)(times) for f in (adaptive_curves, reference_curves))
    assert ours == pytest.approx(exact, rel=1e-3)


@pytest.mark.parametrize(
    "solver, hidden, n_folds",
    [("fast", (70, 81), 2), ("tensor", (12,), 1), ("tensor", (16, 8), 2), ("fast", (6, 10, 7), 1)],
)
def test_losses_and_gradients_match_the_reference(solver, hidden, n_folds, monkeypatch):
    model, task, trainer = trained(8, solver=solver, hidden=hidden, n_folds=n_folds, recipe="paper")
    rows = task.folds.validation[:, :24].copy()
    reference = NetworkStack([replace(task, initial=model.weights_)], FineReference, CPU)
    exact_losses, exact = losses_and_gradient(reference, task, rows)
    losses, gradient = losses_and_gradient(trainer, task, rows)
    np.testing.assert_allclose(losses, exact_losses, atol=5e-3, rtol=1e-3)
    gaps = [np.linalg.norm(gradient[name] - exact[name]) for name in exact]
    sizes = [np.linalg.norm(slope) for slope in exact.values()]
    assert np.linalg.norm(gaps) < 0.05 * np.linalg.norm(sizes)

    if isinstance(trainer, NetworkStack):
        trainer.objective.use_steps(np.full(n_folds, 128))
    monkeypatch.setattr(kernel, "TOLERANCE", 1e-6)
    _, gradient = losses_and_gradient(trainer, task, rows)
    for name, slope in exact.items():
        assert np.linalg.norm(gradient[name] - slope) < 0.03 * np.linalg.norm(slope), name


@pytest.mark.parametrize("solver", ["fast", "tensor"])
def test_a_trained_network_is_solved_to_a_thousandth_in_training_and_in_prediction(solver):
    model, task, trainer = trained(25, l1=0, solver=solver)
    times = np.hstack([finite_ends(Y).T, np.tile([0.5, 1.0, 30.0], (len(Y), 1))])
    predicted = model.predict_survival(X, times)
    exact = model.set_params(solver="dopri5").predict_survival(X, times)
    assert 0 < np.abs(predicted - exact).max() < 1e-3

    rows = task.folds.training[0]
    if solver == "fast":
        before, within, _ = trainer.solve(0, rows)
    else:
        batch = trainer.table.take(torch.as_tensor(rows[None]))
        sweep = trainer.objective.sweep(trainer.named, batch)
        before, within = sweep.before.numpy().ravel(), sweep.within.numpy().ravel()
    found = np.exp(-np.column_stack([before, before + within]))
    assert np.abs(found - exact[rows, 1:3] / exact[rows, :1]).max() < 1e-3


def test_an_inaccurate_epoch_is_undone_and_repeated_with_more_steps():
    _, task, trainer = trained(12, solver="tensor")
    updates, weights = trainer._updates.item(), trainer.weights.clone()
    trainer.objective.use_steps(np.array([3]))
    trainer.advance()
    assert len(task.history.losses) == 12 and torch.equal(trainer.weights, weights)
    assert trainer.objective.n_steps > 3
    while len(task.history.losses) == 12:
        trainer.advance()
    assert trainer._updates.item() == updates + 5


@pytest.mark.parametrize("solver, path", [("fast", kernel), ("tensor", tensor)])
def test_a_fit_that_runs_out_of_steps_is_flagged(solver, path, monkeypatch):
    model = ICODEN(hidden=(8, 8), max_epochs=3, n_folds=1, solver=solver)
    losses = model.fit(X, Y).validation_losses_
    assert model.converged_
    monkeypatch.setattr(path, "MOST_STEPS", 8)
    monkeypatch.setattr(path, "TOLERANCE", 2e-12)
    monkeypatch.setattr(tensor, "AIM", 1e-12)
    assert not model.fit(X, Y).converged_
    # Its few steps still reach every row's ends.
    assert model.validation_losses_ == pytest.approx(losses, abs=0.02)


@pytest.mark.parametrize("recipe, gap", [("paper", 5e-3), ("standard", 1e-2)])
def test_every_solver_trains_to_the_same_curves(recipe, gap):
    X, y = mixed_cohort(100)
    reference, *fits = (
        ICODEN(hidden=(8, 8), max_epochs=2, n_folds=1, solver=solver, recipe=recipe).fit(X, y)
        for solver in ("dopri5", "fast", "tensor")
    )
    curves = reference.predict_survival(X[:10], [0.5, 1])
    for fit in fits:
        assert fit.validation_losses_ == pytest.approx(reference.validation_losses_, abs=5e-3)
        assert fit.predict_survival(X[:10], [0.5, 1]) == pytest.approx(curves, abs=gap)


def test_another_process_neither_compiles_the_kernel_nor_imports_torch():
    ICODEN(max_epochs=1).fit(X, Y).predict_median(X)
    code = """
import sys
from numba.core import event
import intervalbench as ib
from intervalbench.errors import InputError
from intervalbench.models import ICODEN

cohort = ib.simulate("s1", n=50)
with event.install_recorder("numba:compile") as compiling:
    model = ICODEN(hidden=(20, 70), n_folds=2, max_epochs=1)
    pack = ICODEN.pack([(model, cohort.X, cohort.y, None)])
    while pack.live:
        pack.step()
    model.fit(cohort.X, cohort.y).score(cohort.X, cohort.y)
assert not compiling.buffer and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


gaps = st.sampled_from([0.0, 1e-9, 1.0]) | st.floats(1e-4, 1e4)


@given(
    st.lists(st.tuples(gaps, gaps, gaps).filter(lambda g: g[1] + g[2]), min_size=1, max_size=6),
    st.integers(3, 30),
    st.lists(st.floats(0, 1), min_size=ZONES, max_size=ZONES),
)
def test_steps_tile_each_span(rows, count, errors):
    ends = np.cumsum(rows, axis=1)
    mesh = Mesh(torch.as_tensor(first_cuts(ends)[None]), count)
    mesh.move_cuts(torch.tensor([errors], dtype=torch.float64))
    steps = mesh.lay_out(torch.as_tensor(ends[None]), torch.zeros(1), count + 2, torch.float32)
    _, length, before, within, zone = (field[:, 0, :, 0].numpy() for field in steps)
    assert length.shape == (count + 2, len(rows)) and not length[count:].any()
    assert length.min() >= 0 and zone.min() >= 0 and zone.max() < ZONES
    found = [(length * mask).sum(axis=0) for mask in (1 - before - within, before, within)]
    np.testing.assert_allclose(found, np.diff(ends.T, axis=0, prepend=0), rtol=1e-5)


@given(st.integers(0, 1000), st.floats(0.1, 8))
def test_any_network_gives_rising_curves_that_ignore_the_other_rows_and_times(seed, gain):
    rng = np.random.default_rng(seed)
    weights = {name: gain * w[0] for name, w in dense_layers([4, 7, 5, 1], 1, rng).items()}
    X, times = rng.normal(size=(3, 2)), np.append(0, np.geomspace(1e-6, 1e12, 400))[None]
    H = adaptive_curves(X, weights, -2.0)(times)
    assert np.isfinite(H).all() and not H[:, 0].any() and (np.diff(H) >= 0).all()
    some = rng.permutation(401)[:5]
    alone = adaptive_curves(X[1:2], weights, -2.0)(times[:, some])
    np.testing.assert_allclose(alone, H[1:2, some], rtol=1e-9)
