"""A store's scores, analysed once for all the views."""

from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from typing import Self

import pandas as pd

from intervalbench.analysis.leaderboard import leaderboard, measured_metrics, metric_by_dataset
from intervalbench.analysis.leaderboard.comparison import WITHOUT_PREDICTORS, labels_of
from intervalbench.analysis.leaderboard.model_comparison import ModelComparison
from intervalbench.analysis.leaderboard.overall import mean_ranks, win_matrix
from intervalbench.analysis.leaderboard.progress import progress, still_to_run, superseded
from intervalbench.analysis.tables import mean_sd
from intervalbench.charts import GREY, PALETTE
from intervalbench.data.tables.spelling import match_name
from intervalbench.errors import unknown
from intervalbench.store.files import Store
from intervalbench.store.results import load_plans, load_results

COLOURS = (*PALETTE, "#999933", "#111111", "#AA4499", "#44AA99")
"""The figures' palette, extended with more of Paul Tol's colours. Markers also differ by model."""


@dataclass(frozen=True, eq=False)
class Standings:
    """The tables that the views share: the scores, the leaderboard and the models' comparisons."""

    metric: str
    metrics: list[str]
    ranked_by: pd.Series
    """The metric that ranks each data set. Those with deaths have a likelihood of their own."""
    scores: pd.DataFrame
    pending: pd.Series
    board: pd.DataFrame
    comparison: ModelComparison
    earlier: set[str]
    """The earlier versions of data sets, which count in nothing that is taken across data sets."""
    yardsticks: set[str]
    colours: dict[str, str]

    @classmethod
    def read(cls, store: Store, metric: str, pattern: str | None, against: str | None) -> Self:
        """Load and compare the scores, of only the data sets that match ``pattern`` if given."""
        scores, plans = load_results(store), load_plans(store)
        baselines = labels_of(scores, *WITHOUT_PREDICTORS) | labels_of(plans, *WITHOUT_PREDICTORS)
        colours = _colours(plans, scores, baselines)
        if against is not None and colours:
            # The reference may be planned, and have no result yet.
            against = match_name(
                against, {*scores["model"].unique(), *plans["model"].unique()}, "reference model"
            )
        if pattern is not None:
            names = _matching(pattern, {*scores["dataset"].unique(), *plans["dataset"].unique()})
            scores, plans = (rows[rows["dataset"].isin(names)] for rows in (scores, plans))
        fits = progress(scores, plans).groupby("dataset").sum(numeric_only=True)
        to_do, metrics = still_to_run(fits), measured_metrics(scores)
        comparison = replace(
            ModelComparison.of(scores, store, metric, also=metrics), against=against
        )
        board = leaderboard(comparison.scores, comparison.metric)
        versions = comparison.scores.drop_duplicates("dataset")
        earlier = set(versions["dataset"][superseded(versions, "dataset")])
        return cls(
            metric=comparison.metric,
            metrics=metrics or [comparison.metric],
            ranked_by=metric_by_dataset(comparison.scores, comparison.metric),
            scores=comparison.scores,
            pending=to_do[to_do > 0],
            board=board,
            comparison=comparison,
            earlier=earlier,
            yardsticks=baselines,
            colours=colours,
        )

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The leaderboard's measures as "mean (SD)"."""
        return mean_sd(self.board)

    @cached_property
    def wins(self) -> pd.DataFrame:
        """The `win_matrix` over the current data sets."""
        return win_matrix(self._current_pairs)

    @cached_property
    def mean_ranks(self) -> pd.DataFrame:
        """The `mean_ranks` over the current data sets."""
        return mean_ranks(self._current_pairs)

    @cached_property
    def _current_pairs(self) -> pd.DataFrame:
        pairs = self.comparison.pairs
        return pairs[~pairs["dataset"].isin(self.earlier)] if self.earlier else pairs


def _matching(pattern: str, names: set[str]) -> list[str]:
    found = [name for name in names if name == pattern or fnmatch(name.lower(), pattern.lower())]
    if names and not found:
        raise unknown("data set", pattern, sorted(names))
    return found


def _colours(plans: pd.DataFrame, scores: pd.DataFrame, baselines: set[str]) -> dict[str, str]:
    """Assign colours in the order that models were planned, so none changes as results arrive."""
    uses = [
        rows[["written", "model"]].sort_values("written", kind="stable") for rows in (plans, scores)
    ]
    models = [name for name in pd.concat(uses)["model"].unique() if name not in baselines]
    colours = {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(models)}
    return colours | dict.fromkeys(sorted(baselines), GREY)
