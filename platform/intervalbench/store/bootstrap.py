"""Reading the bootstrap draws that intervals over people are made from."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intervalbench.arrays import Floats
from intervalbench.store.results import Location, has_key, read_rows
from intervalbench.store.schema import BOOTSTRAP


class Bootstrap(NamedTuple):
    """One metric's draws, with a row for each score that has them."""

    keys: pd.Index
    people: Floats
    draws: Floats


def load_bootstrap(
    store: Location, keys: Sequence[str], metrics: Sequence[str]
) -> dict[str, Bootstrap]:
    """The draws of the scores with these ``keys``, for each of the metrics that has any."""
    wanted = has_key(keys) & pc.field("metric").isin(metrics)
    return by_metric(read_rows(store, BOOTSTRAP, ["key", "metric", "people", "draws"], wanted))


def by_metric(table: pa.Table) -> dict[str, Bootstrap]:
    """Turn rows of the bootstrap table into arrays, for each metric."""
    found = {}
    for metric in table["metric"].unique().to_pylist():
        rows = table.filter(pc.field("metric") == metric)
        draws = pc.list_flatten(rows["draws"]).to_numpy().reshape(len(rows), -1)
        keys = pd.Index(rows["key"].to_pandas())
        found[metric] = Bootstrap(keys, rows["people"].to_numpy().astype(float), draws)
    return found
