"""The first screen's answers: which model, how surely, at what cost, and what went wrong."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from intervalbench.analysis.leaderboard import INCOMPLETE
from intervalbench.analysis.leaderboard.display import troubles_by_model
from intervalbench.analysis.leaderboard.verdicts import PREDICTORS_HELP, listed
from intervalbench.analysis.tables import labelled
from intervalbench.metrics.catalogue import METRICS
from intervalbench_dashboards.standings import Standings
from intervalbench_dashboards.wording import OUTCOMES, duration, plural

MOST_REASONS = 3
COUNTED_AS = {
    "timeout": "timed out",
    "not-converged": "not converged",
    INCOMPLETE: "with failed trials",
}
"""The words that follow a count of splits, for each status whose own name won't do."""


class Answer(NamedTuple):
    """A short reply to one question, and the sentences that support it."""

    question: str
    headline: str
    details: list[str]


def answers(standings: Standings) -> list[list[Answer]]:
    """The answers for each metric that ranks some data sets, since two are never pooled."""
    verdicts, found = standings.comparison.verdicts, []
    verdicts = verdicts[~verdicts.index.isin(standings.earlier)]
    for metric in standings.metrics:
        own, ranks = (
            verdicts[verdicts.index.map(standings.ranked_by) == metric],
            standings.mean_ranks,
        )
        if own.empty:
            continue
        ranks = ranks[(ranks["metric"] == metric) & ~ranks["partial"]]
        several = len(own) > 1 and len(ranks) > 1
        found.append(list(_across(standings, own, ranks) if several else _on_one(standings, own)))
    return found


def what_went_wrong(wrong: pd.DataFrame) -> Answer:
    """Name the models in `troubles`, each with its first reason."""
    said = troubles_by_model(wrong)
    if len(said) > MOST_REASONS:
        said[MOST_REASONS:] = ["Each data set's card has the rest."]
    counts = wrong.groupby("status", sort=False)["splits"].sum()
    headline = ", ".join(f"{n:,} {COUNTED_AS.get(status, status)}" for status, n in counts.items())
    return Answer("What went wrong", headline or "Nothing", said)


def _on_one(standings: Standings, verdicts: pd.DataFrame) -> Iterator[Answer]:
    said, board = verdicts.iloc[0], standings.board
    ranked = board[(board["dataset"] == said.name) & board["rank"].notna()]
    label = labelled(str(said.name), ranked["synthetic"].any())
    yield Answer("Which model", said["headline"], [f"On {label}.", said["reference"]])
    yield Answer("How surely", OUTCOMES[said["outcome"]], [said["detail"], said["predictors"]])
    yield _cost(standings, [said.name], *ranked["model"][:2])


def _across(standings: Standings, verdicts: pd.DataFrame, ranks: pd.DataFrame) -> Iterator[Answer]:
    first, second = ranks.head(2).itertuples()
    wins = standings.wins.set_index(["metric", "model", "rival"])
    duel = wins.reindex([(first.metric, first.model, second.model)]).fillna(0).iloc[0]
    won, met = int(duel["won"]), int(duel["met"])
    # A mean rank can be lifted by weak rivals, so the leader must also beat the next directly.
    leads = first.mean_rank < second.mean_rank and won > met - won - duel["tied"]
    title, everyone = METRICS[first.metric].title, standings.mean_ranks
    partial = everyone["model"][everyone["partial"] & (everyone["metric"] == first.metric)].tolist()
    level = f"{listed([first.model, second.model])} share the lead on {title}."
    yield Answer(
        "Which model",
        f"{first.model} ranks first overall on {title}." if leads else level,
        [
            f"{first.model} has a mean rank of {first.mean_rank:.2f} on "
            f"{plural(first.datasets, 'data set')}, and {second.model} {second.mean_rank:.2f}. "
            f"It is ahead of {second.model} on {won:,} of {met:,}.",
            f"{listed(partial)} ran on too few to count." if partial else "",
        ],
    )
    yield _sureness(standings, verdicts, first)
    yield _cost(standings, list(verdicts.index), first.model, second.model)


def _sureness(standings: Standings, verdicts: pd.DataFrame, first: Any) -> Answer:
    rows = standings.comparison.from_best
    rows = rows[(rows["metric"] == first.metric) & (rows["model"] == first.model)]
    verdict = rows.set_index(rows["dataset"].astype(object))["verdict"].reindex(verdicts.index)
    is_first, outcome = verdict == "reference", verdicts["outcome"]
    clear = (is_first & (outcome == "winner")).sum()
    close = ((is_first & (outcome == "tie")) | (verdict == "tied")).sum()
    helped = verdicts["predictors"].str.startswith(PREDICTORS_HELP).sum()
    counts = {
        "A clear winner": clear,
        OUTCOMES["tie"]: close,
        "Clearly beaten": (verdict == "worse").sum(),
    }
    said = [
        f"{words} on {n:,} of {plural(len(verdicts), 'data set')}"
        for words, n in counts.items()
        if n
    ]
    headline, *others = said or ["There are too few splits to say"]
    predictors = f"The predictors are shown to help on {helped:,} of {len(verdicts):,}."
    details = [f"{each}." for each in others] + [predictors] * bool(standings.yardsticks)
    return Answer(
        "How surely",
        headline,
        [f"This is for {first.model}, against all its rivals." * bool(said), *details],
    )


def _cost(standings: Standings, datasets: list[Any], *models: str) -> Answer:
    board = standings.board[standings.board["dataset"].isin(datasets)]
    seconds = board.pivot_table("seconds_mean", "dataset", "model").reindex(columns=models)
    shared = seconds.dropna()
    usual = (shared if len(shared) else seconds).median()
    details = [f"{name} takes {duration(usual[name])}." for name in models[1:]]
    details.append(
        "Times include any search"
        + (", and are medians over the data sets." if len(datasets) > 1 else ".")
    )
    return Answer("At what cost", f"{duration(usual.iloc[0])} a split for {models[0]}", details)
