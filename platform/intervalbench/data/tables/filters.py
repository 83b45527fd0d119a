"""Picking rows by their values."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from intervalbench.arrays import Mask
from intervalbench.data.tables.spelling import label_key
from intervalbench.data.tables.table import Table
from intervalbench.errors import InputError

_COMPARISON = re.compile(r"(<=|>=|<|>) ?(-?\d+\.?\d*)")
_OPERATORS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def rows_with(table: Table, column: str, values: Sequence[str]) -> Mask:
    """Mark the rows with any of these values: labels, codes, or comparisons such as ">= 9"."""
    labels, values = table.codes(column), [*table.coded(column, values)]
    keys = {label_key(value) for value in values}
    rows = np.array([*(label_key(level) in keys for level in labels.categories), False])[
        labels.codes
    ]
    for value in values:
        if comparison := _COMPARISON.fullmatch(value.strip()):
            rows |= _OPERATORS[comparison[1]](table.numbers(column), float(comparison[2]))
    return rows


def rows_where(table: Table, conditions: Mapping[str, Sequence[str]]) -> Mask:
    """Mark the rows that meet every column's condition."""
    rows = np.ones(len(table), dtype=bool)
    for column, values in conditions.items():
        rows &= rows_with(table, column, values)
    return rows


def only_rows_where(table: Table, conditions: Mapping[str, Sequence[str]]) -> Table:
    """Return a table of the rows that meet every condition, provided that some do."""
    rows = rows_where(table, conditions)
    if not rows.any():
        raise InputError(f"No row of {table.source} has {described(conditions)}.")
    return table if rows.all() else table.take(rows)


def described(conditions: Mapping[str, Sequence[str]]) -> str:
    """Write the conditions for a message or a name, as in "sex=F age>=65"."""
    listed = {column: "/".join(values) for column, values in conditions.items()}
    return " ".join(k + ("" if v.startswith(("<", ">")) else "=") + v for k, v in listed.items())
