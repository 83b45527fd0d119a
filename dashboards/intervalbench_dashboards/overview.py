"""The overview, which is rendered as HTML here so that it shows even if scripts are blocked."""

from collections import defaultdict
from typing import Any

from intervalbench.analysis.leaderboard import in_natural_order, problems
from intervalbench.analysis.leaderboard.display import TWO_LIKELIHOODS
from intervalbench.analysis.tables import labelled
from intervalbench.metrics.catalogue import METRICS
from intervalbench.store.files import Store
from intervalbench.store.results import load_table
from intervalbench.store.schema import RUNS
from intervalbench_dashboards.standings import Standings
from intervalbench_dashboards.templating import render

PODIUM = 3
MOST_CARDS = 300
MOST_PROBLEMS = 200


def overview(store: Store, standings: Standings) -> str:
    """The overview's HTML: the study's progress, a card for each data set, and the failures."""
    board, metric = standings.board, standings.metric
    cards = _cards(standings)
    unscored = problems(standings.scores)
    return render(
        "overview.html",
        studies=load_table(store, RUNS, ["study"])["study"].dropna().unique().tolist(),
        metric=METRICS[metric],
        two_likelihoods=TWO_LIKELIHOODS * (standings.ranked_by.nunique() > 1),
        datasets=len(cards),
        cards=cards[:MOST_CARDS],
        winners=sum(card["outcome"] == "winner" for card in cards),
        models=board["model"].nunique(),
        done=len(standings.scores),
        pending=int(standings.pending.sum()),
        totals=board[["failures", "skipped", "not_converged"]].sum().to_dict(),
        has_yardstick=bool(standings.yardsticks),
        colours=standings.colours,
        problems=unscored.head(MOST_PROBLEMS).to_dict("records"),
        more_problems=max(len(unscored) - MOST_PROBLEMS, 0),
        damaged=[path.removeprefix(f"{store.root}/") for path in sorted(store.damaged)],
    )


def _cards(standings: Standings) -> list[dict[str, Any]]:
    board, metric = standings.board, standings.metric
    verdict = standings.verdicts.to_dict("index")
    own = board["dataset"].map(standings.ranked_by)
    ranked = board.assign(text="")
    for name in standings.cells.columns.intersection(own.unique()):
        ranked["text"] = ranked["text"].mask(own == name, standings.cells[name])
    ranked = ranked.dropna(subset="rank")
    podium = defaultdict(list)
    leaders = ranked.groupby("dataset").head(PODIUM)[["dataset", "rank", "model", "text"]]
    for row in leaders.to_dict("records"):
        podium[row["dataset"]].append(row)
    synthetic = dict(zip(board["dataset"].tolist(), board["synthetic"].tolist(), strict=True))
    pending = standings.pending.to_dict()
    unranked = {"outcome": "open", "headline": f"No model has a value of {METRICS[metric].title}."}
    waiting = {"outcome": "open", "headline": "Waiting for the first result."}
    return [
        {
            **verdict.get(name, unranked if name in synthetic else waiting),
            "dataset": name,
            "label": labelled(name, synthetic.get(name, False)),
            "podium": podium[name],
            "pending": pending.get(name, 0),
        }
        for name in in_natural_order({*synthetic, *pending})
    ]
