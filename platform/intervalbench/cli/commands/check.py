from pathlib import Path
from typing import Annotated

import typer

import intervalbench as ib
from intervalbench.cli.model_options import ModelOptions, Saved, parse_times
from intervalbench.cli.notices import warnings_as_notes
from intervalbench.cli.table_options import TableOptions


def check(
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    choice: ModelOptions,
    table: TableOptions,
    times: Annotated[
        str | None,
        typer.Option(
            help="Times at which to judge the risks. Default: three, across follow-up.",
            metavar="2,5",
        ),
    ] = None,
    n_groups: Annotated[
        int, typer.Option(help="How many risk groups calibration uses.", min=1)
    ] = 5,
    repeats: Annotated[
        int,
        typer.Option(
            help="Shuffles of each predictor for its importance. 0 skips it.", min=0, max=1000
        ),
    ] = 5,
    folds: Annotated[int, typer.Option(help="Cross-validation folds.", min=2)] = 5,
    out: Annotated[
        Path, typer.Option(help="The folder for tables and figures.", metavar="DIR")
    ] = Path("checks"),
    saved: Saved = None,
) -> None:
    """Check a model on held-out people: Brier score, AUC, calibration and importance."""
    with warnings_as_notes():
        found = ib.check(
            file,
            times=parse_times(times) or None,
            folds=folds,
            n_groups=n_groups,
            repeats=repeats,
            saved=saved,
            out=out,
            **choice.keywords(),
            **table.keywords(),
        )
    print(found)
