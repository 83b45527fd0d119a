"""Reading a new table the way a saved model's training table was read."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Outcomes
from intervalbench.cli.study_options import names
from intervalbench.data.cohort import Cohort
from intervalbench.data.roles import read_predictors
from intervalbench.data.tables import Table
from intervalbench.data.tables.spelling import find_name
from intervalbench.errors import InputError
from intervalbench.store.saved_model import SavedModel

REMEMBERED = ("left", "right", "entry", "group", "missing", "no_event", "genotype_id")


def describe_training(label: str, cohort: Cohort, options: Mapping[str, Any]) -> dict[str, Any]:
    """The ``about`` of a model that `fit` saves. It holds no person's values."""
    categories = cohort.X.select_dtypes("category")
    return {
        "label": label,
        "options": {name: options[name] for name in REMEMBERED if name in options},
        "levels": {name: list(column.cat.categories) for name, column in categories.items()},
        "outcomes": outcomes_digest(cohort.y),
    }


def outcomes_digest(y: Outcomes) -> str:
    return hashlib.sha256(np.sort(y).tobytes()).hexdigest()[:20]


def wanted_columns(saved: SavedModel) -> list[str]:
    return saved.model.encoding_["columns"]


def new_predictors(saved: SavedModel, table: Table, options: Mapping[str, Any]) -> pd.DataFrame:
    """The model's predictors for each row. What had to be filled in goes into ``table.notes``."""
    encoding, before = saved.model.encoding_, saved.about.get("options", {})
    wanted = wanted_columns(saved)
    if absent := [name for name in wanted if find_name(name, table.cells.columns) is None]:
        listed = ", ".join(absent[:20]) + (f" and {len(absent) - 20} more" * (len(absent) > 20))
        raise InputError(f"{table.source} lacks the model's predictor(s): {listed}.")
    missing = names(before.get("missing")) + names(options.get("missing"))
    seen = saved.about.get("levels", {})
    levels = {name: seen.get(name, known) for name, known in encoding["levels"].items()}
    X = read_predictors(table, wanted, missing, levels)
    for name, column in X.select_dtypes("category").items():
        _require_known(table, name, column, levels.get(name))
    blanks = X.isna().sum()
    if blanks.any():
        counts = ", ".join(f"{name} {count}" for name, count in blanks[blanks > 0][:10].items())
        table.notes.append(
            f"{X.isna().any(axis=1).sum()} of {len(X)} rows have missing values ({counts}), "
            "which get the training median or the commonest category."
        )
    return X


def _require_known(table: Table, name: str, column: pd.Series, levels: list[str] | None) -> None:
    strange = (column.notna() & ~column.isin(levels or [])).to_numpy()
    if strange.any():
        known = "a number" if levels is None else f"one of {', '.join(levels[:20])}"
        advice = "Correct it, or list it under --missing."
        raise table.fault(strange, name, f"is not {known}, as it was in training", advice)
