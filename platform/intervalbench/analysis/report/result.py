"""The result of `report`, as a page and as files for a manuscript."""

import os
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from intervalbench.analysis.latex import latex_table, latex_text
from intervalbench.analysis.report import files
from intervalbench.analysis.report.parts import Caution, FigurePart, Part, TablePart, TextPart
from intervalbench.charts import Chart, drawing
from intervalbench.results import Result, as_csv
from intervalbench.text import one_line

PRINTED = ("hazard_ratios", "performance")


@dataclass(frozen=True, eq=False, repr=False)
class Report(Result):
    """What `intervalbench.report` wrote. It holds no person's row, and no fitted model.

    Printing it gives the hazard ratios and the performance. `tables` has the unrounded numbers.

    Attributes
    ----------
    title : str
        The page's heading.
    contents : dict of str to list
        Each section's paragraphs, tables and figures, under its heading.
    notes : list of str
        How the table was read. These may name a row, so they are not on the page.
    """

    title: str
    contents: dict[str, list[Part]]
    notes: list[str]

    @property
    def methods(self) -> str:
        """The methods, written from what was run."""
        return self._texts()["methods"]

    @property
    def equation(self) -> str | None:
        """A linear model's equation, which goes with the table ``baseline``. Otherwise None."""
        return self._texts().get("equation")

    def tables(self) -> dict[str, pd.DataFrame]:
        printed = {part.name: part.shown for part in self._parts(TablePart)}
        return {
            part.name: printed[part.name] if part.values is None else part.values
            for part in self._exhibits()
            if part.name in printed or part.values is not None
        }

    def charts(self) -> dict[str, Chart]:
        return {part.name: part.chart for part in self._parts(FigurePart)}

    def sections(self) -> Iterator[str | pd.DataFrame]:
        yield from (part.text for part in self._parts(Caution))
        for part in self._parts(TablePart):
            if part.name in PRINTED:
                yield from (f"{part.caption.partition('. ')[0].rstrip('.')}:", _aligned(part))

    def html(self) -> str:
        """Give the whole report as one page, which has no script and loads nothing.

        Returns
        -------
        str
        """
        loader = PackageLoader(__package__, "")
        pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        images = {name: b64encode(each["svg"]).decode() for name, each in self._drawn.items()}
        page = pages.get_template("page.html")
        return page.render(report=self, images=images, numbers=self._numbers()) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, and beside it a folder NAME_files, as `write` does.

        Parameters
        ----------
        path : str or path
            It must end in ``.html``. An existing file is replaced only if it is an earlier report
            that nobody has edited.
        """
        files.check_page(page := Path(path))
        self.write(files.folder_of(page))
        files.write_page(page, self.html())

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables as CSV and LaTeX, the figures as PDF, SVG and PNG, and the texts.

        Parameters
        ----------
        folder : str or path
            It is made if need be. An earlier report's files are replaced or removed. If one of
            them was edited, or another file is in the way, nothing is written.
        """
        numbers = self._numbers()
        captions = (
            f"{numbers[p.name]} ({p.name}). {one_line(p.caption)}" for p in self._exhibits()
        )
        texts = self._texts() | {"captions": "\n\n".join(captions)}
        named = {f"{name}.txt": f"{text}\n" for name, text in texts.items()}
        named |= {f"{name}.csv": as_csv(table) for name, table in self.tables().items()}
        named |= {f"{part.name}.tex": _as_latex(part) for part in self._parts(TablePart)}
        content = {name: text.encode() for name, text in named.items()}
        for name, formats in self._drawn.items():
            content |= {f"{name}.{kind}": drawn for kind, drawn in formats.items()}
        files.write_folder(Path(folder), content)

    @cached_property
    def _drawn(self) -> dict[str, dict[str, bytes]]:
        return {name: drawing.in_formats(chart) for name, chart in self.charts().items()}

    def _parts[Kind](self, kind: type[Kind]) -> list[Kind]:
        return [p for parts in self.contents.values() for p in parts if isinstance(p, kind)]

    def _exhibits(self) -> list[TablePart | FigurePart]:
        return [*self._parts(TablePart), *self._parts(FigurePart)]

    def _texts(self) -> dict[str, str]:
        return {part.name: part.text for part in self._parts(TextPart)}

    def _numbers(self) -> dict[str, str]:
        """What each table and figure is called, such as "Table 2", by its name."""
        so_far, numbers = Counter[str](), {}
        for part in self._exhibits():
            so_far[part.kind] += 1
            numbers[part.name] = f"{part.kind} {so_far[part.kind]}"
        return numbers


def _aligned(part: TablePart) -> pd.DataFrame:
    """The printed table, with its words padded so that a terminal shows them flush left."""
    shown = part.shown.copy()
    for name in shown.columns[: part.labels]:
        width = max(len(name), shown[name].str.len().max())
        shown = shown.assign(**{name: shown[name].str.ljust(width)})
        shown = shown.rename(columns={name: name.ljust(width)})
    return shown


def _as_latex(part: TablePart) -> str:
    def cell(text: str) -> str:
        return "\\quad " * text.startswith("  ") + latex_text(text.strip())

    rows = (list(map(cell, row)) for row in part.shown.itertuples(index=False))
    titles, alignment = list(map(cell, part.shown)), "l" * part.labels
    return latex_table(titles, rows, alignment.ljust(len(titles), "r"))
