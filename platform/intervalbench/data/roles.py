"""From a table to a cohort, given what each column is for."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from pydantic import Field

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data import limits
from intervalbench.data.codes import refuse_missing_codes
from intervalbench.data.cohort import Cohort
from intervalbench.data.onset_columns import onset_columns
from intervalbench.data.outcomes import has_event, intervals
from intervalbench.data.settings import OneOrMore, Settings
from intervalbench.data.suspects import columns_to_leave_out
from intervalbench.data.tables import Table
from intervalbench.errors import InputError

Columns = dict[str, Floats | pd.Categorical]


class Roles(Settings):
    """What a table's columns are for. Every column not named here is a predictor."""

    left: str | None = None
    right: str | None = None
    entry: str | None = None
    group: str | None = None
    predictors: OneOrMore[str] | None = None
    """The only predictors, in place of all the other columns."""
    drop: OneOrMore[str] = Field(default=[])
    keep: OneOrMore[str] = Field(default=[])
    """Predictors that would otherwise be taken for an identifier, an outcome or a missing code."""
    categorical: OneOrMore[str] = Field(default=[])
    missing: OneOrMore[str] = Field(default=[])
    """Codes that mean "not recorded" in any predictor."""
    no_event: OneOrMore[str] = Field(default=[])
    """Codes in the right column that mean "no event"."""
    sheet: str | None = None

    def named(self) -> list[str]:
        return [name for name in (self.left, self.right, self.entry, self.group) if name]


def to_cohort(table: Table, roles: Roles, reserved: Iterable[str] = ()) -> Cohort:
    """Every row of the table. Columns that are left out are reported in ``table.notes``.

    ``reserved`` columns have a job elsewhere, such as joining genotypes, and are no predictors.
    """
    y = read_outcomes(table, roles)
    X = screened_predictors(table, roles, y, reserved)
    return Cohort(X, y, None if roles.group is None else table.id_keys(roles.group).to_numpy())


def screened_predictors(
    table: Table, roles: Roles, y: Outcomes | None, reserved: Iterable[str] = ()
) -> pd.DataFrame:
    """The predictors, less those that identify a person or give away the outcome ``y``."""
    taken = {table.name(name) for name in (*roles.named(), *roles.drop, *reserved)}
    kept = {table.name(name) for name in (*roles.keep, *(roles.predictors or ()))}
    offered = table.columns if roles.predictors is None else map(table.name, roles.predictors)
    names = [name for name in dict.fromkeys(offered) if name not in taken]
    limits.require_within(len(table) * len(names), limits.CELLS, f"cells in {table.source}")
    columns = _columns(table, names, roles.missing, dict.fromkeys(roles.categorical, ()))
    unasked = {name: values for name, values in columns.items() if name not in kept}
    left_out = columns_to_leave_out(unasked, y, bool(roles.group))
    if y is not None:
        onsets = onset_columns(_numbers(columns, len(table)), y["left"], y["right"], y["entry"], {})
        left_out = {name: why for name, why in onsets.items() if name not in kept} | left_out
    for name, why in left_out.items():
        table.notes.append(f"Column '{name}' {why}, and is left out (`keep` overrides this).")
        del columns[name]
    numbers = table.finite(_numbers(columns, len(table)))
    refuse_missing_codes(table, numbers, roles.keep)
    return _with_labels(numbers, columns)


def read_predictors(
    table: Table,
    names: Sequence[str],
    missing: Collection[str] = (),
    levels: Mapping[str, Sequence[str]] | None = None,
) -> pd.DataFrame:
    """These columns, under these names. Those in ``levels`` are categories, spelt as there."""
    columns = _columns(table, names, missing, levels or {})
    return _with_labels(table.finite(_numbers(columns, len(table))), columns)


def _columns(
    table: Table,
    names: Sequence[str],
    missing: Collection[str],
    levels: Mapping[str, Sequence[str]],
) -> Columns:
    known = {table.name(name): each for name, each in levels.items()}
    return {
        name: table.labels(name, missing, known[table.name(name)])
        if table.name(name) in known
        else table.values(name, missing)
        for name in names
    }


def _numbers(columns: Columns, rows: int) -> pd.DataFrame:
    """The numeric columns in one block, which makes every later step on a wide frame quick."""
    numbers = {name: each for name, each in columns.items() if isinstance(each, np.ndarray)}
    block = np.array(list(numbers.values())).reshape(len(numbers), rows)
    return pd.DataFrame(block.T, columns=list(numbers), copy=False)


def _with_labels(numbers: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    labels = {name: each for name, each in columns.items() if isinstance(each, pd.Categorical)}
    if not labels:
        return numbers
    return pd.concat([numbers, pd.DataFrame(labels, copy=False)], axis=1)[list(columns)]


def read_outcomes(table: Table, roles: Roles) -> Outcomes:
    if roles.left is None or roles.right is None:
        raise InputError("Name the outcome's columns with `left` and `right` (--left, --right).")
    names = [table.name(name) for name in roles.named()]
    if len(set(names)) < len(names):
        raise InputError("left, right, entry and group must each be a different column.")
    left = table.numbers(roles.left)
    y = intervals(
        np.where(np.isneginf(left), 0, left),
        table.numbers(roles.right, roles.no_event),
        None if roles.entry is None else table.numbers(roles.entry),
        name_row=table.name_row,
    )
    _refuse_sentinel(table, roles.right, y)
    return y


def _refuse_sentinel(table: Table, right: str, y: Outcomes) -> None:
    """Refuse a right end such as 9999 that lies far beyond every other time."""
    largest = y["right"][has_event(y)].max(initial=0)
    rows = y["right"] == largest
    others = max(y["left"].max(), y["right"][has_event(y) & ~rows].max(initial=0))
    nines = re.fullmatch(r"9{2,}(\.9+)?", code := f"{largest:.15g}")
    if others > 0 and (
        largest > 1.2 * others if nines else largest > 20 * others and rows.sum() > 4
    ):
        advice = f"If so, declare it with `no_event: {code}` (--no-event {code})."
        raise table.fault(rows, right, 'looks like a code for "no event"', advice)
