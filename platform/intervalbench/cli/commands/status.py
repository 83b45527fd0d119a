from typing import Annotated

import typer

from intervalbench.cli.notices import warnings_as_notes
from intervalbench.text import one_line


def status(
    target: Annotated[
        str | None,
        typer.Argument(help="A store or, with --address, one job's id.", metavar="STORE|JOB"),
    ] = None,
    address: Annotated[
        str | None, typer.Option(help="Ask this job server about its jobs.", metavar="URL")
    ] = None,
) -> None:
    """Show how far a store's studies, or a cluster's jobs, have got."""
    from intervalbench.study.remote import study_status

    with warnings_as_notes():
        table = study_status(target, address)
    if table.empty:
        typer.echo("There are no jobs." if address else "There are no results yet.")
    elif address:
        typer.echo("\n".join("  ".join(map(one_line, row)) for row in table.to_numpy()))
    else:
        typer.echo(table.to_string(index=False))
