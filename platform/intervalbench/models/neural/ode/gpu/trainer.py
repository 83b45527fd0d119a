"""Training many networks with two hidden layers on the GPU's compiled kernel."""

import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from intervalbench.arrays import Floats, Integers
from intervalbench.models.neural.devices import memory_errors
from intervalbench.models.neural.ode.gpu.epoch import BLOCKS_ON_A_MULTIPROCESSOR, train_epoch
from intervalbench.models.neural.ode.gpu.memory import (
    JOB,
    MASKS,
    MOST_NODES,
    Rows,
    Scratch,
    State,
    layout_for,
    padded_width,
)
from intervalbench.models.neural.ode.gpu.warp import THREADS, WARPS, cuda
from intervalbench.models.neural.ode.kernel.forward import MOST_STEPS, STEP
from intervalbench.models.neural.ode.kernel.solver import NODE
from intervalbench.models.neural.table import joined
from intervalbench.models.neural.training import TrainingTask, validation_losses
from intervalbench.models.neural.weights import WeightLayout

_layout = lru_cache(maxsize=64)(layout_for)


class GpuTrainer:
    """Trains tasks together, with one network for each fold of each task.

    The tasks may differ in rows, predictors, widths, batches and every setting. None is padded to
    the size of another, and one that has ended costs nothing more.
    """

    @memory_errors()
    def __init__(self, tasks: Sequence[TrainingTask], gpu: int) -> None:
        self._gpu = cuda.gpus[gpu]
        # The costliest tasks go first, so that no block is left with a long one at the end.
        self.tasks = sorted(tasks, key=lambda task: -len(task.X) * _layout_of(task).size)
        self._owners = np.repeat(np.arange(len(tasks)), [len(task.folds) for task in self.tasks])
        self._shares = joined([task.folds.shares for task in self.tasks])
        self._first_jobs = np.searchsorted(self._owners, np.arange(len(tasks) + 1)).tolist()
        X, outcomes, held_out = (_Joined(each) for each in (_with_ones, _outcomes, _held_out))
        self._jobs = jobs = np.zeros(len(self._owners), JOB)
        fields = [
            _settings(task)
            | {"X": X.start(task, task.X), "held_out": held_out.start(task, task.folds)}
            | {"outcomes": outcomes.start(task, task.outcomes["ends"])}
            for task in self.tasks
        ]
        for name in fields[0]:
            jobs[name] = np.array([each[name] for each in fields])[self._owners]
        folds = np.arange(len(jobs)) - np.array(self._first_jobs)[self._owners]
        jobs["held_out"] += folds * jobs["n_held_out"]
        jobs["weights"] = np.cumsum(jobs["n_weights"], dtype=np.int64) - jobs["n_weights"]
        initial = np.zeros(jobs["n_weights"].sum(dtype=np.int64), np.float32)
        for number, task in enumerate(self.tasks):
            own = initial[self._span(number)].reshape(len(task.folds), -1)
            _layout_of(task).write(task.initial, own)
        with self._gpu:
            self._data = Rows(*(cuda.to_device(each.whole()) for each in (X, outcomes, held_out)))
            self.state = _state_for(initial)
            self._scratch = _scratch_for(jobs)
        self._started = False

    def advance(self) -> None:
        """Train each unfinished task for one epoch, and record it in the task's history."""
        try:
            with memory_errors(), self._gpu:
                self._advance()
        except Exception as error:
            # An epoch that was cut short can't be resumed.
            for task in self.tasks:
                task.history.end(error)

    def _advance(self) -> None:
        numbers = [number for number, task in enumerate(self.tasks) if not task.history.ended]
        chosen = np.flatnonzero(np.isin(self._owners, numbers))
        if not self._started:
            self._started, untrained = True, self._jobs[chosen]
            untrained["batches"] = 0
            losses, _ = self._run(untrained, chosen, np.zeros(1, np.int32))
            for number in numbers:
                self.tasks[number].history.untrained = losses[number]
        jobs, tasks = self._jobs[chosen], [self.tasks[number] for number in numbers]
        lengths = jobs["batches"].astype(np.int64) * jobs["batch_size"]
        jobs["order"] = np.cumsum(lengths) - lengths
        by_fold = [task.folds.batches(task.batch_size, task.rng).swapaxes(0, 1) for task in tasks]
        losses, misses = self._run(jobs, chosen, np.concatenate(by_fold, None, dtype=np.int32))
        self._jobs["updates"][chosen] += jobs["batches"]
        is_best = np.zeros(len(self.tasks), bool)
        for number, task in zip(numbers, tasks, strict=True):
            is_best[number] = improved = task.history.record(losses[number], not misses[number])
            if task.history.ended and not task.history.error:
                # The kernel keeps the best weights only when it next starts on their network.
                best = self.state.weights if improved else self.state.best
                task.history.weights = self.named(best, number)
        self._jobs["is_best"] = is_best[self._owners]

    def _run(self, jobs: Any, chosen: Integers, order: Integers) -> tuple[list[float], list[int]]:
        """Launch some networks' jobs. Returns each task's validation loss and inaccurate folds."""
        shares, blocks = self._shares[chosen], min(len(jobs), len(self._scratch.drives))
        losses = cuda.to_device(np.zeros(shares.shape, np.float32))
        inaccurate, taken = (cuda.to_device(np.zeros(n, np.int32)) for n in (len(jobs), 1))
        data = self._data._replace(order=cuda.to_device(order))
        with warnings.catch_warnings():
            # A pack's last few trials can't fill a GPU, and Numba would say so at every epoch.
            warnings.filterwarnings("ignore", message=".*under-utilization")
            launch = train_epoch[blocks, THREADS]
        launch(cuda.to_device(jobs), taken, data, self.state, self._scratch, losses, inaccurate)
        by_network = validation_losses(losses.copy_to_host(), shares), inaccurate.copy_to_host()
        by_task = [np.bincount(self._owners[chosen], each) for each in by_network]
        return by_task[0].tolist(), by_task[1].tolist()

    def named(self, buffer: Any, number: int) -> dict[str, Floats]:
        """One task's part of an array of ``state``, as named arrays like its ``initial``."""
        task = self.tasks[number]
        flat = buffer[self._span(number)].copy_to_host().reshape(len(task.folds), -1)
        return _layout_of(task).read(flat, like=task.initial)

    def _span(self, number: int) -> slice:
        """Where a task's networks lie in the arrays of ``state``."""
        first, end = self._first_jobs[number : number + 2]
        start, size = int(self._jobs["weights"][first]), int(self._jobs["n_weights"][first])
        return slice(start, start + (end - first) * size)


class _Joined:
    """Arrays end to end, each held once however many tasks share it."""

    def __init__(self, array_of: Callable[[TrainingTask], np.ndarray]) -> None:
        self._array_of, self._length = array_of, 0
        self._starts: dict[int, int] = {}
        self._arrays: list[np.ndarray] = []

    def start(self, task: TrainingTask, source: object) -> int:
        """Where the task's array starts. Tasks with the same ``source`` object have the same."""
        if id(source) not in self._starts:
            self._starts[id(source)] = self._length
            self._arrays.append(self._array_of(task))
            self._length += len(self._arrays[-1])
        return self._starts[id(source)]

    def whole(self) -> np.ndarray:
        return np.concatenate(self._arrays)


def _settings(task: TrainingTask) -> dict[str, float]:
    """The fields of a `JOB` that depend on its own task alone."""
    layout, (batches, batch_size) = _layout_of(task), task.folds.epoch_shape(task.batch_size)
    return {
        "n_weights": layout.size,
        "width": layout.shapes["bias0"][1],
        "columns": task.X.shape[1] + 1,
        "n_held_out": task.folds.validation.shape[1],
        "batches": batches,
        "batch_size": batch_size,
        "learning_rate": task.learning_rate,
        "l1": task.l1,
        "origin": task.outcomes["origin"][0, 0],
    }


def _with_ones(task: TrainingTask) -> Floats:
    return np.column_stack([task.X, np.ones(len(task.X), np.float32)]).ravel()


def _outcomes(task: TrainingTask) -> Floats:
    return np.ascontiguousarray(np.column_stack([task.outcomes[k] for k in ("ends", "kinds")]))


def _held_out(task: TrainingTask) -> Integers:
    return task.folds.validation.astype(np.int32).ravel()


def _layout_of(task: TrainingTask) -> WeightLayout:
    return _layout(task.X.shape[1], padded_width(task.initial["weight1"].shape[1:]))


def _state_for(initial: Floats) -> State:
    zeros = np.zeros_like(initial)
    return State(cuda.to_device(initial), *(cuda.to_device(zeros) for _ in range(4)))


def _scratch_for(jobs: Any) -> Scratch:
    most = BLOCKS_ON_A_MULTIPROCESSOR * cuda.get_current_device().MULTIPROCESSOR_COUNT
    blocks, widths = min(len(jobs), most), jobs["width"].astype(np.int64)
    batch, held_out = (int((jobs[rows] * widths).max()) for rows in ("batch_size", "n_held_out"))
    return Scratch(
        drives=cuda.device_array((blocks, max(batch, held_out)), np.float32),
        by_drive=cuda.device_array((blocks, batch), np.float32),
        nodes=cuda.device_array(blocks * WARPS * MOST_NODES, NODE),
        active=cuda.device_array(blocks * WARPS * MOST_NODES * MASKS, np.uint32),
        steps=cuda.device_array(blocks * WARPS * MOST_STEPS, STEP),
    )
