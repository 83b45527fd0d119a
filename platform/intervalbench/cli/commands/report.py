from pathlib import Path
from typing import Annotated

import typer

import intervalbench as ib
from intervalbench.cli.model_options import ModelOptions, parse_times
from intervalbench.cli.notices import warnings_as_notes
from intervalbench.cli.table_options import TableOptions
from intervalbench.errors import InputError


def report(
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    choice: ModelOptions,
    table: TableOptions,
    out: Annotated[
        Path, typer.Option(help="The page. Its files go to NAME_files.", metavar="NAME.html")
    ] = Path("report.html"),
    times: Annotated[
        str | None, typer.Option(help="When to judge the risks. Default: three.", metavar="2,5")
    ] = None,
    folds: Annotated[int, typer.Option(help="Cross-validation folds.", min=2)] = 5,
    n_groups: Annotated[int, typer.Option(help="Risk groups for calibration.", min=1)] = 5,
    time_unit: Annotated[
        str | None, typer.Option(help="The unit of the times, such as years.", metavar="UNIT")
    ] = None,
    outcome: Annotated[str, typer.Option(help="What to call the event.", metavar="TEXT")] = "onset",
    label: Annotated[
        list[str] | None,
        typer.Option(help="What to call a predictor. May be repeated.", metavar="COLUMN=TEXT"),
    ] = None,
    title: Annotated[str | None, typer.Option(help="The page's heading.", metavar="TEXT")] = None,
) -> None:
    """Write up a model for a paper: one offline page, and its tables and figures as files."""
    if bare := [each for each in label or () if "=" not in each]:
        raise InputError(f"--label takes COLUMN=TEXT, such as 'age=Age (years)', not '{bare[0]}'.")
    with warnings_as_notes():
        written = ib.report(
            file,
            out=out,
            times=parse_times(times) or None,
            folds=folds,
            n_groups=n_groups,
            time_unit=time_unit,
            outcome=outcome,
            labels=dict(each.split("=", 1) for each in label or ()),
            title=title,
            **choice.keywords(),
            **table.keywords(),
        )
    print(written)
