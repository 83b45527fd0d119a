"""What ICODEN and BPNet share as estimators: settings, scaling, training and averaging."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.data.encoding import centre_and_scale
from intervalbench.errors import InputError
from intervalbench.models.base import EpochModel
from intervalbench.models.neural.devices import find_device
from intervalbench.models.neural.folds import StackedFolds, average_curves
from intervalbench.models.neural.pack import Member, Pack
from intervalbench.models.neural.training import Objective, Trainer
from intervalbench.models.parameters import require_count, require_penalty
from intervalbench.models.spaces import Choice, LogUniform, Space

MOST_LAYERS = 16
WIDEST_LAYER = 4096
# As a multiple of the last training endpoint. Curves are flat from here, so nothing overflows.
LAST_TIME = 1e12
# In training SDs. Further out, a predictor could overflow the network.
FURTHEST_PREDICTOR = 1e6


class NeuralModel(EpochModel):
    """A ReLU network for each inner fold, whose survival curves are averaged."""

    uses_gpu = True

    hidden: Sequence[int]
    l1: Any
    learning_rate: float
    batch_size: int
    patience: int
    n_folds: int
    device: str
    random_state: int | None
    weights_: dict[str, Floats]

    def search_space(self) -> Space:
        return {
            "hidden": Choice(((16, 16), (32, 32), (64, 64), (128, 128))),
            "max_epochs": Choice((50, 100, 200)),
            "l1": LogUniform(1e-5, 1e-2),
            "batch_size": Choice((50, 100, 200)),
            "learning_rate": LogUniform(1e-3, 3e-2),
        }

    @classmethod
    def pack(cls, members: Sequence[Member]) -> Pack:
        """Models to train together, each given as ``(model, X, y, groups)``."""
        return Pack(members)

    def pack_bytes(self, n_rows: int, n_columns: int) -> int:
        """A generous estimate of the memory that this model takes in a pack, on its device."""
        self._check_settings()
        weights = (n_columns + sum(self.hidden)) * max(self.hidden)
        activations = 2 * 385 * min(n_rows, self.batch_size) * sum(self.hidden)
        return 4 * (n_rows * n_columns + self.n_folds * (12 * weights + activations))

    @abstractmethod
    def _objective(self, X: Tensor, y: Outcomes, rng: np.random.Generator) -> Objective:
        """Untrained networks for these standardised predictors, on their device."""

    @abstractmethod
    def _fold_hazards(self, X: Floats, weights: dict[str, Floats]) -> Curves:
        """One fold's cumulative hazards, for standardised predictors."""

    def _largest_call(self, n: int, p: int) -> float:
        self._check_settings()
        return min(n, self.batch_size) * self.n_folds * max(self.hidden) * max(p, *self.hidden)

    def _penalty(self, rows: int) -> float:
        require_penalty("l1", self.l1)
        return float(self.l1)

    def _trainer(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> Trainer:
        device = find_device(self.device)
        folds = StackedFolds(y, groups, self.n_folds, self.random_state, device)
        # The weights have a stream of their own, so that every width sees the same batches.
        for_weights, for_batches = np.random.default_rng(self.random_state).spawn(2)
        self.centre_, self.scale_ = centre_and_scale(X)
        standard = ((X - self.centre_) / self.scale_).astype(np.float32, order="C")
        return Trainer(
            self._objective(torch.as_tensor(standard, device=device), y, for_weights),
            folds,
            for_batches,
            learning_rate=float(self.learning_rate),
            l1=self._penalty(len(y)),
            batch_size=self.batch_size,
        )

    def _epochs(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> Iterator[float]:
        # A fit that diverges or is abandoned must leave nothing to predict from.
        if self.__sklearn_is_fitted__():
            del self.weights_
        trainer = self._trainer(X, y, groups)
        losses, accurate = [], []
        for loss in trainer.epochs(self.max_epochs, self.patience):
            losses.append(loss)
            accurate.append(trainer.objective.accurate)
            yield loss
        self.validation_losses_ = np.array(losses)
        self.converged_ = accurate[int(np.argmin(losses))]
        self.weights_ = trainer.objective.weights.arrays()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def _cumulative_hazard(self, X: Floats) -> Curves:
        reach = FURTHEST_PREDICTOR * self.scale_
        standard = np.clip(X - self.centre_, -reach, reach) / self.scale_
        folds = [
            self._fold_hazards(
                standard, {k: w[fold].astype(float) for k, w in self.weights_.items()}
            )
            for fold in range(len(self.weights_["weight0"]))
        ]

        def curves(times: Floats) -> Floats:
            times = np.minimum(times, LAST_TIME * self.horizon_)
            return average_curves(np.stack([hazards(times) for hazards in folds]))

        return curves

    def _check_settings(self) -> None:
        if not (
            isinstance(self.hidden, list | tuple)
            and 1 <= len(self.hidden) <= MOST_LAYERS
            and all(isinstance(w, Integral) and 1 <= int(w) <= WIDEST_LAYER for w in self.hidden)
        ):
            raise InputError(
                f"hidden must list 1 to {MOST_LAYERS} layer widths of 1 to {WIDEST_LAYER}, "
                f"such as [64, 64], not {self.hidden!r}."
            )
        for name in ("batch_size", "max_epochs", "patience", "n_folds"):
            require_count(name, getattr(self, name))
        if self.random_state is not None:
            require_count("random_state", self.random_state, least=0)
        if not (isinstance(self.learning_rate, Real) and 0 < float(self.learning_rate) < math.inf):
            raise InputError(f"learning_rate must be a number above 0, not {self.learning_rate!r}.")
