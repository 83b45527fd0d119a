"""A data set as a study sees it: one setting, and its training and test splits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from intervalbench.arrays import Integers
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import (
    censoring_counts,
    has_died,
    has_event,
    has_follow_up,
    records_death,
)
from intervalbench.data.splits import people
from intervalbench.data.tables.spelling import match_name

PREDICTORS_LISTED = 40


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(ABC):
    """One setting of a study, with its splits.

    It is sent whole to a cluster, once, so it holds its data and never reads a file.
    """

    name: str
    """Unique in a study, such as "s1 p=20" or "cohort P<1e-05"."""
    family: str
    """The name that the settings of one series share, such as "s1" or "cohort"."""
    fingerprint: str
    """A hash of the content and of how it is split. It does not depend on names or paths, nor on
    how many replicates or Monte Carlo draws are asked for."""
    design: str
    """One of replicates, folds, monte_carlo and external."""
    splits: tuple[str, ...]
    columns: tuple[str, ...]
    """The predictors that a model may name in ``columns``."""
    n: int
    """Training rows in the first split."""
    p: int
    """How many predictors a model gets if it names none. A risk score is not among them."""
    scenario: str | None = None
    threshold: float | None = None
    synthetic: bool = False
    splines: tuple[str, ...] | None = None
    strata: str | None = None
    notes: tuple[str, ...] = ()
    """What the user should hear before a run: rows of each kind, and whatever was left out."""

    @abstractmethod
    def load(self, split: str, columns: tuple[str, ...] | None = None) -> tuple[Cohort, Cohort]:
        """The training and test cohorts, with only these ``columns`` if they are given."""

    def tested_people(self, split: str) -> tuple[Integers, int] | None:
        """For a bootstrap: each test row's person, numbered alike in all splits, and a seed.

        None if the split needs no bootstrap, as an independent replicate doesn't.
        """
        return None


def with_columns(cohort: Cohort, columns: tuple[str, ...] | None) -> Cohort:
    """The cohort with only these predictors, or with all of them if ``columns`` is None."""
    if columns is None:
        return cohort
    names = [match_name(name, cohort.X.columns) for name in columns]
    # Every model of a stratified cohort gets the strata, so that all are compared alike.
    return replace(cohort, X=cohort.X[list(dict.fromkeys(filter(None, [*names, cohort.strata])))])


def describe_predictors(names: Sequence[str], snps: int = 0) -> str:
    """A sentence that says which predictors are used, beside about this many ``snps``."""
    more = f" and {len(names) - PREDICTORS_LISTED:,} more" * (len(names) > PREDICTORS_LISTED)
    more += f", and about {snps:,} SNPs from the genotypes" * (snps > 0)
    return f"Predictors ({len(names):,}): {', '.join(names[:PREDICTORS_LISTED]) or 'none'}{more}."


def describe_rows(cohort: Cohort, is_used: Callable[[str], bool] = bool) -> str:
    """A sentence that counts the rows with each kind of censoring, and those with gaps."""
    counts = censoring_counts(cohort.y)
    unfollowed = counts.pop("no follow-up")
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    count = people(cohort).max() + 1
    persons = f" of {count:,} people" if count < len(cohort) else ""
    left_out = f"; {unfollowed:,} with no follow-up are left out" if unfollowed else ""
    sentence = f"{len(cohort):,} rows{persons}: {kinds}{left_out}."
    if records_death(cohort.y):
        died = has_died(cohort.y) & has_follow_up(cohort.y)
        undiagnosed = (died & ~has_event(cohort.y)).sum()
        sentence += f" {died.sum():,} end in death, {undiagnosed:,} of them with no onset seen."
    blank = cohort.X.isna().to_numpy()[:, list(map(is_used, cohort.X))]
    if gaps := blank[has_follow_up(cohort.y)].any(axis=1).sum():
        sentence += f" {gaps:,} lack some predictor, which a fit imputes from its training rows."
    if not counts["right-censored"]:
        sentence += (
            " Every row is an event. If some are not, name the status column with `event` "
            "(--event), or leave their right ends blank."
        )
    return sentence
