"""A model, and rows that it hasn't seen, from the options of `check` and `subgroups`."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intervalbench.analysis.cross_fitting import CrossFitted
from intervalbench.cli.model_options import ModelOptions, chosen_model
from intervalbench.cli.reporting import progress_bar
from intervalbench.cli.saved_tables import new_predictors, outcomes_digest, table_columns
from intervalbench.cli.table_options import TableOptions, dataset_spec
from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import describe_rows
from intervalbench.data.external import check_time_unit
from intervalbench.data.outcomes import has_follow_up
from intervalbench.data.roles import read_outcomes
from intervalbench.data.tables import read_table
from intervalbench.data.tables.filters import only_rows_where
from intervalbench.errors import InputError
from intervalbench.store.saved_model import read_saved
from intervalbench.study.refit import refit
from intervalbench.terminal import note

ABOUT_A_FIT = ("model", "winner", "param", "columns", "trials", "gwas", "threshold")


class HeldOut(NamedTuple):
    label: str
    model: Any
    test: Cohort
    predictors: list[str]
    """Those that the model uses."""


def held_out(
    path: Path, choice: ModelOptions, table: TableOptions, saved: Path | None, split: dict[str, Any]
) -> HeldOut:
    """Every row for a saved model. Otherwise each split's test rows, for a model fitted without."""
    if saved is not None:
        for name in (name for name in choice.given() | table.given() if name in ABOUT_A_FIT):
            raise InputError(f"A saved model is used as it is, so --{name} can't go with --saved.")
        return _for_saved_model(path, saved, table.given())
    entrant, seed = chosen_model(choice), choice.seed
    datasets = dataset_spec(path, split=split, **table.given()).build(Path(), seed)
    if len(datasets) > 1:
        raise InputError("Give one --threshold.")
    note(*datasets[0].notes)
    models: list[Any] = []
    tests, splits = [], datasets[0].splits
    with progress_bar(f"Fitting {entrant.spec.name}") as progress:

        def within_fit(done: int, total: int) -> None:
            progress(len(models) * total + done, len(splits) * total)

        for name in splits:
            train, test = datasets[0].load(name, entrant.spec.columns)
            models.append(refit(entrant, train, seed, within_fit))
            tests.append(test)
            within_fit(0, entrant.trials + 1)
    used = list(dict.fromkeys(name for model in models for name in model.encoding_["columns"]))
    if len(splits) == 1:
        return HeldOut(entrant.spec.name, models[0], tests[0], used)
    fold = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    return HeldOut(entrant.spec.name, CrossFitted(models, fold), _joined(tests), used)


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
    roles = dataset_spec(path, **{k: v for k, v in options.items() if not k.startswith("genot")})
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
    return HeldOut(label, saved.model, test, list(X.columns))
