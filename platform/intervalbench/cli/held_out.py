"""A model, and rows that it hasn't seen, from the options of `check` and `subgroups`."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from intervalbench.analysis.cross_fitting import CrossFitted
from intervalbench.cli.model_options import ModelOptions, chosen_model
from intervalbench.cli.reporting import progress_bar
from intervalbench.cli.saved_tables import new_predictors, outcomes_digest, table_columns
from intervalbench.cli.table_options import TableOptions
from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import describe_rows
from intervalbench.data.external import check_time_unit
from intervalbench.data.outcomes import has_follow_up
from intervalbench.data.roles import Roles, read_outcomes, screened_predictors
from intervalbench.data.tables import Table, read_table
from intervalbench.data.tables.filters import only_rows_where
from intervalbench.datasets.keywords import dataset_spec
from intervalbench.datasets.observed import CohortDataset
from intervalbench.errors import InputError
from intervalbench.fitting.refit import refit
from intervalbench.store.saved_model import read_saved
from intervalbench.terminal import note

ABOUT_A_FIT = ("model", "winner", "param", "columns", "trials", "gwas", "threshold")


class HeldOut(NamedTuple):
    label: str
    model: Any
    test: Cohort
    predictors: list[str]
    """Those that the model uses."""
    covariates: Callable[[], pd.DataFrame]
    """Reads all the table's predictors for the test rows, whether the model uses them or not."""


def held_out(
    path: Path, choice: ModelOptions, table: TableOptions, saved: Path | None, split: dict[str, Any]
) -> HeldOut:
    """Every row for a saved model. Otherwise each split's test rows, for a model fitted without."""
    if saved is not None:
        for name in (name for name in choice.given() | table.given() if name in ABOUT_A_FIT):
            raise InputError(f"A saved model is used as it is, so --{name} can't go with --saved.")
        return _for_saved_model(path, saved, table.given())
    configured, seed = chosen_model(choice), choice.seed
    datasets = dataset_spec(path, split=split, **table.keywords()).build(Path(), seed)
    if len(datasets) > 1:
        raise InputError("Give one --threshold.")
    note(*datasets[0].notes)
    models: list[Any] = []
    tests, splits = [], datasets[0].splits
    with progress_bar(f"Fitting {configured.spec.name}") as progress:

        def within_fit(done: int, total: int) -> None:
            progress(len(models) * total + done, len(splits) * total)

        for name in splits:
            train, test = datasets[0].load(name, configured.spec.columns)
            models.append(refit(configured, train, seed, within_fit))
            tests.append(test)
            within_fit(0, configured.trials + 1)
    used = list(dict.fromkeys(name for model in models for name in model.encoding_["columns"]))

    def covariates() -> pd.DataFrame:
        # SNPs are left out, as each split may have chosen its own.
        dataset = cast(CohortDataset, datasets[0])
        in_table = tuple(dataset.cohort.X.columns)
        return pd.concat([dataset.load(name, in_table)[1].X for name in splits], ignore_index=True)

    if len(splits) == 1:
        return HeldOut(configured.spec.name, models[0], tests[0], used, covariates)
    fold = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    return HeldOut(
        configured.spec.name, CrossFitted(models, fold), _joined(tests), used, covariates
    )


def _joined(parts: list[Cohort]) -> Cohort:
    groups = [part.groups for part in parts if part.groups is not None]
    return Cohort(
        pd.concat([part.X for part in parts], ignore_index=True),
        np.concatenate([part.y for part in parts]),
        np.concatenate(groups) if groups else None,
    )


def _for_saved_model(path: Path, model: Path, options: dict[str, Any]) -> HeldOut:
    saved = read_saved(model)
    before = saved.about.get("options", {})
    if "left" not in options and "right" not in options:
        options = before | options
    roles = dataset_spec(
        path,
        **TableOptions(
            **{k: v for k, v in options.items() if not k.startswith("genot")}
        ).keywords(),
    )
    table = read_table(path, [*roles.named(), *table_columns(saved)], roles.sheet)
    table = only_rows_where(table, roles.where)
    groups = table.id_keys(roles.group).to_numpy() if roles.group else None
    X, usable = new_predictors(saved, table, options)
    cohort = Cohort(X, read_outcomes(table, roles), groups).take(usable)
    check_time_unit(table, cohort.y, saved.model.horizon_)
    note(describe_rows(cohort), *table.notes)
    test = cohort.take(has_follow_up(cohort.y))
    if outcomes_digest(test.y) == saved.about.get("outcomes"):
        raise InputError(
            f"{model} was fitted to these very rows, which would flatter it. Give a table "
            "of other people, or name the model with --model to hold rows out of this one."
        )
    if before.get("entry") and not roles.entry:
        note("The model was fitted with entry times, and this table is read without any.")
    label = saved.about.get("label", type(saved.model).__name__)

    def covariates() -> pd.DataFrame:
        unwanted = [*saved.about.get("dropped", ()), options.get("genotype_id")]
        others = _table_predictors(table, roles, {table.find(name) for name in unwanted if name})
        others = others.drop(columns=[table.find(name) for name in X], errors="ignore")
        every = pd.concat([X, others], axis=1)[usable]
        return every[has_follow_up(cohort.y)].reset_index(drop=True)

    return HeldOut(label, saved.model, test, list(X.columns), covariates)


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
