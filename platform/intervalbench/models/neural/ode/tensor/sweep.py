"""One Runge-Kutta sweep through the steps of every row, with no autograd."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from intervalbench.models.neural.ode.network import LARGEST_INPUT
from intervalbench.models.neural.ode.tensor.mesh import Steps

Layers = list[tuple[Tensor, Tensor]]


class Activations:
    """Each hidden layer's activations and slopes at every node: (networks, nodes * batch, width).

    The buffers are reused between batches, since allocating them takes longer than filling them.
    """

    def __init__(self, layers: Layers, batch: int, steps: int) -> None:
        self.size = len(layers[0][0]), batch, steps
        biases = [bias for _, bias in layers[:-1]]
        self.activations, self.slopes = (
            [b.new_empty(len(b), (3 * steps + 1) * batch, b.shape[2]) for b in biases]
            for _ in range(2)
        )
        self.by_node = list(zip(*(a.split(batch, dim=1) for a in self.activations), strict=True))


class Node(NamedTuple):
    """One evaluation of the network, for every row."""

    cumulative: Tensor
    time: Tensor
    hazard: Tensor


class Sweep:
    """Kutta's fourth-order 3/8 rule. A value for each row has shape (networks, batch, 1).

    Its stages fall at four distinct times, so ReLU's kinks cost it half the classical rule's error.
    Its nodes are each step's first three stages, and the last step's end.
    """

    def __init__(self, layers: Layers, X: Tensor, steps: Steps, keep: Activations | None) -> None:
        self.layers, self.X, self.steps = layers, X, steps
        (first, bias), *self._middle, (last, self._last_bias) = layers
        self._by_cumulative, self._by_time, self._last = first[:, :1], first[:, 1:2], last.mT
        self._from_predictors = torch.baddbmm(bias, X, first[:, 2:])
        scratch = [X.new_empty(*X.shape[:2], bias.shape[2]) for _, bias in layers[:-1]]
        self.nodes: list[Node] = []
        self.fourth_stages: list[Tensor] = []
        gains = self._integrate(iter(keep.by_node) if keep else repeat(scratch), scratch)
        # Summing each span directly, instead of subtracting two values of H, keeps a narrow
        # interval's probability accurate.
        self.before = (gains * steps.before).sum(dim=0)
        self.within = (gains * steps.within).sum(dim=0)
        self.last_hazard = self.nodes[-1].hazard

    def _integrate(self, slots: Iterator[Sequence[Tensor]], scratch: Sequence[Tensor]) -> Tensor:
        """The increase of H in each step."""

        def node(cumulative: Tensor, time: Tensor) -> Tensor:
            self.nodes.append(Node(cumulative, time, self._hazard(cumulative, time, next(slots))))
            return self.nodes[-1].hazard

        start, length = self.steps.start, self.steps.length
        times = [start.add(length, alpha=thirds / 3) for thirds in (1, 2, 3)]
        H, sums = torch.zeros_like(start[0]), []
        k1 = node(H, start[0])
        for h, early, late, end in zip(length, *times, strict=True):
            k2 = node(H.addcmul(h, k1, value=1 / 3), early)
            k3 = node(H.addcmul(h, k2.sub(k1, alpha=1 / 3)), late)
            k4 = self._hazard(H.addcmul(h, (k1 - k2).add_(k3)), end, scratch)
            self.fourth_stages.append(k4)
            sums.append((k1 + k4).add_(k2 + k3, alpha=3))
            H = H.addcmul(h, sums[-1], value=1 / 8).clamp_max_(LARGEST_INPUT)
            k1 = node(H, end)
        return torch.stack(sums).mul_(length).div_(8)

    def _hazard(self, cumulative: Tensor, time: Tensor, activations: Sequence[Tensor]) -> Tensor:
        values = torch.addcmul(self._from_predictors, time, self._by_time, out=activations[0])
        values.addcmul_(cumulative, self._by_cumulative).relu_()
        for (weight, bias), slot in zip(self._middle, activations[1:], strict=True):
            values = torch.baddbmm(bias, values, weight, out=slot).relu_()
        # Transposed, a stack of one-column products is several times faster.
        return softplus(torch.baddbmm(self._last_bias, self._last, values.mT)).mT
