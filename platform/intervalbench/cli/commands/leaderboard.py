from enum import StrEnum
from typing import Annotated

import typer

from intervalbench.cli.leaderboard_options import Against
from intervalbench.cli.notices import warnings_as_notes
from intervalbench.errors import InputError


class Format(StrEnum):
    """How the leaderboard is written."""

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
    overall: Annotated[
        bool,
        typer.Option(
            "--overall", help="Show mean ranks, first places and times over all data sets."
        ),
    ] = False,
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.table,
) -> None:
    """Say which model wins on each data set, and how surely, and rank them all."""
    from intervalbench.analysis.leaderboard.model_comparison import compare_models
    from intervalbench.cli.printing import print_leaderboard, print_overall

    if overall and against is not None:
        raise InputError(
            "--overall ranks every model against all the others, so it takes no --against. "
            "Leave out --overall for the differences from one model on each data set."
        )
    with warnings_as_notes():
        comparison = compare_models(store, metric, against)
    if format is not Format.table:
        typer.echo(comparison.export(format, overall), nl=False)
    elif overall:
        print_overall(comparison)
    else:
        print_leaderboard(comparison, everything)
