"""The settings of the model that leads a study's leaderboard, and whether it has really won."""

import json
from typing import Any, NamedTuple

import pandas as pd

from intervalbench.analysis.leaderboard import cohorts_apart, in_natural_order
from intervalbench.analysis.leaderboard.model_comparison import ModelComparison
from intervalbench.analysis.leaderboard.progress import superseded
from intervalbench.errors import InputError, unknown
from intervalbench.store.results import Location, load_results
from intervalbench.store.schema import SCORED

SETTINGS = ("params", "search", "select", "columns")


class Leader(NamedTuple):
    """The model that ranks first on a data set."""

    entry: dict[str, Any]
    """Its settings, in the form of an entry in a study's ``models``."""
    verdict: str
    """Sentences that say whether it has really won, and whether the predictors help."""
    terms: dict[str, Any]
    """The data set's ``splines`` and ``strata``, if it had any."""
    rivals: list[str]
    """The other models that were scored."""


def leader(store: Location, dataset: str | None = None, metric: str = "nll") -> Leader:
    """The first-ranked model on a data set, which by default is the store's only current one."""
    scores = load_results(store)
    earlier, scores = superseded(scores, "dataset"), cohorts_apart(scores)
    current = scores["dataset"][~earlier].unique()
    names = in_natural_order(scores["dataset"].unique())
    if dataset is None and len(names) > 1:
        if len(current) != 1:
            listed = ", ".join(names)
            raise InputError(f"Choose one of the store's data sets with --dataset: {listed}.")
        dataset = current[0]
    if dataset is not None:
        if dataset not in names:
            raise unknown("data set", dataset, names)
        scores = scores[scores["dataset"] == dataset]
    if scores.empty or (verdicts := ModelComparison.of(scores, store, metric).verdicts).empty:
        raise InputError("No model in the store has a score yet.")
    said = verdicts.iloc[0]
    row = scores[scores["model"] == said["best"]].iloc[0]
    settings = {name: json.loads(row[name]) for name in SETTINGS if pd.notna(row[name])}
    if said["outcome"] == "winner":
        verdict = f"The winner is {said['best']}."
    else:
        verdict = f"No model is shown to win: {said['headline']} Using {said['best']}, the first."
    entry = {"model": row["estimator"], "label": row["model"], **settings}
    verdict = f"In the study of {said.name}: {verdict} {said['predictors']}".strip()
    terms = {name: row[name] for name in ("splines", "strata") if pd.notna(row[name])}
    if "splines" in terms:
        terms["splines"] = json.loads(terms["splines"])
    scored = scores["model"][scores["status"].isin(SCORED)]
    return Leader(entry, verdict, terms, sorted({*scored} - {said["best"]}))
