"""Everything that the page shows, as plain data. It holds aggregates only, and no person's row."""

import string
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from intervalbench.analysis.latex import PAGE, latex_text
from intervalbench.analysis.leaderboard import ENTRY, metric_by_dataset
from intervalbench.analysis.leaderboard.published import published_values
from intervalbench.analysis.plain import records
from intervalbench.analysis.tables import csv_text, labelled, markdown_text, number_columns
from intervalbench.metrics.catalogue import LIKELIHOODS, METRICS
from intervalbench.store.files import Store
from intervalbench_dashboards.comparisons import comparisons
from intervalbench_dashboards.details import curves, landmarks, scaling, searches, stack_weights
from intervalbench_dashboards.overview import overview
from intervalbench_dashboards.standings import Standings
from intervalbench_dashboards.wording import OUTCOMES, TERMS


def content(
    store: Store, metric: str = "nll", pattern: str | None = None, against: str | None = None
) -> dict[str, Any]:
    """Read the store, and return the data for all the page's views.

    ``metric`` decides the overview's winners, ``pattern`` picks data sets by name, and ``against``
    is the reference model until the reader chooses another.
    """
    store.damaged.clear()
    standings = Standings.read(store, metric, pattern, against)
    # Reading the large tables releases the GIL, so it goes on while the other views are worked out.
    with ThreadPoolExecutor(1) as pool:
        search, drawn = (pool.submit(view, store, standings) for view in (searches, curves))
        views = _summaries(store, standings) | {"search": search.result(), "curves": drawn.result()}
    # The overview comes last, as it lists the damaged files that the others came across.
    return views | {"overview": overview(store, standings)}


def _summaries(store: Store, standings: Standings) -> dict[str, Any]:
    board, datasets = standings.board, _datasets(standings)
    shown, done = set(board["model"].unique()), len(standings.scores)
    return {
        "metric": standings.metric,
        "against": standings.comparison.against,
        "progress": {"done": done, "planned": done + int(standings.pending.sum())},
        "outcomes": OUTCOMES,
        "terms": TERMS,
        "metrics": [{"name": name, **METRICS[name]._asdict()} for name in standings.metrics],
        "models": [
            {"name": name, "colour": colour, "yardstick": name in standings.yardsticks, "order": i}
            for i, (name, colour) in enumerate(standings.colours.items())
            if name in shown
        ],
        "datasets": datasets,
        "entries": {name: board[name].tolist() for name in ENTRY},
        "timeouts": _timeouts(standings),
        "board": {k: "\n".join(v) for k, v in number_columns(board, standings.cells).items()},
        "exports": _exports({*shown, *(each["name"] for each in datasets)}),
        "comparisons": comparisons(standings.comparison, board[ENTRY]),
        "wins": records(standings.wins),
        "meanRanks": records(standings.mean_ranks),
        "published": records(published_values(standings.scores)),
        "landmarks": landmarks(store, standings),
        "stackWeights": stack_weights(standings),
        "scaling": scaling(store),
    }


def _datasets(standings: Standings) -> list[dict[str, Any]]:
    board = standings.board.drop_duplicates("dataset")
    facts = standings.scores.drop_duplicates("dataset")
    facts = board[["dataset"]].merge(facts, how="left")
    table = facts[["family", "scenario", "p", "threshold", "design"]].assign(
        name=facts["dataset"],
        label=list(map(labelled, board["dataset"], board["synthetic"], strict=True)),
        synthetic=board["synthetic"].to_numpy(),
        superseded=facts["dataset"].isin(standings.earlier),
        likelihood=facts["dataset"].map(
            metric_by_dataset(standings.scores, _likelihood(standings))
        ),
    )
    return records(table)


def _timeouts(standings: Standings) -> list[int]:
    """For each row of the leaderboard, how many of its failures are timeouts."""
    scores = standings.scores
    counts = scores[scores["status"] == "timeout"].groupby(ENTRY).size().rename("timeouts")
    return standings.board[ENTRY].join(counts, ENTRY)["timeouts"].fillna(0).astype(int).tolist()


def _likelihood(standings: Standings) -> str:
    """The likelihood of a data set that has no scores to show which is its own."""
    return next((name for name in LIKELIHOODS if name in standings.metrics), standings.metric)


def _exports(labels: set[str]) -> dict[str, Any]:
    """How the page's exports escape text, so that the rules for it are written only in Python."""
    signs = sorted({*string.punctuation, *unicodedata.normalize("NFC", " ".join(labels))})
    return {
        "csv": [[label, csv_text(label)] for label in sorted(labels)],
        "markdown": [[sign, markdown_text(sign)] for sign in signs],
        "latex": [[sign, latex_text(sign)] for sign in signs],
        "page": PAGE,
    }
