"""The data on searches, curves, landmarks, stacks and scaling. The first two are capped in size."""

import json
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.figures import to_plotly
from intervalbench.analysis.figures.calibration import pooled_calibration_chart, survival_chart
from intervalbench.analysis.leaderboard import ENTRY
from intervalbench.analysis.leaderboard.landmarks import band_means, by_landmark
from intervalbench.analysis.leaderboard.searches import chosen_settings, search_totals, steps_saved
from intervalbench.analysis.plain import numbers, records
from intervalbench.charts import Chart
from intervalbench.store.files import Store
from intervalbench.store.results import load_table
from intervalbench.store.schema import CURVES, SCALING, SCORED, SCORES, TRIALS
from intervalbench_dashboards.comparisons import comparisons
from intervalbench_dashboards.standings import Standings

MOST_SPLITS = 5
MOST_POINTS = 200_000
POINTS_PER_TRIAL = 20
"""A trial's settings take about as much room in the page as this many learning-curve points."""
MOST_CURVES = 400
"""The most pairs of data set and model whose curves are drawn."""
CURVE_COLUMNS = ["key", "kind", "group", "time", "predicted", "observed", "reference"]


def searches(store: Store, standings: Standings) -> dict[str, Any]:
    """The search view's data: the epochs saved, the chosen settings, and some searches' trials."""
    # Trials are matched by key, because only the scores have names that tell versions apart.
    scores = standings.scores[["key", *ENTRY, "split", "chosen", "chosen_trial"]]
    trials = load_table(store, TRIALS, ["key", "status", "step", "steps", "max_steps"])
    searched = standings.board[ENTRY].merge(scores.merge(search_totals(trials)))
    shown = _first_searches(searched)
    chosen = records(chosen_settings(scores, MOST_SPLITS))
    return {
        "saved": records(steps_saved(searched)),
        "chosen": [row | {"chosen": _as_settings(row["chosen"])} for row in chosen],
        "searches": records(shown[["key", *ENTRY, "split", "chosen_trial"]]),
        "trials": _trials(store, shown["key"].unique().tolist()),
    }


def _first_searches(searched: pd.DataFrame) -> pd.DataFrame:
    """The searches that fit in the page. Each model's first search comes before any second one."""
    searched = searched.iloc[searched["split"].str.len().argsort(kind="stable")]
    searched = searched.assign(turn=searched.groupby(ENTRY).cumcount())
    searched = searched[searched["turn"] < MOST_SPLITS].sort_values("turn", kind="stable")
    points = searched["run"] + POINTS_PER_TRIAL * searched["trials"]
    return searched[points.cumsum() - points < MOST_POINTS]


def _trials(store: Store, keys: list[str]) -> dict[str, list[dict[str, Any]]]:
    columns = ["key", "trial", "status", "loss", "seconds", "params", "curve"]
    table = load_table(store, TRIALS, columns, keys).sort_values("trial")
    curves = [() if curve is None else curve for curve in table.pop("curve")]
    losses = iter(numbers(np.concatenate([(), *curves]), 4))
    by_key: dict[str, list[dict[str, Any]]] = {}
    for row, curve in zip(records(table), curves, strict=True):
        row |= {"params": _as_settings(row["params"]), "curve": list(islice(losses, len(curve)))}
        by_key.setdefault(row.pop("key"), []).append(row)
    return by_key


def _as_settings(text: str | None) -> dict[str, Any]:
    return json.loads(text or "{}", parse_constant=str)


def curves(store: Store, standings: Standings) -> list[dict[str, Any]]:
    """Each data set's survival and calibration figures. Those past the cap have None instead."""
    models = standings.board.groupby("dataset", sort=False).size()
    room = models.cumsum() - models < MOST_CURVES
    scores = standings.scores.loc[standings.scores["status"].isin(SCORED), ["key", *ENTRY, "split"]]
    scores = standings.board[ENTRY].merge(scores[scores["dataset"].isin(models.index[room])])
    stored = load_table(store, CURVES, CURVE_COLUMNS, scores["key"].tolist())
    rows = scores.merge(stored)
    drawn = [
        {"dataset": name, **_figures(part, standings.colours)}
        for name, part in rows.groupby("dataset", sort=False)
    ]
    return drawn + [{"dataset": name, "survival": None} for name in models.index[~room]]


def _figures(rows: pd.DataFrame, colours: dict[str, str]) -> dict[str, Any]:
    def drawn(chart: Callable[[pd.DataFrame], Chart], table: pd.DataFrame) -> list[dict[str, Any]]:
        return to_plotly(replace(chart(table), colours=colours)) if len(table) else []

    calibration = rows["kind"] == "calibration"
    return {
        "splits": rows["split"].nunique(),
        "splitsOf": list(rows.groupby("model")["split"].nunique().items()),
        "groups": rows["group"][calibration].nunique(),
        "unobserved": int((calibration & rows["observed"].isna()).sum()),
        "reference": rows["reference"].iloc[0],
        "survival": drawn(survival_chart, rows[~calibration]),
        "calibration": drawn(pooled_calibration_chart, rows[calibration]),
    }


def landmarks(store: Store, standings: Standings) -> dict[str, Any]:
    """Each model's scores in each band of landmarks, and its differences from the references."""
    if (bands := by_landmark(standings.comparison, store)) is None:
        return {"entries": [], "comparisons": {}}
    means = band_means(bands)
    return {
        "entries": records(means.reset_index()),
        "comparisons": comparisons(bands, means[ENTRY]),
    }


def stack_weights(standings: Standings) -> list[dict[str, Any]]:
    """Each member's weight in a stack, over the splits. It is exactly 0 where it was left out."""
    stacks = standings.scores.dropna(subset="member_weights")[[*ENTRY, "member_weights"]]
    rows = [
        (*entry, member, weight, weight == 0)
        for *entry, weights in stacks.itertuples(index=False)
        for member, weight in json.loads(weights).items()
    ]
    table = pd.DataFrame(rows, columns=[*ENTRY, "member", "weight", "left_out"])
    summary = {"mean": "mean", "least": "min", "most": "max", "splits": "size"}
    totals = table.groupby([*ENTRY, "member"]).agg(
        left_out=("left_out", "sum"), **{name: ("weight", how) for name, how in summary.items()}
    )
    return records(totals.sort_values("mean", ascending=False).reset_index())


def scaling(store: Store) -> list[dict[str, Any]]:
    """The rows of each `scale` run, with a ``label`` that tells one cluster's runs apart.

    A run has its ``date``, and the number of scores that have been stored ``since``.
    """
    table = load_table(store, SCALING).sort_values(["written", "workers", "n", "p"])
    cluster = table["cluster"].fillna("Unnamed cluster")
    number = table["run_id"].groupby(cluster).transform(lambda ids: pd.factorize(ids)[0] + 1)
    table["label"] = cluster.where(number == 1, cluster + ", run " + number.astype(str))
    if len(table):
        stored = load_table(store, SCORES, ["written"])["written"].sort_values()
        table["since"] = len(stored) - stored.searchsorted(table["written"], "right")
        table["date"] = table["written"].dt.strftime("%Y-%m-%d %H:%M UTC")
    return records(table.drop(columns=["cluster", "run_id", "written", "format_version"]))
