"""The leaderboard: each model's mean and SD on each data set, best first."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from intervalbench.analysis.leaderboard.pairs import head_to_head, ranks
from intervalbench.errors import InputError, unknown
from intervalbench.metrics.catalogue import LIKELIHOODS, METRICS
from intervalbench.store.results import failed_trials
from intervalbench.store.schema import SCORED, SETTLED

ENTRY = ["dataset", "model"]
MEASURES = (*METRICS, "seconds")
FAULTS = ["failures", "skipped", "not_converged", "failed_trials"]
"""The leaderboard's counts of what went wrong."""
INCOMPLETE = "search incomplete"
"""What `problems` calls a score whose search had a trial that failed or timed out."""
LONGEST_REASON = 300
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e-\d+)?)")


def leaderboard(scores: pd.DataFrame, metric: str = "nll") -> pd.DataFrame:
    """Summarise and rank the models on each data set.

    `intervalbench.compare_models` gives the same table with intervals and verdicts.

    Parameters
    ----------
    scores : pandas.DataFrame
        Rows of `intervalbench.load_results`. They need ``dataset``, ``model``, ``split``,
        ``status`` and the metric.
    metric : str, default="nll"
        What ranks the models. For an outcome that records death, "nll" means ``death_nll``.

    Returns
    -------
    pandas.DataFrame
        One row for each data set and model, best first. ``splits`` counts the scored splits, which
        ``<measure>_mean`` and ``<measure>_sd`` describe. ``failures``, ``skipped`` and
        ``not_converged`` count splits too, and ``failed_trials`` counts the trials of searches that
        failed or timed out. ``rank`` compares each pair of models on the splits that both have run,
        and puts a model behind any that scored more of those. It is missing for a model with no
        value of the metric.

    Examples
    --------
    >>> import pandas as pd
    >>> made_up = {"model": ["cox-i", "rf-r"], "nll": [1.3, 1.2]}
    >>> scores = pd.DataFrame(made_up).assign(dataset="cohort", split="fold 1", status="ok")
    >>> leaderboard(scores)["model"].tolist()
    ['rf-r', 'cox-i']
    """
    scores, metric = cohorts_apart(scores), ranking_metric(scores, metric)
    status = scores["status"]
    scored = status.isin(SCORED)
    counts = scores[ENTRY].assign(
        splits=scored,
        failures=~status.isin(SETTLED),
        skipped=status == "skipped",
        not_converged=status == "not-converged",
        failed_trials=failed_trials(scores),
    )
    values = scores.reindex(columns=list(MEASURES)).astype(float)
    values = values.where(np.isfinite(values) & scored.to_numpy()[:, None])
    by_entry = values.groupby([scores[name] for name in ENTRY])
    summary = {"mean": by_entry.mean(), "sd": by_entry.std()}

    board = counts.groupby(ENTRY).sum().astype(int)
    ranked_by = metric_by_dataset(scores, metric)
    rank = ranks(head_to_head(scores, list({metric, *ranked_by.unique()}))).reset_index()
    rank = on_own_metric(rank, ranked_by).set_index(ENTRY)["rank"]
    board.insert(0, "rank", rank.reindex(board.index).astype("Int64"))
    board = board.assign(**{f"{m}_{kind}": summary[kind][m] for m in MEASURES for kind in summary})
    board = board.reset_index()
    synthetic = scores.reindex(columns=["synthetic"])["synthetic"].isin([True])
    board["synthetic"] = board["dataset"].isin(scores["dataset"][synthetic].unique())

    position = {name: i for i, name in enumerate(in_natural_order(board["dataset"].unique()))}
    board.index = board["dataset"].map(position).rename("position")
    return board.sort_values(["position", "rank", "model"], ignore_index=True)


def cohorts_apart(scores: pd.DataFrame) -> pd.DataFrame:
    """Make each external cohort a data set of its own, so that cohorts are never averaged."""
    if "design" not in scores:
        return scores
    external = scores[scores["design"] == "external"]
    several = external.groupby("dataset")["split"].nunique() > 1
    if not several.any():
        return scores
    pooled = scores["dataset"].isin(several.index[several])
    cohort = (" on " + scores["split"]).where(pooled, "")
    names = [name for name in ("dataset", "family") if name in scores]
    return scores.assign(**{name: scores[name].astype("string") + cohort for name in names})


def ranking_metric(scores: pd.DataFrame, name: str) -> str:
    """The metric that ``name`` means. It is refused if the scores have only other metrics."""
    metric = name.lower()
    if metric not in METRICS:
        raise unknown("metric", name, METRICS)
    if (measured := measured_metrics(scores)) and metric not in measured:
        if metric == "nll" and (others := [name for name in LIKELIHOODS if name in measured]):
            return others[0]
        raise InputError(f"No result has a value of {metric}. Choose from: {', '.join(measured)}.")
    return metric


def metric_by_dataset(scores: pd.DataFrame, metric: str) -> pd.Series:
    """The metric that ranks each data set.

    Where a likelihood is asked for, each data set is ranked by that of its own kind of outcome.
    """
    chosen = pd.Series(metric, scores["dataset"].unique(), dtype=object)
    for name in [*LIKELIHOODS, metric] if metric in LIKELIHOODS else ():
        if name in scores:
            chosen[scores["dataset"][scores[name].notna()].unique()] = name
    return chosen


def on_own_metric(rows: pd.DataFrame, ranked_by: pd.Series) -> pd.DataFrame:
    """The rows whose ``metric`` is the one that `metric_by_dataset` gave for their data set."""
    return rows[rows["metric"].to_numpy(object) == ranked_by.reindex(rows["dataset"]).to_numpy()]


def measured_metrics(scores: pd.DataFrame) -> list[str]:
    """The metrics that have a value in any of these scores."""
    return [name for name in METRICS if name in scores and scores[name].notna().any()]


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Sort names with their numbers in order of value, so that p=50 comes before p=300."""

    def key(name: str) -> list[str | float]:
        return [float(part) if i % 2 else part for i, part in enumerate(_NUMBER.split(name))]

    return sorted(names, key=key)


def problems(scores: pd.DataFrame) -> pd.DataFrame:
    """The splits with no score, or with a failed trial, counted by data set, model and status.

    ``message`` is the first one's reason. Only its start is given, because an error from a user's
    own model may go on to quote data.
    """
    scored = scores["status"].isin(SCORED)
    found = scores.reindex(columns=[*ENTRY, "status", "message"])[
        ~scored | (failed_trials(scores) > 0)
    ]
    found["status"] = found["status"].mask(scored, INCOMPLETE)
    reasons = found.fillna({"message": ""}).groupby([*ENTRY, "status"])["message"]
    table = reasons.agg(splits="size", message="first").reset_index()
    table["message"] = [
        _COLOUR_CODE.sub("", text).strip().partition("\n")[0][:LONGEST_REASON]
        for text in table["message"]
    ]
    return table
