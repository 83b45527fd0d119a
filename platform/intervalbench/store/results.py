"""Reading a store: each result once, under a name that means one thing."""

import os
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intervalbench.store.files import Store
from intervalbench.store.schema import PLANS, SCORES, SETTLED, TRIALS, StoreTable

Location: TypeAlias = str | os.PathLike[str] | Store

RANKING_COLUMNS = {SCORES.name: ["status", "failed_trials"], TRIALS.name: ["provisional"]}
"""What `without_repeats` reads, besides a table's identity and the time of writing."""


def load_results(store: Location) -> pd.DataFrame:
    """Read the scores in a results store.

    Each result appears once, however often it was tried or merged. Where a name has stood for
    different data or settings, the version that was run last keeps it, and the others get their
    id added, as in ``icoden #3fa9c1``.

    Parameters
    ----------
    store : str or path
        A folder, or a URI such as ``s3://bucket/results``.

    Returns
    -------
    pandas.DataFrame
        One row for each ``dataset``, ``model`` and ``split``, with its ``status``, ``seconds`` and
        a column for each metric. docs/store.md lists the other columns.

    Examples
    --------
    >>> import tempfile
    >>> import intervalbench as ib
    >>> with tempfile.TemporaryDirectory() as empty_store:
    ...     scores = ib.load_results(empty_store)
    >>> list(scores.columns[:4])
    ['dataset', 'model', 'split', 'status']
    """
    store = Store.existing(store)
    scores = _named_apart(load_table(store, SCORES), load_table(store, PLANS))
    return scores.sort_values(["dataset", "model", "split"], ignore_index=True)


def load_plans(store: Location) -> pd.DataFrame:
    """What each run set out to do, named as `load_results` names it."""
    plans = load_table(store, PLANS)
    return _named_apart(plans, plans)


def load_table(
    store: Location,
    table: StoreTable,
    columns: Sequence[str] | None = None,
    keys: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Any of the store's tables, with each row once. ``keys`` keeps the rows of those scores."""
    wanted = list(table.schema.names if columns is None else columns)
    needed = [*table.identity, "written", *RANKING_COLUMNS.get(table.name, [])]
    where = None if keys is None else pc.field("key").isin(pa.array(keys, pa.string()))
    rows = Store.existing(store).read(table, list(dict.fromkeys(wanted + needed)), where)
    return without_repeats(table, rows).select(wanted).to_pandas()


def is_final(scores: pd.DataFrame) -> pd.Series:
    """Which scores would stay as they are if run again: neither the fit nor any trial failed."""
    return scores["status"].isin(SETTLED) & (failed_trials(scores) == 0)


def failed_trials(scores: pd.DataFrame) -> pd.Series:
    """How many trials failed or timed out in each score's search. A blank counts as 0."""
    counts = scores.reindex(columns=["failed_trials"])["failed_trials"]
    return counts.astype(float).fillna(0).astype(int)


def without_repeats(table: StoreTable, rows: pa.Table) -> pa.Table:
    """The latest copy of each row, except that a failure never displaces a final result."""
    rank = {"written": rows["written"]}
    if table is SCORES:
        rank = {"final": is_final(rows.select(RANKING_COLUMNS[table.name]).to_pandas())} | rank
    elif table is TRIALS:
        rank = {"final": pc.invert(rows["provisional"].fill_null(False))} | rank
    order = pc.sort_indices(pa.table(rank), [(name, "ascending") for name in rank])
    ranked = rows.select(table.identity).take(order)
    ranked = ranked.append_column("place", pa.array(np.arange(len(rows))))
    latest = ranked.group_by(table.identity).aggregate([("place", "max")])["place_max"]
    if len(latest) == len(rows):
        return rows
    return rows.take(np.sort(order.take(latest).to_numpy()))


def _named_apart(rows: pd.DataFrame, plans: pd.DataFrame) -> pd.DataFrame:
    """Add an id to each name that the latest plan uses for other data or settings."""
    rows = rows.copy()
    for name in ("dataset", "model"):
        identifier = f"{name}_id"
        uses = [table.sort_values("written")[[name, identifier]] for table in (rows, plans)]
        current = pd.concat(uses).drop_duplicates(name, keep="last").set_index(name)[identifier]
        earlier = rows[identifier].notna() & (rows[identifier] != rows[name].map(current))
        rows.loc[earlier, name] += " #" + rows.loc[earlier, identifier].str[:6]
    return rows
