"""ICODEN's loss on tensors: fixed steps inside an epoch, and error control between epochs."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.models.neural.likelihood import interval_nll, nll_slopes
from intervalbench.models.neural.objective import Objective, Tensors
from intervalbench.models.neural.ode.network import MOST_TENSOR_STEPS, OWN_INPUTS
from intervalbench.models.neural.ode.tensor.mesh import ZONES, Mesh, first_cuts
from intervalbench.models.neural.ode.tensor.sensitivity import Sensitivity
from intervalbench.models.neural.ode.tensor.sweep import Activations, Sweep
from intervalbench.models.neural.training import TrainingTask
from intervalbench.models.neural.weights import layers_of

TOLERANCE = 8e-4
"""An epoch is trained again if the estimated error in S passes this for any row of any batch."""
AIM = 3.5e-4
"""The error in S that the number of steps is adjusted toward after each epoch."""
FEWEST_STEPS, FIRST_STEPS, MOST_STEPS = 3, 8, MOST_TENSOR_STEPS
# The largest number of steps among several tasks changes in most epochs. A few spare steps avoid
# capturing a new CUDA graph each time.
HEADROOM = 1.15


class SweepObjective(Objective):
    """ICODEN's loss and gradient from a Runge-Kutta sweep.

    Each task has its own number of steps. ``n_steps`` is the number that a sweep takes, which is
    enough for every task.
    """

    own_inputs = OWN_INPUTS

    def __init__(self, tasks: Sequence[TrainingTask], owners: Tensor) -> None:
        super().__init__(tasks, owners)
        cuts = np.array([first_cuts(task.outcomes["ends"]) for task in tasks])
        self.mesh = Mesh(torch.as_tensor(cuts, device=owners.device)[owners], FIRST_STEPS)
        self.n_steps, self._n_tasks = FIRST_STEPS, len(tasks)
        self._workspace: Activations | None = None
        # The epoch's largest error of a step in each zone, and then of a whole row.
        self._errors = torch.zeros(
            len(owners), ZONES + 1, dtype=torch.float64, device=owners.device
        )

    def graph_key(self) -> int:
        return self.n_steps

    def use_steps(self, counts: Integers) -> None:
        """Set each network's number of steps."""
        self.mesh.counts.copy_(torch.as_tensor(counts))
        most, headroom = int(counts.max()), HEADROOM if self._n_tasks > 1 else 1
        if not most <= self.n_steps <= most * headroom**2:
            self.n_steps = max(most, min(math.floor(most * headroom), MOST_STEPS))

    def sweep(self, named: Tensors, batch: Tensors, keep: Activations | None = None) -> Sweep:
        """Solve the equation for a batch, storing the activations in ``keep`` if it is given."""
        steps = self.mesh.lay_out(batch["ends"], batch["origin"], self.n_steps, batch["X"].dtype)
        return Sweep(layers_of(named), batch["X"], steps, keep)

    @torch.inference_mode()
    def losses(self, named: Tensors, batch: Tensors) -> Tensor:
        sweep, kinds = self.sweep(named, batch), batch["kinds"].split(1, dim=2)
        return interval_nll(torch, sweep.before, sweep.within, sweep.last_hazard, *kinds)[..., 0]

    @torch.inference_mode()
    def gradient(self, named: Tensors, batch: Tensors, shares: Tensor) -> Tensors:
        size = *shares.shape, self.n_steps
        if self._workspace is None or self._workspace.size != size:
            self._workspace = None  # The old memory is freed before the new is taken.
            self._workspace = Activations(layers_of(named), *size[1:])
        sweep, shares = self.sweep(named, batch, self._workspace), shares[..., None]
        sensitivity = Sensitivity(sweep, self._workspace)
        self._note_errors(sensitivity.step_errors().masked_fill_(shares == 0, 0), sweep.steps.zone)
        slopes = nll_slopes(torch, sweep.within, sweep.last_hazard, *batch["kinds"].split(1, dim=2))
        return sensitivity.gradient(*slopes, shares)

    def review_epoch(self) -> tuple[Mask, Mask]:
        # A network that has overflowed needs no more steps: its validation loss will end it.
        own = self._errors.nan_to_num(nan=0, posinf=0)
        by_task = own.new_zeros(self._n_tasks, ZONES + 1)
        by_task.scatter_reduce_(0, self.owners[:, None].expand_as(own), own, "amax")
        errors = by_task[self.owners]
        self._errors.zero_()
        self.mesh.move_cuts(errors[:, :ZONES])
        error, counts = errors[:, ZONES].cpu().numpy(), self.mesh.counts.cpu().numpy().copy()
        self.use_steps(_next_counts(counts, error))
        return (error <= TOLERANCE) | (counts >= MOST_STEPS), error <= TOLERANCE

    def keep(self, networks: Tensor) -> None:
        super().keep(networks)
        self.mesh.keep(networks)
        self._errors = self._errors[networks]
        self.use_steps(self.mesh.counts.cpu().numpy())

    def _note_errors(self, step_errors: Tensor, zones: Tensor) -> None:
        squares = step_errors.square_()[..., 0]
        # The steps' errors have unknown signs, so they are combined as a root sum of squares.
        by_row = squares.sum(dim=1).amax(dim=(0, 2)).sqrt_()
        self._errors[:, ZONES].clamp_min_(by_row)
        by_step = squares.amax(dim=0).sqrt_().transpose(0, 1).flatten(1).double()
        self._errors.scatter_reduce_(1, zones.transpose(0, 1).flatten(1).long(), by_step, "amax")


def _next_counts(counts: Integers, errors: Floats) -> Integers:
    # ReLU's kinks leave the error falling only a little faster than the square of the step.
    wanted = np.ceil(counts * np.clip((errors / AIM) ** 0.4, 0.75, 3.0)).astype(int)
    close_enough = (errors > AIM / 2) & (errors < AIM * 1.25)
    return np.where(close_enough, counts, wanted.clip(FEWEST_STEPS, MOST_STEPS))
