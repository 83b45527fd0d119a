"""Ways to split one cohort into training and test rows, always by person."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from intervalbench.arrays import Integers, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.folds import number_people, person_folds
from intervalbench.data.outcomes import has_event


class Splitter(Protocol):
    """A design that gives numbered splits of a cohort."""

    design: ClassVar[str]

    def name(self, index: int) -> str:
        """The name by which results show this split."""

    def rows(self, cohort: Cohort, index: int) -> tuple[Mask, Mask]:
        """Masks of the training and test rows. They don't depend on how many splits there are."""


def split_seed(seed: int, *stream: int) -> int:
    """An independent seed for the random stream that these numbers identify."""
    return int(np.random.SeedSequence([seed, *stream]).generate_state(1, np.uint64)[0])


@dataclass(frozen=True)
class Folds:
    """K-fold cross-validation. After the first k splits, it repeats with the people reshuffled."""

    design: ClassVar[str] = "folds"
    k: int
    seed: int

    @property
    def test_fraction(self) -> float:
        """The share of the people that each split tests on."""
        return 1 / self.k

    def name(self, index: int) -> str:
        repeat, fold = divmod(index, self.k)
        return f"repeat {repeat + 1} fold {fold + 1}" if repeat else f"fold {fold + 1}"

    def rows(self, cohort: Cohort, index: int) -> tuple[Mask, Mask]:
        repeat, fold = divmod(index, self.k)
        test = person_folds(cohort.y, cohort.groups, self.k, split_seed(self.seed, repeat)) == fold
        return ~test, test


@dataclass(frozen=True)
class MonteCarlo:
    """A new random test set for each split, stratified by whether a person had an event."""

    design: ClassVar[str] = "monte_carlo"
    test_fraction: float
    seed: int

    def name(self, index: int) -> str:
        return f"draw {index + 1}"

    def rows(self, cohort: Cohort, index: int) -> tuple[Mask, Mask]:
        person = people(cohort)
        event = np.bincount(person, weights=has_event(cohort.y)) > 0
        rng = np.random.default_rng(split_seed(self.seed, index))
        order = np.lexsort((rng.random(len(event)), event))
        size = int(np.clip(round(self.test_fraction * len(order)), 1, max(len(order) - 1, 1)))
        evenly_spaced = (np.arange(size) + rng.random()) * len(order) / size
        test = np.isin(person, order[evenly_spaced.astype(int)])
        return ~test, test


@dataclass(frozen=True, eq=False)
class External:
    """One training cohort, and one split for each cohort that it is validated on."""

    design: ClassVar[str] = "external"
    names: tuple[str, ...]
    part: Integers
    """For each row, the position of its cohort in ``names``, or -1 if it is for training."""

    def name(self, index: int) -> str:
        return self.names[index]

    def rows(self, cohort: Cohort, index: int) -> tuple[Mask, Mask]:
        return self.part == -1, self.part == index


def people(cohort: Cohort) -> Integers:
    """Each row's person, numbered from 0."""
    return number_people(cohort.groups, len(cohort))
