"""The training loop: Adam on a stack of folds, with an L1 penalty and early stopping."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from intervalbench.models.neural.devices import Replayed
from intervalbench.models.neural.folds import StackedFolds
from intervalbench.models.neural.weights import Weights

LARGEST_GRADIENT_NORM = 5.0
# A probability of 1e-13. One hopeless row mustn't decide when training stops.
LARGEST_ROW_LOSS = 30.0
DIVERGED_BY = 3.0


class Objective(ABC):
    """A stack of networks with their data, on one device. ``rows`` has shape (folds, batch)."""

    weights: Weights
    unpenalised: tuple[str, ...] = ()
    accurate = True
    """Cleared when an epoch is accepted although its losses missed their tolerance."""
    plan: object = None
    """A step is replayed as a CUDA graph until this is another object. None: never replayed."""

    @abstractmethod
    def losses(self, named: dict[str, Tensor], rows: Tensor) -> Tensor:
        """Each row's negative log-likelihood under its fold's weights."""

    def differentiate(self, rows: Tensor) -> None:
        """Fill ``weights.gradient`` with the gradient of each fold's mean loss."""
        with torch.enable_grad():
            named = {k: view.detach().requires_grad_() for k, view in self.weights.named.items()}
            loss = self.losses(named, rows).mean(dim=1).sum()
            slopes = torch.autograd.grad(loss, list(named.values()), materialize_grads=True)
        self.weights.set_gradient(dict(zip(named, slopes, strict=True)))

    def accepts_epoch(self) -> bool:
        """Called after each epoch, and may change ``plan``. False undoes and repeats the epoch."""
        return True


class Trainer:
    """Minimises each fold's mean loss plus ``l1`` times the sum of its absolute weights."""

    def __init__(
        self,
        objective: Objective,
        folds: StackedFolds,
        rng: np.random.Generator,
        *,
        learning_rate: float,
        l1: float,
        batch_size: int,
    ) -> None:
        self.objective, self.folds, self.rng = objective, folds, rng
        self.learning_rate, self.batch_size = learning_rate, batch_size
        flat = objective.weights.flat
        self._mean, self._square = torch.zeros_like(flat), torch.zeros_like(flat)
        self._penalties = torch.full_like(flat, l1)
        for name in objective.unpenalised:
            objective.weights.unpack(self._penalties)[name].zero_()
        self._steps = torch.zeros((), dtype=torch.float32, device=flat.device)
        self._replayed: tuple[object, Replayed] | None = None

    def epochs(self, max_epochs: int, patience: int) -> Iterator[float]:
        """Yield each epoch's validation loss. At the end, the weights are the best epoch's."""
        flat = self.objective.weights.flat
        untrained = self.validation_loss()
        best, best_epoch, best_weights = math.inf, 0, flat.clone()
        for epoch in range(1, max_epochs + 1):
            self.train_epoch()
            loss = self.validation_loss()
            if not math.isfinite(loss) or min(loss, best) > untrained + DIVERGED_BY:
                raise FloatingPointError(
                    f"Training diverged in epoch {epoch}: the validation loss went from "
                    f"{untrained:.3g} to {loss:.3g}. Lower learning_rate ({self.learning_rate:g})."
                )
            if loss < best:
                best, best_epoch = loss, epoch
                best_weights.copy_(flat)
            yield loss
            if epoch - best_epoch >= patience:
                break
        flat.copy_(best_weights)

    def train_epoch(self) -> None:
        batches = self.folds.batches(self.batch_size, self.rng)
        state = self.objective.weights.flat, self._mean, self._square, self._steps
        saved = [tensor.clone() for tensor in state]
        while True:
            step = self._fastest_step(batches[0])
            for rows in batches:
                step(rows)
            if self.objective.accepts_epoch():
                return
            for tensor, earlier in zip(state, saved, strict=True):
                tensor.copy_(earlier)

    @torch.no_grad()
    def validation_loss(self) -> float:
        losses = self.objective.losses(self.objective.weights.named, self.folds.validation)
        return self.folds.mean(losses.clamp_max(LARGEST_ROW_LOSS)).item()

    def step(self, rows: Tensor) -> None:
        """One update of every fold. Nothing here waits for the host."""
        self.objective.differentiate(rows)
        flat, gradient = self.objective.weights.flat, self.objective.weights.gradient
        norm = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
        gradient.div_(norm.div_(LARGEST_GRADIENT_NORM).clamp_min_(1.0))
        gradient.addcmul_(flat.sign(), self._penalties)
        # The function, since making a torch.optim.Adam imports the compiler, which takes a second.
        adam(
            *([flat], [gradient], [self._mean], [self._square], [], [self._steps]),
            lr=self.learning_rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
            fused=True,
        )

    def _fastest_step(self, rows: Tensor) -> Callable[[Tensor], None]:
        plan = self.objective.plan
        if not rows.is_cuda or plan is None:
            return self.step
        if self._replayed is None or self._replayed[0] is not plan:
            self._replayed = plan, Replayed(self.step, rows)
        return self._replayed[1]
