"""The ``known_outcomes:`` key: a table's covariates, with outcomes drawn afresh each replicate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import Dataset, describe_rows, with_columns
from intervalbench.data.folds import number_people
from intervalbench.data.genotypes.reader import Genotypes
from intervalbench.data.known_outcomes import KnownOutcomes, draw_outcomes
from intervalbench.data.roles import Roles, screened_predictors
from intervalbench.data.simulations import WeibullTruth
from intervalbench.data.splits import people, split_seed
from intervalbench.data.tables import Table
from intervalbench.datasets.assembly import genotyped_rows
from intervalbench.datasets.fingerprints import fingerprint
from intervalbench.datasets.genetics import Genotyped, snp_sets
from intervalbench.datasets.genotype_spec import GenotypeSpec
from intervalbench.datasets.observed import setting_name
from intervalbench.datasets.simulated import drawn_content
from intervalbench.datasets.snps import Counts, Snps
from intervalbench.errors import InputError


@dataclass(frozen=True, eq=False)
class OutcomeSampler:
    X: pd.DataFrame
    groups: np.ndarray | None
    truth: WeibullTruth
    train: int
    seed: int

    def draw(self, replicate: int) -> tuple[Cohort, Cohort]:
        rng = np.random.default_rng(split_seed(self.seed, replicate))
        cohort = replace(draw_outcomes(self.X, self.truth, rng), groups=self.groups)
        person = people(cohort)
        if person.max() < self.train:
            raise InputError(
                f"`train` is {self.train}, so none of {person.max() + 1} people is left to test on."
            )
        train = rng.permutation(person.max() + 1)[person] < self.train
        return cohort.take(train), cohort.take(~train)


@dataclass(frozen=True, eq=False, kw_only=True)
class KnownDataset(Dataset):
    sampler: OutcomeSampler

    def load(self, split: str, columns: tuple[str, ...] | None = None) -> tuple[Cohort, Cohort]:
        train, test = self.sampler.draw(self.splits.index(split))
        return with_columns(train, columns), with_columns(test, columns)


def known_datasets(
    table: Table,
    roles: Roles,
    genotypes: GenotypeSpec | None,
    design: KnownOutcomes,
    find: Callable[[str], Path],
    family: str,
    splits: tuple[str, ...],
    seed: int,
) -> Iterator[KnownDataset]:
    for rows, X, names, snps in _matrices(table, roles, genotypes, design, find):
        groups = None if roles.group is None else rows.id_keys(roles.group).to_numpy()
        sampler = OutcomeSampler(
            X, groups, design.truth(X, names, split_seed(seed)), design.train, seed
        )
        train, test = sampler.draw(0)
        yield KnownDataset(
            name=setting_name(family, snps),
            family=family,
            fingerprint=fingerprint(
                X, number_people(groups, len(X)), drawn_content(train), design, seed
            ),
            design="replicates",
            splits=splits,
            columns=tuple(X.columns),
            n=len(train),
            p=X.shape[1],
            threshold=snps.threshold if snps else None,
            synthetic=True,
            notes=(
                f"First replicate: {describe_rows(train)} {len(test):,} to test on.",
                *table.notes,
            ),
            sampler=sampler,
        )


def _matrices(
    table: Table,
    roles: Roles,
    genotypes: GenotypeSpec | None,
    design: KnownOutcomes,
    find: Callable[[str], Path],
) -> Iterator[tuple[Table, pd.DataFrame, list[str], Snps | None]]:
    """For each threshold: the rows used, their predictors, and which of these are SNPs."""
    if genotypes is None:
        X = screened_predictors(table, roles, None)
        parts = {table.name(name) for name in design.named()}
        yield table, X, [name for name in X.columns if name not in parts], None
        return
    if not genotypes.snps:
        raise InputError(
            "`known_outcomes` draws outcomes from the SNPs, so leave out `snps: false`."
        )
    file = Genotypes([find(name) for name in genotypes.file])
    id_column = str(genotypes.id or roles.group)
    positions = genotyped_rows(table, id_column, file)
    table = table.take(positions >= 0)
    X = screened_predictors(table, roles, None, [id_column])
    for snps in snp_sets(
        genotypes, Genotyped([(file, positions[positions >= 0])], table.notes), find
    ):
        if not isinstance(snps.chosen, Counts):
            raise InputError("With `known_outcomes`, a `threshold` needs `gwas`.")
        yield table, pd.concat([X, snps.chosen.frame()], axis=1), snps.chosen.names, snps
