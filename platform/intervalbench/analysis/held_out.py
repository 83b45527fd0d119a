"""A fitted model and rows that it hasn't seen, which `check` and `subgroups` both start from."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from intervalbench.analysis.cross_fitting import CrossFitted
from intervalbench.analysis.model_choice import MODEL_KEYWORDS, choose_model
from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import describe_rows
from intervalbench.data.external import check_time_unit, joined_landmarks
from intervalbench.data.landmarks import with_landmark_roles
from intervalbench.data.outcomes import has_follow_up
from intervalbench.data.roles import Roles, read_outcomes, screened_predictors
from intervalbench.data.tables import Table
from intervalbench.data.visits.prepared import PreparedCohort
from intervalbench.data.weight_columns import read_weights
from intervalbench.datasets.keywords import SNP_KEYWORDS, TableLike, dataset_spec
from intervalbench.datasets.observed import CohortDataset
from intervalbench.errors import InputError
from intervalbench.fitting import new_rows
from intervalbench.fitting.procedure import fit_each_split
from intervalbench.metrics.held_out import last_estimator
from intervalbench.models.parameters import require_count
from intervalbench.results import Notes, refuse_to_replace
from intervalbench.store.saved_model import fitted_estimator

ONLY_FOR_A_FIT = ("model", *MODEL_KEYWORDS, *SNP_KEYWORDS)
GENOTYPE_KEYWORDS = ("genotypes", "genotype_id")


class HeldOut(NamedTuple):
    """A model that can predict for ``test``, and that was fitted to none of its people."""

    label: str
    model: Any
    test: Cohort
    predictors: list[str]
    """The columns that the model uses."""
    covariates: Callable[[], pd.DataFrame]
    """Reads all the table's predictors for the test rows, whether the model uses them or not."""


def held_out(
    table: TableLike,
    model: Any,
    saved: Any,
    split: Mapping[str, Any],
    seed: int,
    notes: Notes,
    outputs: Sequence[Path],
    options: Mapping[str, Any],
) -> HeldOut:
    """Split the table and fit the model or, if the model is already fitted, take every row.

    ``split`` is as in a study file. ``options`` holds the model's and the table's keywords.
    ``outputs`` are the files that the caller will write, none of which may be an input.
    """
    require_count("seed", seed, least=0)
    options = {name: value for name, value in options.items() if value is not None}
    if saved is None and new_rows.about_training(model):
        model, saved = None, model
    if saved is not None:
        for name in ONLY_FOR_A_FIT:
            if (options | {"model": model}).get(name) is not None:
                raise InputError(f"A fitted model is used as it is, so leave out `{name}`.")
        refuse_to_replace(outputs, [saved] if isinstance(saved, str | Path) else [])
        return _for_fitted_model(table, fitted_estimator(saved), notes, outputs, options)

    choice = {name: options.pop(name) for name in MODEL_KEYWORDS if name in options}
    chosen = choose_model(model, notes, **choice)
    configured = chosen.configured
    spec = dataset_spec(table, **{"split": split} | chosen.table_keywords(options))
    refuse_to_replace(outputs, spec.files(Path()))
    dataset, *others = cast(list[CohortDataset], spec.build(Path(), seed))
    if others:
        raise InputError("Give one `threshold` (--threshold) here. A study can compare several.")
    notes.add(*dataset.notes)
    if columns := configured.spec.columns:
        notes.add(f"`columns` gives the model {len(columns):,} of the predictors.")
    tests: list[Cohort] = []

    def training_rows(number: int) -> Cohort:
        train, test = dataset.load(dataset.splits[number], configured.spec.columns)
        tests.append(test)
        return train

    def covariates() -> pd.DataFrame:
        # SNPs are left out, because each split may have chosen its own.
        in_table = tuple(dataset.cohort.X.columns)
        return _joined([dataset.load(name, in_table)[1] for name in dataset.splits]).X

    label = configured.spec.name
    with notes.progress(f"Fitting {label}") as progress:
        models = fit_each_split(configured, training_rows, len(dataset.splits), seed, progress)
    used = list(dict.fromkeys(name for each in models for name in each.encoding_["columns"]))
    if len(models) == 1:
        return HeldOut(label, models[0], tests[0], used, covariates)
    fold = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    return HeldOut(label, CrossFitted(models, fold), _joined(tests), used, covariates)


def _joined(parts: list[Cohort]) -> Cohort:
    groups = [part.groups for part in parts if part.groups is not None]
    return replace(
        parts[0],
        X=pd.concat([part.X for part in parts], ignore_index=True),
        y=np.concatenate([part.y for part in parts]),
        groups=np.concatenate(groups) if groups else None,
        landmarks=joined_landmarks(parts),
    )


def _for_fitted_model(
    source: TableLike, model: Any, notes: Notes, outputs: Sequence[Path], options: dict[str, Any]
) -> HeldOut:
    about, before = new_rows.about_training(model), new_rows.training_options(model)
    weighted_by: dict[str, Any] = {
        k: before.pop(k) for k in ("weights", "weights_are") if k in before
    }
    names_its_outcome = isinstance(source, Cohort | PreparedCohort)
    if not names_its_outcome and "left" not in options and "right" not in options:
        options = before | options
    roles = dataset_spec(source, **{k: v for k, v in options.items() if k not in GENOTYPE_KEYWORDS})
    refuse_to_replace(outputs, roles.files(Path()))
    table = roles.read_rows(also=new_rows.table_columns(model))
    roles = with_landmark_roles(table, roles)
    groups = table.id_keys(roles.group).to_numpy() if roles.group else None
    X, usable = new_rows.new_predictors(model, table, options)
    if weighted_by and not roles.weights:
        if table.find(weighted_by["weights"]):
            roles = roles.model_copy(update=weighted_by)
        else:
            notes.add("The model was fitted with weights, and this table is read without any.")
    y = read_weights(table, roles.weights, roles.weights_are, read_outcomes(table, roles), X)
    cohort = Cohort(X, y, groups).take(usable)
    if horizon := getattr(last_estimator(model), "horizon_", None):
        check_time_unit(table, cohort.y, horizon)
    notes.add(describe_rows(cohort), *table.notes)
    test = cohort.take(has_follow_up(cohort.y))
    if new_rows.outcomes_digest(test.y) == about.get("outcomes"):
        raise InputError(
            "The model was fitted to these very rows, which would flatter it. Give a table of "
            "other people, or give the model's name (--model) to hold rows out of this table."
        )
    if before.get("entry") and not roles.entry:
        notes.add("The model was fitted with entry times, and this table is read without any.")

    def covariates() -> pd.DataFrame:
        unwanted = [*about.get("dropped", ()), options.get("genotype_id")]
        others = _table_predictors(table, roles, {table.find(name) for name in unwanted if name})
        others = others.drop(columns=[table.find(name) for name in X], errors="ignore")
        every = pd.concat([X, others], axis=1)[usable]
        return Cohort(every, cohort.y).take(has_follow_up(cohort.y)).by_person().X

    label = about.get("label", type(last_estimator(model)).__name__)
    return HeldOut(label, model, test.by_person(), list(X.columns), covariates)


def _table_predictors(table: Table, roles: Roles, unwanted: set[str | None]) -> pd.DataFrame:
    """The columns that `fit` would take as predictors. One that it would refuse is left out."""
    y, offered = read_outcomes(table, roles), [n for n in table.columns if n not in unwanted]

    def screened(names: list[str]) -> pd.DataFrame:
        return screened_predictors(table, roles, y, set(table.columns).difference(names))

    def acceptable(names: list[str]) -> list[str]:
        with suppress(InputError):
            screened(names)
            return names
        half = len(names) // 2
        return acceptable(names[:half]) + acceptable(names[half:]) if half else []

    with suppress(InputError):
        return screened(offered)
    with suppress(InputError):
        return screened(acceptable(offered))
    return pd.DataFrame(index=pd.RangeIndex(len(table)))
