"""What a stack of networks on PyTorch needs from a model: its loss, and that loss's gradient."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence

import torch
from torch import Tensor

from intervalbench.arrays import Mask
from intervalbench.models.neural.training import TrainingTask

Tensors = dict[str, Tensor]


class Objective(ABC):
    """The loss of a stack of networks, which has one network for each fold of each task.

    ``named`` holds the weights, with a leading axis of networks. ``batch`` holds ``X`` and each of
    the tasks' ``outcomes``, with leading axes of networks and rows.
    """

    unpenalised: tuple[str, ...] = ()
    """The names of the weights that the L1 penalty does not apply to."""
    own_inputs = 0
    """How many rows of ``weight0`` come before the predictors', such as one for time."""

    def __init__(self, tasks: Sequence[TrainingTask], owners: Tensor) -> None:
        """``owners`` gives the index of each network's task, and is on the training device."""
        self.owners = owners

    def graph_key(self) -> Hashable:
        """A captured CUDA graph is reused until this value changes. None turns graphs off."""
        return "the same at every step"

    @abstractmethod
    def losses(self, named: Tensors, batch: Tensors) -> Tensor:
        """Each row's negative log-likelihood under its own network."""

    def gradient(self, named: Tensors, batch: Tensors, shares: Tensor) -> Tensors:
        """The gradient of sum(shares * losses). Padding rows have a share of 0."""
        with torch.enable_grad():
            named = {name: view.detach().requires_grad_() for name, view in named.items()}
            loss = (self.losses(named, batch) * shares).sum()
            slopes = torch.autograd.grad(loss, list(named.values()), materialize_grads=True)
        return dict(zip(named, slopes, strict=True))

    def review_epoch(self) -> tuple[Mask, Mask]:
        """For each network, whether to accept its epoch, and whether the solver met its tolerance.

        A rejected epoch is undone and repeated. All folds of one task get the same answers.
        """
        everyone = torch.ones(len(self.owners), dtype=torch.bool).numpy()
        return everyone, everyone

    def keep(self, networks: Tensor) -> None:
        """Drop every network but those at these indices."""
        self.owners = self.owners[networks]
