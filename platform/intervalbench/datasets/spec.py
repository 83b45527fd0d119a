"""One entry of a study file's ``datasets:`` list."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import Dataset, describe_predictors
from intervalbench.data.genotypes.files import files_of
from intervalbench.data.genotypes.panel import SnpPanel
from intervalbench.data.known_outcomes import KnownOutcomes
from intervalbench.data.outcomes import records_death
from intervalbench.data.roles import Roles
from intervalbench.data.settings import OneOrMore
from intervalbench.data.synthetic import SCHEME
from intervalbench.data.tables import Table, read_table
from intervalbench.data.tables.filters import described, only_rows_where
from intervalbench.datasets.assembly import Assembly, assemble
from intervalbench.datasets.genetics import snp_sets
from intervalbench.datasets.genotype_spec import GenotypeSpec
from intervalbench.datasets.known import known_datasets
from intervalbench.datasets.named import example_dataset, public_dataset, survset_dataset
from intervalbench.datasets.observed import cohort_dataset, spelt, with_snps
from intervalbench.datasets.paths import find_file
from intervalbench.datasets.simulated import SimulateSpec
from intervalbench.datasets.snps import Scan, Snps
from intervalbench.datasets.splitting import SplitSpec
from intervalbench.errors import InputError

SOURCES = ("simulate", "table", "public", "survset", "example")
FRAME_NAME = "cohort"
"""What a data set is called if its table is a DataFrame, and it has no ``name``."""


class DatasetSpec(Roles):
    """Where a data set comes from, what its columns are for, and how it is split."""

    name: str | None = None
    simulate: SimulateSpec | None = None
    table: str | None = None
    where: dict[str, OneOrMore[str]] = Field(default={})
    public: OneOrMore[str] = Field(default=[])
    survset: OneOrMore[str] = Field(default=[])
    example: Literal["gbsg2"] | None = None
    genotypes: GenotypeSpec | None = None
    known_outcomes: KnownOutcomes | None = None
    split: SplitSpec = SplitSpec()
    _frame: pd.DataFrame | None = PrivateAttr(default=None)

    @model_validator(mode="wrap")
    @classmethod
    def _with_a_frame_as_table(cls, entry: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        if not (isinstance(entry, dict) and isinstance(entry.get("table"), pd.DataFrame)):
            return check(entry)
        spec = check(entry | {"table": FRAME_NAME})
        spec._frame = entry["table"]
        return spec

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys() - {"name", "split"}
        if len(sources := given & set(SOURCES)) != 1:
            raise ValueError(f"give exactly one of {', '.join(SOURCES)}")
        if self.public and (self.end or self.died):
            raise ValueError("`died` goes with `table`. For deaths, use `public: paq1000-death`")
        allowed = sources | ({"drop"} if self.survset else set())
        if self.table is None and (stray := sorted(given - allowed)):
            raise ValueError(f"`{stray[0]}` goes with `table`")
        if self.table is None and self.split.external:
            raise ValueError("`external` goes with `table`")
        if self.genotypes and not (self.genotypes.id or self.group):
            raise ValueError("`genotypes` needs `id` (--genotype-id): the column that holds IID")
        if self.known_outcomes is not None and (self.weights or self.splines or self.strata):
            raise ValueError("`known_outcomes` takes no `weights`, `splines` or `strata`")
        drawn = self.simulate is not None or self.known_outcomes is not None
        if drawn and self.split.splits_a_cohort():
            raise ValueError("simulated outcomes are split by `replicates`")
        if not drawn and self.split.replicates:
            raise ValueError("only simulations have `replicates`; use `folds` and `repeats`")
        return self

    def build(self, folder: Path, seed: int, dry_run: bool = False) -> list[Dataset]:
        """One data set for each setting. A ``dry_run`` downloads nothing."""
        split = self.split
        if self.simulate:
            return self.simulate.build(self.name, split.replicate_names(), seed)
        if self.example:
            return [example_dataset(self.name, split, seed)]
        if self.public:
            return [
                public_dataset(key, self._own_name(key) or key, split, seed, dry_run)
                for key in dict.fromkeys(map(str.lower, self.public))
            ]
        if self.survset:
            return [
                survset_dataset(key, self._own_name(key), self.drop, split, seed)
                for key in dict.fromkeys(map(str.lower, self.survset))
            ]
        if self.known_outcomes is not None:
            source = self.read_rows(folder), self._roles(), self.genotypes, self.known_outcomes
            splits, find = split.replicate_names(), partial(find_file, folder)
            return list(known_datasets(*source, find, self._family(), splits, seed))
        read, snp_sets = self._read(folder)
        splitter, count = (
            (read.external, len(split.external)) if read.external else split.resampling(seed)
        )
        return [
            cohort_dataset(
                read.cohort,
                self._family(),
                splitter,
                count,
                read.notes,
                snps,
                self._is_synthetic(),
                self.needs,
            )
            for snps in snp_sets
        ]

    def training(
        self, folder: Path, columns: Sequence[str] | None = None
    ) -> tuple[Cohort, list[str], SnpPanel | None]:
        """Every row that has follow-up, for a final fit: the cohort, notes, and its SNPs."""
        if self.genotypes and len(set(self.genotypes.threshold)) > 1:
            raise InputError("Give one threshold here. A study can compare several.")
        read, (snps,) = self.needing(columns)._read(folder)
        everyone = np.ones(len(read.cohort), dtype=bool)
        names = spelt(columns, read.cohort, snps)
        panel = snps.panel(read.cohort, everyone, names) if snps else None
        cohort = with_snps(read.cohort, snps, everyone, columns)
        notes = [*read.notes, describe_predictors(list(cohort.X))]
        if unused := [name for name in cohort.splines or () if name not in cohort.X]:
            notes.append(
                f"No spline is fitted for {', '.join(unused)}, which `columns` leaves out."
            )
        return cohort, notes, panel

    def cohort(
        self, folder: Path, columns: Sequence[str] | None = None
    ) -> tuple[Cohort, list[str]]:
        """Every row that has follow-up, and notes, for a caller that will split them itself."""
        if self.genotypes and self.genotypes.threshold and not self.genotypes.gwas:
            raise InputError(
                "A scan of all rows would leak their outcomes into the test rows. "
                "Give --gwas here; `run` and `fit` can scan."
            )
        return self.training(folder, columns)[:2]

    def files(self, folder: Path) -> list[Path]:
        """Every file of the user's that ``build`` reads."""
        found: list[Path] = []

        def record(path: str) -> str:
            found.extend(files_of([find_file(folder, path)]))
            return path

        self._with_paths(record)
        return list(dict.fromkeys(found))

    def relocated(self, move: Callable[[str], str]) -> Self:
        """The same entry, with the path of each of the user's files rewritten."""
        if self._frame is not None:
            raise InputError("A DataFrame can't be sent with a job. Save it, and give its path.")
        return self._with_paths(move)

    def _with_paths(self, move: Callable[[str], str]) -> Self:
        entry = self.model_dump(exclude_defaults=True)
        holders = [(entry, "table")] if self._frame is None else []
        holders += [(entry.get("genotypes", {}), key) for key in ("file", "gwas", "grs")]
        for external in entry.get("split", {}).get("external", []):
            holders += [(external, "table"), (external, "genotypes")]

        def moved(value: object) -> object:
            if isinstance(value, list):
                return list(map(moved, value))
            return move(value) if isinstance(value, str) and not value.startswith(SCHEME) else value

        for holder, key in holders:
            if key in holder:
                holder[key] = moved(holder[key])
        return self.model_validate(entry)

    def at_most(self, splits: int) -> Self:
        """The same entry, cut to its first replicates, folds or draws. External cohorts stay."""
        first = min(splits, self.split.first or splits)
        return self.model_copy(update={"split": self.split.model_copy(update={"first": first})})

    def read_rows(self, folder: Path = Path(), also: Sequence[str] = ()) -> Table:
        """The table's rows that ``where`` picks. ``also`` names further columns to look for."""
        source = find_file(folder, str(self.table)) if self._frame is None else self._frame
        table = read_table(source, [*self._roles().named(), *also], self.sheet)
        return only_rows_where(table, self.where)

    def _roles(self) -> Roles:
        """Rows that share a genotype are one person's, whether or not ``group`` says so."""
        if self.genotypes and self.group is None:
            return self.model_copy(update={"group": self.genotypes.id})
        return self

    def _read(self, folder: Path) -> tuple[Assembly, Sequence[Snps | None]]:
        find = partial(find_file, folder)
        read = assemble(
            self.read_rows(folder), self._roles(), self.genotypes, self.split.external, find
        )
        if self.genotypes is None or read.genotyped is None:
            return read, [None]
        sets = list(snp_sets(self.genotypes, read.genotyped, find))
        if records_death(read.cohort.y) and any(isinstance(each.chosen, Scan) for each in sets):
            read.notes.append("The scan picks SNPs for onset alone, with death as censoring.")
        return read, sets

    def _is_synthetic(self) -> bool:
        return Path(str(self.table)).name.lower().startswith(("synthetic", "simulated"))

    def _family(self) -> str:
        file = Path(str(self.table).replace(SCHEME, "synthetic_"))
        stem = Path(file.name.removesuffix(".gz")).stem
        family = self.name or f"{stem} {described(self.where)}".strip()
        if self.known_outcomes is not None:
            return f"{family} (synthetic outcomes)"
        labelled = "synthetic" in family.lower() or "simulated" in family.lower()
        return f"{family} (synthetic)" if self._is_synthetic() and not labelled else family

    def _own_name(self, key: str) -> str | None:
        """The entry's ``name``, followed by the cohort's if the entry lists several."""
        several = len(self.public or self.survset) > 1
        return f"{self.name} {key}" if self.name and several else self.name
