"""What the results of the package's functions share: they print, show, plot and save themselves."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from intervalbench.charts import Chart, drawing
from intervalbench.data.tables.writing import without_formulas
from intervalbench.errors import InputError, unknown
from intervalbench.outputs import refuse_to_overwrite, write_atomically
from intervalbench.terminal import Progress, note, progress_display, silent
from intervalbench.text import one_line

MOST_ROWS_IN_A_NOTEBOOK = 60
RATIOS = (["hazard_ratio", "lower", "upper"], ["time_ratio", "time_lower", "time_upper"])
"""The columns of a ratio and its limits, which stand side by side."""


class Result:
    """A set of tables and figures. Printing it gives its report, which a notebook shows as tables.

    A subclass writes `tables`, and may write `charts` and `sections`. A dataclass must be declared
    with ``repr=False``.
    """

    def tables(self) -> dict[str, pd.DataFrame]:
        """Give every table of the result.

        Returns
        -------
        dict of str to DataFrame
            The tables, under the names of the files that `write` makes.
        """
        raise NotImplementedError

    def charts(self) -> dict[str, Chart]:
        """Give every figure of the result.

        Returns
        -------
        dict of str to Chart
            The figures, under the names of the files that `write` makes. The main one is first.
        """
        return {}

    def sections(self) -> Iterable[str | pd.DataFrame]:
        """Give the parts of the printed report.

        Returns
        -------
        iterable of str or DataFrame
            Sentences and tables, in order. A table's index is not shown.
        """
        for name, table in self.tables().items():
            yield f"{name.replace('_', ' ').capitalize()}:"
            yield table

    def plot(self, ax: Any = None, name: str | None = None) -> Any:
        """Draw one of the result's figures with Matplotlib.

        Parameters
        ----------
        ax : Axes or sequence of Axes, default=None
            Where to draw. By default a new figure is made. If a figure has several panels, give
            one Axes for each, or a single Axes to get the main panel alone.
        name : str, default=None
            Which of `charts` to draw. By default it is the first.

        Returns
        -------
        Axes or list of Axes
            A list if several panels were drawn.
        """
        charts = self.charts()
        if not charts:
            raise InputError("This result has nothing to plot.")
        if name is not None and name not in charts:
            raise unknown("figure", name, charts)
        return drawing.plot(charts[name or next(iter(charts))], ax)

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write each table as NAME.csv, and each figure as NAME.pdf, NAME.svg and NAME.png.

        Parameters
        ----------
        folder : str or path
            It is made if need be. Files with these names are replaced.
        """
        for name, table in self.tables().items():
            write_atomically(Path(folder, f"{name}.csv"), as_csv(table))
        for name, chart in self.charts().items():
            for kind, content in drawing.in_formats(chart).items():
                write_atomically(Path(folder, f"{name}.{kind}"), content)

    def __repr__(self) -> str:
        text = ""
        for part in self.sections():
            # A sentence that ends in a colon stays next to the table that it introduces.
            text += "\n" if text.endswith(":") else "\n\n"
            text += one_line(part) if isinstance(part, str) else as_text(part)
        return text.lstrip("\n")

    def _repr_html_(self) -> str:
        style = {"index": False, "float_format": _rounded, "max_rows": MOST_ROWS_IN_A_NOTEBOOK}
        parts = [
            f"<p>{escape(part)}</p>"
            if isinstance(part, str)
            else _with_distinct_limits(part).to_html(na_rep="-", **style)
            for part in self.sections()
        ]
        # These classes keep a notebook from reading the text between two dollar signs as LaTeX.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Notes:
    """Collects what the user should hear, and prints it to standard error unless told not to."""

    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        self.said: list[str] = []

    def add(self, *messages: str) -> None:
        """Keep these messages, and print them at once."""
        self.said += messages
        if not self.quiet:
            note(*messages)

    def write(self, result: Result, folder: str | os.PathLike[str] | None) -> None:
        """Write a result's files if there is a folder for them, and say so."""
        if folder is not None:
            result.write(folder)
            self.add(f"Wrote the tables (CSV) and figures (PDF, SVG, PNG) to {folder}.")

    @contextmanager
    def progress(self, title: str) -> Iterator[Progress]:
        """Show a bar in a terminal, and a line now and then in a log or a notebook."""
        if self.quiet:
            yield silent
            return
        with progress_display(title, timed=True) as show:
            yield lambda done, total: show(f"{title}: {done}/{total}", done, total)


def table_files(folder: str | os.PathLike[str] | None, names: Iterable[str]) -> list[Path]:
    """The files to which `Result.write` would write these tables. With no folder there are none."""
    if folder is not None and Path(folder).is_file():
        raise InputError(f"'{folder}' is a file. Give a folder for the output.")
    return [] if folder is None else [Path(folder, f"{name}.csv") for name in names]


def refuse_to_replace(outputs: Iterable[Path], inputs: Sequence[str | Path]) -> None:
    """Raise an error, before any work is done, if one of the outputs is also an input."""
    for output in outputs:
        refuse_to_overwrite(output, *map(Path, inputs))


def as_csv(table: pd.DataFrame) -> str:
    """The table as CSV text, in which no cell is a formula to a spreadsheet."""
    return without_formulas(table).to_csv(index=False, lineterminator="\n")


def as_text(table: pd.DataFrame) -> str:
    """The table in aligned columns for a terminal, with its numbers rounded."""
    shown = _with_distinct_limits(table)
    shown = shown.map(lambda cell: one_line(cell) if isinstance(cell, str) else cell)
    shown = shown.rename(columns=lambda name: one_line(str(name)))
    return shown.to_string(index=False, float_format=_rounded, na_rep="-")


def _with_distinct_limits(table: pd.DataFrame) -> pd.DataFrame:
    """Write out each ratio that would round to its limits, as one for 1 mg/dl can."""
    for names in RATIOS:
        if names[0] in table and list(table.loc[:, names[0] :].columns[:3]) == names:
            cells = [_ratio_cells(*row) for row in table[names].to_numpy(float)]
            table = table.assign(**{k: [row[j] for row in cells] for j, k in enumerate(names)})
    return table


def _ratio_cells(ratio: float, lower: float, upper: float) -> list[str]:
    if 1e-9 < upper - lower < 0.02 and 0.5 < ratio < 10:
        decimals = 1 - math.floor(math.log10(upper - lower))
        return [f"{each:.{decimals}f}" for each in (ratio, lower, upper)]
    return ["-" if math.isnan(each) else _rounded(each) for each in (ratio, lower, upper)]


def _rounded(value: float) -> str:
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
