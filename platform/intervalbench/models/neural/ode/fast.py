"""The default training path: fixed steps inside an epoch, and error control between epochs."""


import torch
from torch import Tensor

from intervalbench.arrays import Outcomes
from intervalbench.models.neural.likelihood import Kinds, finite_ends, interval_nll, nll_slopes
from intervalbench.models.neural.ode.mesh import Mesh
from intervalbench.models.neural.ode.network import Clock
from intervalbench.models.neural.ode.sweeps import Sweep
from intervalbench.models.neural.training import Objective
from intervalbench.models.neural.weights import Weights, layers_of

TOLERANCE = 5e-4
STEP_COUNTS = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)


class FastObjective(Objective):
    plan: Mesh

    def __init__(self, weights: Weights, X: Tensor, y: Outcomes, clock: Clock) -> None:
        self.weights, self._X, self._kinds = weights, X, Kinds.of(y, X.device)
        self._ends, self._origin = finite_ends(y) / clock.unit, clock.origin
        self._meshes: dict[int, Mesh] = {}
        self._level = 2
        self.plan = self._mesh(self._level)

    def losses(self, named: dict[str, Tensor], rows: Tensor) -> Tensor:
        return self._losses(self._sweep(named, rows, self.plan), rows)

    @torch.inference_mode()
    def differentiate(self, rows: Tensor) -> None:
        sweep = self._sweep(self.weights.named, rows, self.plan, keep_nodes=True)
        slopes = nll_slopes(sweep.within, sweep.last_hazard, self._kinds.take(rows[..., None]))
        self.weights.set_gradient(sweep.gradient(*slopes))

    @torch.inference_mode()
    def validate(self, rows: Tensor) -> Tensor:
        while True:
            coarse, fine = (
                self._sweep(self.weights.named, rows, self._mesh(level))
                for level in (self._level - 2, self._level)
            )
            self.error = (_survival(fine) - _survival(coarse)).abs().max().item() / 3
            if not self.error > TOLERANCE or self._level == len(STEP_COUNTS) - 1:
                break
            self._level += 1
        if self.error < TOLERANCE / 4 and self._level > 2:
            self._level -= 1
        self.plan = self._mesh(self._level)
        return self._losses(fine, rows)

    def _mesh(self, level: int) -> Mesh:
        if level not in self._meshes:
            self._meshes[level] = Mesh(self._ends, self._origin, STEP_COUNTS[level], self._X.device)
        return self._meshes[level]

    def _sweep(
        self, named: dict[str, Tensor], rows: Tensor, mesh: Mesh, keep_nodes: bool = False
    ) -> Sweep:
        return Sweep(layers_of(named), self._X[rows], mesh.take(rows), keep_nodes)

    def _losses(self, sweep: Sweep, rows: Tensor) -> Tensor:
        kinds = self._kinds.take(rows[..., None])
        return interval_nll(sweep.before, sweep.within, sweep.last_hazard, kinds)[..., 0]


def _survival(sweep: Sweep) -> Tensor:
    """S at left and at right, given entry."""
    return torch.exp(-torch.stack([sweep.before, sweep.before + sweep.within]))
