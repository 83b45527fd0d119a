"""Reading a new table the way a saved model's training table was read."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Mask, Outcomes
from intervalbench.cli.option_groups import names
from intervalbench.data.codes import refuse_unlike_training, training_limits
from intervalbench.data.cohort import Cohort
from intervalbench.data.roles import read_predictors
from intervalbench.data.tables import Table
from intervalbench.errors import InputError
from intervalbench.store.saved_model import SavedModel

# The PLINK reader is imported only for a model that needs it: `predict` is mostly start-up time.
if TYPE_CHECKING:
    from intervalbench.data.genotypes.panel import SnpPanel

REMEMBERED = ("left", "right", "entry", "group", "missing", "no_event", "genotype_id")


def describe_training(
    label: str, cohort: Cohort, options: Mapping[str, Any], panel: "SnpPanel | None"
) -> dict[str, Any]:
    """The ``about`` of a model that `fit` saves. It holds no person's values."""
    categories = cohort.X.select_dtypes("category")
    return {
        "label": label,
        "options": {name: options[name] for name in REMEMBERED if name in options},
        "dropped": names(options.get("drop")),
        "levels": {name: list(column.cat.categories) for name, column in categories.items()},
        "limits": training_limits(cohort.X),
        "panel": panel,
        "outcomes": outcomes_digest(cohort.y),
    }


def outcomes_digest(y: Outcomes) -> str:
    return hashlib.sha256(np.sort(y).tobytes()).hexdigest()[:20]


def table_columns(saved: SavedModel) -> list[str]:
    """The model's predictors that don't come from genotypes."""
    columns, panel = saved.model.encoding_["columns"], saved.about.get("panel")
    if not panel:
        return columns
    from intervalbench.data.genotypes.panel import genetic_columns

    genetic = set(genetic_columns(panel, columns))
    return [name for name in columns if name not in genetic]


def new_predictors(
    saved: SavedModel, table: Table, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, Mask]:
    """The model's predictors for each row, and whether the row has the genotypes that it needs.

    What had to be filled in goes into ``table.notes``.
    """
    columns, wanted = saved.model.encoding_["columns"], table_columns(saved)
    X, usable = _from_table(saved, table, wanted, options), np.ones(len(table), dtype=bool)
    if len(wanted) < len(columns):
        genetic, usable = _from_genotypes(saved, table, options)
        X = pd.concat([X, genetic], axis=1)[columns]
    elif options.get("genotypes"):
        raise InputError("This model uses no genotype file, so leave out --genotypes.")
    blank = X[usable].isna()
    if blank.any(axis=None):
        counts = ", ".join(f"{k} {n}" for k, n in blank.sum().nlargest(10).items() if n)
        table.notes.append(
            f"{blank.any(axis=1).sum()} of {len(blank)} rows have missing values ({counts}), "
            "which get the training median or the commonest category."
        )
    return X, usable


def _from_table(
    saved: SavedModel, table: Table, wanted: list[str], options: Mapping[str, Any]
) -> pd.DataFrame:
    if absent := [name for name in wanted if table.find(name) is None]:
        listed = ", ".join(absent[:20]) + (f" and {len(absent) - 20} more" * (len(absent) > 20))
        raise InputError(f"{table.source} lacks the model's predictor(s): {listed}.")
    missing = names(saved.about.get("options", {}).get("missing")) + names(options.get("missing"))
    # Rows with no follow-up may have had categories that the fit never saw.
    seen = saved.about.get("levels", {})
    levels = {k: seen.get(k, known) for k, known in saved.model.encoding_["levels"].items()}
    X = read_predictors(table, wanted, missing, levels)
    for name, column in X.select_dtypes("category").items():
        _require_known(table, name, column, levels.get(name))
    limits = saved.about.get("limits", {})
    refuse_unlike_training(table, X, limits, names(options.get("keep")))
    return X


def _from_genotypes(
    saved: SavedModel, table: Table, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, Mask]:
    from intervalbench.data.genotypes.panel import GRS, SnpPanel, genetic_columns, read_panel

    panel, before = saved.about["panel"], saved.about["options"]
    used = set(genetic_columns(panel, saved.model.encoding_["columns"]))
    if not options.get("genotypes"):
        raise InputError(
            f"The model has {len(used)} genetic predictor(s), such as {min(used)}. "
            "Give these people's PLINK file with --genotypes."
        )
    # Selection may have dropped most of the panel, and the new file needn't have those.
    weights = panel["weights"] if GRS in used else {}
    variants = {k: v for k, v in panel["variants"].items() if k in used or k in weights}
    needed = SnpPanel(variants=variants, weights=weights, means=panel["means"])
    id_column = options.get("genotype_id") or before.get("genotype_id") or before["group"]
    path = Path(options["genotypes"])
    frame, matched = read_panel(needed, table, id_column, path)
    if not matched.all():
        table.notes.append(f"{(~matched).sum()} row(s) aren't in {path.name}, and get no answer.")
    return frame, matched


def _require_known(table: Table, name: str, column: pd.Series, levels: list[str] | None) -> None:
    if set(column.array.categories.tolist()) <= set(levels or []):
        return
    strange = (column.notna() & ~column.isin(levels or [])).to_numpy()
    if strange.any():
        known = "a number" if levels is None else f"one of {', '.join(levels[:20])}"
        advice = "Correct it, or list it under --missing."
        raise table.fault(strange, name, f"is not {known}, as it was in training", advice)
