"""Serves the page on loopback, and fresh content to it whenever the store changes."""

import re
import threading
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from intervalbench.errors import InputError
from intervalbench.store.files import Store
from intervalbench_dashboards.content import content
from intervalbench_dashboards.page import packed, page

LOOPBACK = "127.0.0.1"
# Any port is allowed, for SSH tunnels. Any other host name means that a web site has pointed its
# own name at this machine (DNS rebinding), so it is refused.
OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)


class DashboardServer(ThreadingHTTPServer):
    """An HTTP server for one store's dashboard. Port 0 means any free port."""

    def __init__(
        self,
        store: Store,
        port: int = 0,
        metric: str = "nll",
        pattern: str | None = None,
        against: str | None = None,
    ) -> None:
        self.store, self._read = store, partial(content, store, metric, pattern, against)
        self._lock = threading.Lock()
        self._latest: tuple[str, dict[str, Any]] = ("", {})
        self.latest()
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise InputError(f"Can't serve on port {port}: {error.strerror}.") from None

    @property
    def url(self) -> str:
        """The address to open in a browser."""
        return f"http://{LOOPBACK}:{self.server_port}/"

    def latest(self) -> tuple[str, dict[str, Any]]:
        """The store's revision and its content, which is rebuilt only when that has changed."""
        with self._lock:
            if (revision := f'"{self.store.revision()}"') != self._latest[0]:
                self._latest = revision, self._read()
            return self._latest


class _Handler(BaseHTTPRequestHandler):
    server: DashboardServer

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if not OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self._reply(HTTPStatus.FORBIDDEN, f"Open the dashboard at {self.server.url}".encode())
        elif path not in ("/", "/content"):
            self._reply(HTTPStatus.NOT_FOUND, b"There is no such page.")
        else:
            self._reply_from_store(path)

    def _reply_from_store(self, path: str) -> None:
        try:
            revision, latest = self.server.latest()
        except (InputError, OSError) as error:
            self._reply(HTTPStatus.SERVICE_UNAVAILABLE, str(error).encode())
            return
        if path == "/":
            self._reply(HTTPStatus.OK, page(latest, revision).encode(), "text/html; charset=utf-8")
        elif self.headers.get("If-None-Match") == revision:
            self._reply(HTTPStatus.NOT_MODIFIED, b"", revision=revision)
        else:
            self._reply(HTTPStatus.OK, packed(latest), "application/gzip", revision)

    def _reply(
        self,
        status: HTTPStatus,
        body: bytes,
        kind: str = "text/plain; charset=utf-8",
        revision: str | None = None,
    ) -> None:
        with suppress(ConnectionError):  # The browser's tab may have been closed.
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            if revision:
                self.send_header("ETag", revision)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the page's polling out of the terminal."""
