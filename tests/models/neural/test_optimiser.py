"""The one optimiser, on tensors and in the kernel, against PyTorch's own."""

import numpy as np
import pytest
import torch

from intervalbench.models.neural.ode.kernel.trainer import _update
from intervalbench.models.neural.optimiser import adam_rates, adam_update


def on_tensors(weights, mean, square, gradient, learning_rate, l1, updates, moving=1.0):
    *state, gradient, l1 = map(torch.as_tensor, (weights, mean, square, gradient, l1))
    rates = adam_rates(
        torch, learning_rate, torch.tensor(updates).double(), gradient.norm(), moving
    )
    adam_update(torch, *state, gradient, l1, rates)


@pytest.mark.parametrize("update", [on_tensors, _update])
def test_updates_match_torchs_adam_with_clipping_and_a_penalty(update):
    rng = np.random.default_rng(0)
    state = np.zeros((3, 32), dtype=np.float32)
    state[0, 1:] = rng.normal(size=31)
    theirs = torch.tensor(state[0], requires_grad=True)
    adam = torch.optim.Adam([theirs], lr=0.02)
    for updates, size in enumerate([0.1, 30, 1e-6, 1, 0, 1e4], start=1):
        gradient = (size * rng.normal(size=32)).astype(np.float32)
        theirs.grad = torch.tensor(gradient)
        torch.nn.utils.clip_grad_norm_(theirs, 5.0)
        (0.01 * theirs.abs().sum()).backward()
        adam.step()
        update(*state, gradient, 0.02, np.full_like(gradient, 0.01), updates)
        assert state[0] == pytest.approx(theirs.tolist(), abs=1e-6)


def test_a_network_that_sits_out_a_step_keeps_its_weights_and_moments():
    state = np.random.default_rng(0).random((4, 8))
    before = state[:3].copy()
    on_tensors(*state, 0.02, 0.01, 3, moving=0.0)
    assert np.array_equal(state[:3], before)
