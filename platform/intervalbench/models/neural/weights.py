"""A stack of networks' parameters in one buffer, so that an update is one operation."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from intervalbench.arrays import Floats

Array = TypeVar("Array")


class Weights:
    """``flat`` has a row for each fold, and ``named`` views it as (folds, ...) arrays."""

    def __init__(self, initial: Mapping[str, Floats], device: torch.device) -> None:
        self._shapes = {name: array.shape for name, array in initial.items()}
        columns = np.hstack([array.reshape(len(array), -1) for array in initial.values()])
        self.flat = torch.as_tensor(columns, dtype=torch.float32, device=device)
        self.gradient = torch.zeros_like(self.flat)
        self.named = self.unpack(self.flat)

    def unpack(self, flat: Tensor) -> dict[str, Tensor]:
        """Named views of any tensor that is laid out as ``flat`` is."""
        parts = flat.split([math.prod(shape[1:]) for shape in self._shapes.values()], dim=1)
        return {
            name: part.view(shape)
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def set_gradient(self, named: Mapping[str, Tensor]) -> None:
        torch.cat([named[name].flatten(1) for name in self._shapes], dim=1, out=self.gradient)

    def arrays(self) -> dict[str, Floats]:
        """A copy in NumPy, for a fitted model to keep."""
        return {name: view.cpu().numpy().copy() for name, view in self.named.items()}


def dense_layers(widths: list[int], n_folds: int, rng: np.random.Generator) -> dict[str, Floats]:
    """``weight0``, ``bias0``, ``weight1`` and so on, drawn as torch.nn.Linear draws them.

    A weight has shape (folds, inputs, outputs), and a bias (folds, 1, outputs).
    """
    layers: dict[str, Floats] = {}
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        bound = max(inputs, 1) ** -0.5
        layers[f"weight{layer}"] = rng.uniform(-bound, bound, (n_folds, inputs, outputs))
        layers[f"bias{layer}"] = rng.uniform(-bound, bound, (n_folds, 1, outputs))
    return layers


def layers_of(named: Mapping[str, Array]) -> list[tuple[Array, Array]]:
    """The weight and bias of each of the `dense_layers`, in order."""
    depth = sum(name.startswith("weight") for name in named)
    return [(named[f"weight{layer}"], named[f"bias{layer}"]) for layer in range(depth)]
