"""One Runge-Kutta sweep through the steps of every row, with no autograd."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from intervalbench.models.neural.ode.mesh import Steps
from intervalbench.models.neural.ode.network import LARGEST_INPUT

Layers = list[tuple[Tensor, Tensor]]


class Node(NamedTuple):
    """One evaluation of the network, for every row."""

    cumulative: Tensor
    time: Tensor
    activations: list[Tensor]
    hazard: Tensor


class Sweep:
    """Kutta's fourth-order 3/8 rule. A value for each row has shape (folds, batch, 1).

    Its stages fall at four distinct times, so ReLU's kinks cost it half the classical rule's error.
    """

    def __init__(self, layers: Layers, X: Tensor, steps: Steps, keep_nodes: bool) -> None:
        self.layers, self.X, self.steps = layers, X, steps
        first, bias = layers[0]
        self._by_cumulative, self._by_time = first[:, :1], first[:, 1:2]
        self._from_predictors = torch.baddbmm(bias, X, first[:, 2:])
        self.nodes: list[Node] = []
        self.fourth_stages: list[Tensor] = []

        times = [steps.start.add(steps.length, alpha=thirds / 3) for thirds in (1, 2, 3)]
        H = torch.zeros_like(steps.start[0])
        node, sums = self._evaluate(H, steps.start[0]), []
        for h, early, late, end in zip(steps.length, *times, strict=True):
            k1 = node.hazard
            second = self._evaluate(H.addcmul(h, k1, value=1 / 3), early)
            k2 = second.hazard
            third = self._evaluate(H.addcmul(h, k2.sub(k1, alpha=1 / 3)), late)
            k3 = third.hazard
            k4 = self._evaluate(H.addcmul(h, (k1 - k2).add_(k3)), end).hazard
            sums.append((k1 + k4).add_(k2 + k3, alpha=3))
            if keep_nodes:
                self.nodes += node, second, third
                self.fourth_stages.append(k4)
            H = H.addcmul(h, sums[-1], value=1 / 8).clamp_max_(LARGEST_INPUT)
            node = self._evaluate(H, end)
        self.nodes.append(node)

        # Summing each span's own steps keeps a narrow interval's probability free of cancellation.
        gains = torch.stack(sums).mul_(steps.length).div_(8)
        self.before = (gains * steps.before).sum(dim=0)
        self.within = (gains * steps.within).sum(dim=0)
        self.last_hazard = node.hazard

    def _evaluate(self, cumulative: Tensor, time: Tensor) -> Node:
        output = self._from_predictors.addcmul(time, self._by_time)
        output.addcmul_(cumulative, self._by_cumulative)
        activations = []
        for weight, bias in self.layers[1:]:
            activations.append(output.relu_())
            output = torch.baddbmm(bias, output, weight)
        return Node(cumulative, time, activations, softplus(output))
