"""Charts as Plotly figures, in the plain JSON that plotly.js reads."""

from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from intervalbench.analysis.plain import numbers
from intervalbench.charts import AnyMark, Band, Bars, Chart, Line, Ratios

DASHES = {"solid": "solid", "dashed": "dash", "dotted": "dot"}


def to_plotly(chart: Chart) -> list[dict[str, Any]]:
    """Turn a figure into Plotly's JSON, for a web page.

    Parameters
    ----------
    chart : Chart
        One of a result's ``charts()``, or the value of a function such as `calibration_chart`.

    Returns
    -------
    list of dict
        A ``{"data": ..., "layout": ...}`` for each panel, so that a page can arrange them freely.

    Examples
    --------
    >>> from intervalbench.charts import Panel
    >>> (figure,) = to_plotly(Chart([Panel([Line([0, 1], [1.0, 0.7])], "Time", "Survival")]))
    >>> figure["data"][0]["y"]
    [1.0, 0.7]
    """
    figures = []
    for panel in chart.panels:
        traces = [_trace(mark, chart.colour_of(mark)) for mark in panel.marks]
        # A line makes a clearer legend entry than the band around it.
        marks = sorted(panel.marks, key=lambda mark: not isinstance(mark, Band))
        listed = {mark.name: mark for mark in marks if mark.name}
        for mark, trace in zip(panel.marks, traces, strict=True):
            name = _text(mark.name)
            trace.update(name=name, legendgroup=name, showlegend=listed.get(mark.name) is mark)
        layout = {
            "title": {"text": _text(panel.title)},
            "xaxis": _axis(panel.x_title, panel.x_range),
            "yaxis": _axis(panel.y_title, panel.y_range),
        }
        if panel.log_y:
            layout["yaxis"]["type"] = "log"
        if panel.whole_x:
            layout["xaxis"]["tickformat"] = "d"
        if panel.x_ticks:
            labels = [_text(label).replace("\n", "<br>") for label in panel.x_ticks.values()]
            layout["xaxis"].update(tickvals=list(panel.x_ticks), ticktext=labels)
        if any(isinstance(mark, Bars) for mark in panel.marks):
            layout["yaxis"].update(type="category", autorange="reversed")
        if any(isinstance(mark, Ratios) for mark in panel.marks):
            layout["xaxis"]["type"] = "log"
        figures.append({"data": traces, "layout": layout})
    return figures


def _trace(mark: AnyMark, colour: str) -> dict[str, Any]:
    if isinstance(mark, Bars):
        labels = [_text(label) for label in mark.labels]
        bars = {"type": "bar", "orientation": "h", "x": numbers(mark.values), "y": labels}
        if isinstance(mark, Ratios):
            bars |= {"type": "scatter", "mode": "markers"}
        return bars | {"marker": {"color": colour}, "error_x": _errors(mark.values, mark)}
    if isinstance(mark, Band):
        x, low, high = (np.asarray(side, dtype=float) for side in (mark.x, mark.low, mark.high))
        known = np.isfinite(x + low + high)
        return {
            "type": "scatter",
            "mode": "none",
            "x": numbers(np.append(x[known], x[known][::-1])),
            "y": numbers(np.append(low[known], high[known][::-1])),
            "fill": "toself",
            "fillcolor": colour,
            "opacity": mark.opacity,
            "hoverinfo": "skip",
        }
    trace = {"type": "scatter", "x": numbers(mark.x), "y": numbers(mark.y)}
    if isinstance(mark, Line):
        mode = "lines+markers" if mark.markers else "lines"
        return trace | {"mode": mode, "line": {"color": colour, "dash": DASHES[mark.dash]}}
    errors = _errors(mark.y, mark) | {"color": colour}
    return trace | {"mode": "markers", "marker": {"color": colour}, "error_y": errors}


def _errors(centre: ArrayLike, mark: Any) -> dict[str, Any]:
    if mark.low is None:
        return {"visible": False}
    above, below = np.subtract(mark.high, centre), np.subtract(centre, mark.low)
    return {"array": numbers(above), "arrayminus": numbers(below), "width": 0}


def _axis(title: str, limits: tuple[float, float] | None) -> dict[str, Any]:
    return {"title": {"text": _text(title)}} | ({"range": numbers(limits)} if limits else {})


def _text(text: str) -> str:
    """Plotly reads some HTML tags, and decodes these entities."""
    return escape(text, quote=False)
