"""How the rows of an older file become rows of today's tables.

Files are never rewritten for a new release. They are brought up to date here each time that they
are read. A new column needs nothing, because it is blank in the files that lack it. Any other
change, such as a new name, type or unit for a column, raises `FORMAT_VERSION` and adds a step to
`MIGRATIONS`.
"""

from collections.abc import Callable

import pyarrow as pa

from intervalbench.store.schema import FORMAT_VERSION, StoreTable

MIGRATIONS: dict[int, Callable[[StoreTable, pa.Table], pa.Table]] = {}
"""For each earlier format version, the step that turns its rows into those of the next version."""


def migrated(table: StoreTable, rows: pa.Table, version: int) -> pa.Table:
    """All the columns of a file of an earlier format version, as the current format has them."""
    for step in range(version, FORMAT_VERSION):
        rows = MIGRATIONS[step](table, rows)
    # Compaction writes these rows to a new file, where they must not be migrated a second time.
    stamp = pa.repeat(FORMAT_VERSION, len(rows))
    return rows.drop_columns("format_version").append_column("format_version", stamp)


def with_new_columns(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The rows in the schema's types, with a blank column for each that is newer than the file."""
    # Types differ in a file that pandas has saved again: whole numbers with blanks become floats.
    known = {field.name: field for field in schema}
    rows = rows.cast(pa.schema([known.get(field.name, field) for field in rows.schema]))
    return pa.concat_tables([schema.empty_table(), rows], promote_options="default")
