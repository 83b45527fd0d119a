"""Many models, such as the trials of a search, trained together an epoch at a time."""

import gc
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike
from sklearn.base import clone

from intervalbench.arrays import Outcomes, Predictors
from intervalbench.models.neural.training import TrainingTask
from intervalbench.models.threads import threads_for

if TYPE_CHECKING:
    from intervalbench.models.neural.estimator import NeuralModel

Member = tuple["NeuralModel", Predictors, Outcomes, ArrayLike | None]
"""A model, with the X, y and groups to fit it to."""


class Pack:
    """Models that train together. Each gets the result that it would get alone.

    On a CPU the members take turns, and their results are the same bit for bit. On a GPU, members
    of like size are stacked along the leading tensor axis, and their results differ by rounding.

    Parameters
    ----------
    members : sequence of (model, X, y, groups)
        Each model, with the arguments for its ``fit``. Members may differ in data and settings.
        Members that are given the same ``X``, ``y`` and ``groups`` objects share one encoded copy.

    Attributes
    ----------
    seconds : list of float
        Each member's share of the time so far. Members that are stacked together share equally.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import ICODEN
    >>> cohort = ib.simulate("s1", n=200)
    >>> models = [ICODEN(l1=l1, max_epochs=3) for l1 in (0.001, 0.01)]
    >>> pack = ICODEN.pack([(model, cohort.X, cohort.y, None) for model in models])
    >>> while pack.live:
    ...     losses = pack.step()
    >>> [len(model.validation_losses_) for model in models]
    [3, 3]
    """

    def __init__(self, members: Sequence[Member]) -> None:
        self.seconds = [0.0] * len(members)
        self._members = dict(enumerate(members))
        self._epochs: dict[int, Iterator[float]] = {}
        self._stacked: dict[int, tuple[Hashable, TrainingTask]] = {}
        self._prepared: dict[Hashable, tuple[Any, ...]] = {}

    @property
    def live(self) -> list[int]:
        """The positions of the members that are still training, in order."""
        return list(self._members)

    def step(self, members: Iterable[int] | None = None) -> dict[int, float | Exception | None]:
        """Train for one epoch.

        Parameters
        ----------
        members : iterable of int, default=None
            The positions to train, or None for all. Members that have left the pack are ignored.

        Returns
        -------
        dict
            The result for each position: the epoch's validation loss, None if the model is now
            fitted, or the exception that stopped it. In the last two cases it leaves the pack.

        Raises
        ------
        MemoryError
            If the device ran out of memory. The pack can't go on, but smaller ones may fit.
        """
        if not self._epochs:
            self._start()
        chosen = self.live if members is None else [i for i in members if i in self._members]
        stacks = {i: self._stacked[i][0] if i in self._stacked else i for i in chosen}
        results, spent = {}, defaultdict[Hashable, float](float)
        with threads_for():
            for i, stack in stacks.items():
                start = time.perf_counter()
                results[i] = self._next(i)
                spent[stack] += time.perf_counter() - start
        sizes = Counter(stacks.values())
        for i, stack in stacks.items():
            self.seconds[i] += spent[stack] / sizes[stack]
        return results

    def drop(self, member: int) -> None:
        """Stop training a member, which stays unfitted. A member that has left is ignored.

        Parameters
        ----------
        member : int
            The member's position in the sequence that the pack was made from.
        """
        self._members.pop(member, None)
        self._epochs.pop(member, None)
        if member in self._stacked:
            self._stacked.pop(member)[1].history.end()

    def _next(self, member: int) -> float | Exception | None:
        result: float | Exception | None
        try:
            result = next(self._epochs[member], None)
        except MemoryError:
            raise
        except Exception as error:
            result = error
        if result is None or isinstance(result, Exception):
            self.drop(member)
        return result

    def _start(self) -> None:
        stacks = defaultdict(list)
        for i, member in self._members.items():
            model = member[0]
            try:
                if not model._stacks():
                    self._epochs[i] = _alone(member, self._prepared)
                    continue
                task = _task(member, self._prepared)
            except MemoryError:
                raise
            except Exception as error:
                self._epochs[i] = iter(partial(_raise, error), None)
                continue
            self._stacked[i] = model._stack_key(task), task
            stacks[self._stacked[i][0]].append(i)
        if stacks:
            # An earlier pack's exception, such as a MemoryError, may still hold its tensors.
            gc.collect()
        for positions in stacks.values():
            tasks = [self._stacked[i][1] for i in positions]
            trainer = self._members[positions[0]][0]._trainer(tasks)
            for i, task in zip(positions, tasks, strict=True):
                self._epochs[i] = self._members[i][0]._train(task, trainer)


def _alone(member: Member, prepared: dict[Hashable, tuple[Any, ...]]) -> Iterator[float]:
    """The epochs of a member that is not stacked. It takes no memory until its first epoch."""
    model, X, y, groups = member
    if model._has_own_epochs():
        yield from model.fit_epochs(X, y, groups)
    else:
        task = _task(member, prepared)
        yield from model._train(task, model._trainer([task]))


def _task(member: Member, prepared: dict[Hashable, tuple[Any, ...]]) -> TrainingTask:
    """A member's training task. Members with the same data share its encoding, which can take
    longer than the few epochs that most trials get."""
    model, X, y, groups = member
    key = model._scaling_key(), id(X), id(y), id(groups)
    if key not in prepared:
        blank = clone(model)
        rows = blank._standardised(*blank._training_rows(X, y, groups))
        learnt = {name: value for name, value in vars(blank).items() if name.endswith("_")}
        # The key uses the inputs' ids, which Python may reuse unless the inputs are kept alive.
        prepared[key] = rows, learnt, (X, y, groups)
    rows, learnt, _ = prepared[key]
    for name, value in learnt.items():
        setattr(model, name, value)
    return model._task(rows)


def _raise(error: Exception) -> float:
    raise error
