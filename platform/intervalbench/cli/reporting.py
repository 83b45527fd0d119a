"""What the analysis commands share: a progress bar, plain warnings, and tables and figures."""

import re
import sys
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from intervalbench.analysis.cross_fitting import Progress
from intervalbench.analysis.figures import Chart, save_chart
from intervalbench.analysis.figures.files import FORMATS
from intervalbench.analysis.tables import one_line
from intervalbench.outputs import refuse_to_overwrite, write_atomically

SECONDS_BETWEEN_LINES = 15
_FORMULA = re.compile(r"\s*[=+\-@](?![\d.]*$)")


def note(message: object) -> None:
    print(one_line(str(message)), file=sys.stderr)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar in a terminal, and a line now and then in a log. Warnings follow it, each once."""
    display = _bar if sys.stderr.isatty() else _lines
    with warnings.catch_warnings(record=True) as caught, display(title) as progress:
        yield progress
    for message in dict.fromkeys(str(each.message) for each in caught):
        note(f"Warning: {message}")


def as_csv(table: pd.DataFrame) -> str:
    """CSV without the index, in which no text is a formula to a spreadsheet."""

    def defused(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude="number"):
        safe[name] = table[name].astype(object).map(defused)
    return safe.rename(columns=defused).to_csv(index=False, lineterminator="\n")


def print_table(table: pd.DataFrame) -> None:
    shown = table.map(lambda cell: one_line(cell) if isinstance(cell, str) else cell)
    print(shown.to_string(index=False, float_format=_rounded, na_rep="-"))


def protect_inputs(folder: Path, names: Sequence[str], *inputs: Path | None) -> None:
    """Refuse, before any work, a folder in which `write_report` would replace an input."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"'{folder}' is a file. Give a folder for the output.")
    for name in names:
        refuse_to_overwrite(folder / f"{name}.csv", *inputs)


def write_report(
    folder: Path, tables: Mapping[str, pd.DataFrame], charts: Mapping[str, Chart]
) -> None:
    """Each table as NAME.csv, and each chart as NAME.pdf, NAME.svg and NAME.png."""
    for name, table in tables.items():
        write_atomically(folder / f"{name}.csv", as_csv(table))
    for name, chart in charts.items():
        for suffix in FORMATS:
            save_chart(chart, folder / f"{name}.{suffix}")
    note(f"Wrote the tables (CSV) and figures (PDF, SVG, PNG) to {folder}.")


def _rounded(value: float) -> str:
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


@contextmanager
def _bar(title: str) -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=24),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def _lines(title: str) -> Iterator[Progress]:
    printed_at = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal printed_at
        if time.monotonic() - printed_at >= SECONDS_BETWEEN_LINES:
            printed_at = time.monotonic()
            note(f"{title}: {done}/{total}")

    yield report
