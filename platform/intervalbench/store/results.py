"""Reading a store: each result once, under a name that means one thing."""

import os
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intervalbench.arrays import Integers
from intervalbench.store.files import Store
from intervalbench.store.schema import PLANS, SCORE_DETAILS, SCORES, SETTLED, StoreTable

type Location = str | os.PathLike[str] | Store


def load_results(store: Location) -> pd.DataFrame:
    """Read the scores in a results store.

    Each result appears once, however often it was tried or merged. Where a name has stood for
    different data or settings, the version that was run last keeps it, and the others get their
    id added, as in ``icoden #3fa9c1``. A damaged file is left out, and a warning names it.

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
    opened = Store.existing(store)
    scores = _named_apart(load_table(opened, SCORES), load_table(opened, PLANS))
    if opened is not store:  # A caller that has the Store reports on everything that it read.
        opened.warn_of_damage()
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
    return read_rows(store, table, columns, None if keys is None else has_key(keys)).to_pandas()


def read_rows(
    store: Location,
    table: StoreTable,
    columns: Sequence[str] | None = None,
    where: pc.Expression | None = None,
) -> pa.Table:
    """Like `load_table`, but as an Arrow table, and with any condition on the identity columns."""
    wanted = list(table.schema.names if columns is None else columns)
    needed = [*wanted, *table.identity, "written", *_finality_columns(table)]
    rows = Store.existing(store).read(table, list(dict.fromkeys(needed)), where)
    return without_repeats(table, rows).select(wanted)


def has_key(keys: Collection[str]) -> pc.Expression:
    """The condition that a row belongs to one of these scores."""
    return pc.field("key").isin(pa.array(keys, pa.string()))


def is_final(scores: pd.DataFrame) -> pd.Series:
    """Which scores would stay as they are if run again: neither the fit nor any trial failed."""
    return scores["status"].isin(SETTLED) & (failed_trials(scores) == 0)


def failed_trials(scores: pd.DataFrame) -> pd.Series:
    """How many trials failed or timed out in each score's search. A blank counts as 0."""
    counts = scores.reindex(columns=["failed_trials"])["failed_trials"]
    return counts.astype(float).fillna(0).astype(int)


def without_repeats(table: StoreTable, rows: pa.Table) -> pa.Table:
    """The latest copy of each row, except that a failure never displaces a final result.

    A score's curves and draws all come from the same attempt as the score.
    """
    order = _worst_first(table, rows)
    kept = order[last_of_each(rows.select(table.identity).take(order))]
    if table in SCORE_DETAILS:
        # Another attempt may have had more risk groups, whose rows no later row has replaced.
        attempts = rows.select(["key", "written"]).take(kept).to_pandas()
        kept = kept[attempts["written"] == attempts.groupby("key")["written"].transform("last")]
    return rows if len(kept) == len(rows) else rows.take(np.sort(kept))


def last_of_each(rows: pa.Table) -> Integers:
    """The position of the last copy of each distinct row, in ascending order."""
    numbered = rows.append_column("position", pa.array(np.arange(len(rows))))
    last = numbered.group_by(rows.column_names).aggregate([("position", "max")])
    return np.sort(last["position_max"].to_numpy())


def _worst_first(table: StoreTable, rows: pa.Table) -> Integers:
    """The rows' positions, with final results after the others, and later ones after earlier."""
    rank = {"written": rows["written"]}
    if table is SCORES:
        rank = {"final": is_final(rows.select(_finality_columns(table)).to_pandas())} | rank
    elif _finality_columns(table):
        rank = {"final": pc.invert(rows["provisional"].fill_null(False))} | rank
    return pc.sort_indices(pa.table(rank), [(name, "ascending") for name in rank]).to_numpy()


def _finality_columns(table: StoreTable) -> list[str]:
    """The columns that say whether a row would stay as it is if its work were done again."""
    if table is SCORES:
        return ["status", "failed_trials"]
    return [name for name in table.schema.names if name == "provisional"]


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
