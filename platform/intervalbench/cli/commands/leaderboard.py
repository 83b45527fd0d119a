from enum import StrEnum
from typing import Annotated

import typer

from intervalbench.cli.leaderboard_options import Against
from intervalbench.terminal import note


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
    from intervalbench.analysis.leaderboard.model_comparison import ModelComparison
    from intervalbench.analysis.leaderboard.progress import progress, still_to_run
    from intervalbench.analysis.tables import export
    from intervalbench.cli.printing import print_leaderboard, warn_of_damage
    from intervalbench.store.files import Store
    from intervalbench.store.results import load_plans, load_results

    opened = Store.existing(store)
    scores = load_results(opened)
    comparison = ModelComparison.of(scores, opened, metric, against)
    warn_of_damage(opened)
    fits = progress(scores, load_plans(opened))
    if to_do := int(still_to_run(fits).sum()):
        planned = fits["planned"].sum()
        note(f"The study is unfinished: {to_do:,} of {planned:,} fits have yet to run.")
    if format is Format.table:
        print_leaderboard(comparison, everything)
    else:
        typer.echo(export(comparison.table, format), nl=False)
