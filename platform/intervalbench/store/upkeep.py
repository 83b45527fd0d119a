"""Compacting a store's small files, and merging stores.

Both write new files before they delete any, and readers drop repeated rows. So both may be
interrupted, and both may run beside studies, readers and each other.
"""

import os
from collections.abc import Iterable, Sequence

import pyarrow as pa

from intervalbench.store.files import Store, joined
from intervalbench.store.results import Location, last_of_each, load_table, without_repeats
from intervalbench.store.schema import SCORES, TABLES, StoreTable


def compact_store(store: Location) -> int:
    """Join a results store's small files, leaving one for each table.

    It is safe to interrupt, and safe while a study is running. A damaged file stays where it is,
    and a warning names it.

    Parameters
    ----------
    store : str or path
        A folder, or a URI such as ``s3://bucket/results``.

    Returns
    -------
    int
        The number of files that were joined.

    Examples
    --------
    >>> import tempfile
    >>> import intervalbench as ib
    >>> with tempfile.TemporaryDirectory() as empty_store:
    ...     ib.compact_store(empty_store)
    0
    """
    store = Store.existing(store)
    count = sum(join_files(store, table, store.files(table)) for table in TABLES)
    store.warn_of_damage()
    return count


def merge_stores(stores: Location | Iterable[Location], into: Location) -> int:
    """Add the results of some stores to another. A result that several have counts once.

    It is safe to interrupt, to repeat, and to run beside studies. A damaged file is left out, and
    a warning names it.

    Parameters
    ----------
    stores : str, path or list of them
        The folders or URIs to read. They are not changed.
    into : str or path
        The store to add them to, which is created if it doesn't exist.

    Returns
    -------
    int
        The number of scores that ``into`` now has.

    Examples
    --------
    >>> import tempfile
    >>> import intervalbench as ib
    >>> with tempfile.TemporaryDirectory() as mine, tempfile.TemporaryDirectory() as everyones:
    ...     ib.merge_stores([mine], into=everyones)
    0
    """
    locations = [stores] if isinstance(stores, str | os.PathLike | Store) else stores
    sources, target = [Store.existing(each) for each in locations], Store.for_writing(into)
    target.filesystem.create_dir(target.root)
    for source in sources:
        # A score must never arrive without its trials, curves and draws. So scores are read
        # first, in case a study is still writing, and written last, in case this is interrupted.
        scores = source.read(SCORES)
        for table in reversed(TABLES):
            rows = scores if table is SCORES else source.read(table)
            if len(rows := _not_yet_in(target, table, without_repeats(table, rows))):
                target.write(table, rows)
        source.warn_of_damage()
    target.warn_of_damage()
    return len(load_table(target, SCORES, ["key"]))


def join_files(store: Store, table: StoreTable, paths: Sequence[str]) -> int:
    """Replace files by one that has their rows, and return how many were replaced.

    A file that has gone was joined by another process, so its rows are safe in that one's file.
    """
    found = store.read_files(table, paths) if len(paths) > 1 else {}
    if len(found) < 2:
        return 0
    store.write(table, joined(table, found.values()))
    for path in found:
        store.delete(path)
    return len(found)


def _not_yet_in(store: Store, table: StoreTable, rows: pa.Table) -> pa.Table:
    """The rows that the store lacks, so that merging a store again adds only what is new."""
    if not len(rows):
        return rows
    columns = [*table.identity, "written"]
    # Whole files are read, since a row in a file with any damaged column has to be added again.
    last = last_of_each(pa.concat_tables([rows.select(columns), store.read(table).select(columns)]))
    return rows.take(last[last < len(rows)])
