"""The overview, which is rendered as HTML here so that it shows even if scripts are blocked."""

from collections import defaultdict
from typing import Any

import pandas as pd

from intervalbench.analysis.leaderboard import ENTRY, in_natural_order
from intervalbench.analysis.leaderboard.display import EARLIER_VERSIONS, TWO_LIKELIHOODS, troubles
from intervalbench.analysis.leaderboard.progress import superseded
from intervalbench.analysis.tables import labelled
from intervalbench.metrics.catalogue import METRICS
from intervalbench.store.files import Store
from intervalbench.store.results import load_table
from intervalbench.store.schema import RUNS
from intervalbench_dashboards.answers import answers, what_went_wrong
from intervalbench_dashboards.standings import Standings
from intervalbench_dashboards.templating import render
from intervalbench_dashboards.wording import OUTCOMES, TERMS, duration

PODIUM = 3
MOST_CARDS = 300


def overview(store: Store, standings: Standings) -> str:
    """The overview's HTML: the answers over all data sets, and then a card for each."""
    board, metric = standings.board, standings.metric
    wrong, entries = troubles(standings.scores), standings.scores.drop_duplicates(ENTRY)
    cards = _cards(standings, wrong)
    return render(
        "overview.html",
        studies=load_table(store, RUNS, ["study"])["study"].dropna().unique().tolist(),
        metric=METRICS[metric],
        terms=TERMS,
        outcomes=OUTCOMES,
        duration=duration,
        answers=answers(standings),
        wrong=what_went_wrong(wrong),
        versions=EARLIER_VERSIONS * any(superseded(entries, name).any() for name in ENTRY),
        two_likelihoods=TWO_LIKELIHOODS * (standings.ranked_by.nunique() > 1),
        datasets=len(cards),
        synthetic=board["dataset"][board["synthetic"]].nunique(),
        cards=cards[:MOST_CARDS],
        models=board["model"].nunique(),
        done=len(standings.scores),
        pending=int(standings.pending.sum()),
        has_yardstick=bool(standings.yardsticks),
        colours=standings.colours,
        damaged=[path.removeprefix(f"{store.root}/") for path in sorted(store.damaged)],
    )


def _cards(standings: Standings, wrong: pd.DataFrame) -> list[dict[str, Any]]:
    board, metric = standings.board, standings.metric
    verdict = standings.comparison.verdicts.to_dict("index")
    own = board["dataset"].map(standings.ranked_by)
    ranked = board.assign(text="")
    for name in standings.cells.columns.intersection(own.unique()):
        ranked["text"] = ranked["text"].mask(own == name, standings.cells[name])
    ranked = ranked.dropna(subset="rank")
    leaders = ranked.groupby("dataset").head(PODIUM)
    podium = _by_dataset(leaders[["dataset", "rank", "model", "text", "seconds_mean"]])
    problems = _by_dataset(wrong)
    synthetic = dict(zip(board["dataset"].tolist(), board["synthetic"].tolist(), strict=True))
    pending = standings.pending.to_dict()
    unranked = {"outcome": "open", "headline": f"No model has a value of {METRICS[metric].title}."}
    waiting = {"outcome": "open", "headline": "Waiting for the first result."}
    return [
        {
            **verdict.get(name, unranked if name in synthetic else waiting),
            "dataset": name,
            "label": labelled(name, synthetic.get(name, False)),
            "metric": METRICS[standings.ranked_by.get(name, metric)],
            "podium": podium[name],
            "problems": problems[name],
            "pending": pending.get(name, 0),
        }
        for name in in_natural_order({*synthetic, *pending})
    ]


def _by_dataset(table: pd.DataFrame) -> defaultdict[str, list[Any]]:
    rows = defaultdict(list)
    for row in table.to_dict("records"):
        rows[row["dataset"]].append(row)
    return rows
