"""Charts as PDF, SVG and PNG files for a manuscript. Drawn by Matplotlib, with no browser."""

import math
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from intervalbench.analysis.figures.chart import (
    BAND_OPACITY,
    GREY,
    AnyMark,
    Band,
    Bars,
    Chart,
    Line,
    Panel,
)
from intervalbench.errors import unknown
from intervalbench.outputs import write_atomically

# Without dates, the same chart gives the same bytes.
METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
FORMATS = tuple(METADATA)
COLUMN_INCHES, PAGE_INCHES = 3.5, 7.2
STYLE: dict[Any, Any] = {
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "font.size": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # Journals refuse the default Type 3 fonts.
    "savefig.dpi": 300,
    "svg.hashsalt": "intervalbench",
    "text.parse_math": False,
}


def save_chart(chart: Chart, path: str | Path) -> None:
    """Write a PDF, SVG or PNG file, by the path's suffix: one journal column wide, or two."""
    import matplotlib.style

    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise unknown("figure format", kind, FORMATS)
    content = BytesIO()
    with matplotlib.style.context(STYLE, after_reset=True):
        _figure(chart).savefig(content, format=kind, metadata=METADATA[kind])
    write_atomically(Path(path), content.getvalue())


def _figure(chart: Chart) -> Any:
    from matplotlib.figure import Figure

    count, names = len(chart.panels), chart.names()
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    width = COLUMN_INCHES if columns == 1 else PAGE_INCHES
    height = max(
        0.8 + 0.19 * len(mark.labels) if isinstance(mark, Bars) else min(width / columns, 2.8)
        for panel in chart.panels
        for mark in panel.marks
    )
    figure = Figure((width, rows * height + 0.2 * bool(names)), layout="constrained")
    handles: dict[str, dict[type, Any]] = {name: {} for name in ("", *names)}
    for index, panel in enumerate(chart.panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        for mark in panel.marks:
            handles[mark.name].setdefault(type(mark), _draw(axes, mark, chart.colour_of(mark)))
        _label(axes, panel)
    if names:
        entries: list[Any] = [tuple(handles[name].values()) for name in names]
        fitting = max(1, int(width / (0.55 + 0.065 * max(map(len, names)))))
        figure.legend(entries, names, loc="outside lower center", ncols=min(len(names), fitting))
    return figure


def _draw(axes: Any, mark: AnyMark, colour: str) -> Any:
    if isinstance(mark, Line):
        marker = "o" if mark.markers else ""
        return axes.plot(mark.x, mark.y, color=colour, linestyle=mark.dash, marker=marker)[0]
    if isinstance(mark, Band):
        return axes.fill_between(
            mark.x, mark.low, mark.high, color=colour, alpha=BAND_OPACITY, linewidth=0
        )
    if isinstance(mark, Bars):
        positions = -np.arange(len(mark.labels))
        axes.set_yticks(positions, mark.labels)
        axes.axvline(0, color=GREY, linewidth=0.6)
        if mark.low is not None:
            axes.hlines(positions, mark.low, mark.high, color="black", linewidth=0.8, zorder=3)
        return axes.barh(positions, mark.values, height=0.65, color=colour)[0]
    if mark.low is not None:
        axes.vlines(mark.x, mark.low, mark.high, color=colour, linewidth=0.9)
    return axes.plot(mark.x, mark.y, "o", color=colour, clip_on=False)[0]


def _label(axes: Any, panel: Panel) -> None:
    axes.set(xlabel=panel.x_title, ylabel=panel.y_title, xlim=panel.x_range, ylim=panel.y_range)
    axes.set_title(panel.title)
    if panel.whole_x:
        axes.locator_params(axis="x", integer=True)
    else:
        axes.locator_params(axis="x", nbins=5)  # Long decimals would run together.
