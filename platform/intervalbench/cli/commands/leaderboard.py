from enum import StrEnum
from typing import Annotated

import typer

from intervalbench.cli.leaderboard_options import Against


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    latex = "latex"


def leaderboard(
    store: Annotated[str, typer.Argument(help="The results store: a folder or a URI.")],
    metric: Annotated[str, typer.Option(help="The metric to rank by.")] = "nll",
    against: Against = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Show every metric and model, as the exports do.")
    ] = False,
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.table,
) -> None:
    """Say which model wins on each data set, and how surely, and rank them all."""
    from intervalbench.analysis.model_comparison import compare_models
    from intervalbench.analysis.tables import export
    from intervalbench.cli.printing import print_leaderboard, warn_of_damage
    from intervalbench.store.files import Store

    opened = Store.existing(store)
    comparison = compare_models(opened, metric, against)
    warn_of_damage(opened)
    if format is Format.table:
        print_leaderboard(comparison, everything)
    else:
        typer.echo(export(comparison.table, format), nl=False)
