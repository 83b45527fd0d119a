"""Networks' parameters, laid out in one buffer so that an update is one operation."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from intervalbench.arrays import Floats


class WeightLayout:
    """Where each named array lies in a buffer, of NumPy or PyTorch, with a row for each network.

    A smaller network is padded with zeros. A padded unit is never active, so it has no gradient
    and no penalty, stays at zero, and changes nothing.
    """

    def __init__(self, shapes: Mapping[str, Sequence[int]]) -> None:
        self.shapes = {name: tuple(shape) for name, shape in shapes.items()}
        self._bounds = np.cumsum([0, *map(math.prod, self.shapes.values())]).tolist()
        self.size: int = self._bounds[-1]

    def views(self, flat: Any) -> dict[str, Any]:
        """The buffer's named arrays, each with a leading axis of networks."""
        spans = zip(self.shapes.items(), pairwise(self._bounds), strict=True)
        return {name: flat[:, a:b].reshape(len(flat), *shape) for (name, shape), (a, b) in spans}

    def write(self, named: Mapping[str, Floats], flat: Floats) -> None:
        """Copy some networks into a buffer of zeros."""
        for name, view in self.views(flat).items():
            view[corner(named[name])] = named[name]

    def read(self, flat: Floats, like: Mapping[str, Floats]) -> dict[str, Floats]:
        """A copy of the buffer's networks without their padding, in the shapes of ``like``."""
        return {name: view[corner(like[name])].copy() for name, view in self.views(flat).items()}


def corner(array: np.ndarray) -> tuple[slice, ...]:
    """The index at which ``array`` lies in a padded copy of it."""
    return tuple(map(slice, array.shape))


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


def layers_of[Array](named: Mapping[str, Array]) -> list[tuple[Array, Array]]:
    """The weight and bias of each of the `dense_layers`, in order."""
    depth = sum(name.startswith("weight") for name in named)
    return [(named[f"weight{layer}"], named[f"bias{layer}"]) for layer in range(depth)]
