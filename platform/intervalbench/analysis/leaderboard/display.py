"""A comparison of models as a reader sees it: short tables, notes and figures."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import pandas as pd

from intervalbench.analysis.leaderboard import ENTRY, INCOMPLETE, problems
from intervalbench.analysis.tables import MISSING, TITLES, difference_cells, labelled, mean_sd
from intervalbench.charts import PALETTE, Bars, Chart, Panel
from intervalbench.metrics.catalogue import METRICS

PANELS_A_CHART = 9
TWO_LIKELIHOODS = (
    "Data sets that record deaths are ranked by nll (with death), and the others by nll. "
    "The two can't be compared."
)
EARLIER_VERSIONS = (
    "A name that ends in #id is an earlier version, with other data, splits, seed or settings. "
    "The plain name is the version that was run last."
)
HAPPENED = {
    "failed": "failed",
    "timeout": "timed out",
    "not-converged": "did not converge",
    INCOMPLETE: "had failed trials",
    "skipped": "was skipped",
}
"""What became of a fit, with the gravest first."""


def caveats(board: pd.DataFrame, scores: pd.DataFrame, against: str | None) -> dict[str, list[str]]:
    """For each data set, sentences on what failed or limits the comparison."""
    notes = defaultdict(list)
    scored = board[board["splits"] > 0].groupby("dataset")["splits"].nunique()
    for dataset in scored.index[scored > 1]:
        notes[dataset].append("Means cover different splits. Ranks compare shared splits only.")
    for row in board[board["not_converged"] > 0].itertuples():
        notes[row.dataset].append(f"{row.model}, not-converged on {_splits(row.not_converged)}.")
    for row in problems(scores).itertuples():
        what = f"{row.model}, {row.status} on {_splits(row.splits)}"
        notes[row.dataset].append(f"{what}: {row.message}")
    for (dataset, model, member), splits in _left_out(scores).items():
        notes[dataset].append(
            f"{model} left out {member} on {_splits(splits)}. The scores' `message` says why."
        )
    if against is not None:
        compared = board["dataset"][board["verdict"] == "reference"]
        for dataset in set(board["dataset"]) - set(compared):
            notes[dataset].append(f"{against} has no score here to compare with.")
    return notes


def troubles(scores: pd.DataFrame) -> pd.DataFrame:
    """The `problems` and the unconverged fits, with what ``happened`` in words, gravest first."""
    stuck = scores[scores["status"] == "not-converged"].groupby([*ENTRY, "status"]).size()
    stuck = stuck.reset_index(name="splits").assign(message="")
    table = pd.concat([problems(scores), stuck], ignore_index=True)
    table["happened"] = table["status"].map(HAPPENED).fillna(table["status"])
    gravity = {status: place for place, status in enumerate(HAPPENED)}
    return table.sort_values("status", key=lambda status: status.map(gravity), kind="stable")


def troubles_by_model(wrong: pd.DataFrame) -> list[str]:
    """A sentence for each model and kind of `troubles`, over all data sets, with a reason."""
    kinds = wrong.groupby(["model", "happened"], sort=False)
    totals = kinds.agg(splits=("splits", "sum"), message=("message", "first")).reset_index()
    return [
        f"{row.model} {row.happened} on {_splits(row.splits)}"
        + (f": {row.message}" if row.message else ".")
        for row in totals.itertuples()
    ]


def sections(
    board: pd.DataFrame,
    verdicts: pd.DataFrame,
    notes: Mapping[str, list[str]],
    ranked_by: pd.Series,
) -> Iterator[str | pd.DataFrame]:
    """Each data set's verdict, ranking and notes, for Python and notebooks."""
    if board.empty:
        yield "There are no results yet."
        return
    cells = mean_sd(board).assign(difference=difference_cells(board))
    for dataset, rows in board.groupby("dataset", sort=False):
        said = verdicts.reindex([dataset]).iloc[0][
            ["reference", "headline", "detail", "predictors"]
        ]
        yield " ".join([f"{_title(rows)}:", *filter(None, said.dropna())])
        metric, shown = ranked_by[dataset], cells.loc[rows.index]
        columns = {
            "Rank": rows["rank"].astype("string").fillna(""),
            "Model": rows["model"],
            f"{TITLES[metric]}, mean (SD)": shown.get(metric, ""),
            f"vs {_reference(rows)} (95% interval)": shown["difference"],
            "Splits": rows["splits"],
        }
        yield pd.DataFrame(columns).replace("", MISSING)
        yield from notes.get(dataset, ())


def difference_charts(board: pd.DataFrame, ranked_by: pd.Series) -> dict[str, Chart]:
    """Bars of each model's difference from the reference, with a panel for each data set."""
    panels = []
    for dataset, rows in board.dropna(subset="difference").groupby("dataset", sort=False):
        metric = METRICS[ranked_by[dataset]]
        better = "higher" if metric.higher_is_better else "lower"
        ends = (rows[name].to_numpy() for name in ("difference", "lower", "upper"))
        bars = Bars(rows["model"].tolist(), *ends, colour=PALETTE[5])
        axis = f"{metric.title} minus {_reference(rows)}\n({better} is better)"
        panels.append(Panel([bars], x_title=axis, title=_title(rows)))
    return {
        "differences" + f"_{page + 1}" * (page > 0): Chart(panels[start : start + PANELS_A_CHART])
        for page, start in enumerate(range(0, len(panels), PANELS_A_CHART))
    }


def _title(rows: pd.DataFrame) -> str:
    return labelled(rows["dataset"].iloc[0], rows["synthetic"].iloc[0])


def _reference(rows: pd.DataFrame) -> str:
    return next(iter(rows["against"].dropna()), "yardstick")


def _splits(count: int) -> str:
    return "1 split" if count == 1 else f"{count:,} splits"


def _left_out(scores: pd.DataFrame) -> Counter[tuple[str, str, str]]:
    """On how many splits each data set's stacks had to do without each member."""
    stacks = scores.reindex(columns=["dataset", "model", "member_weights"]).dropna()
    return Counter(
        (dataset, model, member)
        for dataset, model, weights in stacks.itertuples(index=False)
        for member, weight in json.loads(weights).items()
        if not weight
    )
