"""A store's leaderboard with its intervals and verdicts. Every report of them starts here."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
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
    problems,
    ranking_metric,
)
from intervalbench.analysis.leaderboard.comparison import (
    WITHOUT_PREDICTORS,
    differences,
    labels_of,
    yardsticks,
)
from intervalbench.analysis.leaderboard.display import caveats, difference_charts, sections
from intervalbench.analysis.leaderboard.overall import overall
from intervalbench.analysis.leaderboard.pairs import head_to_head
from intervalbench.analysis.leaderboard.progress import progress, still_to_run, superseded
from intervalbench.analysis.leaderboard.verdicts import do_predictors_help, what_beats, who_wins
from intervalbench.analysis.tables import export, export_overall
from intervalbench.charts import Chart
from intervalbench.data.tables.spelling import match_name
from intervalbench.errors import InputError
from intervalbench.results import Result
from intervalbench.store.bootstrap import Bootstrap, load_bootstrap
from intervalbench.store.files import Store
from intervalbench.store.results import Location, load_plans, load_results


def compare_models(
    store: Location, metric: str = "nll", against: str | None = None
) -> ModelComparison:
    """Rank the models in a results store, and say how surely they differ.

    This is the ``leaderboard`` command. It warns if the store has damaged files, or if a study has
    fits still to run.

    Parameters
    ----------
    store : str or path
        A folder, or a URI such as ``s3://bucket/results``.
    metric : str, default="nll"
        What ranks the models. For an outcome that records death, "nll" means ``death_nll``.
    against : str, default=None
        The label of the model that the others are compared with. By default it is the yardstick,
        ``no-predictors``.

    Returns
    -------
    ModelComparison
        Its ``table`` has a row for each data set and model, and its ``verdicts`` one for each data
        set. It prints, shows as tables in a notebook, and has ``plot`` and ``export``.

    Examples
    --------
    >>> import intervalbench as ib
    >>> study = {"datasets": [{"simulate": {"scenario": "s1"}}], "models": ["cox-i", "weibull"]}
    >>> scores = ib.run_study(study, "results")  # doctest: +SKIP
    >>> comparison = ib.compare_models("results", against="cox-i")  # doctest: +SKIP
    >>> print(comparison.export("latex"))  # doctest: +SKIP
    """
    if isinstance(store, pd.DataFrame):
        raise InputError("compare_models takes the store itself, which holds the intervals' draws.")
    store = Store.existing(store)
    scores = load_results(store)
    comparison = ModelComparison.of(scores, store, metric, against)
    fits = progress(scores, load_plans(store))
    store.warn_of_damage()
    if to_do := int(still_to_run(fits).sum()):
        left = f"{to_do:,} of {fits['planned'].sum():,} fits have yet to run"
        warnings.warn(f"The study is unfinished: {left}.", stacklevel=2)
    return comparison


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(Result):
    """The leaderboard of a store, with intervals and verdicts, as `compare_models` returns it.

    Attributes
    ----------
    table : DataFrame
        One row for each data set and model, best first, with its means, SDs and counts, and its
        difference from the reference model.
    verdicts : DataFrame
        One row for each data set, which says whether any model wins and whether predictors help.
    overall : DataFrame
        One row for each model, with its mean rank, first places, time and failures over all the
        data sets.
    scores : DataFrame
        The rows of `load_results`, with each external cohort as a data set of its own.
    metric : str
        The metric that ranks the models.
    against : str or None
        The label of the reference model, or None for the yardstick.
    pairs : DataFrame
        Every model against every other, on the splits that both have run.
    bootstrap : mapping
        For each metric, the draws from which the intervals over people are made.
    """

    scores: pd.DataFrame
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
        """Compare the models on some of a store's scores.

        Parameters
        ----------
        scores : DataFrame
            Rows of `load_results`.
        store : str or path
            The store that they come from, which holds their bootstrap draws.
        metric : str, default="nll"
            What ranks the models.
        against : str, default=None
            The label of the reference model. By default it is the yardstick.
        also : sequence of str, default=()
            Further metrics for which to work out the differences.

        Returns
        -------
        ModelComparison
        """
        scores, metric = cohorts_apart(scores), ranking_metric(scores, metric)
        if against is not None and len(scores):
            against = match_name(against, scores["model"].unique(), "reference model")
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
    def overall(self) -> pd.DataFrame:
        """Each model's ``mean_rank``, ``wins`` and ``worst`` rank over its ``datasets``.

        ``wins`` counts first places, which may be first by chance. ``seconds`` is the mean time of
        a scored split, with its search. ``failures`` (timeouts included), ``skipped``,
        ``not_converged`` and ``failed_trials`` are totals. A model that ran on under half as many
        data sets as another is ``partial``. Earlier versions of a data set don't count.
        """
        earlier = self.scores["dataset"][superseded(self.scores, "dataset")]
        pairs = self._ranking(self.pairs[~self.pairs["dataset"].isin(earlier.unique())])
        board = self.table[~self.table["dataset"].isin(earlier.unique())]
        return overall(pairs.assign(metric=self.metric), board)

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

    def export(self, format: str = "csv", overall: bool = False) -> str:
        """Give the whole leaderboard as text, with each measure in the form "mean (SD)".

        Parameters
        ----------
        format : {"csv", "json", "markdown", "latex"}, default="csv"
            The kind of text.
        overall : bool, default=False
            Give the table of mean ranks, first places and times instead.

        Returns
        -------
        str
        """
        return export_overall(self.overall, format) if overall else export(self.table, format)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Give every table of the comparison.

        Returns
        -------
        dict of str to DataFrame
            ``leaderboard``, ``verdicts`` and ``problems``, which lists what failed or was skipped.
        """
        found = {"leaderboard": self.table, "verdicts": self.verdicts.reset_index()}
        return found | {"problems": problems(self.scores)}

    def charts(self) -> dict[str, Chart]:
        """Give the figures, which show each model's difference from the reference model.

        Returns
        -------
        dict of str to Chart
            ``differences`` has a panel for each of the first nine data sets, with 95% intervals.
            Further data sets are in ``differences_2`` and so on.
        """
        return difference_charts(self.table, metric_by_dataset(self.scores, self.metric))

    def sections(self) -> Iterator[str | pd.DataFrame]:
        """Give the parts of the printed report.

        Returns
        -------
        iterable of str or DataFrame
            Each data set's verdict, its ranking, and notes on what failed.
        """
        ranked_by = metric_by_dataset(self.scores, self.metric)
        notes = caveats(self.table, self.scores, self.against)
        return sections(self.table, self.verdicts, notes, ranked_by)

    def _ranking(self, found: pd.DataFrame) -> pd.DataFrame:
        return on_own_metric(found, metric_by_dataset(self.scores, self.metric))
