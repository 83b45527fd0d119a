"""Everything that the page shows, as plain data. It holds aggregates only, and no person's row."""

from typing import Any

import pandas as pd

from intervalbench.analysis.leaderboard import ENTRY, metric_by_dataset
from intervalbench.analysis.leaderboard.progress import superseded
from intervalbench.analysis.leaderboard.published import published_values
from intervalbench.analysis.plain import numbers, records
from intervalbench.analysis.tables import TEXT_TABLES, labelled
from intervalbench.metrics.catalogue import LIKELIHOODS, METRICS
from intervalbench.store.files import Store
from intervalbench_dashboards.details import curves, scaling, searches
from intervalbench_dashboards.overview import overview
from intervalbench_dashboards.standings import Standings


def content(store: Store, metric: str = "nll", pattern: str | None = None) -> dict[str, Any]:
    """Read the store, and return the data for all the page's views.

    ``metric`` decides the overview's winners, and ``pattern`` picks data sets by name.
    """
    store.damaged.clear()
    standings = Standings.read(store, metric, pattern)
    board = standings.board
    shown = set(board["model"].unique())
    views = {
        "metric": standings.metric,
        "metrics": [{"name": name, **METRICS[name]._asdict()} for name in standings.metrics],
        "models": [
            {"name": name, "colour": colour, "yardstick": name in standings.yardsticks, "order": i}
            for i, (name, colour) in enumerate(standings.colours.items())
            if name in shown
        ],
        "datasets": _datasets(standings),
        "entries": {name: board[name].tolist() for name in ENTRY},
        **_exports(standings),
        "comparisons": _comparisons(standings),
        "wins": records(standings.wins),
        "meanRanks": records(standings.mean_ranks),
        "published": records(published_values(standings.scores)),
        "search": searches(store, standings),
        "curves": curves(store, standings),
        "scaling": scaling(store),
    }
    # The overview comes last, as it lists the damaged files that the others came across.
    return views | {"overview": overview(store, standings)}


def _datasets(standings: Standings) -> list[dict[str, Any]]:
    board = standings.board.drop_duplicates("dataset")
    facts = standings.scores.drop_duplicates("dataset")
    facts = board[["dataset"]].merge(facts, how="left")
    table = facts[["family", "scenario", "p", "threshold", "design"]].assign(
        name=facts["dataset"],
        label=list(map(labelled, board["dataset"], board["synthetic"], strict=True)),
        synthetic=board["synthetic"].to_numpy(),
        superseded=superseded(facts, "dataset"),
        likelihood=facts["dataset"].map(
            metric_by_dataset(standings.scores, _likelihood(standings))
        ),
    )
    return records(table)


def _likelihood(standings: Standings) -> str:
    """The likelihood of a data set that has no scores to show which is its own."""
    return next((name for name in LIKELIHOODS if name in standings.metrics), standings.metric)


def _exports(standings: Standings) -> dict[str, Any]:
    """The tables that the page exports. A column that several formats share is sent only once.

    The leaderboard view also takes its cells from the CSV table.
    """
    places: dict[tuple[str, ...], int] = {}
    exports = {}
    for name, write in TEXT_TABLES.items():
        table = write(standings.board, standings.cells)
        columns = [places.setdefault(tuple(column), len(places)) for column in table.columns]
        exports[name] = table._asdict() | {"columns": columns}
    return {"exports": exports, "columns": ["\n".join(column) for column in places]}


def _comparisons(standings: Standings) -> dict[str, dict[str, list[Any]]]:
    """For each metric, the differences and verdicts, as columns in the leaderboard's row order."""
    place = standings.board[ENTRY].reset_index(names="place")
    table = standings.differences.join(
        standings.against_yardstick.rename("yardstick"), on=["metric", *ENTRY]
    )
    table = table.merge(place.astype(table[ENTRY].dtypes))
    comparisons: dict[str, dict[str, list[Any]]] = {}
    for metric in standings.metrics:
        rows = table[table["metric"] == metric].set_index("place").reindex(place["place"])
        comparisons[metric] = {
            **{name: _whole(rows[name]) for name in ("rank", "splits")},
            **{name: numbers(rows[name], 3) for name in ("difference", "margin", "yardstick")},
            **{name: _texts(rows[name]) for name in ("verdict", "over")},
        }
    return comparisons


def _texts(column: pd.Series) -> list[str | None]:
    return column.to_numpy(object, na_value=None).tolist()


def _whole(column: pd.Series) -> list[int]:
    return column.fillna(0).astype(int).tolist()
