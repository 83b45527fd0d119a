"""One Runge-Kutta sweep forward through every row's steps, and its gradient in closed form.

H is a scalar, so a change df in the hazard at time s moves H(T) by exp(integral from s to T of
df/dH) df ds. The gradient is therefore one weighted backward pass over the nodes that the forward
sweep has already visited, with no second solve and no autograd.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from intervalbench.models.neural.ode.mesh import Steps
from intervalbench.models.neural.ode.network import LARGEST_INPUT

Layers = list[tuple[Tensor, Tensor]]
relu_backward = torch.ops.aten.threshold_backward.grad_input


class Node(NamedTuple):
    """One evaluation of the network, for every row."""

    cumulative: Tensor
    time: Tensor
    activations: list[Tensor]
    hazard: Tensor


class Sweep:
    """The classical fourth-order solve. Values for each row have shape (folds, batch, 1)."""

    def __init__(self, layers: Layers, X: Tensor, steps: Steps, keep_nodes: bool) -> None:
        self._layers, self._X, self._steps = layers, X, steps
        first, bias = layers[0]
        self._by_cumulative, self._by_time = first[:, :1], first[:, 1:2]
        self._from_predictors = torch.baddbmm(bias, X, first[:, 2:])
        self._nodes: list[Node] = []

        half = steps.length / 2
        middles, ends = steps.start + half, steps.start + steps.length
        H = torch.zeros_like(half[0])
        start = self._evaluate(H, steps.start[0], self._drive(steps.start[0]))
        sums = []
        for h, half_h, middle, end in zip(steps.length, half, middles, ends, strict=True):
            drive = self._drive(middle)
            second = self._evaluate(H.addcmul(half_h, start.hazard), middle, drive).hazard
            third = self._evaluate(H.addcmul(half_h, second), middle, drive)
            drive = self._drive(end)
            fourth = self._evaluate(H.addcmul(h, third.hazard), end, drive).hazard
            sums.append(fourth.add_(start.hazard).add_(second.add_(third.hazard), alpha=2))
            if keep_nodes:
                self._nodes += start, third
            H = H.addcmul(h, sums[-1], value=1 / 6).clamp_max_(LARGEST_INPUT)
            start = self._evaluate(H, end, drive)
        self._nodes.append(start)

        # Summing each span's own steps keeps a narrow interval's probability free of cancellation.
        gains = torch.stack(sums).mul_(steps.length / 6)
        self.before = (gains * steps.before).sum(dim=0)
        self.within = (gains * steps.within).sum(dim=0)
        self.last_hazard = start.hazard

    def _drive(self, time: Tensor) -> Tensor:
        return self._from_predictors.addcmul(time, self._by_time)

    def _evaluate(self, cumulative: Tensor, time: Tensor, drive: Tensor) -> Node:
        output, activations = drive.addcmul(cumulative, self._by_cumulative), []
        for weight, bias in self._layers[1:]:
            activations.append(output.relu_())
            output = torch.baddbmm(bias, output, weight)
        return Node(cumulative, time, activations, softplus(output))

    def gradient(self, by_within: Tensor, by_hazard: Tensor) -> dict[str, Tensor]:
        """Of the mean over rows of before + by_within * within + by_hazard * last_hazard."""
        folds, batch, _ = self._X.shape
        cumulative, time, by_layer, hazard = zip(*self._nodes, strict=True)
        activations = [torch.cat(layer, dim=1) for layer in zip(*by_layer, strict=True)]
        inputs = torch.stack([torch.cat(each, dim=1)[..., 0] for each in (cumulative, time)], dim=1)

        # How the output before Softplus moves with each layer's input to its ReLU, at every node.
        slopes = [self._layers[-1][0].mT.expand_as(activations[-1])]
        slopes[0] = relu_backward(
            slopes[0], activations[-1], 0, grad_input=torch.empty_like(activations[-1])
        )
        for (weight, _), active in zip(self._layers[-2:0:-1], activations[-2::-1], strict=True):
            slope = slopes[0] @ weight.mT
            slopes.insert(0, relu_backward(slope, active, 0, grad_input=slope))

        softplus_slope = -torch.expm1(-torch.stack(hazard))
        feedback = (self._by_cumulative @ slopes[0].mT).mul_(inputs[:, :1] < LARGEST_INPUT)
        feedback = softplus_slope * feedback.view(folds, -1, batch, 1).transpose(0, 1)
        weight_of_node = _influence(self._steps, feedback, by_within, by_hazard)
        seed = weight_of_node.mul_(softplus_slope).div_(batch).transpose(0, 1).reshape(folds, 1, -1)

        last = len(slopes)
        gradient = {f"weight{last}": seed @ activations[-1], f"bias{last}": seed.sum(dim=2)}
        for layer in range(1, last):
            gradient[f"bias{layer}"] = seed @ slopes[layer]
            gradient[f"weight{layer}"] = activations[layer - 1].mT @ slopes[layer].mul_(seed.mT)
        by_row = slopes[0].mul_(seed.mT).view(folds, len(self._nodes), batch, -1).sum(dim=1)
        gradient["weight0"] = torch.cat([inputs @ slopes[0], self._X.mT @ by_row], dim=1)
        gradient["bias0"] = by_row.sum(dim=1)
        return gradient


def _influence(steps: Steps, feedback: Tensor, by_within: Tensor, by_hazard: Tensor) -> Tensor:
    """How the loss moves with the hazard at each node, given df/dH there. Simpson's rule."""
    at_start, at_middle, at_end = feedback[:-1:2], feedback[1::2], feedback[2::2]
    sixth = steps.length / 6
    whole = (at_start + at_end).add_(at_middle, alpha=4).mul_(sixth)
    second_half = (at_end - at_start).mul_(sixth).mul_(0.75).add_(whole, alpha=0.5)
    growth, half_growth = whole.clamp_max_(10).exp(), second_half.clamp_max_(10).exp_()

    # A gain in H counts directly in its own span, and through feedback in every later step.
    direct = steps.before.addcmul(steps.within, by_within)
    passed_back = direct * whole.expm1()
    later = [by_hazard * feedback[-1]]
    for factor, passed in zip(growth.unbind()[:0:-1], passed_back.unbind()[:0:-1], strict=True):
        later.append(passed.addcmul(factor, later[-1]))
    at_step_end = torch.stack(later[::-1]).add_(direct).mul_(sixth)

    influence = torch.zeros_like(feedback)
    influence[2::2] = at_step_end
    influence[1::2] = 4 * at_step_end * half_growth
    influence[:-1:2].addcmul_(at_step_end, growth)
    influence[-1] += by_hazard
    return influence
