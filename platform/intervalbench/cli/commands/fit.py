from pathlib import Path
from typing import Annotated

import typer

import intervalbench as ib
from intervalbench.cli.model_options import ModelOptions
from intervalbench.cli.notices import warnings_as_notes
from intervalbench.cli.table_options import TableOptions


def fit(
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    choice: ModelOptions,
    table: TableOptions,
    out: Annotated[Path, typer.Option(help="The file to save the model in.", metavar="MODEL")],
    bootstrap: Annotated[
        int, typer.Option(help="Refit to N samples of people, for `predict`'s limits.", metavar="N")
    ] = 0,
    details: Annotated[
        Path | None,
        typer.Option(
            help="A folder for the tables, and plots of splines and hazards.", metavar="DIR"
        ),
    ] = None,
    time_unit: Annotated[
        str | None,
        typer.Option(help="The unit of time, such as years, for the plots.", metavar="UNIT"),
    ] = None,
) -> None:
    """Fit one model to all rows, tuned if you wish, and save it for `predict`."""
    with warnings_as_notes():
        keywords = choice.keywords() | table.keywords()
        fitted = ib.fit(
            file, bootstrap=bootstrap, out=out, details=details, time_unit=time_unit, **keywords
        )
    print(fitted)
