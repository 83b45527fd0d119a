from typing import Annotated

import typer

from intervalbench.cli.notices import warnings_as_notes


def merge(
    stores: Annotated[list[str], typer.Argument(help="The stores to read.")],
    into: Annotated[str, typer.Option(help="The store to add them to.", metavar="DIR")],
) -> None:
    """Add the results of some stores to another. A result that both have counts once."""
    from intervalbench.store.upkeep import merge_stores

    with warnings_as_notes():
        typer.echo(f"{into} now has {merge_stores(stores, into)} scores.")
