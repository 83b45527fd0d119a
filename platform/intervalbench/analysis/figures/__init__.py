"""Each plot is described once, as a `Chart`: `save_chart` prints it, and `to_plotly` shows it."""

from intervalbench.analysis.figures.chart import PALETTE, Band, Bars, Chart, Line, Panel, Points
from intervalbench.analysis.figures.files import save_chart
from intervalbench.analysis.figures.web import to_plotly

__all__ = [
    "PALETTE",
    "Band",
    "Bars",
    "Chart",
    "Line",
    "Panel",
    "Points",
    "save_chart",
    "to_plotly",
]
