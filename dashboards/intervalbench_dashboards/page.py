"""The page as one self-contained HTML document."""

import gzip
import json
from base64 import b64encode
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from intervalbench_dashboards.templating import render

STATIC = Path(__file__).with_name("static")
VIEWS = (
    "overview",
    "leaderboard",
    "comparison",
    "trends",
    "search",
    "curves",
    "landmarks",
    "scaling",
)
SCRIPTS = (
    "elements",
    "patch",
    "address",
    "study",
    "remarks",
    "charts",
    "saving",
    "exports",
    *(f"views/{name}" for name in (*VIEWS, "settings", "overall", "stack")),
    "controls",
    "app",
)
"""The scripts that are joined, in this order, into the page's one JavaScript module."""


def page(content: dict[str, Any], revision: str | None = None) -> str:
    """The whole page as HTML.

    With a ``revision``, the page polls its server for newer content. Without one, it makes no
    request.
    """
    return render(
        "page.html",
        views=VIEWS,
        revision=revision,
        overview=content["overview"],
        content=b64encode(packed(content)).decode(),
        plotly=_plotly(),
        style=(STATIC / "style.css").read_text("utf-8"),
        script="\n".join((STATIC / f"{name}.js").read_text("utf-8") for name in SCRIPTS),
    )


def packed(content: dict[str, Any]) -> bytes:
    """The content as gzipped JSON."""
    return _compressed(json.dumps(content, separators=(",", ":"), allow_nan=False).encode())


@cache
def _plotly() -> str:
    """The plotly package's copy of plotly.js, found without the cost of importing it."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    script = Path(spec.origin).parent / "package_data" / "plotly.min.js"
    return b64encode(_compressed(script.read_bytes())).decode()


def _compressed(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=4, mtime=0)
