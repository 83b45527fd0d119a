"""What a report is made of: sections of paragraphs, tables, figures and plain text."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import pandas as pd

from intervalbench.charts import Chart, Panel


@dataclass(frozen=True, eq=False)
class TablePart:
    """A table as it is printed, and the numbers behind it. ``name`` is that of its files."""

    kind: ClassVar[str] = "Table"
    name: str
    caption: str
    shown: pd.DataFrame
    """Its cells are all text. Leading spaces indent a row."""
    values: pd.DataFrame | None = None
    """Unrounded, with every row. If this is None, the printed cells are all that there is."""
    labels: int = 1
    """How many columns on the left hold words, and not numbers."""


@dataclass(frozen=True, eq=False)
class FigurePart:
    """A figure. ``name`` is that of its files."""

    kind: ClassVar[str] = "Figure"
    name: str
    caption: str
    chart: Chart
    values: pd.DataFrame | None = None
    """What is plotted, if no table of the report has it."""


@dataclass(frozen=True)
class TextPart:
    """Text that is also written to NAME.txt."""

    kind: ClassVar[str] = "Text"
    name: str
    text: str
    is_formula: bool = False


@dataclass(frozen=True)
class Caution:
    """A paragraph that the reader must not miss."""

    kind: ClassVar[str] = "Caution"
    text: str


type Part = str | Caution | TextPart | TablePart | FigurePart


def with_panels(chart: Chart, change: Callable[[Panel], Panel]) -> Chart:
    """The chart with each of its panels changed, as by giving an axis its unit."""
    return replace(chart, panels=[change(panel) for panel in chart.panels])
