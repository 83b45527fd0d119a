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
    """The weights that L1 leaves alone."""
    plan: Hashable = "the same at every step"
    """A step is replayed as a CUDA graph until this changes. None: it is never replayed."""

    def __init__(self, tasks: Sequence[TrainingTask], owners: Tensor) -> None:
        """``owners`` has the position of each network's task, on the device to compute on."""
        self.owners = owners

    @abstractmethod
    def losses(self, named: Tensors, batch: Tensors) -> Tensor:
        """Each row's negative log-likelihood under its own network."""

    def gradient(self, named: Tensors, batch: Tensors, shares: Tensor) -> Tensors:
        """Of the sum of the losses, each times its share. Padding has a share of 0."""
        with torch.enable_grad():
            named = {name: view.detach().requires_grad_() for name, view in named.items()}
            loss = (self.losses(named, batch) * shares).sum()
            slopes = torch.autograd.grad(loss, list(named.values()), materialize_grads=True)
        return dict(zip(named, slopes, strict=True))

    def review_epoch(self) -> tuple[Mask, Mask]:
        """For each network, whether its epoch stands, and whether it met the solver's tolerance.

        An epoch that doesn't stand is undone and repeated. A task's folds get the same answers.
        """
        everyone = torch.ones(len(self.owners), dtype=torch.bool).numpy()
        return everyone, everyone

    def keep(self, networks: Tensor) -> None:
        """Forget all but these networks."""
        self.owners = self.owners[networks]
