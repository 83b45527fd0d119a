from typing import Annotated

import typer


def merge(
    stores: Annotated[list[str], typer.Argument(help="The stores to read.")],
    into: Annotated[str, typer.Option(help="The store to add them to.", metavar="DIR")],
) -> None:
    """Add the results of some stores to another. A result that both have counts once."""
    from intervalbench.cli.printing import warn_of_damage
    from intervalbench.store import upkeep
    from intervalbench.store.files import Store
    from intervalbench.store.results import load_results

    target = Store(into)
    for source in [Store.existing(store) for store in stores]:
        upkeep.merge(source, target)
        warn_of_damage(source)
    typer.echo(f"{into} now has {len(load_results(target))} scores.")
