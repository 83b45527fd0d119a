"""The leaderboard in a terminal, with its columns wrapped to the width."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd
import typer

from intervalbench.analysis.comparison import differences
from intervalbench.analysis.leaderboard import cohorts_apart, leaderboard, problems, ranking_metric
from intervalbench.analysis.pairs import head_to_head
from intervalbench.analysis.progress import superseded
from intervalbench.analysis.tables import MISSING, TITLES, labelled, mean_sd
from intervalbench.analysis.verdicts import verdicts
from intervalbench.metrics.catalogue import METRICS
from intervalbench.store.files import Store
from intervalbench.terminal import note
from intervalbench.text import one_line

GAP = "  "
EARLIER_VERSIONS = (
    "A name that ends in #id is an earlier version, with other data, splits, seed or settings. "
    "The plain name is the version that was run last."
)


def print_leaderboard(scores: pd.DataFrame, metric: str = "nll") -> None:
    """Print each data set's verdict and table, from the rows that `load_results` gives."""
    scores, metric = cohorts_apart(scores), ranking_metric(scores, metric)
    if scores.empty:
        typer.echo("There are no results yet.")
        return
    width = shutil.get_terminal_size().columns
    board = leaderboard(scores, metric)
    columns = _columns(board, metric)
    notes = _notes(scores, board, metric)
    direction = "higher" if METRICS[metric].higher_is_better else "lower"

    lines = [f"Mean (SD) over splits, ranked by {TITLES[metric]} ({direction} is better)."]
    synthetic = board["synthetic"].to_numpy()
    for dataset, rows in board.groupby("dataset", sort=False).indices.items():
        lines += ["", typer.style(one_line(labelled(dataset, synthetic[rows[0]])), bold=True)]
        table = [[column[0], *column[rows[0] + 1 : rows[-1] + 2]] for column in columns]
        lines += _wrapped(table, width)
        for remark in notes.get(dataset, []):
            lines += textwrap.wrap(one_line(remark), width, break_on_hyphens=False)
    if any(superseded(scores, name).any() for name in ("dataset", "model")):
        lines += ["", *textwrap.wrap(EARLIER_VERSIONS, width)]
    typer.echo("\n".join(lines))


def warn_of_damage(store: Store) -> None:
    for path in sorted(store.damaged):
        note(f"Warning: left out a damaged file: {path}")


def _columns(board: pd.DataFrame, metric: str) -> list[list[str]]:
    """Each column's title, followed by its cells."""
    cells = mean_sd(board).replace("", MISSING)
    columns = {
        "#": board["rank"].astype("string").fillna(MISSING),
        "Model": board["model"].map(one_line),
        **{TITLES[name]: cells[name] for name in (metric, "seconds") if name in cells},
        "Splits": board["splits"].astype(str),
        "Failures": board["failures"].astype(str),
    }
    columns |= {TITLES[name]: cells[name] for name in cells}
    return [[title, *column.tolist()] for title, column in columns.items()]


def _wrapped(columns: Sequence[Sequence[str]], width: int) -> Iterator[str]:
    """Blocks of as many columns as fit, each led by the ranks and the models."""
    ranks, models, *others = columns
    names = _padded(models, "<")
    lead = [rank + GAP + name for rank, name in zip(_padded(ranks, ">"), names, strict=True)]
    block = lead
    for column in others:
        if column.count(MISSING) == len(column) - 1:
            continue
        cells = _padded(column, ">")
        if block is not lead and len(block[0] + GAP + cells[0]) > width:
            yield from [*block, ""]
            block = lead
        block = [line + GAP + cell for line, cell in zip(block, cells, strict=True)]
    yield from [*block, ""]


def _padded(cells: Sequence[str], align: str) -> list[str]:
    spec = f"{align}{max(map(len, cells))}"
    return [format(cell, spec) for cell in cells]


def _notes(scores: pd.DataFrame, board: pd.DataFrame, metric: str) -> dict[str, list[str]]:
    notes: dict[str, list[str]] = {name: [] for name in board["dataset"].unique()}
    for row in verdicts(scores, differences(scores, head_to_head(scores, [metric]))).itertuples():
        notes[row.dataset].append(f"{row.headline} {row.detail}")
    scored = board[board["splits"] > 0].groupby("dataset")["splits"].nunique()
    for dataset in scored.index[scored > 1]:
        notes[dataset].append("Means cover different splits. Ranks compare shared splits only.")
    for row in board[board["not_converged"] > 0].itertuples():
        notes[row.dataset].append(f"{row.model}, not-converged on {_splits(row.not_converged)}.")
    for row in problems(scores).itertuples():
        what = f"{row.model}, {row.status} on {_splits(row.splits)}"
        notes[row.dataset].append(f"{what}: {row.message}")
    return notes


def _splits(count: int) -> str:
    return "1 split" if count == 1 else f"{count} splits"
