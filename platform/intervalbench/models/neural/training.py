"""What every way of training shares: the task, the validation loss and the stopping rule."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Floats, Outcomes
from intervalbench.models.neural.folds import InnerFolds
from intervalbench.models.neural.sparsity import Sparsity

# A row's validation loss is capped here, at a probability of 1e-13, so that one badly predicted row
# cannot decide when training stops.
LARGEST_ROW_LOSS = 30.0
DIVERGED_BY = 3.0
"""Training has diverged if its best validation loss exceeds the untrained one by this."""


@dataclass(eq=False)
class TrainingRows:
    """Standardised predictors with their outcomes, which the trials of a search share."""

    X: Floats
    y: Outcomes
    groups: NDArray[Any] | None
    _known: dict[Hashable, Any] = field(default_factory=dict)

    def once[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute a value for the first trial that asks, and give the later ones the same object.

        Most trials get only a few epochs, so setting them up is a large part of a search.
        """
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]


class History:
    """One model's validation losses, and the rule that ends its training.

    Attributes
    ----------
    untrained : float
        The validation loss before the first epoch, which the trainer sets.
    weights : dict of ndarray
        The best epoch's weights, which the trainer sets when training ends without an error.
    accurate : bool
        Whether every epoch up to the best one met the solver's tolerance.
    """

    weights: dict[str, Floats]

    def __init__(self, max_epochs: int, patience: int, learning_rate: float) -> None:
        self._max_epochs, self._patience, self._learning_rate = max_epochs, patience, learning_rate
        self._best, self._best_epoch, self._accurate_so_far = math.inf, 0, True
        self.untrained = math.nan
        self.losses: list[float] = []
        self.accurate = True
        self.ended = False
        self.error: Exception | None = None

    def record(self, loss: float, accurate: bool) -> bool:
        """Record an epoch, apply the stopping rule, and return whether it is the best so far."""
        epoch = len(self.losses) + 1
        if not math.isfinite(loss) or min(loss, self._best) > self.untrained + DIVERGED_BY:
            message = (
                f"Training diverged in epoch {epoch}: the validation loss went from "
                f"{self.untrained:.3g} to {loss:.3g}. "
                f"Lower learning_rate ({self._learning_rate:g})."
            )
            self.end(FloatingPointError(message))
            return False
        self.losses.append(loss)
        self._accurate_so_far &= accurate
        if loss < self._best:
            self._best, self._best_epoch, self.accurate = loss, epoch, self._accurate_so_far
        if epoch >= self._max_epochs or epoch - self._best_epoch >= self._patience:
            self.end()
        return self._best_epoch == epoch

    def end(self, error: Exception | None = None) -> None:
        """End training, with the error that stopped it if any. Later calls change nothing."""
        if not self.ended:
            self.ended, self.error = True, error


@dataclass(eq=False)
class TrainingTask:
    """All that training one model needs, in NumPy.

    Each fold's network minimises its mean loss plus ``l1`` times the sum of its absolute weights.
    """

    X: Floats
    """The standardised predictors, which tasks on the same rows share."""
    outcomes: dict[str, Floats]
    """What the model's loss needs to know of each row. Rows lie along the first axis."""
    initial: dict[str, Floats]
    """The untrained weights. Folds lie along the first axis."""
    folds: InnerFolds
    rng: np.random.Generator
    learning_rate: float
    l1: float
    batch_size: int
    history: History
    sparsity: Sparsity | None = None
    """If given, it follows each epoch, and takes the place of ``l1`` on the predictors' weights."""


class Trainer(Protocol):
    """Trains one task, or a stack of them."""

    def advance(self) -> None:
        """Attempt an epoch of each task that hasn't ended, and record those that succeed."""


def epochs(trainer: Trainer, history: History) -> Iterator[float]:
    """Yield one task's validation losses, training only when none is waiting.

    In a stack, advancing another task also trains this one, so several losses may be waiting.
    """
    given = 0
    while given < len(history.losses) or not history.ended:
        if given < len(history.losses):
            yield history.losses[given]
            given += 1
        else:
            trainer.advance()
    if history.error:
        raise history.error


def validation_losses(row_losses: Any, shares: Any) -> Any:
    """Each fold's part of the validation loss, from arrays or tensors of shape (folds, rows)."""
    return (row_losses.clip(max=LARGEST_ROW_LOSS) * shares).sum(-1)
