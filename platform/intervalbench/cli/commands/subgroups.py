from pathlib import Path
from typing import Annotated

import typer

import intervalbench as ib
from intervalbench.cli.model_options import ModelOptions, Saved
from intervalbench.cli.notices import warnings_as_notes
from intervalbench.cli.table_options import TableOptions


def subgroups(
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    choice: ModelOptions,
    table: TableOptions,
    time: Annotated[float, typer.Option(help="Group by the cumulative hazard at this time.")],
    n_groups: Annotated[
        int | None,
        typer.Option(help="How many groups. Default: one for each peak in the risks.", min=1),
    ] = None,
    test_fraction: Annotated[
        float, typer.Option(help="The share of people who are held out and grouped.")
    ] = 0.5,
    out: Annotated[
        Path, typer.Option(help="The folder for tables and figures.", metavar="DIR")
    ] = Path("subgroups"),
    saved: Saved = None,
) -> None:
    """Find risk groups among held-out people, test them, and say how they differ."""
    with warnings_as_notes():
        found = ib.subgroups(
            file,
            time=time,
            n_groups=n_groups,
            test_fraction=test_fraction,
            saved=saved,
            out=out,
            **choice.keywords(),
            **table.keywords(),
        )
    print(found)
