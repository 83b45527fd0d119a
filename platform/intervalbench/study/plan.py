"""A study as a list of jobs: one for each data set, split and model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from intervalbench.data.dataset import Dataset
from intervalbench.data.tables.spelling import match_name
from intervalbench.errors import InputError
from intervalbench.fitting.configured import (
    INNER_FOLDS,
    ConfiguredModel,
    configure,
    digest,
    to_json,
)
from intervalbench.study.spec import StudySpec

MOST_JOBS = 1_000_000
MOST_FITS = 10_000_000
SPLITS_WITH_CURVES = 5
SCORING_VERSION = 2
"""This number is part of every score's key. Raise it when a metric, the selection of predictors or
the search procedure changes, so that the next run computes its scores again."""


@dataclass(frozen=True, slots=True)
class Job:
    """One model on one split. It holds no data, so it is small enough to send with every task."""

    key: str
    """A hash of everything that the score depends on."""
    dataset: str
    split: str
    configured: ConfiguredModel
    seed: int
    keeps_curves: bool
    """Whether its mean curves are stored for the dashboard, as those of the first splits are."""

    @property
    def names(self) -> dict[str, str]:
        """The columns that say which job a row of the store belongs to."""
        model = self.configured.spec.name
        return {"key": self.key, "dataset": self.dataset, "model": model, "split": self.split}


@dataclass(frozen=True)
class Plan:
    """A checked study, with its data read and its models configured."""

    spec: StudySpec
    datasets: dict[str, Dataset]
    configured_models: list[ConfiguredModel]

    @cached_property
    def jobs(self) -> list[Job]:
        """Every job, in the order of the data sets, then the splits, then the models."""
        jobs = []
        for name, dataset in self.datasets.items():
            identity = self.identity(dataset)
            for position, split in enumerate(dataset.splits):
                seed = int(digest(self.spec.seed, split)[:7], 16)
                curves = position < SPLITS_WITH_CURVES
                jobs += [
                    Job(digest(identity, split, each.identity), name, split, each, seed, curves)
                    for each in self.configured_models
                ]
        return jobs

    @property
    def n_splits(self) -> int:
        """The number of splits in all the data sets."""
        return sum(len(dataset.splits) for dataset in self.datasets.values())

    @property
    def n_searches(self) -> int:
        """The number of jobs that have a search."""
        return self.n_splits * sum(configured.trials > 0 for configured in self.configured_models)

    def identity(self, dataset: Dataset) -> str:
        """A hash of all that a data set's scores depend on, apart from the split and the model."""
        # A split is known by its name, and only an external cohort's name is the user's choice.
        cohorts = dataset.splits if dataset.design == "external" else ()
        return digest(dataset.fingerprint, self.spec.seed, SCORING_VERSION, *cohorts)

    def rows(self) -> list[dict[str, Any]]:
        """The plan as rows of the store's plans table."""
        return [
            {
                "dataset": dataset.name,
                "model": configured.spec.name,
                "splits": dataset.splits,
                "dataset_id": self.identity(dataset),
                "model_id": configured.identity,
            }
            for dataset in self.datasets.values()
            for configured in self.configured_models
        ]

    def describe(self, job: Job) -> dict[str, Any]:
        """The columns of a job's score that are known before it runs."""
        dataset, spec = self.datasets[job.dataset], job.configured.spec
        settings = spec.model_dump(include={"params", "search", "select", "columns"})
        settings["splines"] = dataset.splines
        traits = ("family", "scenario", "p", "threshold", "synthetic", "design", "strata")
        return (
            job.names
            | {trait: getattr(dataset, trait) for trait in traits}
            | {name: to_json(value) for name, value in settings.items() if value is not None}
            | {
                "estimator": spec.model,
                "estimator_version": job.configured.version,
                "seed": self.spec.seed,
                "dataset_id": self.identity(dataset),
                "model_id": job.configured.identity,
            }
        )


def most_fits(configured: ConfiguredModel) -> int:
    """The number of fits that one job makes if ASHA stops no trial early."""
    return 1 + configured.trials * (1 if configured.trains_in_epochs else INNER_FOLDS)


def make_plan(
    spec: StudySpec, folder: Path = Path(), trials: int | None = None, dry_run: bool = False
) -> Plan:
    """Read a study's data, and check everything that can be checked without fitting.

    Paths are relative to ``folder``. ``trials`` replaces the size of every search. With
    ``dry_run``, no public cohort is downloaded.
    """
    configured_models = [configure(model, spec.timeout, folder, trials) for model in spec.models]
    datasets: dict[str, Dataset] = {}
    for entry in spec.datasets:
        for dataset in entry.build(folder, spec.seed, dry_run):
            if dataset.name in datasets:
                raise InputError(f"Two data sets are called '{dataset.name}'. Give one a `name`.")
            datasets[dataset.name] = dataset
            for column in (c for model in spec.models for c in model.columns or ()):
                match_name(column, dataset.columns, f"{dataset.name} column")
    plan = Plan(spec, datasets, configured_models)
    jobs, fits = (
        plan.n_splits * len(configured_models),
        plan.n_splits * sum(map(most_fits, configured_models)),
    )
    if jobs > MOST_JOBS or fits > MOST_FITS:
        raise InputError(
            f"The study plans {jobs:,} scores from {fits:,} fits. The limits are {MOST_JOBS:,} "
            f"and {MOST_FITS:,}: split it into several studies."
        )
    return plan
