"""The default training path: fixed steps inside an epoch, and error control between epochs."""

import math

import torch
from torch import Tensor

from intervalbench.arrays import Outcomes
from intervalbench.models.neural.likelihood import Kinds, finite_ends, interval_nll, nll_slopes
from intervalbench.models.neural.ode.mesh import ZONES, Mesh
from intervalbench.models.neural.ode.network import Clock
from intervalbench.models.neural.ode.sensitivity import Sensitivity
from intervalbench.models.neural.ode.sweep import Sweep, Workspace
from intervalbench.models.neural.training import Objective
from intervalbench.models.neural.weights import Weights, layers_of

TOLERANCE = 8e-4
"""An epoch is trained again if the estimated error in S passes this for any row of any batch."""
AIM = 3.5e-4
FEWEST_STEPS, FIRST_STEPS, MOST_STEPS = 3, 8, 128


class FastObjective(Objective):
    def __init__(self, weights: Weights, X: Tensor, y: Outcomes, clock: Clock) -> None:
        self.weights, self._X, self._kinds = weights, X, Kinds.of(y, X.device)
        self.mesh = Mesh(finite_ends(y) / clock.unit, clock.origin, FIRST_STEPS, X.device)
        self.plan = self.mesh.table
        self.step_counts: list[int] = []
        self._workspace: Workspace | None = None
        self._row_error, self._zone_errors = X.new_zeros(()), X.new_zeros(ZONES)

    def use_steps(self, count: int) -> None:
        self.mesh.rebuild(count)
        self.plan = self.mesh.table

    def sweep(self, named: dict[str, Tensor], rows: Tensor, keep: Workspace | None = None) -> Sweep:
        return Sweep(layers_of(named), self._X[rows], self.mesh.take(rows), keep)

    @torch.inference_mode()
    def losses(self, named: dict[str, Tensor], rows: Tensor) -> Tensor:
        sweep, kinds = self.sweep(named, rows), self._kinds.take(rows[..., None])
        return interval_nll(sweep.before, sweep.within, sweep.last_hazard, kinds)[..., 0]

    @torch.inference_mode()
    def differentiate(self, rows: Tensor) -> None:
        size = rows.shape[1], self.mesh.count
        if self._workspace is None or self._workspace.size != size:
            self._workspace = Workspace(layers_of(self.weights.named), *size)
        sweep = self.sweep(self.weights.named, rows, self._workspace)
        sensitivity = Sensitivity(sweep, self._workspace)
        squares = sensitivity.step_errors().square_()
        # Errors of unknown sign add in squares.
        torch.maximum(self._row_error, squares.sum(dim=1).amax().sqrt_(), out=self._row_error)
        zones, by_step = sweep.steps.zone.long(), squares.amax(dim=0).sqrt_()
        self._zone_errors.scatter_reduce_(0, zones.flatten(), by_step.flatten(), "amax")
        slopes = nll_slopes(sweep.within, sweep.last_hazard, self._kinds.take(rows[..., None]))
        self.weights.set_gradient(sensitivity.gradient(*slopes))

    def accepts_epoch(self) -> bool:
        error, count = self._row_error.item(), self.mesh.count
        if not math.isfinite(error):
            raise FloatingPointError(
                "Training diverged: the hazard overflowed. Lower learning_rate."
            )
        self.mesh.move_cuts(self._zone_errors.double().cpu().numpy())
        self.use_steps(_next_count(count, error))
        self._row_error.zero_()
        self._zone_errors.zero_()
        if error > TOLERANCE and count < MOST_STEPS:
            return False
        self.step_counts.append(count)
        self.accurate &= error <= TOLERANCE
        return True


def _next_count(count: int, error: float) -> int:
    if AIM / 2 < error < AIM * 1.25:
        return count
    # ReLU's kinks leave the error falling only a little faster than the square of the step.
    wanted = math.ceil(count * min(max((error / AIM) ** 0.4, 0.75), 3.0))
    return min(max(wanted, FEWEST_STEPS), MOST_STEPS)
