from typing import Annotated

import typer


def compact(store: Annotated[str, typer.Argument(help="A results store.")]) -> None:
    """Join a store's small files. Safe to interrupt, and while a study is running."""
    from intervalbench.cli.printing import warn_of_damage
    from intervalbench.store import upkeep
    from intervalbench.store.files import Store

    opened = Store.existing(store)
    typer.echo(f"Joined {upkeep.compact(opened)} files.")
    warn_of_damage(opened)
