"""Compacting a store's small files, and merging stores."""

from collections.abc import Sequence
from contextlib import suppress

from intervalbench.store.files import Store
from intervalbench.store.results import without_repeats
from intervalbench.store.schema import TABLES, StoreTable


def join_files(store: Store, table: StoreTable, paths: Sequence[str]) -> None:
    """Replace files by one that has their rows.

    The new file is complete before any is deleted, and readers drop repeated rows, so this may be
    interrupted, or run beside a study. Damaged files stay where they are.
    """
    store.write(table, store.read_files(table, paths))
    for path in set(paths) - store.damaged:
        with suppress(FileNotFoundError):
            store.filesystem.delete_file(path)


def compact(store: Store) -> int:
    """Leave one file for each table. Returns how many files were joined."""
    joined = 0
    for table in TABLES:
        if len(paths := store.files(table)) > 1:
            join_files(store, table, paths)
            joined += len(set(paths) - store.damaged)
    return joined


def merge(source: Store, target: Store) -> None:
    """Add the source's results to the target. The source is only read."""
    for table in TABLES:
        if len(rows := without_repeats(table, source.read(table))):
            target.write(table, rows)
