from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from intervalbench.errors import InputError


def dashboard(
    store: Annotated[str, typer.Argument(help="The results store: a folder or a URI.")],
    out: Annotated[
        Path | None, typer.Option(help="Write one HTML file that opens offline, and don't serve.")
    ] = None,
    metric: Annotated[str, typer.Option(help="The metric that decides the winners.")] = "nll",
    dataset: Annotated[
        str | None, typer.Option(help="Only the data sets whose names match, such as 's4*'.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
) -> None:
    """Show which model wins, and how surely, in a page that follows a running study."""
    from intervalbench.cli.notices import warnings_as_notes
    from intervalbench.outputs import refuse_to_overwrite, write_atomically
    from intervalbench.store.files import Store
    from intervalbench_dashboards.content import content
    from intervalbench_dashboards.page import page
    from intervalbench_dashboards.server import DashboardServer

    opened = Store.existing(store)
    if out is not None:
        if out.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--out must name an .html file, not '{out}'.")
        refuse_to_overwrite(out)
        write_atomically(out, page(content(opened, metric, dataset)))
        with warnings_as_notes():
            opened.warn_of_damage()
        typer.echo(f"Wrote {out}")
        return
    with DashboardServer(opened, port, metric, dataset) as server, suppress(KeyboardInterrupt):
        with warnings_as_notes():
            opened.warn_of_damage()
        typer.echo(f"Serving the dashboard at {server.url} (Ctrl-C to stop)")
        server.serve_forever()
