"""The people to predict for or to explain, from a file or from any of their forms in memory."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.arrays import Floats, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import as_frame, from_dicts
from intervalbench.data.landmarks import LANDMARK, read_record
from intervalbench.data.tables import Table, read_table
from intervalbench.errors import InputError
from intervalbench.fitting.from_visits import from_visits, holds_visits, visit_columns
from intervalbench.fitting.new_rows import (
    about_training,
    new_predictors,
    predictor_names,
    table_columns,
    training_options,
)
from intervalbench.metrics.held_out import last_estimator, last_step
from intervalbench.models.asked_times import checked_start
from intervalbench.models.base import IntervalModel
from intervalbench.results import Result


class NewPeople(NamedTuple):
    """Checked rows, and the estimator to ask about them."""

    model: IntervalModel
    rows: pd.DataFrame
    """The usable rows, as that estimator takes them."""
    start: Floats
    """The time by which each usable row is known to be free of the event."""
    usual_start: float
    usable: Mask
    """For each row of the table, whether it is at risk and has any genotypes that are needed."""
    labels: pd.DataFrame
    """The table's id columns."""
    index: pd.Index
    notes: list[str]
    problems: np.ndarray | None = None
    """If the rows were made from visits, why each has no prediction, or an empty text."""

    def names(self, most: int | None = None) -> list[str]:
        """What to call the first usable rows in a figure."""
        known_by = self.labels.iloc[:, 0] if self.labels.shape[1] else self.index
        return [
            each if isinstance(each, str) else f"{known_by.name or 'Row'} {each}"
            for each in known_by[self.usable][:most]
        ]


def read_new_people(
    model: Any,
    X: Any,
    event_free_at: ArrayLike | str,
    *,
    ids: Sequence[str] | None = None,
    missing: Sequence[str | float] = (),
    keep: Sequence[str] = (),
    sheet: str | None = None,
    genotypes: Any = None,
    genotype_id: str | None = None,
) -> NewPeople:
    """Read and check ``X`` for a fitted estimator. The keywords are those of `predict`."""
    is_file = isinstance(X, str | os.PathLike)
    source = Path(X) if is_file else _as_rows(model, X)
    if isinstance(source, pd.DataFrame) and not len(source):
        return nobody(model, 0.0)._replace(index=source.index)
    table = read_table(source, [*table_columns(model), *visit_columns(model)], sheet)
    options = {"missing": missing, "keep": keep, "genotypes": genotypes, "genotype_id": genotype_id}
    if holds_visits(model, table):
        table, rows, usable, labels, problems = from_visits(model, table, options)
        asked = _id_columns(model, table, ids or [], is_file)
        labels = asked.join(labels.drop(columns=list(asked), errors="ignore"))
    else:
        rows, usable = new_predictors(model, table, options)
        labels, problems = _id_columns(model, table, ids, is_file), None
        if about_training(model).get("landmarks"):
            table.notes.append("Times count from each row's own visit.")
    start = _starts(table, usable, event_free_at)
    last, rows = last_step(
        model, rows[usable] if predictor_names(model)[1] else rows[usable].values
    )
    rows = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows)
    index, usual = labels.index if is_file else table.index, np.median(start) if len(start) else 0
    return NewPeople(
        _ours(last), rows, start, float(usual), usable, labels, index, table.notes, problems
    )


def nobody(model: Any, event_free_at: ArrayLike | str) -> NewPeople:
    """No rows, for what needs only the estimator and a time to count from."""
    predictor_names(model)  # This refuses a model that isn't fitted.
    if isinstance(event_free_at, str):
        raise InputError("Without a table, event_free_at must be a time.")
    last, start = _ours(last_estimator(model)), float(checked_start(event_free_at, 1)[0])
    rows, none = pd.DataFrame(columns=last.encoding_["columns"]), np.empty(0)
    return NewPeople(last, rows, none, start, none > 0, pd.DataFrame(), rows.index, [])


def _ours(model: Any) -> IntervalModel:
    if not isinstance(model, IntervalModel):
        raise InputError("To predict with a model of your own, fit it with `intervalbench.fit`.")
    return model


def _as_rows(model: Any, X: Any) -> pd.DataFrame:
    """New people in any of their forms in memory, as a DataFrame with the predictors' names."""
    if isinstance(X, Cohort):
        X = X.X
    elif isinstance(X, Result):
        X = getattr(X, "table", X)  # The result of `prepare` holds its people there.
    elif isinstance(X, pd.Series):
        X = pd.DataFrame([X])
    X = from_dicts(X)
    frame, (columns, by_name) = as_frame(X), predictor_names(model)
    has_names = any(isinstance(name, str) for name in getattr(X, "columns", ()))
    if columns and not (has_names and (by_name or set(columns) <= set(frame))):
        if frame.shape[1] != len(columns):
            raise InputError(f"X has {frame.shape[1]} columns, but the model has {len(columns)}.")
        frame = frame.set_axis(columns, axis=1)
    # A table drops its empty rows, but here each is a person whose values are all missing.
    return pd.concat([frame, pd.Series(1, frame.index, name="(a person)")], axis=1)


def _id_columns(model: Any, table: Table, ids: Sequence[str] | None, is_file: bool) -> pd.DataFrame:
    chosen = [ids] if isinstance(ids, str) else ids or []
    if ids is None and is_file:
        before = training_options(model)
        usual = filter(None, [before.get("group"), before.get("genotype_id"), "id"])
        chosen = [name for name in usual if table.find(name)][:1]
        if record := about_training(model).get("prepared_with"):
            chosen = [name for name in (*read_record(record).id, LANDMARK) if table.find(name)]
    columns = {table.name(name): _as_id(table.column(name)).array for name in chosen}
    return pd.DataFrame(columns, range(len(table)))


def _as_id(column: pd.Series) -> pd.Series:
    """Stata, SAS and SPSS keep whole numbers as floats, but the id 12 mustn't be written 12.0."""
    return column.convert_dtypes() if column.dtype.kind == "f" else column


def _starts(table: Table, usable: Any, event_free_at: ArrayLike | str) -> Floats:
    """The time by which each usable row is known to be free of the event."""
    if isinstance(event_free_at, str):
        start = (table := table.take(usable)).numbers(event_free_at)
        if (bad := ~(np.isfinite(start) & (start >= 0))).any():
            raise table.fault(bad, event_free_at, "is not a time", "Put 0 where nothing is known.")
        return start
    start = np.asarray(event_free_at, float)
    if start.shape not in ((), (len(table),)) or not (np.isfinite(start) & (start >= 0)).all():
        raise InputError("event_free_at must be a time, or one for each row, and not negative.")
    return np.broadcast_to(start, len(table))[usable]
