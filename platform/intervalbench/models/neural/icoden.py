"""ICODEN: a neural differential equation for the cumulative hazard."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.errors import unknown
from intervalbench.models.neural.estimator import NeuralModel
from intervalbench.models.neural.likelihood import finite_ends
from intervalbench.models.neural.ode.network import MOST_TENSOR_STEPS, Clock, initial_weights
from intervalbench.models.neural.training import Trainer, TrainingTask

if TYPE_CHECKING:
    import torch

    from intervalbench.models.neural.objective import Objective

SOLVERS = ("fast", "tensor", "dopri5")
SMALL_COHORT = 100


class ICODEN(NeuralModel):
    """dH/dt = f(H, t, x) with H(0) = 0, where f is a ReLU network with a Softplus output.

    It assumes neither proportional hazards nor a shape for the baseline.

    Parameters
    ----------
    hidden
        The width of each hidden layer.
    l1
        The loss is the mean negative log-likelihood plus ``l1`` times the sum of absolute weights.
        None is 0.003 up to 1,000 rows, and 3 / rows beyond, so that more data count for more.
    learning_rate, batch_size, max_epochs
        For Adam.
    patience
        Training stops after this many epochs with no better validation loss, and keeps the best.
    n_folds
        1 validates on a single 20% hold-out. More trains a network for each fold of a
        cross-validation, all at once, and averages their survival curves.
    solver
        ``fast`` trains two hidden layers on a CPU with the compiled kernel, and otherwise on
        tensors. ``tensor`` always trains on tensors. ``dopri5`` is torchdiffeq, which is the
        reference: setting it on a fitted model changes how the same network's curves are computed.
    device
        Where to train: ``auto``, ``cpu``, ``cuda`` or ``cuda:N``. ``auto`` takes the compiled
        kernel where it applies, and otherwise a GPU if there is one. Prediction uses the CPU.
    random_state
        Seeds the inner split, the first weights and the batches.

    Attributes
    ----------
    weights_
        Each layer's weights and bias, with a leading axis of folds.
    validation_losses_
        The held-out negative log-likelihood after each epoch, as a mean over folds.
    """

    version = 2
    needs_near_origin = True

    def __init__(
        self,
        hidden: Sequence[int] = (64, 64),
        l1: float | None = None,
        learning_rate: float = 5e-3,
        batch_size: int = 100,
        max_epochs: int = 200,
        patience: int = 10,
        n_folds: int = 1,
        solver: str = "fast",
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.l1 = l1
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.n_folds = n_folds
        self.solver = solver
        self.device = device
        self.random_state = random_state

    def _penalty(self, rows: int) -> float:
        return 3 / max(rows, 1000) if self.l1 is None else super()._penalty(rows)

    def _input_spread(self, n: int, p: int) -> float:
        # Adam moves every weight at one pace, so with more columns than rows the network would
        # memorise them before it had learnt the hazard's shape. Smaller inputs slow that down. A
        # small cohort needs more of this, as it has too few validation rows to notice.
        return min(1.0, math.sqrt(n / max(p, 1)) * min(1.0, n / SMALL_COHORT))

    def _untrained(
        self, n_predictors: int, y: Outcomes, rng: np.random.Generator
    ) -> tuple[dict[str, Floats], dict[str, Floats]]:
        clock = Clock.of(y)
        self.time_origin_, self.time_unit_ = clock.origin, clock.unit
        initial = initial_weights(n_predictors, list(self.hidden), self.n_folds, y, clock, rng)
        ends, origin = finite_ends(y).T / clock.unit, np.full((len(y), 1), clock.origin)
        return initial, {"ends": ends, "origin": origin}

    def _trainer(self, tasks: Sequence[TrainingTask]) -> Trainer:
        if not self._uses_kernel():
            return super()._trainer(tasks)
        from intervalbench.models.neural.ode.kernel.trainer import KernelTrainer

        return KernelTrainer(*tasks)

    def _objective(self) -> type["Objective"]:
        if self.solver == "dopri5":
            from intervalbench.models.neural.ode.reference import ReferenceObjective

            return ReferenceObjective
        from intervalbench.models.neural.ode.tensor.objective import SweepObjective

        return SweepObjective

    def _fold_hazards(self, X: Floats, weights: dict[str, Floats]) -> Curves:
        self._check_solver()
        if self.solver == "dopri5":
            from intervalbench.models.neural.ode.reference import reference_curves as solve
        else:
            from intervalbench.models.neural.ode.kernel.curves import adaptive_curves as solve
        curves = solve(X, weights, self.time_origin_)
        return lambda t: curves(t / self.time_unit_)

    def _uses_kernel(self) -> bool:
        return self.solver == "fast" and len(self.hidden) == 2 and self.device in ("auto", "cpu")

    def _device(self) -> "torch.device | None":
        return None if self._uses_kernel() else super()._device()

    def _stacks(self) -> bool:
        on_a_card = super()._stacks()
        if self.solver == "tensor":
            return not self._has_own_epochs()
        # torchdiffeq takes networks in turn, and one that blew up would stop the others.
        return on_a_card and self.solver != "dopri5"

    def _solver_numbers(self, batch: int, held_out: int, widths: list[int]) -> int:
        if self._uses_kernel():
            return 250_000  # The record of a few rows' steps.
        # Training keeps each unit's value and slope at three nodes a step. The steps themselves,
        # and the sums that are made from them, take some tens of numbers each.
        return MOST_TENSOR_STEPS * (batch * (7 * sum(widths) + 100) + held_out * 40)

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_solver()

    def _check_solver(self) -> None:
        if self.solver not in SOLVERS:
            raise unknown("solver", self.solver, SOLVERS)
