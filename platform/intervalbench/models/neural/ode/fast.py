"""The default training path: fixed steps inside an epoch, and error control between epochs."""

import math

import torch
from torch import Tensor

from intervalbench.arrays import Outcomes
from intervalbench.models.neural.likelihood import Kinds, finite_ends, interval_nll, nll_slopes
from intervalbench.models.neural.ode.mesh import Mesh
from intervalbench.models.neural.ode.network import Clock
from intervalbench.models.neural.ode.sweep import Sensitivity, Sweep
from intervalbench.models.neural.training import Objective
from intervalbench.models.neural.weights import Weights, layers_of

TOLERANCE = 7e-4
"""An epoch is trained again if the estimated error in S passes this for any row of any batch."""
AIM = TOLERANCE / 2
FEWEST_STEPS, FIRST_STEPS, MOST_STEPS = 3, 8, 128


class FastObjective(Objective):
    plan: Mesh

    def __init__(self, weights: Weights, X: Tensor, y: Outcomes, clock: Clock) -> None:
        self.weights, self._X, self._kinds = weights, X, Kinds.of(y, X.device)
        self._ends, self._origin = finite_ends(y) / clock.unit, clock.origin
        self._largest_error = X.new_zeros(())
        self.errors: list[float] = []
        self.use_steps(FIRST_STEPS)

    def use_steps(self, count: int) -> None:
        self.plan = Mesh(self._ends, self._origin, count, self._X.device)

    def sweep(self, named: dict[str, Tensor], rows: Tensor, keep_nodes: bool = False) -> Sweep:
        return Sweep(layers_of(named), self._X[rows], self.plan.take(rows), keep_nodes)

    @torch.inference_mode()
    def losses(self, named: dict[str, Tensor], rows: Tensor) -> Tensor:
        sweep, kinds = self.sweep(named, rows), self._kinds.take(rows[..., None])
        return interval_nll(sweep.before, sweep.within, sweep.last_hazard, kinds)[..., 0]

    @torch.inference_mode()
    def differentiate(self, rows: Tensor) -> None:
        sweep = self.sweep(self.weights.named, rows, keep_nodes=True)
        sensitivity = Sensitivity(sweep)
        torch.maximum(self._largest_error, sensitivity.error(), out=self._largest_error)
        slopes = nll_slopes(sweep.within, sweep.last_hazard, self._kinds.take(rows[..., None]))
        self.weights.set_gradient(sensitivity.gradient(*slopes))

    def accepts_epoch(self) -> bool:
        error, count = self._largest_error.item(), self.plan.count
        self._largest_error.zero_()
        if math.isnan(error):
            return True  # The weights have diverged, which the validation loss will show.
        if not AIM / 2 < error < (AIM + TOLERANCE) / 2:
            # ReLU's kinks leave the error falling only a little faster than the step's square.
            wanted = math.ceil(count * min(max((error / AIM) ** 0.4, 0.5), 4.0))
            wanted = min(max(wanted, FEWEST_STEPS), MOST_STEPS)
            if wanted != count:
                self.use_steps(wanted)
        if error > TOLERANCE and count < MOST_STEPS:
            return False
        self.errors.append(error)
        return True
