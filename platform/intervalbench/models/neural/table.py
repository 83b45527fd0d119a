"""The rows of all the tasks in a stack, as one table on their device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from intervalbench.arrays import Floats, Integers
from intervalbench.models.neural.objective import Tensors
from intervalbench.models.neural.training import TrainingTask
from intervalbench.models.neural.weights import corner

PADDING = -1


class StackedRows:
    """The rows of each task, one task after another. Predictors that tasks share are held once."""

    def __init__(self, tasks: Sequence[TrainingTask], device: torch.device) -> None:
        self._device = device
        self.starts = dict(zip(tasks, _starts([task.X for task in tasks]), strict=True))
        distinct = {id(task.X): task.X for task in tasks}
        places = dict(zip(distinct, _starts(list(distinct.values())), strict=True))
        self._X = self._joined(list(distinct.values()))
        self._X_rows = self._joined([places[id(t.X)] + np.arange(len(t.X)) for t in tasks])
        self._outcomes = {
            name: self._joined([task.outcomes[name] for task in tasks])
            for name in tasks[0].outcomes
        }

    def take(self, rows: Tensor) -> Tensors:
        """The predictors and outcomes at indices of shape (networks, rows), which may be padded."""
        # Padding repeats the network's first row, which cannot cause an overflow of its own.
        rows = torch.where(rows == PADDING, rows[:, :1], rows)
        outcomes = {name: column[rows] for name, column in self._outcomes.items()}
        return outcomes | {"X": self._X[self._X_rows[rows]]}

    def _joined(self, arrays: Sequence[Floats | Integers]) -> Tensor:
        return torch.as_tensor(joined(arrays), device=self._device)


def joined(arrays: Sequence[np.ndarray], fill: float = 0) -> np.ndarray:
    """Arrays end to end along their first axis, with the other axes padded to the largest."""
    shape = np.max([array.shape for array in arrays], axis=0)[1:]
    whole = np.full((sum(map(len, arrays)), *shape), fill, dtype=arrays[0].dtype)
    for start, array in zip(_starts(arrays), arrays, strict=True):
        whole[start:][corner(array)] = array
    return whole


def _starts(arrays: Sequence[np.ndarray]) -> list[int]:
    return np.cumsum([0, *map(len, arrays[:-1])]).tolist()
