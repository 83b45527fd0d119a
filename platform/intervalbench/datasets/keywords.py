"""A study's data set entry, from a table and the keywords that say what its columns are for.

The keywords are the entry's own keys, so a key that is added to `Roles` or `GenotypeSpec` works at
once in study files and in every Python function. The command line passes its options here too.
"""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import as_frame
from intervalbench.data.landmarks import PREPARED_WITH
from intervalbench.data.roles import COLUMN_ROLES
from intervalbench.data.settings import validated
from intervalbench.data.visits.prepared import PreparedCohort
from intervalbench.data.weights import FIELDS, weight_kind
from intervalbench.datasets.genotype_spec import GenotypeSpec
from intervalbench.datasets.spec import DatasetSpec
from intervalbench.errors import InputError, did_you_mean

type TableLike = str | os.PathLike[str] | pd.DataFrame | Cohort | PreparedCohort

SNP_KEYWORDS = [key for key in GenotypeSpec.model_fields if key not in ("file", "id")]
"""The keywords that choose a model's genetic predictors."""
_GENETIC_KEYS = {key: key for key in SNP_KEYWORDS} | {"genotypes": "file", "genotype_id": "id"}


def dataset_spec(table: TableLike, **keywords: Any) -> DatasetSpec:
    """The entry for this table. A keyword whose value is None counts as not given.

    The keys that a study file nests under ``genotypes`` are given flat, with ``genotypes`` for its
    ``file`` and ``genotype_id`` for its ``id``.
    """
    if isinstance(table, Cohort):
        table, roles = as_table(table)
        keywords = roles | keywords
    elif isinstance(table, PreparedCohort):
        own = table.roles
        table, keywords = table.table, own | {k: v for k, v in keywords.items() if v is not None}
        if "drop" in own:
            dropped = [keywords["drop"]] if isinstance(keywords["drop"], str) else keywords["drop"]
            keywords["drop"] = list(dict.fromkeys([*own["drop"], *dropped]))
    if not isinstance(table, str | os.PathLike | pd.DataFrame):
        raise InputError(
            f"Give a file's path, a DataFrame or a Cohort, not {type(table).__name__}."
        )
    entry = {"table": table, **keywords}
    entry = {name: _plain(value) for name, value in entry.items() if value is not None}
    _check_keywords(entry)
    genetic = {key: entry.pop(name) for name, key in _GENETIC_KEYS.items() if name in entry}
    if isinstance(genetic.get("file"), Mapping):
        genetic = {**genetic.pop("file"), **genetic}
    return validated(
        DatasetSpec, entry | ({"genotypes": genetic} if genetic else {}), "The options"
    )


def _check_keywords(given: Mapping[str, Any]) -> None:
    """Name the usual slips as the caller wrote them, rather than as keys of a study file."""
    known = {*DatasetSpec.model_fields, *_GENETIC_KEYS}
    for name, value in given.items():
        if name not in known:
            hint = " A model's predictors go in `columns`, and its parameters in `params`."
            raise InputError(f"There is no keyword '{name}'.{did_you_mean(name, known)}{hint}")
        if name in COLUMN_ROLES and isinstance(value, pd.Series | np.ndarray):
            raise InputError(f"`{name}` takes the name of a column, not its values.")
        if name in _GENETIC_KEYS and "genotypes" not in given:
            raise InputError(f"`{name}` needs the people's `genotypes` (--genotypes).")


def as_table(cohort: Cohort) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A cohort as one DataFrame, and the keywords that name its outcome and person columns."""
    X, columns = as_frame(cohort.X), dict(pd.DataFrame(cohort.y).items())
    if kind := weight_kind(cohort.y):
        columns["weights"] = columns.pop(FIELDS[kind])
    if not columns["entry"].any():
        del columns["entry"]
    if cohort.groups is not None:
        columns["group"] = pd.Series(cohort.groups)
    if any(len(column) != len(X) for column in columns.values()):
        raise InputError(f"X has {len(X)} rows, so y and groups must have {len(X)} too.")
    roles = {role: f"{role} (outcome)" if role in X else role for role in columns}
    terms = {"weights_are": kind, "splines": cohort.splines, "strata": cohort.strata}
    table = X.assign(**{roles[role]: each.to_numpy() for role, each in columns.items()})
    if cohort.prepared_with is not None:
        table[PREPARED_WITH] = pd.Categorical([cohort.prepared_with]).repeat(len(table))
    return table, roles | {key: value for key, value in terms.items() if value}


def _plain(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
