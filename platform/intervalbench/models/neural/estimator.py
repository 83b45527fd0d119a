"""What ICODEN and BPNet share as estimators: settings, scaling, training and averaging."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.data.encoding import centre_and_scale
from intervalbench.errors import InputError
from intervalbench.metrics.curves import average_curves
from intervalbench.models.base import EpochModel
from intervalbench.models.neural.death.memory import PATH_NUMBERS, loss_numbers
from intervalbench.models.neural.folds import InnerFolds
from intervalbench.models.neural.likelihood import event_kinds
from intervalbench.models.neural.pack import Member, Pack
from intervalbench.models.neural.training import (
    History,
    Trainer,
    TrainingRows,
    TrainingTask,
    epochs,
)
from intervalbench.models.parameters import require_count, require_penalty, require_size
from intervalbench.models.spaces import Choice, LogUniform, Space

if TYPE_CHECKING:
    import torch

    from intervalbench.models.neural.objective import Objective

# Curves are flat from this multiple of the last training endpoint, so that nothing overflows.
LAST_TIME = 1e12
# Predictors are clipped at this many training SDs, since more could overflow the network.
FURTHEST_PREDICTOR = 1e6
PRECISION = np.float32
# Training copies the weights for Adam's moments, the best epoch, the start of the current epoch,
# the gradient and temporary values. This is an upper bound on the number of copies.
COPIES_OF_WEIGHTS = 16


class NeuralModel(EpochModel):
    """The base of models that train a ReLU network on each inner fold and average the curves.

    PyTorch takes seconds to import, so it is imported only by the methods that use it.
    """

    uses_gpu = True

    hidden: Any
    l1: Any
    learning_rate: Any
    batch_size: int
    patience: Any
    n_folds: Any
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
        """Train many models together, an epoch at a time.

        Parameters
        ----------
        members : sequence of (model, X, y, groups)
            Each model, with what its ``fit`` would be given.

        Returns
        -------
        Pack
            Its ``step`` trains one epoch, and its ``drop`` stops a member.
        """
        return Pack(members)

    def pack_bytes(self, n_rows: int, n_columns: int, deaths: bool = False) -> int:
        """A generous estimate of the most memory that this model takes in a pack, on its device.

        Parameters
        ----------
        n_rows, n_columns : int
            The shape of the training predictors, once encoded.
        deaths : bool, default=False
            Whether the outcome records death.

        Returns
        -------
        int
            Bytes. A pack needs the sum over its members.
        """
        self._check_settings()
        # A stack pads each width to at most the next power of two.
        widths = [1 << _size_class(width) for width in self._setting("hidden")]
        weights = sum(a * b for a, b in pairwise([n_columns + 3, *widths, 2]))
        n_folds = self._setting("n_folds")
        held_out = n_rows // n_folds if n_folds > 1 else n_rows // 4
        batch = self._largest_batch(n_rows, deaths)
        rows = (batch + held_out) * (n_columns + 4 * sum(widths))
        solver = (loss_numbers if deaths else self._solver_numbers)(batch, held_out, widths)
        each_fold = COPIES_OF_WEIGHTS * weights + rows + solver
        each_row = n_columns + self._numbers_per_row() + deaths * PATH_NUMBERS
        return 4 * (n_rows * each_row + n_folds * each_fold)

    @abstractmethod
    def _untrained(
        self, rows: TrainingRows, rng: np.random.Generator
    ) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """The initial weights and the outcome arrays for this model's `TrainingTask`."""

    @abstractmethod
    def _objective(self) -> type[Objective]:
        """The class that computes this model's loss on PyTorch."""

    @abstractmethod
    def _fold_hazards(self, X: Floats, weights: dict[str, Floats]) -> Curves:
        """One fold's cumulative hazards, for standardised predictors."""

    def _numbers_per_row(self) -> int:
        """The memory for one row's outcomes and its batch indices, in units of 4 bytes."""
        return 16 + 8 * self._setting("n_folds")

    def _solver_numbers(self, batch: int, held_out: int, widths: list[int]) -> int:
        """How many numbers one fold's ODE solver stores, beyond a single forward pass."""
        return 0

    def _largest_call(self, n: int, p: int) -> float:
        self._check_settings()
        # The caller limits threads next, and that affects PyTorch only if it is already imported.
        # Finding the device imports it.
        self._device()
        rows, widest = min(n, self.batch_size), max(self._setting("hidden"))
        return rows * self._setting("n_folds") * widest * max(p, widest)

    def _setting(self, name: str) -> Any:
        """A parameter's value, for a subclass to fill in where it was left as None."""
        return getattr(self, name)

    def _largest_batch(self, rows: int, deaths: bool) -> int:
        return min(rows, self.batch_size)

    def _penalty(self, rows: int) -> float:
        require_penalty("l1", self.l1)
        return float(self.l1)

    def _device(self) -> torch.device | None:
        """Where PyTorch trains this model, or None if it isn't used."""
        from intervalbench.models.neural.devices import find_device

        return find_device(self.device)

    def _stacks(self) -> bool:
        """Whether a pack stacks this model with others.

        On a CPU it doesn't, since rounding would make a result depend on the other members.
        """
        self._check_settings()
        device = self._device()
        return device is not None and device.type == "cuda" and not self._has_own_epochs()

    def _stack_key(self, task: TrainingTask) -> Hashable:
        """A key that tasks share when their sizes are within a factor of 2, so they can stack."""
        sizes = *self._setting("hidden"), task.X.shape[1], *task.folds.epoch_shape(task.batch_size)
        return self._objective(), self._device(), *map(_size_class, sizes)

    def _has_own_epochs(self) -> bool:
        """Whether a subclass overrides the training loop, which a pack must then call as it is."""
        own = ("fit_epochs", "_epochs")
        return any(getattr(type(self), name) is not getattr(NeuralModel, name) for name in own)

    def _input_spread(self, n: int, p: int) -> float:
        """The SD that the network's inputs are given."""
        return 1.0

    def _scaling_key(self) -> Hashable:
        """Models with equal keys get the same inputs from the same rows, so a pack shares them."""
        return type(self)

    def _standardised(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> TrainingRows:
        self.centre_, deviations = centre_and_scale(X)
        self.scale_ = deviations / self._input_spread(*X.shape)
        standard = ((X - self.centre_) / self.scale_).astype(PRECISION, order="C")
        return TrainingRows(standard, y, groups)

    def _task(self, rows: TrainingRows) -> TrainingTask:
        # A fit that diverges or is abandoned must leave nothing to predict from.
        if self.__sklearn_is_fitted__():
            del self.weights_
        y, split = rows.y, (self._setting("n_folds"), self.random_state)
        draw_folds = partial(InnerFolds, y, rows.groups, *split)
        folds = draw_folds() if self.random_state is None else rows.once(split, draw_folds)
        # The weights have their own random stream, so that the batches don't depend on the width.
        for_weights, for_batches = np.random.default_rng(self.random_state).spawn(2)
        initial, outcomes = self._untrained(rows, for_weights)
        learning_rate = float(self._setting("learning_rate"))
        return TrainingTask(
            X=rows.X,
            outcomes=outcomes | {"kinds": rows.once("kinds", partial(event_kinds, y))},
            initial=initial,
            folds=folds,
            rng=for_batches,
            learning_rate=learning_rate,
            l1=self._penalty(len(y)),
            batch_size=self._largest_batch(len(y), self.allows_for_death_),
            history=History(self.max_epochs, self._setting("patience"), learning_rate),
        )

    def _trainer(self, tasks: Sequence[TrainingTask]) -> Trainer:
        from intervalbench.models.neural.stack import NetworkStack

        device = self._device()
        assert device is not None
        return NetworkStack(tasks, self._objective(), device)

    def _train(self, task: TrainingTask, trainer: Trainer) -> Iterator[float]:
        yield from epochs(trainer, task.history)
        self.validation_losses_ = np.array(task.history.losses)
        self.converged_ = task.history.accurate
        self.weights_ = task.history.weights

    def _epochs(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> Iterator[float]:
        task = self._task(self._standardised(X, y, groups))
        yield from self._train(task, self._trainer([task]))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def _inputs(self, X: Floats) -> Floats:
        """New rows' predictors, as the trained networks read them."""
        reach = FURTHEST_PREDICTOR * self.scale_
        return np.clip(X - self.centre_, -reach, reach) / self.scale_

    def _cumulative_hazard(self, X: Floats) -> Curves:
        standard = self._inputs(X)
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
        hidden, rate = self._setting("hidden"), self._setting("learning_rate")
        if not (
            isinstance(hidden, list | tuple)
            and hidden
            and all(isinstance(width, Integral) and int(width) >= 1 for width in hidden)
        ):
            raise InputError(
                f"hidden must list the layers' widths, such as [64, 64], not {hidden!r}."
            )
        require_size("hidden", hidden)
        for name in ("batch_size", "max_epochs", "patience", "n_folds"):
            require_count(name, self._setting(name))
        if self.random_state is not None:
            require_count("random_state", self.random_state, least=0)
        if not (isinstance(rate, Real) and 0 < float(rate) < math.inf):
            raise InputError(f"learning_rate must be a number above 0, not {rate!r}.")


def _size_class(size: int) -> int:
    """The exponent of the least power of two that is at least ``size``."""
    return max(int(size) - 1, 0).bit_length()
