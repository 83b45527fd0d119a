"""Training on PyTorch, with every fold of every task along the leading tensor axis."""

import re
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor

from intervalbench.arrays import Floats, Integers
from intervalbench.models.neural.devices import GraphedStep
from intervalbench.models.neural.objective import Objective
from intervalbench.models.neural.optimiser import adam_rates, adam_update
from intervalbench.models.neural.sparsity import Sparsity, shrink_predictors
from intervalbench.models.neural.table import PADDING, StackedRows, joined
from intervalbench.models.neural.training import TrainingTask, validation_losses
from intervalbench.models.neural.weights import WeightLayout

# Networks that have finished stay in the stack, idle, until they make up this share of it. Removing
# them changes the tensors' shapes, so a new CUDA graph must be captured.
MOST_IDLE = 0.25
REPLAYING_DEVICE = "cuda"
_OUT_OF_MEMORY = re.compile(r"out of memory|ALLOC_FAILED|can't allocate memory")


@contextmanager
def _memory_errors() -> Iterator[None]:
    """Turn each of PyTorch's ways of reporting a lack of memory into a MemoryError."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error)):
            raise MemoryError(str(error)) from None
        raise


class NetworkStack:
    """Trains tasks of one depth together. Nothing that one network computes reaches another.

    The tasks may differ in rows, predictors, widths, batches and every setting. Each is padded to
    the largest, and skips the steps that its own epoch doesn't have.
    """

    @_memory_errors()
    def __init__(
        self, tasks: Sequence[TrainingTask], objective: type[Objective], device: torch.device
    ) -> None:
        self.tasks, self._device = list(tasks), device
        self.table = StackedRows(tasks, device)
        self.layout = WeightLayout(
            {
                name: np.max([task.initial[name].shape[1:] for task in tasks], axis=0).tolist()
                for name in tasks[0].initial
            }
        )
        self._index()
        self.objective = objective(tasks, self._tensor(self._owners))
        initial = np.zeros((len(self._owners), self.layout.size), dtype=tasks[0].X.dtype)
        for task, networks in self._networks.items():
            self.layout.write(task.initial, initial[networks])
        self.weights = self._tensor(initial)
        self.named = self.layout.views(self.weights)
        self._mean, self._square = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self._best = self.weights.clone()
        self._updates = self.weights.new_zeros(len(initial), 1)
        self._learning_rates = self._column([task.learning_rate for task in tasks])
        l1 = self._column([task.l1 for task in tasks])
        self._penalties = l1.repeat(1, self.layout.size)
        for name in self.objective.unpenalised:
            self.layout.views(self._penalties)[name].zero_()
        for task, networks in self._networks.items():
            if task.sparsity:
                self._predictors(self._penalties)[networks] = 0
        self._unfinished: dict[TrainingTask, Integers] = {}
        self._started = False

    def advance(self) -> None:
        """Attempt an epoch of each unfinished task, and record the epochs that are accepted."""
        try:
            with _memory_errors():
                self._advance()
        except Exception as error:
            # An epoch that was cut short can't be resumed.
            for task in self.tasks:
                task.history.end(error)

    def batches(self) -> Tensor:
        """The next epoch's rows in the table, of shape (batches, networks, rows)."""
        shapes = [task.folds.epoch_shape(task.batch_size) for task in self.tasks]
        count, size = np.max(shapes, axis=0)
        rows = np.full((count, len(self._owners), size), PADDING)
        for task, networks in self._networks.items():
            if not task.history.ended:
                if task not in self._unfinished:
                    self._unfinished[task] = task.folds.batches(task.batch_size, task.rng)
                own = self._unfinished[task]
                rows[: len(own), networks, : own.shape[2]] = own + self.table.starts[task]
        return self._tensor(rows)

    def gradient(self, rows: Tensor) -> Tensor:
        """The gradient of each network's mean loss over its rows, in the shape of ``weights``."""
        real = (rows != PADDING).to(self.weights.dtype)
        counts = real.sum(dim=1, keepdim=True)
        shares = real / counts.clamp_min(1)
        slopes = self.objective.gradient(self.named, self.table.take(rows), shares)
        flat = torch.cat([slopes[name].flatten(1) for name in self.named], dim=1)
        return flat.masked_fill_(counts == 0, 0)

    def step(self, rows: Tensor) -> None:
        """Update every network that has rows. No operation here makes the CPU wait for the GPU."""
        gradient = self.gradient(rows)
        moving = (rows[:, :1] != PADDING).to(gradient.dtype)
        updates = self._updates.add_(moving).clamp_min(1)
        norm = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
        rates = adam_rates(torch, self._learning_rates, updates, norm, moving)
        state = self.weights, self._mean, self._square
        adam_update(torch, *state, gradient, self._penalties, rates)

    @torch.no_grad()
    def losses(self, rows: Tensor) -> Tensor:
        """Each row's negative log-likelihood under its own network."""
        return self.objective.losses(self.named, self.table.take(rows))

    def validation_losses(self) -> Floats:
        """Each task's validation loss, as the mean over its folds."""
        by_network = validation_losses(self.losses(self._validation), self._shares)
        return np.bincount(self._owners, by_network.cpu().numpy()).astype(float)

    def _advance(self) -> None:
        if not self._started:
            self._started = True
            for task, loss in zip(self.tasks, self.validation_losses(), strict=True):
                task.history.untrained = float(loss)
        self._drop_ended()
        state = self.weights, self._mean, self._square, self._updates
        saved = [tensor.clone() for tensor in state]
        batches = self.batches()
        step = self._fastest_step(batches[0])
        for rows in batches:
            step(rows)
        self._shrink()
        accepted, accurate = self.objective.review_epoch()
        if not accepted.all():
            undone = self._tensor(np.flatnonzero(~accepted))
            for tensor, earlier in zip(state, saved, strict=True):
                tensor[undone] = earlier[undone]
        if accepted.any():
            self._record(accepted, accurate)

    def _shrink(self) -> None:
        if any(task.sparsity for task in self.tasks):
            # A threshold of 0 multiplies by exactly 1, which leaves the other tasks as they are.
            steps = [task.sparsity or Sparsity(threshold=0, reach=1) for task in self.tasks]
            threshold, reach = (self._column(each)[..., None] for each in zip(*steps, strict=True))
            shrink_predictors(self._predictors(self.weights), threshold, reach)

    def _predictors(self, flat: Tensor) -> Tensor:
        """A view of the first layer's weights for the predictors."""
        return self.layout.views(flat)["weight0"][:, self.objective.own_inputs :]

    def _record(self, accepted: np.ndarray, accurate: np.ndarray) -> None:
        improved, finished = np.zeros_like(accepted), []
        losses = self.validation_losses().tolist()
        for (task, networks), loss in zip(self._networks.items(), losses, strict=True):
            if accepted[networks.start] and not task.history.ended:
                del self._unfinished[task]
                improved[networks] = task.history.record(loss, bool(accurate[networks.start]))
                finished += [task] * task.history.ended
        better = self._tensor(np.flatnonzero(improved))
        self._best[better] = self.weights[better]
        for task in finished:
            best = self._best[self._networks[task]].cpu().numpy()
            task.history.weights = self.layout.read(best, like=task.initial)

    def _drop_ended(self) -> None:
        ended = np.array([task.history.ended for task in self.tasks])[self._owners]
        if ended.mean() < MOST_IDLE:
            return
        kept = self._tensor(np.flatnonzero(~ended))
        self.objective.keep(kept)
        self.weights, self._best = self.weights[kept], self._best[kept]
        self._mean, self._square = self._mean[kept], self._square[kept]
        self._updates, self._learning_rates = self._updates[kept], self._learning_rates[kept]
        self._penalties, self.named = self._penalties[kept], self.layout.views(self.weights)
        self.tasks = [task for task in self.tasks if not task.history.ended]
        self._index()

    def _index(self) -> None:
        """Work out where each of ``tasks`` lies along the leading axis."""
        sizes = [len(task.folds) for task in self.tasks]
        self._owners = np.repeat(np.arange(len(sizes)), sizes)
        ends = np.cumsum(sizes).tolist()
        self._networks = {
            task: slice(end - len(task.folds), end)
            for task, end in zip(self.tasks, ends, strict=True)
        }
        held_out = [task.folds.validation + self.table.starts[task] for task in self.tasks]
        self._validation = self._tensor(joined(held_out, PADDING))
        self._shares = self._tensor(joined([task.folds.shares for task in self.tasks]))
        self._graphed: tuple[Hashable, GraphedStep] | None = None

    def _fastest_step(self, rows: Tensor) -> Callable[[Tensor], None]:
        graph_key = self.objective.graph_key()
        if rows.device.type != REPLAYING_DEVICE or graph_key is None:
            return self.step
        if self._graphed is None or self._graphed[0] != graph_key:
            # A weak reference avoids a cycle, so the GPU's memory is freed as soon as the stack is.
            step = partial(NetworkStack.step, weakref.proxy(self))
            self._graphed = graph_key, GraphedStep(step, rows)
        return self._graphed[1]

    def _column(self, by_task: Sequence[float]) -> Tensor:
        return self._tensor(np.array(by_task)[self._owners, None]).to(self.weights.dtype)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._device)
