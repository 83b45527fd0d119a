"""Each data set's result, in plain sentences. Each function takes one metric's `differences`."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any

import pandas as pd

from intervalbench.analysis.leaderboard.comparison import CONTEST
from intervalbench.metrics.catalogue import METRICS

MOST_NAMED = 4
PREDICTORS_HELP = "The predictors help"


def outcomes(from_best: pd.DataFrame) -> pd.Series:
    """For each row, its contest's ``winner``, ``tie`` or ``open``. Metrics may be mixed here."""
    verdict, contests = from_best["verdict"], [from_best[name] for name in CONTEST]
    counts = pd.DataFrame({name: verdict == name for name in ("tied", "worse")})
    counts = counts.assign(others=verdict != "reference")
    total = counts.groupby(contests, observed=True).transform("sum")
    won = (total["worse"] > 0) & (total["worse"] == total["others"])
    return pd.Series("open", from_best.index).mask(won, "winner").mask(total["tied"] > 0, "tie")


def who_wins(from_best: pd.DataFrame) -> pd.DataFrame:
    """Name the ``best`` model on each data set, and say whether it has really won.

    ``outcome`` is ``winner``, ``tie`` or ``open`` (too little to go on). ``headline`` says so in a
    sentence, and ``detail`` gives the margin and any caveat.
    """
    rows = {}
    for dataset, (best, *others) in _by_dataset(from_best.assign(outcome=outcomes(from_best))):
        headline, *details = _in_words(best, others)
        rows[dataset] = (best.model, best.outcome, headline, " ".join(details + _caveats(others)))
    columns = ["best", "outcome", "headline", "detail"]
    return pd.DataFrame(rows.values(), pd.Index(rows, name="dataset"), columns)


def do_predictors_help(from_yardstick: pd.DataFrame, without: Collection[str]) -> dict[str, str]:
    """Say for each data set whether predictors help. ``without`` names the models that use none."""
    answers = {}
    for dataset, rows in _by_dataset(from_yardstick):
        ahead = takewhile(lambda row: row.model not in without, rows)
        if better := [row for row in ahead if row.verdict == "better"]:
            answers[dataset] = (
                f"{PREDICTORS_HELP}: {better[0].model} beats using no covariates. "
                + _gap(better[0])
            )
        elif found := {row.verdict for row in rows if row.model not in without} - {"unknown"}:
            why = "the predictors don't help, or too little to tell"
            why = "every model does worse with them" if found == {"worse"} else why
            answers[dataset] = f"No model is shown to beat using no covariates: {why}."
    return answers


def what_beats(from_reference: pd.DataFrame) -> dict[str, str]:
    """For each data set that has the reference, which models beat it."""
    answers = {}
    for dataset, rows in _by_dataset(from_reference):
        on = f"{rows[0].rival} on {METRICS[rows[0].metric].title}"
        if better := [row for row in rows if row.verdict == "better"]:
            verb = "beats" if len(better) == 1 else "beat"
            names = listed([row.model for row in better])
            answers[dataset] = f"{names} {verb} {on}. {_gap(better[0])}"
        elif judged := [row for row in rows if row.verdict in ("tied", "worse")]:
            answers[dataset] = f"No model is shown to beat {on}. {_gap(judged[0])}"
    return answers


def _by_dataset(differences: pd.DataFrame) -> Iterator[tuple[str, list[Any]]]:
    for dataset, rows in groupby(differences.itertuples(), lambda row: row.dataset):
        yield dataset, list(rows)


def _in_words(best: Any, others: Sequence[Any]) -> list[str]:
    title = METRICS[best.metric].title
    if best.outcome == "winner":
        return [f"{best.model} is best on {title}.", _gap(others[0])]
    if tied := [row for row in others if row.verdict == "tied"]:
        names = listed([best.model, *(row.model for row in tied)])
        return [f"{names} can't be told apart on {title}.", _gap(tied[0])]
    if unknown := [row for row in others if row.verdict == "unknown"]:
        headline = f"{best.model} ranks first on {title}, with no interval to say how surely."
        return [headline, f"It shares too few splits with {unknown[0].model} for one."]
    if others:
        return [f"{best.model} ranks first on {title}, having scored more splits."]
    return [f"{best.model} is the only model with a value of {title}."]


def _gap(row: Any) -> str:
    title = METRICS[row.metric].title
    over = "people" if row.over == "people" else f"{row.splits} splits"
    widened = f", allowing for {row.comparisons} comparisons" * (row.comparisons > 1)
    low, high = row.difference - row.margin, row.difference + row.margin
    return (
        f"{row.model} minus {row.rival} is {row.difference + 0:+.2g} in {title} "
        f"(95% interval {low + 0:.2g} to {high + 0:.2g} over {over}{widened})."
    )


def _caveats(others: Sequence[Any]) -> list[str]:
    """Name the models that rank lower only because of the splits that they didn't score."""
    names = [
        row.model
        for row in others
        if row.lead < 0 and row.difference * (1 if METRICS[row.metric].higher_is_better else -1) > 0
    ]
    return [f"{listed(names)} did better where scored, but scored fewer splits."] if names else []


def listed(names: list[str]) -> str:
    """The names as "a, b and c", or the first few and a count of the others."""
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
