"""The reference solver: the ICODEN paper's method, on torchdiffeq's adaptive Dormand-Prince."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus
from torchdiffeq import odeint

from intervalbench.arrays import Curves, Floats
from intervalbench.models.neural.likelihood import interval_nll
from intervalbench.models.neural.objective import Objective, Tensors
from intervalbench.models.neural.ode.network import LARGEST_INPUT, OWN_INPUTS
from intervalbench.models.neural.weights import layers_of

Field = Callable[[Tensor, Tensor], Tensor]
TRAINING_TOLERANCES = {"rtol": 1e-4, "atol": 1e-6}
TIGHT_TOLERANCES = {"rtol": 1e-7, "atol": 1e-8}
ROWS_PER_TIGHT_SOLVE = 256


def hazard(named: Tensors, cumulative: Tensor, time: Tensor, X: Tensor) -> Tensor:
    """f(H, t, x), with or without a leading dimension of folds."""
    *hidden, (last_weight, last_bias) = layers_of(named)
    values = torch.cat([cumulative.clamp_max(LARGEST_INPUT), time, X], dim=-1)
    for weight, bias in hidden:
        values = torch.relu(values @ weight + bias)
    return softplus(values @ last_weight + last_bias)


class ReferenceObjective(Objective):
    """Solves for all endpoints at once, each rescaled to [0, 1], and backpropagates through it."""

    own_inputs = OWN_INPUTS

    def graph_key(self) -> None:
        """An adaptive solve does different work at every step, so it can't be captured."""

    def losses(self, named: Tensors, batch: Tensors) -> Tensor:
        def one(stacked: Tensors, network: int) -> Tensors:
            return {name: tensor[network] for name, tensor in stacked.items()}

        networks = range(len(batch["X"]))
        return torch.stack([self._own_losses(one(named, i), one(batch, i)) for i in networks])

    def integrate(self, field: Field, start: Tensor, named: Tensors) -> Tensor:
        """Solve dH/ds = field(s, H) from s = 0 to 1. A benchmark overrides this method."""
        return odeint(field, start, start.new_tensor([0, 1]), **TRAINING_TOLERANCES)[1]

    def _own_losses(self, named: Tensors, batch: Tensors) -> Tensor:
        X, (bracketed, exact) = batch["X"], batch["kinds"].T
        ends, origin = batch["ends"].T.to(X.dtype), batch["origin"][0].to(X.dtype)
        solved = ends > 0
        solved[2] &= bracketed > 0
        span, repeated = ends[solved][:, None], X[solved.nonzero()[:, 1]]
        try:
            reached = self.integrate(
                lambda s, H: span * hazard(named, H, origin + s * span, repeated),
                torch.zeros_like(span),
                named,
            )
        except AssertionError as error:  # This is how torchdiffeq reports an overflow.
            reason = str(error).partition(":")[0]
            raise FloatingPointError(f"Training diverged: dopri5 stopped with {reason}.") from None
        entry, left, right = torch.zeros_like(ends).masked_scatter(solved, reached)
        within = (right - left).clamp_min(0)
        at_left = hazard(named, left[:, None], origin + ends[1, :, None], X)[:, 0]
        return interval_nll(torch, left - entry, within, at_left, bracketed, exact)


def reference_curves(X: Floats, weights: dict[str, Floats], origin: float) -> Curves:
    """One network's H by a tight solve in double precision, at times since ``origin``."""
    named = {name: torch.tensor(array) for name, array in weights.items()}

    def curves(times: Floats) -> Floats:
        times = np.broadcast_to(times, (len(X), times.shape[-1]))
        blocks = np.array_split(np.arange(len(X)), -(-len(X) // ROWS_PER_TIGHT_SOLVE))
        return np.vstack(
            [
                _tight(named, torch.tensor(X[rows]), torch.tensor(times[rows]), origin)
                for rows in blocks
            ]
        )

    return curves


def _tight(named: Tensors, X: Tensor, times: Tensor, origin: float) -> Floats:
    """Solve through each row's times in order, holding every single row to the tolerance."""
    ordered, order = times.sort(dim=1)
    reached = [torch.zeros_like(ordered[:, :1])]
    spans = ordered.diff(dim=1, prepend=reached[0])
    for start, span in zip((ordered - spans + origin).split(1, 1), spans.split(1, 1), strict=True):
        solution = odeint(
            lambda s, H, start=start, span=span: span * hazard(named, H, start + s * span, X),
            reached[-1],
            times.new_tensor([0, 1]),
            options={"norm": lambda errors: errors.abs().max()},
            **TIGHT_TOLERANCES,
        )
        reached.append(solution[1].maximum(reached[-1]))
    return torch.empty_like(times).scatter_(1, order, torch.cat(reached[1:], dim=1)).numpy()
