"""From a ``table:`` entry's files to one cohort: training rows, then each external cohort's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from intervalbench.arrays import Integers, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import describe_rows
from intervalbench.data.external import pool, read_like, same_people
from intervalbench.data.genotypes.reader import Genotypes
from intervalbench.data.landmarks import with_landmark_roles
from intervalbench.data.outcomes import has_follow_up, require_events
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.splits import External
from intervalbench.data.tables import Table, read_table
from intervalbench.data.tables.filters import described, only_rows_where, rows_where
from intervalbench.datasets.genetics import Genotyped
from intervalbench.datasets.genotype_spec import GenotypeSpec
from intervalbench.datasets.splitting import ExternalSpec
from intervalbench.errors import InputError

Find = Callable[[str], Path]


@dataclass(frozen=True, eq=False)
class Assembly:
    """An entry's rows, which cohort each is from, and where their genotypes are."""

    cohort: Cohort
    external: External | None
    genotyped: Genotyped | None
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Part:
    """One cohort, beside the rows of the table that it came from."""

    name: str
    table: Table
    cohort: Cohort
    genotype_files: tuple[str, ...]
    id_column: str | None

    def take(self, rows: Mask) -> Part:
        """These rows of both the cohort and the table."""
        return replace(self, table=self.table.take(rows), cohort=self.cohort.take(rows))


def assemble(
    table: Table,
    roles: Roles,
    genotypes: GenotypeSpec | None,
    externals: Sequence[ExternalSpec],
    find: Find,
) -> Assembly:
    """Read the training cohort and each external one, leaving out of training anyone in both."""
    roles = with_landmark_roles(table, roles)
    id_column = (genotypes.id or roles.group) if genotypes else None
    pickers = [each.where for each in externals if each.table is None]
    training = ~np.any(
        [np.zeros(len(table), bool), *(rows_where(table, w) for w in pickers)], axis=0
    )
    if not training.any():
        raise InputError(f"`where` leaves no rows of {table.source} to train on.")
    reserved = [*filter(None, [id_column]), *(column for where in pickers for column in where)]
    cohort = to_cohort(table.take(training), roles, reserved)
    require_events(cohort.y)
    files = tuple(genotypes.file if genotypes else ())
    main = Part("training", table.take(training), cohort, files, id_column)
    others = [_external(each, table, main, roles, find) for each in externals]
    notes = table.notes
    for other, spec in zip(others, externals, strict=True):
        shared = same_people(
            main.cohort, other.cohort, other.table.source == table.source, spec.same_ids
        )
        if shared.all():
            raise InputError(f"Everyone in {table.source} is also in the cohort '{other.name}'.")
        if shared.any():
            notes.append(
                f"{shared.sum():,} training row(s) of people in {other.name} are left out."
            )
            main = main.take(~shared)
    return _joined([main, *others], notes, find, roles.needs)


def _external(spec: ExternalSpec, whole: Table, main: Part, roles: Roles, find: Find) -> Part:
    def theirs(name: str) -> str | None:
        mapped = {main.table.name(ours): other for ours, other in spec.columns.items()}
        return mapped.get(main.table.name(name), name)

    table = whole
    if spec.table is not None:
        wanted = [each for name in roles.named() if (each := theirs(name))]
        table = replace(read_table(find(spec.table), wanted, spec.sheet), notes=whole.notes)
    stem = spec.table and find(spec.table).stem
    name = spec.name or " ".join(filter(None, [stem, described(spec.where)]))
    table = only_rows_where(table, spec.where)
    cohort = read_like(main.cohort, table, roles, theirs)
    id_column = main.id_column and theirs(main.id_column)
    files = tuple(spec.genotypes) if spec.genotypes else main.genotype_files
    return Part(name, table, cohort, files, id_column)


def _joined(
    parts: list[Part], notes: list[str], find: Find, is_used: Callable[[str], bool]
) -> Assembly:
    """The rows that have follow-up and, where they are needed, genotypes."""
    opened = cache(lambda files: Genotypes([find(name) for name in files]))
    counts, cohorts, located = [], [], []
    for part in parts:
        usable = has_follow_up(part.cohort.y)
        counts.append(f"{part.name}: " * (len(parts) > 1) + describe_rows(part.cohort, is_used))
        if part.genotype_files and part.id_column:
            file = opened(part.genotype_files)
            people = genotyped_rows(part.table, part.id_column, file)
            usable &= people >= 0
            located.append((file, people[usable]))
        if not usable.any():
            raise InputError(f"No usable row is left in the {part.name} cohort.")
        cohorts.append(part.cohort.take(usable))
    names = tuple(part.name for part in parts[1:])
    if len(set(names)) < len(names):
        raise InputError("Two external cohorts have the same name. Give one a `name`.")
    membership = np.repeat(np.arange(-1, len(names)), [len(each) for each in cohorts])
    notes[:0] = counts
    return Assembly(
        pool(cohorts),
        External(names, membership) if names else None,
        Genotyped(located, notes) if located else None,
        notes,
    )


def genotyped_rows(table: Table, id_column: str, file: Genotypes) -> Integers:
    """Each row's position among the genotyped people, or -1. A note counts who doesn't match."""
    ids = table.id_keys(id_column)
    people = file.locate(ids)
    table.notes.append(
        f"{ids[people >= 0].nunique():,} people of {table.source} are in {file.name}. "
        f"Left out: {ids[people < 0].nunique():,} with no genotypes, and "
        f"{file.people.nunique() - len(np.unique(people[people >= 0])):,} with genotypes only."
    )
    if file.incomplete:
        table.notes.append(
            f"{file.incomplete:,} people are in only some of the files {file.name}, and count as "
            "having no genotypes."
        )
    return people
