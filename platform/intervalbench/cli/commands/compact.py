from typing import Annotated

import typer

from intervalbench.cli.notices import warnings_as_notes


def compact(store: Annotated[str, typer.Argument(help="A results store.")]) -> None:
    """Join a store's small files. Safe to interrupt, and while a study is running."""
    from intervalbench.store.upkeep import compact_store

    with warnings_as_notes():
        typer.echo(f"Joined {compact_store(store)} files.")
