"""The leaderboard as text, in the papers' "mean (SD)" form. The terminal and the page share it."""

import json
import math
import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from intervalbench.analysis.latex import latex_pages, latex_table, latex_text
from intervalbench.analysis.leaderboard import ENTRY, FAULTS, MEASURES
from intervalbench.errors import unknown
from intervalbench.metrics.catalogue import METRICS
from intervalbench.text import no_formula, one_line

MISSING = "-"
MOST_DECIMALS = 6
TITLES = {name: metric.title for name, metric in METRICS.items()} | {"seconds": "Seconds"}
COUNTS = ["splits", *FAULTS]
DIFFERENCE = ["difference", "lower", "upper"]

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")


def export(board: pd.DataFrame, format: str) -> str:
    """Write a leaderboard as text, with each measure in the form "mean (SD)".

    Parameters
    ----------
    board : DataFrame
        What `leaderboard` returns, or the ``table`` of what `compare_models` returns.
    format : {"csv", "json", "markdown", "latex"}
        The kind of text. Labels are escaped for it.

    Returns
    -------
    str

    Examples
    --------
    >>> import pandas as pd
    >>> from intervalbench.analysis.leaderboard import leaderboard
    >>> made_up = pd.DataFrame({"split": ["fold 1", "fold 2"], "nll": [1.2, 1.3]})
    >>> board = leaderboard(made_up.assign(dataset="cohort", model="cox-i", status="ok"))
    >>> print(export(board, "markdown"))
    | Rank | Data set | Model | nll | Splits | Failures |
    |--:|:--|:--|--:|--:|--:|
    | 1 | cohort | cox-i | 1.250 (0.071) | 2 | 0 |
    """
    format, cells = _known_format(format), mean_sd(board)
    if format == "json":
        rows = pd.concat(
            [board, cells.mask(cells == "").reindex(columns=list(MEASURES))], axis=1
        ).astype(object)
        return _json(rows)
    return TEXT_TABLES[format](board, cells)


def export_overall(table: pd.DataFrame, format: str) -> str:
    """Write the models' mean ranks, times and faults, in one of the formats of `export`."""
    if (format := _known_format(format)) == "json":
        return _json(table.astype(object))
    if format == "csv":
        safe = table.assign(model=[no_formula(one_line(name)) for name in table["model"]])
        return safe.to_csv(index=False, float_format="%.10g", lineterminator="\n")
    columns = overall_cells(table, latex_text if format == "latex" else markdown_text)
    columns |= {_count_title(k): list(map(str, table[k])) for k in FAULTS if table[k].any()}
    rows, numbers = list(zip(*columns.values(), strict=True)), len(columns) - 1
    if format == "latex":
        return latex_table(list(columns), rows, "l" + "r" * numbers)
    head, *lines = (f"| {' | '.join(row)} |\n" for row in [columns, *rows])
    return f"{head}|:--|{'--:|' * numbers}\n{''.join(lines)}"


def overall_cells(table: pd.DataFrame, escaped: Callable[[str], str]) -> dict[str, list[str]]:
    """The cells under each title, for the models' mean ranks, first places and times."""
    seconds = zip(table["seconds"], _decimals(table["seconds"].replace(0, 1), 0), strict=True)
    counts = {"First places": "wins", "Worst rank": "worst", "Data sets": "datasets"}
    return {
        "Model": list(map(escaped, table["model"])),
        "Mean rank": [f"{rank:.2f}" for rank in table["mean_rank"]],
        **{title: list(map(str, table[name])) for title, name in counts.items()},
        "Seconds a split": [_cell(mean, math.nan, places) or MISSING for mean, places in seconds],
    }


def _count_title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _known_format(format: str) -> str:
    if format.lower() not in (known := [*TEXT_TABLES, "json"]):
        raise unknown("format", format.lower(), known)
    return format.lower()


def _json(rows: pd.DataFrame) -> str:
    return json.dumps(rows.where(rows.notna(), None).to_dict("records"), indent=1) + "\n"


def mean_sd(board: pd.DataFrame) -> pd.DataFrame:
    """Cells such as "0.018 (0.005)", or empty, for each measure that has any value."""
    cells = {}
    for name in MEASURES:
        means, sds = board[f"{name}_mean"], board[f"{name}_sd"]
        if means.notna().any():
            # Times differ by orders of magnitude, so only a metric's cells are made to line up.
            smallest = means.abs().where(means != 0)
            if name in METRICS:
                smallest = smallest.groupby(board["dataset"]).transform("min")
            places = _decimals(smallest, fewest=3 if name in METRICS else 1)
            cells[name] = list(map(_cell, means.tolist(), sds.tolist(), places, strict=True))
    return pd.DataFrame(cells, index=board.index, dtype=object)


def difference_cells(board: pd.DataFrame) -> pd.Series:
    """Cells such as "-0.138 (-0.181 to -0.095)", or empty, from a `ModelComparison`'s table."""
    # The interval's width sets the digits, so that an end near 0 shows which side it is on.
    widths = (board["upper"] - board["lower"]).where(lambda width: width > 0)
    places = _decimals(widths.groupby(board["dataset"]).transform("median"), fewest=3)
    cells = []
    for (difference, lower, upper), n in zip(board[DIFFERENCE].to_numpy(), places, strict=True):
        interval = "" if math.isnan(lower) else f" ({lower:+.{n}f} to {upper:+.{n}f})"
        cells.append("" if math.isnan(difference) else f"{difference:+.{n}f}{interval}")
    return pd.Series(cells, board.index, dtype=object)


def labelled(dataset: str, synthetic: bool) -> str:
    """A data set's name, which says so if its data are synthetic."""
    return f"{dataset} (synthetic)" if synthetic and "synthetic" not in dataset.lower() else dataset


def _decimals(values: pd.Series, fewest: int) -> list[int]:
    """How many decimals give each value two significant digits."""
    needed = 1 - np.floor(np.log10(values.fillna(1.0).to_numpy(float)))
    return np.clip(needed, fewest, MOST_DECIMALS).astype(int).tolist()


def _cell(mean: float, sd: float, places: int) -> str:
    if math.isnan(mean):
        return ""
    if math.isnan(sd):
        return f"{mean:.{places}f}"
    too_small = 0.5 * 10**-MOST_DECIMALS < sd < 0.5 * 10**-places
    sd_places = -math.floor(math.log10(2 * sd)) if too_small else places
    return f"{mean:.{places}f} ({sd:.{sd_places}f})"


def csv_text(text: str) -> str:
    """The text as one quoted cell, which is no formula to a spreadsheet."""
    return '"' + no_formula(one_line(text)).replace('"', '""') + '"'


def markdown_text(text: str) -> str:
    """The text on one line, with none of it markup."""
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def number_columns(board: pd.DataFrame, cells: pd.DataFrame) -> dict[str, list[str]]:
    """The board's cells, counts and numbers as text, under the names that they have in CSV."""
    columns = {name: cells[name].tolist() for name in cells}
    columns |= {name: list(map(str, board[name].tolist())) for name in [*COUNTS, "synthetic"]}
    numbers = [f"{measure}_{kind}" for measure in cells for kind in ("mean", "sd")]
    for name in numbers + DIFFERENCE * ("against" in board):
        columns[name] = ["" if math.isnan(v) else f"{v:.10g}" for v in board[name].tolist()]
    return columns


def _csv(board: pd.DataFrame, cells: pd.DataFrame) -> str:
    quoted = cache(csv_text)
    columns = {"rank": _ranks(board)}
    columns |= {name: list(map(quoted, board[name].tolist())) for name in ENTRY}
    columns |= number_columns(board, cells)
    for name in ("against", "verdict") if "against" in board else ():
        columns[name] = [text and quoted(text) for text in board[name].fillna("").tolist()]
    return "".join(",".join(row) + "\n" for row in [columns, *zip(*columns.values(), strict=True)])


def _markdown(board: pd.DataFrame, cells: pd.DataFrame) -> str:
    titles, rows = _for_print(board, cells, markdown_text)
    head, *lines = (
        f"| {' | '.join(cell or MISSING for cell in row)} |\n" for row in [titles, *rows]
    )
    return f"{head}|--:|:--|:--|{'--:|' * (len(titles) - 3)}\n{''.join(lines)}"


def _latex(board: pd.DataFrame, cells: pd.DataFrame) -> str:
    titles, rows = _for_print(board, cells, latex_text)
    del titles[1]
    by_dataset: dict[str, list[list[str]]] = {}
    for rank, dataset, *others in rows:
        by_dataset.setdefault(dataset, []).append([rank, *others])
    return latex_pages(titles, by_dataset)


def _ranks(board: pd.DataFrame) -> list[str]:
    return board["rank"].astype("string").fillna("").tolist()


def _for_print(
    board: pd.DataFrame, cells: pd.DataFrame, escaped: Callable[[str], str]
) -> tuple[list[str], list[tuple[str, ...]]]:
    label = cache(escaped)
    datasets = map(labelled, board["dataset"].tolist(), board["synthetic"].tolist(), strict=True)
    columns = {
        "Rank": _ranks(board),
        "Data set": list(map(label, datasets)),
        "Model": list(map(label, board["model"].tolist())),
    }
    columns |= {TITLES[name]: cells[name].tolist() for name in cells}
    for name in COUNTS:
        if name in ("splits", "failures") or board[name].any():
            columns[_count_title(name)] = list(map(str, board[name].tolist()))
    if "against" in board and board["difference"].notna().any():
        rivals = board["against"].dropna().unique()
        rival = rivals[0] if len(rivals) == 1 else "yardstick"
        columns[f"vs {rival} (95% interval)"] = difference_cells(board).tolist()
    return list(map(escaped, columns)), list(zip(*columns.values(), strict=True))


TEXT_TABLES = {"csv": _csv, "markdown": _markdown, "latex": _latex}
