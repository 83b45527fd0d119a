"""Each data set's result, in plain sentences."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import pandas as pd

from intervalbench.metrics.catalogue import METRICS

YARDSTICK = "turnbull"
MOST_NAMED = 4


def verdicts(scores: pd.DataFrame, differences: pd.DataFrame) -> pd.DataFrame:
    """The ``best`` model on each data set, from one metric's `differences`.

    ``outcome`` is ``winner``, ``tie`` or ``open`` (too little to go on). ``headline`` says so in a
    sentence, and ``detail`` gives the margin and any caveat.
    """
    baselines = yardsticks(scores)
    rows = []
    for dataset, found in groupby(differences.itertuples(), lambda row: row.dataset):
        best, *others = found
        outcome, headline, *details = _judge(best, others)
        details += _against_yardstick([best, *others], baselines) + _caveats(others)
        rows.append((dataset, best.model, outcome, headline, " ".join(details)))
    return pd.DataFrame(rows, columns=["dataset", "best", "outcome", "headline", "detail"])


def yardsticks(scores: pd.DataFrame) -> set[str]:
    """The labels of the models that use no covariates."""
    estimator = scores.get("estimator", scores["model"]).fillna(scores["model"])
    return set(scores["model"][estimator == YARDSTICK].unique())


def _judge(best: Any, others: Sequence[Any]) -> tuple[str, ...]:
    title = METRICS[best.metric].title
    if not others:
        return "open", f"{best.model} is the only model with a value of {title}."
    if tied := [row for row in others if row.verdict == "tied"]:
        names = _listed([best.model, *(row.model for row in tied)])
        return "tie", f"{names} can't be told apart on {title}.", _gap(tied[0], len(others))
    if unknown := [row for row in others if row.verdict == "unknown"]:
        reason = "That takes two or more shared replicates or folds; an external cohort gives none."
        headline = f"{best.model} ranks first on {title}, with no interval to say how surely."
        return "open", headline, f"There is no interval against {unknown[0].model}. {reason}"
    if any(row.verdict == "unfinished" for row in others):
        return "open", f"{best.model} ranks first on {title}, having scored more splits."
    return "winner", f"{best.model} is best on {title}.", _gap(others[0], len(others))


def _gap(row: Any, rivals: int) -> str:
    widened = f", allowing for {rivals + 1} models" * (rivals > 1)
    low, high = row.difference - row.margin, row.difference + row.margin
    return (
        f"{row.model} minus {row.best} is {row.difference:+.2g} "
        f"(95% interval {low:.2g} to {high:.2g}{widened}) over {row.splits} splits."
    )


def _against_yardstick(rows: Sequence[Any], baselines: set[str]) -> list[str]:
    verdict = next((row.verdict for row in rows if row.model in baselines), None)
    if verdict == "worse":
        return [f"{rows[0].model} beats using no covariates."]
    if verdict in ("best", "tied") and len(rows) > 1:
        return ["No model is shown to beat using no covariates."]
    return []


def _caveats(others: Sequence[Any]) -> list[str]:
    """Name the models that rank lower only because of the splits that they didn't score."""
    names = [
        row.model
        for row in others
        if row.lead < 0 and row.difference * (1 if METRICS[row.metric].higher_is_better else -1) > 0
    ]
    return [f"{_listed(names)} did better where scored, but scored fewer splits."] if names else []


def _listed(names: list[str]) -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
