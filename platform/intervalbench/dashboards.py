"""`dashboard`: a store's leaderboards as a web page, which is served or written to a file."""

import os
import threading
from html import escape
from pathlib import Path
from typing import Self, overload

from intervalbench.errors import InputError
from intervalbench.outputs import refuse_to_overwrite, write_atomically
from intervalbench.store.files import Store
from intervalbench_dashboards.content import content
from intervalbench_dashboards.page import page
from intervalbench_dashboards.server import DashboardServer

Place = str | os.PathLike[str]


class Dashboard:
    """A page that is served in the background until it is closed, or until Python exits.

    A notebook shows it as a link. Leaving a ``with`` block closes it.

    Attributes
    ----------
    url : str
        The address to open in a browser on this machine.
    """

    def __init__(self, server: DashboardServer) -> None:
        self.url, self._server, self._closed = server.url, server, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()

    def wait(self) -> None:
        """Block until Ctrl-C, or until another thread closes the dashboard."""
        # Windows delivers Ctrl-C only between waits.
        while not self._closed.wait(1):
            pass

    def close(self) -> None:
        """Stop serving, and free the port."""
        self._server.shutdown()
        self._server.server_close()
        self._closed.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"The dashboard {'was' if self._closed.is_set() else 'is'} served at {self.url}"

    def _repr_html_(self) -> str:
        return f'<a href="{escape(self.url)}" target="_blank">{escape(repr(self))}</a>'


@overload
def dashboard(
    store: Place,
    out: None = None,
    *,
    metric: str = ...,
    against: str | None = ...,
    dataset: str | None = ...,
    port: int = ...,
) -> Dashboard: ...
@overload
def dashboard(
    store: Place,
    out: Place,
    *,
    metric: str = ...,
    against: str | None = ...,
    dataset: str | None = ...,
    port: int = ...,
) -> Path: ...
def dashboard(
    store: Place,
    out: Place | None = None,
    *,
    metric: str = "nll",
    against: str | None = None,
    dataset: str | None = None,
    port: int = 0,
) -> Dashboard | Path:
    """Show which model wins, and how surely, in a web page, as the ``dashboard`` command does.

    Parameters
    ----------
    store : str or path
        The results store: a folder or a URI. Its study may still be running.
    out : str or path, default=None
        An ``.html`` file to write, which opens offline. By default the page is served instead, to
        this machine only, and it follows the store as that changes.
    metric : str, default="nll"
        The metric that decides the winners.
    against : str, default=None
        The label of the model that the others are compared with. By default it is the yardstick,
        ``no-predictors``. The reader can choose another in the page.
    dataset : str, default=None
        Show only the data sets whose names match this pattern, such as ``"s4*"``.
    port : int, default=0
        The port to serve on. 0 takes any free port.

    Returns
    -------
    Dashboard or pathlib.Path
        The running server, which has a ``url`` and a ``close`` method, or the file ``out``.

    Examples
    --------
    >>> import intervalbench as ib
    >>> ib.dashboard("results", out="report.html")  # doctest: +SKIP
    PosixPath('report.html')
    >>> with ib.dashboard("results", port=8050) as served:  # doctest: +SKIP
    ...     served.url
    'http://127.0.0.1:8050/'
    """
    opened = Store.existing(os.fspath(store))
    shown: Dashboard | Path
    if out is None:
        if port not in range(2**16):
            raise InputError(f"port must be a whole number from 0 to 65535, not {port!r}.")
        shown = Dashboard(DashboardServer(opened, port, metric, dataset, against))
    else:
        shown = Path(out)
        if shown.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"`out` (--out) must name an .html file, not '{out}'.")
        refuse_to_overwrite(shown)
        write_atomically(shown, page(content(opened, metric, dataset, against)))
    opened.warn_of_damage()
    return shown
