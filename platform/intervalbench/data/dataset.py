"""A data set as a study sees it: one setting, and its training and test splits."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from intervalbench.data.cohort import Cohort


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(ABC):
    """Sent to a cluster once, whole, so it holds its data and never reads a file."""

    name: str
    """Unique in a study, such as "s1 p=20" or "cohort P<1e-05"."""
    family: str
    """What settings along one axis share, such as "s1" or "cohort"."""
    fingerprint: str
    """A hash of the content, and of how it is split. Not of names, paths or how many splits of
    an open-ended design (replicates, Monte Carlo) are asked for."""
    design: str
    """One of replicates, folds, monte_carlo and external."""
    splits: tuple[str, ...]
    columns: tuple[str, ...]
    """The predictors that a model may name in ``columns``."""
    p: int
    scenario: str | None = None
    threshold: float | None = None
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """What the user should hear before a run: rows of each kind, and whatever was left out."""

    @abstractmethod
    def load(self, split: str, columns: tuple[str, ...] | None = None) -> tuple[Cohort, Cohort]:
        """The training and test cohorts, with only these ``columns`` if they are given."""
