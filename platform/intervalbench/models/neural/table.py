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
    """The rows of each task, one task after another. Arrays that tasks share are held once."""

    def __init__(self, tasks: Sequence[TrainingTask], device: torch.device) -> None:
        self._device = device
        self.starts = dict(zip(tasks, _starts([task.X for task in tasks]), strict=True))
        self._parts = [
            self._held_once([{"X": task.X} for task in tasks]),
            self._held_once([task.outcomes for task in tasks]),
        ]

    def take(self, rows: Tensor) -> Tensors:
        """The predictors and outcomes at indices of shape (networks, rows), which may be padded."""
        # Padding repeats the network's first row, which cannot cause an overflow of its own.
        rows = torch.where(rows == PADDING, rows[:, :1], rows)
        taken: Tensors = {}
        for columns, places in self._parts:
            own = places[rows]
            taken |= {name: column[own] for name, column in columns.items()}
        return taken

    def _held_once(self, by_task: Sequence[dict[str, Floats]]) -> tuple[Tensors, Tensor]:
        """The tasks' distinct arrays end to end, and where each task's rows lie in them."""
        keys = [tuple(map(id, arrays.values())) for arrays in by_task]
        distinct = dict(zip(keys, by_task, strict=True))
        columns = {name: [each[name] for each in distinct.values()] for name in by_task[0]}
        first = next(iter(columns.values()))
        places = {
            key: start + np.arange(len(array))
            for key, start, array in zip(distinct, _starts(first), first, strict=True)
        }
        tensors = {name: self._joined(arrays) for name, arrays in columns.items()}
        return tensors, self._joined([places[key] for key in keys])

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
