"""Reading new rows the way a model's training rows were read, and checking that they are alike."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Mask, Outcomes
from intervalbench.data.codes import refuse_unlike_training, training_limits
from intervalbench.data.cohort import Cohort
from intervalbench.data.landmarks import slope_columns
from intervalbench.data.roles import Roles, read_predictors
from intervalbench.data.tables import Table
from intervalbench.data.weights import without_weights
from intervalbench.errors import InputError

# The genotype readers are imported only for a model that needs them, to keep `predict` quick.
if TYPE_CHECKING:
    from intervalbench.data.genotypes.panel import SnpPanel
    from intervalbench.datasets import DatasetSpec

TRAINING_ONLY = {"predictors", "drop", "keep", "categorical", "sheet", "splines", "strata"}
"""The keys of `Roles` that a model doesn't carry over to another table."""


def describe_training(
    label: str, cohort: Cohort, spec: DatasetSpec, panel: SnpPanel | None
) -> dict[str, Any]:
    """What `fit` keeps with a model, as its ``about_``. It holds no person's values."""
    options = spec.model_dump(
        include=set(Roles.model_fields) - TRAINING_ONLY, exclude_defaults=True
    )
    if spec.genotypes and spec.genotypes.id:
        options["genotype_id"] = spec.genotypes.id
    categories = cohort.X.select_dtypes("category")
    return {
        "label": label,
        "options": options,
        "dropped": spec.drop,
        "levels": {name: list(column.cat.categories) for name, column in categories.items()},
        "limits": training_limits(cohort.X),
        "panel": panel,
        "outcomes": outcomes_digest(cohort.y),
        "landmarks": cohort.landmarks is not None,
        "prepared_with": cohort.prepared_with,
    }


def about_training(model: Any) -> dict[str, Any]:
    """A model's `describe_training`. It is empty if the model was fitted by its own method."""
    return getattr(model, "about_", {})


def training_options(model: Any) -> dict[str, Any]:
    """The table keywords that the model was fitted with."""
    options = dict(about_training(model).get("options", {}))
    # Release 0.1.0 saved these lists as they were typed on the command line.
    for name in ("missing", "no_event"):
        if isinstance(options.get(name), str):
            options[name] = [code.strip() for code in options[name].split(",") if code.strip()]
    return options


def outcomes_digest(y: Outcomes) -> str:
    """A hash by which a model can recognise its own training rows, in any order."""
    return hashlib.sha256(np.sort(without_weights(y)).tobytes()).hexdigest()[:20]


def predictor_names(model: Any) -> tuple[list[str], bool]:
    """A fitted model's predictors, and whether it was given them by name rather than by place."""
    if hasattr(model, "encoding_"):
        return model.encoding_["columns"], model.encoding_["named"]
    if hasattr(model, "steps"):
        if hasattr(model[0], "encoding_") or hasattr(model[0], "steps"):
            return predictor_names(model[0])
        names = getattr(model[0], "feature_names_in_", getattr(model[0], "columns_", None))
        places = [f"x{j}" for j in range(model.n_features_in_)]
        return (places, False) if names is None else (list(names), list(names) != places)
    raise InputError(
        f"This {type(model).__name__} isn't fitted, or holds no record of its training rows. "
        "Fit it with `intervalbench.fit`, which keeps one."
    )


def table_columns(model: Any) -> list[str]:
    """The model's predictors that don't come from genotypes."""
    columns, panel = predictor_names(model)[0], about_training(model).get("panel")
    if not panel:
        return columns
    from intervalbench.data.genotypes.panel import genetic_columns

    genetic = set(genetic_columns(panel, columns))
    return [name for name in columns if name not in genetic]


def new_predictors(
    model: Any, table: Table, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, Mask]:
    """The model's predictors for each row, and whether the row has the genotypes that it needs.

    ``options`` may hold ``missing``, ``keep``, ``genotypes`` and ``genotype_id``. Values that will
    have to be imputed are counted in ``table.notes``.
    """
    roles = Roles(**{key: options[key] for key in ("missing", "keep") if key in options})
    columns, wanted = predictor_names(model)[0], table_columns(model)
    X, usable = _from_table(model, table, wanted, roles), np.ones(len(table), dtype=bool)
    if len(wanted) < len(columns):
        genetic, usable = _from_genotypes(model, table, options)
        X = pd.concat([X, genetic], axis=1)[columns]
    elif options.get("genotypes"):
        raise InputError("This model uses no genotypes, so leave out `genotypes` (--genotypes).")
    blank = X[usable].isna()
    if blank.any(axis=None):
        counts = ", ".join(f"{k} {n}" for k, n in blank.sum().nlargest(10).items() if n)
        is_pipeline = hasattr(getattr(model, "estimator", model), "steps")
        table.notes.append(
            f"{blank.any(axis=1).sum()} of {len(blank)} rows have missing values ({counts})"
            + ("." if is_pipeline else ", which get the training median or the commonest category.")
        )
    return X, usable


def _from_table(model: Any, table: Table, wanted: list[str], roles: Roles) -> pd.DataFrame:
    if absent := [name for name in wanted if table.find(name) is None]:
        listed = ", ".join(absent[:20]) + (f" and {len(absent) - 20} more" * (len(absent) > 20))
        raise InputError(f"The model's predictor(s) {listed} are not in {table.source}.")
    missing = [*training_options(model).get("missing", ()), *roles.missing]
    if not hasattr(model, "encoding_"):
        # A Pipeline that the user fitted doesn't say what its training values were like.
        text = [name for name in wanted if isinstance(table.values(name, missing), pd.Categorical)]
        return read_predictors(table, wanted, missing, dict.fromkeys(text, ()))
    about, encoding = about_training(model), model.encoding_
    # A category is known even if only rows without follow-up had it.
    seen, unused = about.get("levels", {}), encoding.get("unused_levels", {})
    levels = {k: seen.get(k, [*v, *unused.get(k, ())]) for k, v in encoding["levels"].items()}
    X = read_predictors(table, wanted, missing, levels)
    for name, column in X.select_dtypes("category").items():
        if name in levels:
            _require_known(table, name, column, levels[name])
        else:
            X[name] = table.numbers(name, missing, predictor=True)
    limits = about.get("limits", {})
    if not limits and "ranges" in encoding:
        ranges = pd.DataFrame(encoding["ranges"], columns=encoding["columns"])
        limits = training_limits(ranges.drop(columns=list(levels)))
    slopes = slope_columns(X) if about.get("landmarks") else []
    refuse_unlike_training(table, X, limits, [*roles.keep, *slopes])
    return X


def _from_genotypes(
    model: Any, table: Table, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, Mask]:
    from intervalbench.data.genotypes.panel import genetic_columns, read_panel

    panel, before = about_training(model)["panel"], training_options(model)
    used = genetic_columns(panel, model.encoding_["columns"])
    if not options.get("genotypes"):
        raise InputError(
            f"The model has {len(used)} genetic predictor(s), such as {min(used)}. "
            "Give these people's genotype file with `genotypes` (--genotypes)."
        )
    id_column = options.get("genotype_id") or before.get("genotype_id") or before["group"]
    return read_panel(panel, table, id_column, options["genotypes"], used)


def _require_known(table: Table, name: str, column: pd.Series, levels: Sequence[str]) -> None:
    if set(column.array.categories.tolist()) <= set(levels):
        return
    if (strange := (column.notna() & ~column.isin(levels)).to_numpy()).any():
        problem = f"is not one of {', '.join(levels[:20])}, as it was in training"
        advice = "Correct it, or list it under `missing` (--missing) to have it imputed."
        raise table.fault(strange, name, problem, advice)
