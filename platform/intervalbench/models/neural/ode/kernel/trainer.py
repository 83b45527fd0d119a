"""Training a network with two hidden layers on the compiled kernel."""

import numpy as np

from intervalbench.arrays import Floats, Integers
from intervalbench.models.neural import optimiser
from intervalbench.models.neural.likelihood import interval_nll
from intervalbench.models.neural.ode.kernel.backward import gradient_sums_for
from intervalbench.models.neural.ode.kernel.batch import solve_batch
from intervalbench.models.neural.ode.kernel.compiling import compiled, inner
from intervalbench.models.neural.ode.kernel.forward import step_log_for
from intervalbench.models.neural.ode.kernel.solver import Network, workspace_for
from intervalbench.models.neural.ode.kernel.vectors import aligned_zeros, padded
from intervalbench.models.neural.sparsity import shrink_predictors
from intervalbench.models.neural.training import TrainingTask, validation_losses
from intervalbench.models.neural.weights import WeightLayout

MOST_STEPS = 512
TOLERANCE = 2e-4
"""The limit on each step's relative error in H.

It keeps the error in S under 2e-4 for 999 rows in 1,000. The aim is 1e-3, and the margin is for
steps whose error estimate is small by chance.
"""
_adam_rates, _adam_update = inner(optimiser.adam_rates), inner(optimiser.adam_update)


class KernelTrainer:
    """Trains one task on the compiled kernel, one fold after another."""

    def __init__(self, task: TrainingTask) -> None:
        self.task = task
        # The solver's weights are padded to whole vectors. The predictors' have no need to be.
        self._initial = _split(task.initial)
        (_, first, second), predictors = task.initial["weight1"].shape, task.X.shape[1]
        self._layout = WeightLayout(
            {"first": (2, padded(first))}
            | {"weight1": (first, padded(second)), "bias1": (1, padded(second))}
            | {"weight2": (padded(second), 1), "bias2": (1, 1)}
            | {"predictors": (predictors, first), "bias0": (1, first)}
        )
        shape = len(task.folds), padded(self._layout.size)
        self.weights, self._mean, self._square, self._best = aligned_zeros(4, *shape)
        self._layout.write(self._initial, self.weights)
        self._gradient = aligned_zeros(shape[1])
        self._predictors = self._layout.views(self.weights)["predictors"]
        self._l1 = aligned_zeros(shape[1])
        self._l1[:] = task.l1
        if task.sparsity:
            self._layout.views(self._l1[None])["predictors"][:] = 0
        self._updates = 0
        self._networks = [self._parts(fold) for fold in self.weights]
        gradient, self._by_predictor, self._by_bias = self._parts(self._gradient)
        self._outcomes = np.column_stack([task.outcomes[k] for k in ("ends", "kinds")])
        self._drives = aligned_zeros(0, padded(first))
        self._work = workspace_for(gradient, float(task.outcomes["origin"][0, 0]), MOST_STEPS)
        self._log, self._back = step_log_for(MOST_STEPS), gradient_sums_for(gradient, rows=0)
        self._accurate = True
        task.history.untrained = self.validation_loss()

    # A network that overflows is reported by the stopping rule.
    @np.errstate(over="ignore", invalid="ignore")
    def advance(self) -> None:
        """Train for one epoch, and record it in the task's history."""
        task, history = self.task, self.task.history
        self._accurate = True
        batches = task.folds.batches(task.batch_size, task.rng)
        for fold, state in enumerate(zip(self.weights, self._mean, self._square, strict=True)):
            for updates, rows in enumerate(batches[:, fold], start=self._updates + 1):
                gradient = self.differentiate(fold, rows)
                _update(*state, gradient, task.learning_rate, self._l1, updates)
        self._updates += len(batches)
        if task.sparsity:
            shrink_predictors(self._predictors, *task.sparsity)
        if history.record(self.validation_loss(), self._accurate):
            self._best[:] = self.weights
        if history.ended:
            history.weights = self.named(self._best)

    def differentiate(self, fold: int, rows: Integers) -> Floats:
        """The gradient of a batch's mean loss, in a buffer that the next call writes over."""
        X = self.task.X.take(rows, axis=0)
        self._solve(fold, X, rows, differentiate=True)
        by_drive = self._back.by_drive[: len(rows), : len(self._by_bias)]
        np.matmul(X.T, by_drive, out=self._by_predictor)
        by_drive.sum(axis=0, out=self._by_bias)
        return self._gradient

    def solve(self, fold: int, rows: Integers) -> Floats:
        """Each row's H(left) - H(entry), H(right) - H(left) and last hazard: shape (3, rows)."""
        return self._solve(fold, self.task.X.take(rows, axis=0), rows, differentiate=False)

    def losses(self, fold: int, rows: Integers) -> Floats:
        """Each row's negative log-likelihood under this fold's network."""
        kinds = self.task.outcomes["kinds"][rows]
        return interval_nll(np, *self.solve(fold, rows), *kinds.T)

    def validation_loss(self) -> float:
        """The held-out negative log-likelihood, as the mean over folds."""
        folds = self.task.folds
        losses = np.array([self.losses(*each) for each in enumerate(folds.validation)])
        return float(validation_losses(losses, folds.shares).sum())

    def named(self, flat: Floats) -> dict[str, Floats]:
        """Turn a buffer shaped like ``weights`` into named arrays like the task's ``initial``."""
        parts = self._layout.read(flat, like=self._initial)
        parts["weight0"] = np.concatenate([parts["first"], parts["predictors"]], axis=1)
        return {name: parts[name] for name in self.task.initial}

    def _solve(self, fold: int, X: Floats, rows: Integers, differentiate: bool) -> Floats:
        network, by_predictor, bias = self._networks[fold]
        if len(rows) > len(self._drives):
            self._drives = aligned_zeros(len(rows), self._drives.shape[1])
            self._back = gradient_sums_for(self._back.gradient, len(rows))
        drives = self._drives[: len(rows)]
        np.add(X @ by_predictor, bias, out=drives[:, : len(bias)])
        solved = np.empty((3, len(rows)))
        self._accurate &= solve_batch(
            network,
            self._work,
            self._log,
            self._back,
            drives,
            self._outcomes,
            rows,
            TOLERANCE,
            solved,
            differentiate,
        )
        return solved

    def _parts(self, flat: Floats) -> tuple[Network, Floats, Floats]:
        """Views of one network's buffer: the solver's part, the predictors' weights, the bias."""
        views = {name: view[0] for name, view in self._layout.views(flat[None]).items()}
        (inputs, width), start = views["weight1"].shape, views["first"].size
        # Each layer's bias follows its weights in the buffer, as the solver expects.
        later, last, _ = np.split(flat[start:], np.cumsum([(inputs + 1) * width, width + 1]))
        network = Network(views["first"], later.reshape(1, -1, width), last)
        return network, views["predictors"], views["bias0"][0]


def _split(named: dict[str, Floats]) -> dict[str, Floats]:
    """Separate the first layer's weights for H and t from its weights for the predictors."""
    return named | {"first": named["weight0"][:, :2], "predictors": named["weight0"][:, 2:]}


@compiled
def _update(
    weights: Floats,
    mean: Floats,
    square: Floats,
    gradient: Floats,
    learning_rate: float,
    l1: Floats,
    updates: int,
) -> None:
    squares = 0.0
    for i in range(len(gradient)):
        squares += np.float64(gradient[i]) * gradient[i]
    a, b, c, d, e = _adam_rates(np, learning_rate, float(updates), np.sqrt(squares), 1.0)
    # In single precision, twice as many weights fit in a register.
    rates = np.float32(a), np.float32(b), np.float32(c), np.float32(d), np.float32(e)
    for i in range(len(weights)):
        weights[i], mean[i], square[i] = _adam_update(
            np, weights[i], mean[i], square[i], gradient[i], l1[i], rates
        )
