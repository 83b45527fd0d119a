"""Many models, such as the trials of a search, trained together an epoch at a time."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import ArrayLike

from intervalbench.arrays import Outcomes, Predictors

Member = tuple[Any, Predictors, Outcomes, ArrayLike | None]
"""A model, with the X, y and groups to fit it to."""


class Pack:
    """Models that train together. Each gets the result that it would get alone."""

    def __init__(self, members: Sequence[Member]) -> None:
        self._epochs = {i: _epochs(*member) for i, member in enumerate(members)}
        self.seconds = [0.0] * len(members)

    @property
    def live(self) -> list[int]:
        """The positions of the members that are still training, in order."""
        return list(self._epochs)

    def step(self, members: Iterable[int] | None = None) -> dict[int, float | Exception | None]:
        """Train every live member for one epoch, or only those at the given positions."""
        results: dict[int, float | Exception | None] = {}
        for i in self.live if members is None else [i for i in members if i in self._epochs]:
            start = time.perf_counter()
            try:
                results[i] = next(self._epochs[i], None)
            except MemoryError:
                raise
            except Exception as error:
                results[i] = error
            self.seconds[i] += time.perf_counter() - start
            if not isinstance(results[i], float):
                self.drop(i)
        return results

    def drop(self, member: int) -> None:
        """Stop training a member, if it is still in the pack."""
        self._epochs.pop(member, None)


def _epochs(model: Any, X: Predictors, y: Outcomes, groups: ArrayLike | None) -> Iterator[float]:
    yield from model.fit_epochs(X, y, groups)
