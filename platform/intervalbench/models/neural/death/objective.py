"""The loss on PyTorch, for GPUs and stacks. Its gradient comes from autograd."""

from collections.abc import Sequence

import torch
from torch import Tensor

from intervalbench.models.neural.death.equation import (
    PENALISED,
    knot_ratios,
    path_likelihoods,
    run_layers,
    solve,
)
from intervalbench.models.neural.objective import Objective, Tensors
from intervalbench.models.neural.training import TrainingTask


class DeathObjective(Objective):
    """The negative illness-death log-likelihood."""

    def __init__(self, tasks: Sequence[TrainingTask], owners: Tensor) -> None:
        super().__init__(tasks, owners)
        self.unpenalised = tuple(name for name in tasks[0].initial if name != PENALISED)

    def losses(self, named: Tensors, batch: Tensors) -> Tensor:
        log_ratios = run_layers(torch, named, batch["X"], batch["widths"].shape[-1] + 1)[-1]
        ratio, cumulative = solve(torch, knot_ratios(torch, log_ratios, batch), batch)
        return -path_likelihoods(torch, ratio, cumulative, batch)[0]
