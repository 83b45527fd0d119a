"""ICODEN's solvers, against closed forms and torchdiffeq."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchdiffeq import odeint

import intervalbench as ib
from intervalbench.models import ICODEN
from intervalbench.models.neural.likelihood import Kinds, finite_ends, interval_nll, nll_slopes
from intervalbench.models.neural.ode import fast
from intervalbench.models.neural.ode.curves import adaptive_curves
from intervalbench.models.neural.ode.mesh import ZONES, Mesh
from intervalbench.models.neural.ode.network import Clock
from intervalbench.models.neural.ode.reference import ReferenceObjective, reference_curves
from intervalbench.models.neural.weights import dense_layers

CPU = torch.device("cpu")


def mixed_cohort(n=200, shape=6):
    """Steep hazards, every kind of censoring, and delayed entry in half the rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    time = rng.weibull(shape, n) * np.exp(X[:, 0] / shape)
    entry = time * rng.uniform(0, 0.7, n) * (rng.random(n) < 0.5)
    kind = np.arange(n) % 4
    left = np.select([kind == 0, kind == 1], [time, entry], time * rng.uniform(0.8, 1, n))
    right = np.select([kind == 0, kind == 2], [time, np.inf], time * rng.uniform(1, 1.2, n))
    return X, ib.intervals(left, right, entry)


def trained(epochs, **settings):
    X, y = mixed_cohort()
    model = ICODEN(**{"hidden": (16, 8), "learning_rate": 0.03, "batch_size": 40} | settings)
    trainer = model._trainer(*model._training_rows(X, y, None))
    for _ in range(epochs):
        trainer.train_epoch()
    model.weights_ = trainer.objective.weights.arrays()
    return model, trainer


class FineReference(ReferenceObjective):
    def integrate(self, field, start, named):
        # A solver's error control watches H alone. Its gradient needs short steps too.
        options = {"first_step": 0.005, "max_step": 0.005}
        return odeint(field, start, start.new_tensor([0, 1]), rtol=1e-4, options=options)[1]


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
    losses = interval_nll(before, within, hazard, Kinds.of(y, CPU))
    expected = -np.log([np.exp(-0.5) - np.exp(-0.75), np.exp(-0.5), 2 * np.exp(-0.5)])
    assert losses.tolist() == pytest.approx(expected, abs=1e-6)
    slopes = nll_slopes(within, hazard, Kinds.of(y, CPU))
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


@pytest.mark.parametrize("hidden, n_folds", [((12,), 1), ((16, 8), 2), ((6, 10, 7), 1)])
def test_losses_and_gradients_match_the_reference(hidden, n_folds):
    _, trainer = trained(8, hidden=hidden, n_folds=n_folds)
    ours, (_, y), rows = trainer.objective, mixed_cohort(), trainer.folds.validation[:, :24]
    reference = FineReference(ours.weights, ours._X, y, Clock.of(y))
    reference.differentiate(rows)
    expected = ours.weights.gradient.clone()
    losses = reference.losses(ours.weights.named, rows)
    torch.testing.assert_close(ours.losses(ours.weights.named, rows), losses, atol=5e-3, rtol=1e-3)

    ours.differentiate(rows)
    assert (ours.weights.gradient - expected).norm() < 0.05 * expected.norm()
    ours.use_steps(128)
    ours.differentiate(rows)
    for name, slope in ours.weights.unpack(expected).items():
        found = ours.weights.unpack(ours.weights.gradient)[name]
        assert (found - slope).norm() < 0.03 * slope.norm(), name


def test_a_trained_network_is_solved_to_a_thousandth_in_training_and_in_prediction():
    (model, trainer), (X, y) = trained(25, l1=0), mixed_cohort()
    times = np.hstack([finite_ends(y).T, np.tile([0.5, 1.0, 30.0], (len(y), 1))])
    predicted = model.predict_survival(X, times)
    exact = model.set_params(solver="dopri5").predict_survival(X, times)
    assert 0 < np.abs(predicted - exact).max() < 1e-3

    rows, ours = trainer.folds.training[0], trainer.objective
    sweep = ours.sweep(ours.weights.named, torch.as_tensor(rows[None]))
    found = torch.exp(-torch.cat([sweep.before, sweep.before + sweep.within], dim=2))[0].numpy()
    assert np.abs(found - exact[rows, 1:3] / exact[rows, :1]).max() < 1e-3


def test_an_inaccurate_epoch_is_undone_and_repeated_with_more_steps():
    _, trainer = trained(20)
    updates = trainer._steps.item()
    trainer.objective.use_steps(3)
    trainer.train_epoch()
    assert trainer.objective.step_counts[-1] > 3
    assert trainer._steps.item() == updates + 4


def test_a_fit_that_runs_out_of_steps_is_flagged(monkeypatch):
    model = ICODEN(hidden=(8,), max_epochs=3)
    assert model.fit(*mixed_cohort()).converged_
    monkeypatch.setattr(fast, "MOST_STEPS", fast.FIRST_STEPS)
    monkeypatch.setattr(fast, "AIM", 1e-12)
    monkeypatch.setattr(fast, "TOLERANCE", 2e-12)
    assert not model.fit(*mixed_cohort()).converged_


def test_both_solvers_train_to_the_same_curves():
    X, y = mixed_cohort(100)
    fits = [ICODEN(hidden=(8, 8), max_epochs=5, solver=s).fit(X, y) for s in ("fast", "dopri5")]
    assert fits[0].validation_losses_ == pytest.approx(fits[1].validation_losses_, abs=5e-3)
    first, second = (fit.predict_survival(X[:10], [0.5, 1]) for fit in fits)
    assert first == pytest.approx(second, abs=5e-3)


gaps = st.sampled_from([0.0, 1e-9, 1.0]) | st.floats(1e-4, 1e4)


@given(
    st.lists(st.tuples(gaps, gaps, gaps).filter(lambda g: g[1] + g[2]), min_size=1, max_size=6),
    st.integers(3, 30),
    st.lists(st.floats(0, 1), min_size=ZONES, max_size=ZONES),
)
def test_steps_tile_each_span(rows, count, errors):
    ends = np.cumsum(rows, axis=1).T
    mesh = Mesh(ends, 0.0, 5, CPU)
    mesh.move_cuts(np.array(errors))
    mesh.rebuild(count)
    _, length, before, within, zone = mesh.table.numpy()
    assert length.shape == (count, len(rows))
    assert length.min() >= 0 and zone.min() >= 0 and zone.max() < ZONES
    found = [(length * mask).sum(axis=0) for mask in (1 - before - within, before, within)]
    np.testing.assert_allclose(found, np.diff(ends, axis=0, prepend=0), rtol=1e-5)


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
