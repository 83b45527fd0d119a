"""The leaderboard in a terminal: each data set's verdict, and then a table that fits the screen."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import typer

from intervalbench.analysis.leaderboard import metric_by_dataset
from intervalbench.analysis.leaderboard.display import (
    EARLIER_VERSIONS,
    TWO_LIKELIHOODS,
    caveats,
    troubles,
    troubles_by_model,
)
from intervalbench.analysis.leaderboard.model_comparison import ModelComparison
from intervalbench.analysis.leaderboard.progress import superseded
from intervalbench.analysis.tables import (
    MISSING,
    TITLES,
    difference_cells,
    labelled,
    mean_sd,
    overall_cells,
)
from intervalbench.metrics.catalogue import LIKELIHOODS, METRICS
from intervalbench.text import one_line

GAP = "  "
MOST_MODELS = 10


def print_leaderboard(comparison: ModelComparison, everything: bool = False) -> None:
    """Print the leading models and the main columns or, with ``everything``, all of both."""
    if comparison.scores.empty:
        typer.echo("There are no results yet.")
        return
    width, board = shutil.get_terminal_size().columns, comparison.table
    columns = _columns(board, comparison.metric, everything)
    notes = caveats(board, comparison.scores, comparison.against)
    verdicts = comparison.verdicts.to_dict("index")
    synthetic, reference = board["synthetic"].to_numpy(), board["against"].to_numpy()
    is_reference = (board["verdict"] == "reference").to_numpy()

    lines = []
    for dataset, rows in board.groupby("dataset", sort=False).indices.items():
        lines.append(typer.style(one_line(labelled(dataset, synthetic[rows[0]])), bold=True))
        if said := verdicts.get(dataset):
            # An answer about a reference gives its own difference, and the table has the rest.
            winner = f"{said['headline']} {'' if said['reference'] else said['detail']}"
            lines += [*_paragraphs([said["reference"], winner, said["predictors"]], width), ""]
        shown = rows[everything | is_reference[rows] | (np.arange(len(rows)) < MOST_MODELS)]
        names = {"rival": one_line(str(reference[rows[0]]))}
        table = [[title.format(**names), *cells[shown]] for title, cells in columns.items()]
        blocks = list(_blocks(table, width))
        lines += _between_blank_lines(blocks if everything else blocks[:1])
        hidden = [f"{len(rows) - len(shown)} more models rank lower."] * (len(shown) < len(rows))
        lines += [*_paragraphs(hidden + notes[dataset], width), ""]
    typer.echo("\n".join([*lines, *_paragraphs(_key(comparison, everything), width)]))


def print_overall(comparison: ModelComparison) -> None:
    """Print each model's mean rank, first places, time and faults over all the data sets."""
    width, scores = shutil.get_terminal_size().columns, comparison.scores
    wrong = troubles_by_model(troubles(scores[~superseded(scores, "dataset")]))
    if comparison.overall.empty:
        nothing = "No data set has results of two models yet."
        typer.echo("\n".join(_paragraphs([nothing, *wrong], width)))
        return
    cells = overall_cells(comparison.overall, one_line).items()
    columns = [_padded([title, *each], "<" if title == "Model" else ">") for title, each in cells]
    typer.echo("\n".join(map(GAP.join, zip(*columns, strict=True))))
    key = (
        f"Ranked by {TITLES[comparison.metric]} on each data set, where a model with no score "
        "comes last. A first place may be shared, or due to chance: without --overall, each data "
        "set has its verdict."
    )
    for texts in filter(None, [wrong, [key]]):
        typer.echo("\n".join(["", *_paragraphs(texts, width)]))


def _paragraphs(texts: Iterable[str], width: int) -> Iterator[str]:
    for text in texts:
        yield from textwrap.wrap(one_line(text), width, break_on_hyphens=False)


def _key(comparison: ModelComparison, everything: bool) -> Iterator[str]:
    metric = METRICS[comparison.metric]
    direction = "higher" if metric.higher_is_better else "lower"
    more = "" if everything else " `leaderboard --all` has every metric."
    yield f"Mean (SD) over splits, ranked by {metric.title}; {direction} is better.{more}"
    if metric_by_dataset(comparison.scores, comparison.metric).nunique() > 1:
        yield TWO_LIKELIHOODS
    if any(superseded(comparison.scores, name).any() for name in ("dataset", "model")):
        yield EARLIER_VERSIONS


def _columns(board: pd.DataFrame, metric: str, everything: bool) -> dict[str, np.ndarray]:
    """The cells under each title, with the columns that matter most first."""
    cells, ranking = mean_sd(board), LIKELIHOODS if metric in LIKELIHOODS else [metric]
    columns = {
        "#": board["rank"].astype("string").fillna(""),
        "Model": board["model"].map(one_line),
        **{TITLES[name]: cells[name] for name in ranking if name in cells},
        "vs {rival} (95% interval)": difference_cells(board),
    }
    if everything:
        columns |= {name.capitalize(): board[name].astype(str) for name in ("splits", "failures")}
        columns |= {TITLES[name]: cells[name] for name in cells}
    else:
        means = (name for name in ("concordance", "seconds") if name in cells and name != metric)
        columns |= {TITLES[name]: cells[name].str.split(" ").str[0] for name in means}
    return {title: each.replace("", MISSING).to_numpy(object) for title, each in columns.items()}


def _blocks(columns: Sequence[Sequence[str]], width: int) -> Iterator[list[str]]:
    """Blocks of as many columns as fit, each led by the ranks and the models."""
    ranks, models, *others = columns
    names = _padded(models, "<")
    lead = [rank + GAP + name for rank, name in zip(_padded(ranks, ">"), names, strict=True)]
    block, filled = lead, 0
    for column in others:
        if column.count(MISSING) == len(column) - 1:
            continue
        cells = _padded(column, ">")
        # The first block keeps the ranking metric and its difference, however long the labels.
        if filled >= 2 and len(block[0] + GAP + cells[0]) > width:
            yield block
            block = lead
        block, filled = [a + GAP + b for a, b in zip(block, cells, strict=True)], filled + 1
    yield block


def _between_blank_lines(blocks: Sequence[list[str]]) -> list[str]:
    return [line for block in blocks for line in ("", *block)][1:]


def _padded(cells: Sequence[str], align: str) -> list[str]:
    spec = f"{align}{max(map(len, cells))}"
    return [format(cell, spec) for cell in cells]
