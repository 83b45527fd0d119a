"""Drawing a chart with Matplotlib: as the bytes of a file, or on a user's own axes."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np

from intervalbench.charts import (
    GREY,
    AnyMark,
    AtRisk,
    Band,
    Bars,
    Chart,
    Line,
    Panel,
    Ratios,
)
from intervalbench.errors import InputError, unknown

# Without dates, the same chart gives the same bytes.
METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
FORMATS = tuple(METADATA)
COLUMN_INCHES, PAGE_INCHES = 3.5, 7.2
SCREEN_DPI = 130
LINE_POINTS = 11
TITLE_LETTERS_AN_INCH = 13
WIDEST_RATIO = 100.0
"""A forest plot's axis ends here, and at the inverse, unless an estimate lies beyond."""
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


def as_bytes(chart: Chart, kind: str) -> bytes:
    """The content of a PDF, SVG or PNG file, which is one or two journal columns wide."""
    if kind not in FORMATS:
        raise unknown("figure format", kind, FORMATS)
    return in_formats(chart, [kind])[kind]


def in_formats(chart: Chart, kinds: Sequence[str] = FORMATS) -> dict[str, bytes]:
    """`as_bytes` for each format. They share one layout, which is the slow part of drawing."""
    import matplotlib.style
    from matplotlib.figure import Figure

    contents = {kind: BytesIO() for kind in kinds}
    with matplotlib.style.context(STYLE, after_reset=True):
        figure = Figure(layout="constrained")
        _fill(figure, chart)
        figure.draw_without_rendering()
        figure.set_layout_engine(None)
        for kind, content in contents.items():
            figure.savefig(content, format=kind, metadata=METADATA[kind])
    return {kind: content.getvalue() for kind, content in contents.items()}


def plot(chart: Chart, ax: Any = None) -> Any:
    """Draw on a new figure, on one Axes for each panel, or the main panel on a single Axes."""
    from matplotlib import pyplot, rc_context

    if ax is None:
        with rc_context(STYLE):
            axes = _fill(pyplot.figure(layout="constrained", dpi=SCREEN_DPI), chart)
        return axes if len(axes) > 1 else axes[0]
    axes = list(np.ravel(ax))
    panels = [chart.panels[chart.main]] if len(axes) == 1 else chart.panels
    if len(axes) != len(panels):
        raise InputError(f"Give one Axes, or one for each of the {len(panels)} panels.")
    with rc_context({"text.parse_math": False}):
        if legend := _draw_panels(axes, panels, chart):
            axes[-1].legend(legend.values(), legend, frameon=False)
    return axes if len(axes) > 1 else axes[0]


def _fill(figure: Any, chart: Chart) -> list[Any]:
    """Size an empty figure, draw the chart on it with a legend below, and return its axes."""
    count, names = len(chart.panels), chart.names()
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    width = COLUMN_INCHES if columns == 1 and not chart.wide else PAGE_INCHES
    height = max(
        0.8 + 0.19 * len(mark.labels) if isinstance(mark, Bars) else min(width / columns, 2.8)
        for panel in chart.panels
        for mark in panel.marks
    )
    height += max(0.16 * (2 + len(p.at_risk.counts)) if p.at_risk else 0 for p in chart.panels)
    height += 0.15 * max(panel.title.count("\n") for panel in chart.panels)
    figure.set_size_inches(width, rows * height + 0.2 * bool(names))
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    legend = _draw_panels(axes, chart.panels, chart)
    for each, panel in zip(axes, chart.panels, strict=True):
        room = int(TITLE_LETTERS_AN_INCH * width / columns)
        each.set_title("\n".join(textwrap.fill(line, room) for line in panel.title.split("\n")))
    if legend:
        fitting = max(1, int(width / (0.55 + 0.065 * max(map(len, names)))))
        figure.legend(
            legend.values(), legend, loc="outside lower center", ncols=min(len(names), fitting)
        )
    return axes


def _draw_panels(axes: list[Any], panels: Sequence[Panel], chart: Chart) -> dict[str, Any]:
    """Draw each panel on its axes, and return what the legend should show for each name."""
    handles: dict[str, dict[type, Any]] = defaultdict(dict)
    for each, panel in zip(axes, panels, strict=True):
        for mark in panel.marks:
            handles[mark.name].setdefault(type(mark), _draw(each, mark, chart.colour_of(mark)))
        _label(each, panel)
        if panel.at_risk:
            _write_at_risk(each, panel.at_risk)
    return {name: tuple(drawn.values()) for name, drawn in handles.items() if name}


def _draw(axes: Any, mark: AnyMark, colour: str) -> Any:
    if isinstance(mark, Line):
        marker = "o" if mark.markers else ""
        return axes.plot(mark.x, mark.y, color=colour, linestyle=mark.dash, marker=marker)[0]
    if isinstance(mark, Band):
        return axes.fill_between(
            mark.x, mark.low, mark.high, color=colour, alpha=mark.opacity, linewidth=0
        )
    if isinstance(mark, Ratios):
        return _draw_ratios(axes, mark, colour)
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


def _draw_ratios(axes: Any, mark: Ratios, colour: str) -> Any:
    positions, values = -np.arange(len(mark.labels)), np.asarray(mark.values, dtype=float)
    axes.axvline(1, color=GREY, linewidth=0.6)
    dots = axes.plot(values, positions, "s", color=colour)[0]
    if mark.low is not None:
        ends = np.fmin(values, 1 / WIDEST_RATIO), np.fmax(values, WIDEST_RATIO)
        axes.hlines(positions, *np.clip([mark.low, mark.high], *ends), color=colour, linewidth=1)
    axes.set_xscale("log")
    _plain_log_ticks(axes.xaxis)
    axes.set_ylim(positions[-1] - 0.7, 0.7)
    axes.set_yticks(positions, mark.labels)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    for label, value in zip(axes.get_yticklabels(), values, strict=True):
        label.set_fontweight("bold" if np.isnan(value) else "normal")
    for position, caption in zip(positions, mark.captions, strict=False):
        axes.text(1.03, position, caption, transform=axes.get_yaxis_transform(), va="center")
    return dots


def _write_at_risk(axes: Any, at_risk: AtRisk) -> None:
    axes.set_xticks(at_risk.times, [f"{time:g}" for time in at_risk.times])

    def write(text: str, x: float, line: int, shift: float = 0, **style: Any) -> None:
        offset, origin = (shift, -LINE_POINTS * (line + 3.7)), ("data", "axes fraction")
        axes.annotate(text, (x, 0), offset, origin, "offset points", annotation_clip=False, **style)

    start = axes.get_xlim()[0]
    write("Number at risk", start, 0, -20, ha="right", fontweight="bold")
    for line, (name, counts) in enumerate(at_risk.counts.items(), 1):
        write(name, start, line, -20, ha="right")
        for time, count in zip(at_risk.times, counts, strict=True):
            write(count, time, line, ha="center")


def _plain_log_ticks(axis: Any) -> None:
    """Give a logarithmic axis ticks that are plain numbers, such as 0.5, 1 and 2."""
    from matplotlib.ticker import AutoLocator, LogLocator, NullLocator

    span = np.divide(*axis.get_view_interval()[::-1])
    multiples = (1, 2, 5) if span < 1000 else (1,)
    axis.set_major_locator(AutoLocator() if span < 10 else LogLocator(subs=multiples))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def _label(axes: Any, panel: Panel) -> None:
    if panel.log_y:
        axes.set_yscale("log")
        _plain_log_ticks(axes.yaxis)
    axes.set(xlabel=panel.x_title, ylabel=panel.y_title, xlim=panel.x_range, ylim=panel.y_range)
    axes.set_title(panel.title)
    if panel.x_ticks:
        axes.set_xticks(list(panel.x_ticks), list(panel.x_ticks.values()))
    elif panel.whole_x:
        axes.locator_params(axis="x", integer=True)
    elif axes.get_xscale() == "linear":
        axes.locator_params(axis="x", nbins=5)  # Long decimals would run together.
