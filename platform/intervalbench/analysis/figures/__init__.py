"""The figures of the analyses. `save_chart` writes one to a file, and `to_plotly` to a page."""

from pathlib import Path

from intervalbench.analysis.figures.web import to_plotly
from intervalbench.charts import Chart
from intervalbench.charts.drawing import as_bytes
from intervalbench.outputs import write_atomically

__all__ = ["save_chart", "to_plotly"]


def save_chart(chart: Chart, path: str | Path) -> None:
    """Write a figure for a manuscript, one or two journal columns wide.

    Parameters
    ----------
    chart : Chart
        One of a result's ``charts()``, or the value of a function such as `calibration_chart`.
    path : str or path
        The file to write. Its suffix must be ``.pdf``, ``.svg`` or ``.png``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from intervalbench.charts import Chart, Line, Panel
    >>> chart = Chart([Panel([Line([0, 1, 2], [1.0, 0.7, 0.2])], "Time", "Survival")])
    >>> with TemporaryDirectory() as folder:
    ...     save_chart(chart, Path(folder, "curve.pdf"))
    ...     Path(folder, "curve.pdf").read_bytes()[:4]
    b'%PDF'
    """
    write_atomically(Path(path), as_bytes(chart, Path(path).suffix.lower().lstrip(".")))
