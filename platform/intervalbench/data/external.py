"""Validation cohorts: read as the training cohort was, and kept free of its people."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from intervalbench.arrays import Floats, Mask, Outcomes
from intervalbench.data.codes import refuse_unlike_training, training_limits
from intervalbench.data.cohort import Cohort
from intervalbench.data.landmarks import read_landmarks, slope_columns
from intervalbench.data.outcomes import endpoints, horizon
from intervalbench.data.overlap import numbers_agree, rows_in_both
from intervalbench.data.roles import Roles, read_outcomes
from intervalbench.data.splits import people
from intervalbench.data.tables import Table
from intervalbench.data.weight_columns import read_weights
from intervalbench.data.weights import weight_kind, with_weights
from intervalbench.errors import InputError


def read_like(
    training: Cohort, table: Table, roles: Roles, theirs: Callable[[str], str | None]
) -> Cohort:
    """A cohort with the training cohort's predictors. ``theirs`` gives their names in ``table``."""
    roles = roles.renamed(theirs)
    names = {name: theirs(name) for name in training.X.columns}
    if absent := [k for k, name in names.items() if not name or not table.find(name)]:
        raise InputError(
            f"{table.source} lacks the predictor(s) {', '.join(absent[:20])}. Give its own names "
            "for them under the external cohort's `columns`, or narrow `predictors`."
        )
    X = {k: _predictor(training.X[k], table, str(name), roles) for k, name in names.items()}
    frame = pd.DataFrame(X, index=range(len(table)))
    limits = {str(names[k]): each for k, each in training_limits(training.X).items()}
    trusted = [*roles.keep, *(() if training.landmarks is None else slope_columns(names))]
    kept = [their for name in trusted if (their := theirs(name)) and table.find(their)]
    refuse_unlike_training(table, table.finite(frame.rename(columns=names)), limits, kept)
    groups = None if roles.group is None else table.id_keys(roles.group).to_numpy()
    y = read_outcomes(table, roles)
    check_time_unit(table, y, horizon(training.y))
    if (kind := weight_kind(training.y)) and roles.weights is None:
        table.notes.append(f"{table.source} has no weights, so each of its rows counts once.")
        y = with_weights(y, np.ones(len(y)), kind)
    else:
        y = read_weights(table, roles.weights, kind, y, frame)
    return Cohort(frame, y, groups, landmarks=read_landmarks(table))


def check_time_unit(table: Table, y: Outcomes, training_horizon: float) -> None:
    """Refuse follow-up that is mostly far past training's, and note any that is much unlike it."""
    ends = endpoints(y)
    if not len(ends):
        return
    facts = f"{table.source} runs to time {ends[-1]:g}, and training to {training_horizon:g}."
    if np.median(ends) > 2 * training_horizon or ends[-1] < training_horizon / 100:
        raise InputError(f"{facts} Give both in one unit of time, from the same origin.")
    if not 1 / 3 < ends[-1] / training_horizon < 3:
        table.notes.append(f"{facts} Check that both are in one unit of time.")


def _predictor(like: pd.Series, table: Table, name: str, roles: Roles) -> Floats | pd.Categorical:
    if like.dtype != "category":
        return table.numbers(name, roles.missing, predictor=True)
    known = list(like.cat.categories)
    labels = table.labels(name, roles.missing, known)
    unseen = ~labels.isin(known) & ~labels.isna()
    advice = f"It has {', '.join(known[:10])}. Recode the column with `intervalbench prepare`."
    if unseen.mean() > 0.25:
        raise table.fault(unseen, name, "is not a level of the training cohort", advice)
    if unseen.any():
        table.notes.append(f"'{name}' has {unseen.sum()} external value(s) unseen in training.")
    return labels


def same_people(
    training: Cohort, external: Cohort, same_file: bool, same_ids: bool | None = None
) -> Mask:
    """The training rows whose person is also in the external cohort.

    ``same_ids`` says whether an id means the same person in both. Two studies may each number their
    people from 1, so by default the data decide whether numbers in two files do.
    """
    if training.groups is None or external.groups is None or same_ids is False:
        return rows_in_both(training, external)
    shared = pd.Index(training.groups).isin(external.groups)
    if same_file or same_ids or not all(map(str.isdigit, training.groups[shared])):
        return shared
    if shared.any() and numbers_agree(training, external):
        return shared
    return rows_in_both(training, external)


def pool(cohorts: Sequence[Cohort]) -> Cohort:
    """Stack the rows of several cohorts, and number their people so that no two share one."""
    if len(cohorts) == 1:
        return cohorts[0]
    X = pd.concat([each.X for each in cohorts], ignore_index=True)
    for name in cohorts[0].X.select_dtypes("category"):
        columns = [each.X[name].array for each in cohorts]
        X[name] = union_categoricals(
            [c.set_categories(c.categories.astype(object)) for c in columns]
        )
    groups = np.concatenate([people(each) * len(cohorts) + j for j, each in enumerate(cohorts)])
    grouped = cohorts[0].groups is not None
    y = np.concatenate([each.y for each in cohorts])
    joined = replace(cohorts[0], X=X, y=y, landmarks=joined_landmarks(cohorts))
    return replace(joined, groups=groups if grouped else None)


def joined_landmarks(cohorts: Sequence[Cohort]) -> Floats | None:
    """The landmarks of all these cohorts' rows, unless one of them has none."""
    times = [each.landmarks for each in cohorts if each.landmarks is not None]
    return np.concatenate(times) if len(times) == len(cohorts) else None
