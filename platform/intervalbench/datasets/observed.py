"""A cohort with observed outcomes, split into training and test rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from intervalbench.arrays import Integers, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import Dataset, describe_predictors, with_columns
from intervalbench.data.outcomes import has_event
from intervalbench.data.splits import External, Splitter, people
from intervalbench.data.tables.spelling import match_name
from intervalbench.data.weight_kinds import is_finely_measured
from intervalbench.data.weights import row_of_each_person, weight_kind
from intervalbench.datasets.fingerprints import fingerprint
from intervalbench.datasets.snps import Scan, Snps
from intervalbench.errors import InputError

MOST_BOOTSTRAPPED_DRAWS = 200
"""Later Monte Carlo draws get no bootstrap, since everyone has been tested many times by then."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CohortDataset(Dataset):
    """A data set whose splits all divide the rows of one cohort."""

    cohort: Cohort
    splitter: Splitter
    snps: Snps | None = None

    def load(self, split: str, columns: tuple[str, ...] | None = None) -> tuple[Cohort, Cohort]:
        train, test = self.splitter.rows(self.cohort, self.splits.index(split))
        cohort = with_snps(self.cohort, self.snps, train, columns)
        return cohort.take(train), cohort.take(test)

    def tested_people(self, split: str) -> tuple[Integers, int] | None:
        index, y = self.splits.index(split), self.cohort.y
        if self.design == "monte_carlo" and index >= MOST_BOOTSTRAPPED_DRAWS:
            return None
        # The seed comes from the outcomes, so the store alone does not reveal who was resampled.
        # It stays the same if the predictors or the unit of time change.
        seed = int(fingerprint(has_event(y), np.argsort(y["left"], kind="stable")), 16)
        return people(self.cohort)[self.splitter.rows(self.cohort, index)[1]], seed


def column_choices(cohort: Cohort, snps: Snps | None) -> tuple[str, ...]:
    """Every predictor that a model may name: the table's columns, then the genetic ones."""
    genetic = snps.names if snps else []
    if len(both := cohort.X.columns.intersection(genetic)):
        raise InputError(f"Column '{both[0]}' also comes from the genotypes. Drop or rename it.")
    return (*cohort.X.columns, *genetic)


def spelt(
    columns: Sequence[str] | None, cohort: Cohort, snps: Snps | None
) -> tuple[str, ...] | None:
    """``columns`` as the data spell them."""
    if columns is None:
        return None
    choices = dict.fromkeys(column_choices(cohort, snps))
    return tuple(match_name(name, choices) for name in columns)


def with_snps(
    cohort: Cohort, snps: Snps | None, train: Mask, columns: Sequence[str] | None
) -> Cohort:
    """The cohort with the SNPs that the ``train`` rows choose, cut to ``columns`` if given."""
    names = spelt(columns, cohort, snps)
    if snps is not None:
        cohort = replace(cohort, X=pd.concat([cohort.X, snps.frame(cohort, train, names)], axis=1))
    return with_columns(cohort, names)


def setting_name(family: str, snps: Snps | None) -> str:
    """The data set's name: its family, followed by any P-value threshold."""
    if snps is None or snps.threshold is None:
        return family
    return f"{family} {'scan ' if isinstance(snps.chosen, Scan) else ''}P<{snps.threshold:g}"


def counted_people(cohort: Cohort) -> Cohort:
    """A row for each person that a count stands for, so that splits can divide a row's people."""
    if weight_kind(cohort.y) != "counts":
        return cohort
    if cohort.groups is None and is_finely_measured(cohort.X):
        # A model could recognise a copy of a training row by its exact values.
        cohort = replace(cohort, groups=np.arange(len(cohort)))
    return cohort.by_person()


def cohort_dataset(
    cohort: Cohort,
    family: str,
    splitter: Splitter,
    count: int,
    notes: Sequence[str],
    snps: Snps | None = None,
    synthetic: bool = False,
    is_used: Callable[[str], bool] = bool,
) -> CohortDataset:
    """A data set with the first ``count`` splits of a cohort in which every row has follow-up.

    Its notes end with the predictors for which ``is_used`` is true.
    """
    if snps is None:
        if isinstance(splitter, External) and weight_kind(cohort.y) == "counts":
            splitter = replace(splitter, part=splitter.part[row_of_each_person(cohort.y, 1)])
        cohort = counted_people(cohort)
    train = splitter.rows(cohort, 0)[0]
    if not has_event(cohort.y[train]).any():
        raise InputError(f"The training rows of {family} have no events.")
    layout = splitter.part if isinstance(splitter, External) else splitter
    used = describe_predictors(list(filter(is_used, cohort.X)), snps.expected if snps else 0)
    return CohortDataset(
        name=setting_name(family, snps),
        family=family,
        fingerprint=fingerprint(cohort, layout, snps and snps.content()),
        design=splitter.design,
        splits=tuple(map(splitter.name, range(count))),
        columns=column_choices(cohort, snps),
        n=int(train.sum()),
        p=cohort.X.shape[1] + (snps.expected if snps else 0),
        threshold=snps.threshold if snps else None,
        synthetic=synthetic,
        splines=cohort.splines,
        strata=cohort.strata,
        notes=tuple(dict.fromkeys([*notes, used])),
        cohort=cohort,
        splitter=splitter,
        snps=snps,
    )
