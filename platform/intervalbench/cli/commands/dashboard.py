from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import intervalbench as ib
from intervalbench.cli.leaderboard_options import Against
from intervalbench.cli.notices import warnings_as_notes


def dashboard(
    store: Annotated[str, typer.Argument(help="The results store: a folder or a URI.")],
    out: Annotated[
        Path | None, typer.Option(help="Write one HTML file that opens offline, and don't serve.")
    ] = None,
    metric: Annotated[str, typer.Option(help="The metric that decides the winners.")] = "nll",
    against: Against = None,
    dataset: Annotated[
        str | None, typer.Option(help="Only the data sets whose names match, such as 's4*'.")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to serve on. 0 takes any free one.")
    ] = 0,
) -> None:
    """Show which model wins, and how surely, in a page that follows a running study."""
    with warnings_as_notes():
        shown = ib.dashboard(store, out, metric=metric, against=against, dataset=dataset, port=port)
    if isinstance(shown, Path):
        typer.echo(f"Wrote {shown}")
        return
    with shown, suppress(KeyboardInterrupt):
        typer.echo(f"Serving the dashboard at {shown.url} (Ctrl-C to stop)")
        shown.wait()
