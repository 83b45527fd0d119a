"""The ``simulate:`` key: synthetic cohorts, kept as recipes and drawn when they are needed."""

from dataclasses import dataclass
from itertools import product
from typing import Annotated

import numpy as np
from pydantic import Field

from intervalbench.data import limits
from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import Dataset, describe_rows, with_columns
from intervalbench.data.outcomes import records_death
from intervalbench.data.settings import OneOrMore, Settings
from intervalbench.data.simulations import SMALLEST_P, simulate
from intervalbench.data.splits import split_seed
from intervalbench.datasets.fingerprints import fingerprint


class SimulateSpec(Settings):
    scenario: OneOrMore[str] = Field(min_length=1)
    p: OneOrMore[Annotated[int, Field(ge=1, le=limits.COLUMNS)]] = Field(
        default=[SMALLEST_P], min_length=1
    )
    n: OneOrMore[Annotated[int, Field(ge=1, le=limits.ROWS)]] = Field(default=[1000], min_length=1)
    calibrated: bool = False

    def build(self, name: str | None, splits: tuple[str, ...], seed: int) -> list[Dataset]:
        count = len(self.scenario) * len(self.p) * len(self.n)
        limits.require_within(count, limits.SETTINGS, "settings in one entry")
        limits.require_within(max(self.n) * max(self.p), limits.CELLS, "cells (n times p)")
        settings = dict.fromkeys(
            (scenario, n, 1 if scenario == "example" else p)
            for scenario, n, p in product(map(str.lower, self.scenario), self.n, self.p)
        )
        return [
            _dataset(
                SimulationDraw(scenario, n, p, self.calibrated, seed),
                self._family(name, scenario, n),
                splits,
            )
            for scenario, n, p in settings
        ]

    def _family(self, name: str | None, scenario: str, n: int) -> str:
        words = [name] if name else []
        words += [scenario] if not name or len(self.scenario) > 1 else []
        words += ["calibrated"] if self.calibrated and not name else []
        words += [f"n={n}"] if len(self.n) > 1 or (n != 1000 and not name) else []
        return " ".join(words)


@dataclass(frozen=True)
class SimulationDraw:
    scenario: str
    n: int
    p: int
    calibrated: bool
    seed: int

    def draw(self, replicate: int, test: bool) -> Cohort:
        seed = split_seed(self.seed, replicate, test)
        return simulate(self.scenario, self.n, self.p, seed, self.calibrated)


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatedDataset(Dataset):
    recipe: SimulationDraw

    def load(self, split: str, columns: tuple[str, ...] | None = None) -> tuple[Cohort, Cohort]:
        train, test = (self.recipe.draw(self.splits.index(split), test) for test in (False, True))
        return with_columns(train, columns), with_columns(test, columns)


def drawn_content(cohort: Cohort) -> str:
    """A hash of a draw, which changes if the generator does, but not with a CPU's last digits."""
    deaths = [cohort.y["end"], cohort.y["died"]] if records_death(cohort.y) else []
    times = np.stack([cohort.y["left"], cohort.y["right"], np.asarray(cohort.event_time), *deaths])
    return fingerprint(
        cohort.X.select_dtypes("number").to_numpy(np.float16), times.astype(np.float16)
    )


def _dataset(recipe: SimulationDraw, family: str, splits: tuple[str, ...]) -> SimulatedDataset:
    first = recipe.draw(0, test=False)
    return SimulatedDataset(
        name=family if recipe.scenario == "example" else f"{family} p={recipe.p}",
        family=family,
        fingerprint=fingerprint(recipe, drawn_content(first)),
        design="replicates",
        splits=splits,
        columns=tuple(first.X.columns),
        n=recipe.n,
        p=first.X.shape[1],
        scenario=f"{recipe.scenario} calibrated" if recipe.calibrated else recipe.scenario,
        synthetic=True,
        notes=(f"First replicate: {describe_rows(first)}",),
        recipe=recipe,
    )
