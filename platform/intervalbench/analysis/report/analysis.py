"""What was run, which every section of a report is written from."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.held_out import HeldOut
from intervalbench.analysis.report.linear import regressions
from intervalbench.analysis.report.wording import Wording
from intervalbench.analysis.validation.model_check import ModelCheck
from intervalbench.analysis.validation.reference import Reference
from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import unfilled_values
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import records_death
from intervalbench.data.small_groups import are_few, rare_codes
from intervalbench.datasets.spec import DatasetSpec
from intervalbench.fitting.configured import ConfiguredModel


@dataclass(frozen=True, eq=False)
class Analysis:
    """One model, fitted to everyone and cross-validated."""

    spec: DatasetSpec
    configured: ConfiguredModel
    seed: int
    model: Any
    """The estimator that was fitted to everyone."""
    training: Cohort
    held: HeldOut
    reference: Reference
    check: ModelCheck
    wording: Wording
    rivals: list[str]
    """The other models in the study, if this one was its winner."""

    @cached_property
    def cohort(self) -> Cohort:
        """The training rows, with each of a count's people in a row of their own."""
        return self.training.by_person()

    @cached_property
    def person(self) -> Integers:
        """The person in each row of `cohort`."""
        return number_people(self.cohort.groups, len(self.cohort))

    @property
    def n_people(self) -> int:
        """How many people were analysed."""
        return int(self.person.max()) + 1

    @property
    def is_clustered(self) -> bool:
        """Whether some people have several rows."""
        return self.n_people < len(self.cohort)

    @cached_property
    def at_baseline(self) -> Mask:
        """The rows in which each outcome is counted once: all, or each person's first landmark."""
        if (landmarks := self.cohort.landmarks) is None:
            return np.ones(len(self.cohort), dtype=bool)
        return landmarks == pd.Series(landmarks).groupby(self.person).transform("min").to_numpy()

    @property
    def with_death(self) -> bool:
        """Whether the outcome records death."""
        return records_death(self.cohort.y)

    @property
    def has_errors(self) -> bool:
        """Whether the model is linear, and its coefficients have standard errors."""
        return any(fit.covariance_ is not None for fit in regressions(self.model).values())

    @property
    def times(self) -> Floats:
        """The times within follow-up at which the model was judged."""
        return np.unique(self.check.calibration["time"])

    @property
    def risk(self) -> str:
        """What the model predicts, such as "risk of onset"."""
        return f"{'absolute ' * self.with_death}risk of {self.wording.outcome}"

    @cached_property
    def rare_levels(self) -> dict[str, set[str]]:
        """For each of the model's categorical predictors, the levels that must not be named."""
        encoding, found = self.model.encoding_, {}
        values = unfilled_values(self.cohort.X, encoding) if encoding["levels"] else np.empty(0)
        for name, levels in encoding["levels"].items():
            codes = np.nan_to_num(values[:, encoding["columns"].index(name)], nan=-1).astype(int)
            found[name] = set(compress(levels, rare_codes(self.person, codes, len(levels))))
        return found

    @cached_property
    def rare_columns(self) -> set[str]:
        """The encoded columns that mark `rare_levels`."""
        return {f"{name}={level}" for name, rare in self.rare_levels.items() for level in rare}

    def are_few(self, rows: Mask) -> bool:
        """Whether these rows of `cohort` belong to too few people to be described."""
        return are_few(self.person, rows)
