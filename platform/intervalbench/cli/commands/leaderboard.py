from enum import StrEnum
from typing import Annotated

import typer


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    latex = "latex"


def leaderboard(
    store: Annotated[str, typer.Argument(help="The results store: a folder or a URI.")],
    metric: Annotated[str, typer.Option(help="The metric to rank by.")] = "nll",
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.table,
) -> None:
    """Rank the models on each data set: mean (SD) of each metric, time and failures."""
    from intervalbench.analysis.leaderboard import leaderboard
    from intervalbench.analysis.tables import export
    from intervalbench.cli.printing import print_leaderboard, warn_of_damage
    from intervalbench.store.files import Store
    from intervalbench.store.results import load_results

    opened = Store.existing(store)
    scores = load_results(opened)
    warn_of_damage(opened)
    if format is Format.table:
        print_leaderboard(scores, metric)
    else:
        typer.echo(export(leaderboard(scores, metric), format), nl=False)
