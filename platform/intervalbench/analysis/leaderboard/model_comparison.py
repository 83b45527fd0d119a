"""A store's leaderboard with its intervals and verdicts. Every report of them starts here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from intervalbench.analysis.leaderboard import (
    ENTRY,
    cohorts_apart,
    leaderboard,
    metric_by_dataset,
    on_own_metric,
    ranking_metric,
)
from intervalbench.analysis.leaderboard.comparison import (
    WITHOUT_PREDICTORS,
    differences,
    labels_of,
    yardsticks,
)
from intervalbench.analysis.leaderboard.pairs import head_to_head
from intervalbench.analysis.leaderboard.verdicts import do_predictors_help, what_beats, who_wins
from intervalbench.data.tables.spelling import match_name
from intervalbench.errors import InputError
from intervalbench.store.bootstrap import Bootstrap, load_bootstrap
from intervalbench.store.results import Location, load_results


def compare_models(
    store: Location, metric: str = "nll", against: str | None = None
) -> "ModelComparison":
    """Rank the models in a results store, and say how surely they differ.

    Parameters
    ----------
    store : str or path
        A folder, or a URI such as ``s3://bucket/results``.
    metric : str, default "nll"
        What ranks the models.
    against : str, optional
        The label of the model that the others are compared with. By default it is the yardstick,
        ``no-predictors``.

    Returns
    -------
    ModelComparison
        Its ``table`` has a row for each data set and model, and its ``verdicts`` one for each data
        set.
    """
    if isinstance(store, pd.DataFrame):
        raise InputError("compare_models takes the store itself, which holds the intervals' draws.")
    return ModelComparison.of(load_results(store), store, metric, against)


@dataclass(frozen=True, eq=False)
class ModelComparison:
    """What `compare_models` returns."""

    scores: pd.DataFrame
    """The rows of `load_results`, with each external cohort as a data set of its own."""
    metric: str
    against: str | None
    pairs: pd.DataFrame
    bootstrap: Mapping[str, Bootstrap]

    @classmethod
    def of(
        cls,
        scores: pd.DataFrame,
        store: Location,
        metric: str = "nll",
        against: str | None = None,
        also: Sequence[str] = (),
    ) -> Self:
        """For some of a store's ``scores``. The differences cover the metrics in ``also`` too."""
        scores, metric = cohorts_apart(scores), ranking_metric(scores, metric)
        if against is not None and len(scores):
            against = match_name(against, scores["model"].unique(), "model for --against")
        metrics = list(dict.fromkeys([metric, *metric_by_dataset(scores, "nll").unique(), *also]))
        bootstrap = load_bootstrap(store, scores["key"], metrics)
        return cls(scores, metric, against, head_to_head(scores, metrics), bootstrap)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The `leaderboard`, with each model's ``difference`` from the model in ``against``.

        ``lower`` and ``upper`` are its 95% interval, and ``verdict`` is ``better``, ``worse``,
        ``tied``, ``unknown`` (no interval) or ``reference``.
        """
        found = self._ranking(self.from_reference)
        other = found[found["verdict"] != "reference"]
        difference, margin = other["difference"], other["margin"]
        columns = found[ENTRY].assign(
            against=found["rival"].astype(object),
            difference=difference,
            lower=difference - margin,
            upper=difference + margin,
            verdict=found["verdict"],
        )
        board = leaderboard(self.scores, self.metric)
        return board.merge(columns.astype(board[ENTRY].dtypes), "left", ENTRY)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """By data set: the ``best`` model, and the ``outcome``: ``winner``, ``tie`` or ``open``.

        ``headline`` and ``detail`` say so in words, ``predictors`` whether the predictors help,
        and ``reference`` which models beat the one that was named in ``against``.
        """
        found = who_wins(self._ranking(self.from_best))
        without = labels_of(self.scores, *WITHOUT_PREDICTORS)
        # Other metrics can reward a curve for its shape alone, so only nll can credit predictors.
        on_nll = on_own_metric(self.from_yardstick, metric_by_dataset(self.scores, "nll"))
        sentences = {
            "predictors": do_predictors_help(on_nll, without),
            "reference": what_beats(self._ranking(self.from_reference)) if self.against else {},
        }
        return found.assign(
            **{name: [said.get(d, "") for d in found.index] for name, said in sentences.items()}
        )

    @cached_property
    def from_best(self) -> pd.DataFrame:
        """Each model's `differences` from the first in rank."""
        return differences(self.scores, self.pairs, self.bootstrap)

    @cached_property
    def from_yardstick(self) -> pd.DataFrame:
        """Each model's `differences` from using no predictors."""
        return differences(self.scores, self.pairs, self.bootstrap, yardsticks(self.scores))

    @cached_property
    def from_reference(self) -> pd.DataFrame:
        """Each model's `differences` from the model in ``against``, or else from the yardstick."""
        if self.against is None:
            return self.from_yardstick
        datasets = self.scores["dataset"][self.scores["model"] == self.against].unique()
        references = pd.Series(self.against, datasets)
        return differences(self.scores, self.pairs, self.bootstrap, references)

    def _ranking(self, found: pd.DataFrame) -> pd.DataFrame:
        return on_own_metric(found, metric_by_dataset(self.scores, self.metric))
