"""One entry of a study file's ``datasets:`` list."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, Self

from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import Dataset
from intervalbench.data.examples import GBSG2_CREDIT, GBSG2_NAME, gbsg2
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.tables import read_table
from intervalbench.study.datasets.observed import split_cohort
from intervalbench.study.datasets.simulated import SimulateSpec
from intervalbench.study.datasets.splitting import SplitSpec


class DatasetSpec(Roles):
    name: str | None = None
    simulate: SimulateSpec | None = None
    table: str | None = None
    example: Literal["gbsg2"] | None = None
    split: SplitSpec = SplitSpec()

    def build(self, folder: Path, seed: int, dry_run: bool = False) -> list[Dataset]:
        if self.simulate:
            return self.simulate.build(self.name, self.split.replicate_names(), seed)
        if self.table is None:
            return [split_cohort(gbsg2(), GBSG2_NAME, self.split, seed, [GBSG2_CREDIT])]
        table = read_table(folder / self.table, self.named(), self.sheet)
        cohort = to_cohort(table, self)
        return [
            split_cohort(cohort, self.name or Path(self.table).stem, self.split, seed, table.notes)
        ]

    def files(self, folder: Path) -> list[Path]:
        return [folder / self.table] if self.table else []

    def relocated(self, move: Callable[[str], str]) -> Self:
        return self.model_copy(update={"table": move(self.table)}) if self.table else self

    def at_most(self, splits: int) -> Self:
        first = min(splits, self.split.first or splits)
        return self.model_copy(update={"split": self.split.model_copy(update={"first": first})})

    def cohort(self, folder: Path) -> tuple[Cohort, list[str]]:
        (dataset,) = self.build(folder, 0)
        return dataset.cohort, list(dataset.notes)
