"""The ``split:`` key of a data set in a study file."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from intervalbench.data import limits
from intervalbench.data.settings import OneOrMore, Settings
from intervalbench.data.splits import Folds, MonteCarlo
from intervalbench.datasets.genotype_spec import GenotypeFiles

DEFAULT_FOLDS = 5
DEFAULT_REPLICATES = 10
DEFAULT_TEST_FRACTION = 0.1


class ExternalSpec(Settings):
    """A validation cohort: another file, some rows of the main one, or some rows of another."""

    table: str | None = None
    where: dict[str, OneOrMore[str]] = Field(default={})
    name: str | None = None
    columns: dict[str, str | None] = Field(default={})
    """The main table's names, each with what this table calls the same column."""
    genotypes: GenotypeFiles | None = None
    sheet: str | None = None
    same_ids: bool | None = None
    """Whether an id means the same person here as in training. By default the data decide."""

    @model_validator(mode="after")
    def _names_some_rows(self) -> Self:
        if self.table is None and not self.where:
            raise ValueError("an external cohort needs `table`, `where` or both")
        return self


def _file_or_mapping(value: object) -> object:
    return {"table": value} if isinstance(value, str) else value


class SplitSpec(Settings):
    """How a data set is divided into training and test rows. docs/datasets.md has the designs."""

    replicates: int | None = Field(default=None, ge=1, le=limits.SPLITS)
    folds: int | None = Field(default=None, ge=2, le=limits.SPLITS)
    repeats: int | None = Field(default=None, ge=1, le=limits.SPLITS)
    monte_carlo: int | None = Field(default=None, ge=1, le=limits.SPLITS)
    test_fraction: float | None = Field(default=None, gt=0, lt=1)
    external: OneOrMore[Annotated[ExternalSpec, BeforeValidator(_file_or_mapping)]] = Field(
        default=[]
    )
    first: int | None = Field(default=None, ge=1)
    """Run only this many of the replicates, folds or draws."""

    @model_validator(mode="after")
    def _has_one_design(self) -> Self:
        designs = self.replicates, self.folds or self.repeats, self.monte_carlo, self.external
        if sum(map(bool, designs)) > 1:
            raise ValueError("choose one of replicates, folds, monte_carlo and external")
        if self.test_fraction and not self.monte_carlo:
            raise ValueError("test_fraction goes with monte_carlo")
        return self

    def splits_a_cohort(self) -> bool:
        """Whether the design divides one cohort, and doesn't draw a new one for each split."""
        return bool(self.folds or self.repeats or self.monte_carlo or self.external)

    def replicate_names(self) -> tuple[str, ...]:
        """The names of a simulation's splits."""
        count = self._cut(self.replicates or DEFAULT_REPLICATES)
        return tuple(f"replicate {index + 1}" for index in range(count))

    def resampling(self, seed: int) -> tuple[Folds | MonteCarlo, int]:
        """How a single cohort is split, and how many times."""
        if self.monte_carlo:
            fraction = self.test_fraction or DEFAULT_TEST_FRACTION
            return MonteCarlo(fraction, seed), self._cut(self.monte_carlo)
        k = self.folds or DEFAULT_FOLDS
        return Folds(k, seed), self._cut(k * (self.repeats or 1))

    def _cut(self, count: int) -> int:
        limits.require_within(count, limits.SPLITS, "splits")
        return min(count, self.first or count)
