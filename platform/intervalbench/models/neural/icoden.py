"""ICODEN: a neural differential equation for the cumulative hazard."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.errors import unknown
from intervalbench.models.neural.estimator import NeuralModel
from intervalbench.models.neural.ode.curves import adaptive_curves
from intervalbench.models.neural.ode.fast import FastObjective
from intervalbench.models.neural.ode.network import Clock, initial_weights
from intervalbench.models.neural.ode.reference import ReferenceObjective, reference_curves
from intervalbench.models.neural.training import Objective
from intervalbench.models.neural.weights import Weights

SOLVERS = ("fast", "dopri5")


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
        ``fast``, or ``dopri5`` for torchdiffeq, which is the reference. Setting it on a fitted
        model changes how the same network's curves are computed.
    device
        Where to train: ``auto``, ``cpu``, ``cuda`` or ``cuda:N``. Prediction uses the CPU.
    random_state
        Seeds the inner split, the first weights and the batches.

    Attributes
    ----------
    weights_
        Each layer's weights and bias, with a leading axis of folds.
    validation_losses_
        The held-out negative log-likelihood after each epoch, as a mean over folds.
    """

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

    def _objective(self, X: Tensor, y: Outcomes, rng: np.random.Generator) -> Objective:
        kind = FastObjective if self._is_fast() else ReferenceObjective
        clock = Clock.of(y)
        self.time_origin_, self.time_unit_ = clock.origin, clock.unit
        initial = initial_weights(X.shape[1], list(self.hidden), self.n_folds, y, clock, rng)
        return kind(Weights(initial, X.device), X, y, clock)

    def _fold_hazards(self, X: Floats, weights: dict[str, Floats]) -> Curves:
        solve = adaptive_curves if self._is_fast() else reference_curves
        curves = solve(X, weights, self.time_origin_)
        return lambda t: curves(t / self.time_unit_)

    def _is_fast(self) -> bool:
        if self.solver not in SOLVERS:
            raise unknown("solver", self.solver, SOLVERS)
        return self.solver == "fast"
