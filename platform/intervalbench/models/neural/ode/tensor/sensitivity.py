"""A sweep's gradient and error, in closed form.

H is a scalar, so a change df in the hazard at time s moves H(T) by exp(integral from s to T of
df/dH) df ds. The gradient is therefore one weighted backward pass over the nodes that the sweep
has already visited, with no second solve. The same weights carry each step's error to the ends of
the row's interval.
"""

import torch
from torch import Tensor

from intervalbench.models.neural.ode.network import LARGEST_INPUT
from intervalbench.models.neural.ode.tensor.sweep import Activations, Sweep

LARGEST_LOG_GROWTH = 10.0
relu_backward = torch.ops.aten.threshold_backward.grad_input


class Sensitivity:
    """The backward pass over a sweep's nodes, three to a step and one at the end."""

    def __init__(self, sweep: Sweep, kept: Activations) -> None:
        self._sweep, self._activations, self._slopes = sweep, kept.activations, kept.slopes
        cumulative, time, hazard = zip(*sweep.nodes, strict=True)
        self._hazard = torch.stack(hazard)
        self._inputs = torch.stack([torch.cat(cumulative, 1), torch.cat(time, 1)], 1)[..., 0]

        # How the output, before Softplus, moves with the input of each layer's ReLU.
        weights = [weight.mT for weight, _ in sweep.layers]
        torch.sign(self._activations[-1], out=self._slopes[-1]).mul_(weights[-1])
        for layer in reversed(range(len(self._slopes) - 1)):
            slope = torch.bmm(self._slopes[layer + 1], weights[layer + 1], out=self._slopes[layer])
            relu_backward(slope, self._activations[layer], 0, grad_input=slope)

        networks, batch, _ = sweep.X.shape
        self._softplus_slope = self._hazard.neg().expm1_().neg_()
        feedback = sweep.layers[0][0][:, :1] @ self._slopes[0].mT
        feedback.mul_(self._inputs[:, :1] < LARGEST_INPUT)
        self._feedback = self._softplus_slope * feedback.view(networks, -1, batch, 1).transpose(
            0, 1
        )
        # The integral of df/dH to the end of each step: from its start, a third and two thirds in.
        a0, a1, a2, a3 = _by_stage(self._feedback)
        h = sweep.steps.length
        whole = (a0 + a3).add_(a1 + a2, alpha=3).div_(8)
        two_thirds, third = (a1 + a3).add_(a2, alpha=4).div_(9), (a2 + a3).div_(6)
        self._log_growth = torch.stack([whole, two_thirds, third]).mul_(h)
        self._log_growth.clamp_max_(LARGEST_LOG_GROWTH)

    def step_errors(self) -> Tensor:
        """Each step's error, up to sign, in S(left) and S(right) given entry: (2, steps, ...)."""
        sweep, steps = self._sweep, self._sweep.steps
        k1, k2, k3, k5 = _by_stage(self._hazard)
        # The error estimate is the difference from an embedded third-order rule.
        local = (k3 - k2).add_(torch.stack(sweep.fourth_stages)).mul_(3).add_(k1).sub_(k5, alpha=4)
        local.mul_(steps.length).div_(24)
        # An error in H grows with the feedback that follows it, and counts in proportion to S.
        followed = torch.stack([steps.before, steps.before + steps.within])
        unfollowed, growth = 1 - followed[1], self._log_growth[0]
        grown = (growth * (followed + unfollowed)).cumsum(dim=1)
        reached = torch.stack([sweep.before, sweep.before + sweep.within])[:, None]
        reach = (grown[:, -1:] - reached).sub(grown).clamp_max_(LARGEST_LOG_GROWTH).exp_()
        # An error from before entry cancels in H(t) - H(entry), except for the part that the
        # feedback adds after entry.
        after_entry = (growth * followed).sum(dim=1, keepdim=True).clamp_min_(-LARGEST_LOG_GROWTH)
        return reach.mul_(followed.addcmul(unfollowed, after_entry.neg_().expm1_())).mul_(local)

    def gradient(self, by_within: Tensor, by_hazard: Tensor, shares: Tensor) -> dict[str, Tensor]:
        """The gradient of sum(shares * (before + by_within * within + by_hazard * last_hazard))."""
        X, activations = self._sweep.X, self._activations
        networks, batch, _ = X.shape
        seed = self._influence(by_within, by_hazard).mul_(self._softplus_slope).mul_(shares)
        seed = seed.transpose(0, 1).reshape(networks, 1, -1)

        last = len(activations)
        gradient = {f"weight{last}": seed @ activations[-1], f"bias{last}": seed.sum(dim=2)}
        for layer, slope in enumerate(self._slopes[1:], start=1):
            gradient[f"bias{layer}"] = seed @ slope
            gradient[f"weight{layer}"] = activations[layer - 1].mT @ slope.mul_(seed.mT)
        first = self._slopes[0].mul_(seed.mT)
        by_row = first.view(networks, len(self._hazard), batch, -1).sum(dim=1)
        gradient["weight0"] = torch.cat([self._inputs @ first, X.mT @ by_row], dim=1)
        gradient["bias0"] = by_row.sum(dim=1)
        return gradient

    def _influence(self, by_within: Tensor, by_hazard: Tensor) -> Tensor:
        """The loss's derivative with respect to each node's hazard, with its quadrature weight."""
        steps, growth = self._sweep.steps, self._log_growth.exp()
        # A gain in H counts directly in its own span, and through feedback in every later step.
        direct = steps.before.addcmul(steps.within, by_within)
        passed_back = self._log_growth[0].expm1().mul_(direct)
        later = [by_hazard * self._feedback[-1]]
        for factor, passed in zip(
            growth[0].unbind()[:0:-1], passed_back.unbind()[:0:-1], strict=True
        ):
            later.append(passed.addcmul(factor, later[-1]))
        at_end = torch.stack(later[::-1]).add_(direct).mul_(steps.length).div_(8)

        influence = torch.zeros_like(self._hazard)
        stages = _by_stage(influence)
        stages[3].copy_(at_end)
        for stage, factor, weight in zip(stages, growth, (1, 3, 3), strict=False):
            stage.addcmul_(at_end, factor, value=weight)
        influence[-1].add_(by_hazard)
        return influence


def _by_stage(by_node: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Views of the values at each step's start, a third and two thirds in, and its end."""
    return by_node[:-1:3], by_node[1::3], by_node[2::3], by_node[3::3]
