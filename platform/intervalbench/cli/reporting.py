"""What the analysis commands share: a progress bar, plain warnings, and tables and figures."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from intervalbench.analysis.figures import save_chart
from intervalbench.charts import Chart
from intervalbench.charts.drawing import FORMATS
from intervalbench.data.tables.writing import without_formulas
from intervalbench.outputs import refuse_to_overwrite, write_atomically
from intervalbench.terminal import Progress, note, progress_display
from intervalbench.text import one_line


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar in a terminal, and a line now and then in a log. Warnings follow it, each once."""
    with (
        warnings.catch_warnings(record=True) as caught,
        progress_display(title, timed=True) as show,
    ):
        yield lambda done, total: show(f"{title}: {done}/{total}", done, total)
    note(*dict.fromkeys(f"Warning: {each.message}" for each in caught))


def as_csv(table: pd.DataFrame) -> str:
    return without_formulas(table).to_csv(index=False, lineterminator="\n")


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
