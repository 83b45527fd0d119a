"""The settings of the model that leads a study's leaderboard."""

import json
from typing import Any

import pandas as pd

from intervalbench.analysis.leaderboard import cohorts_apart, in_natural_order, leaderboard
from intervalbench.errors import InputError, unknown

SETTINGS = ("params", "search", "select", "columns")


def winner(scores: pd.DataFrame, dataset: str | None = None, metric: str = "nll") -> dict[str, Any]:
    """The first-ranked model of `load_results`' rows, as an entry of a study's ``models``."""
    scores = cohorts_apart(scores)
    names = in_natural_order(scores["dataset"].unique())
    if dataset is None and len(names) > 1:
        raise InputError(f"Choose one of the store's data sets with --dataset: {', '.join(names)}.")
    if dataset is not None:
        if dataset not in names:
            raise unknown("data set", dataset, names)
        scores = scores[scores["dataset"] == dataset]
    ranked = leaderboard(scores, metric).dropna(subset="rank") if len(scores) else scores
    if ranked.empty:
        raise InputError("No model in the store has a score yet.")
    row = scores[scores["model"] == ranked["model"].iloc[0]].iloc[0]
    settings = {name: json.loads(row[name]) for name in SETTINGS if pd.notna(row[name])}
    return {"model": row["estimator"], "label": row["model"], **settings}
