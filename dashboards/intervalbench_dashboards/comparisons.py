"""Each model's difference from each reference that the reader can choose."""

from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.leaderboard import ENTRY
from intervalbench.analysis.leaderboard.comparison import every_difference
from intervalbench.analysis.leaderboard.model_comparison import ModelComparison
from intervalbench.analysis.leaderboard.verdicts import outcomes
from intervalbench.analysis.plain import numbers

MOST_PAIRS = 100_000
"""How many intervals between any two models a page has. One over people counts once a split."""


def comparisons(comparison: ModelComparison, entries: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """By metric and then by reference, columns that follow the order of ``entries``.

    A reference is ``best``, ``yardstick`` or ``model:LABEL``. Against ``best``, the columns include
    the ``rank``, and the first model's verdict is the outcome of its data set.
    """
    best = comparison.from_best
    outcome = best["verdict"].mask(best["verdict"] == "reference", outcomes(best))
    tables = [
        best.assign(against="best", verdict=outcome),
        comparison.from_yardstick.assign(against="yardstick"),
        *(t.assign(against="model:" + t["rival"].astype(str)) for t in _between_models(comparison)),
    ]
    table = pd.concat(tables, ignore_index=True)
    table = table.merge(entries.reset_index(names="place").astype(table[ENTRY].dtypes))
    values = {name: table[name].to_numpy(float) for name in ("difference", "margin")}
    labels = {
        name: table[name].to_numpy(object, na_value=None)
        for name in ("rank", "splits", "verdict", "over")
    }
    found: dict[str, dict[str, Any]] = {}
    for (metric, against), rows in table.groupby(["metric", "against"]).indices.items():
        source = np.full(len(entries), -1)
        source[table["place"].to_numpy()[rows]] = rows
        known = source >= 0
        columns = {k: numbers(np.where(known, v[source], np.nan), 4) for k, v in values.items()}
        for name, column in labels.items():
            if name != "rank" or against == "best":
                columns[name] = np.where(known, column[source], np.array(None)).tolist()
        found.setdefault(metric, {})[against] = columns
    return found


def _between_models(comparison: ModelComparison) -> list[pd.DataFrame]:
    """Every pair's difference on as many metrics as fit, and else only those from ``against``."""
    pairs = comparison.pairs
    work = pairs["splits"].where(pairs["metric"].isin(comparison.bootstrap), 1)
    total = work.groupby(pairs["metric"], observed=True).sum().cumsum()
    afforded = total.index[total <= MOST_PAIRS]
    some = pairs[pairs["metric"].isin(afforded)]
    tables = [every_difference(comparison.scores, some, comparison.bootstrap)]
    if comparison.against is not None:
        named = comparison.from_reference
        tables.append(named[~named["metric"].isin(afforded)])
    return tables
