from pathlib import Path
from typing import Annotated

import typer

import intervalbench as ib
from intervalbench.cli.model_options import ModelOptions, parse_times
from intervalbench.cli.notices import warnings_as_notes
from intervalbench.cli.table_options import TableOptions


def landmarks(
    file: Annotated[Path, typer.Argument(help="From `prepare --landmarks`.", metavar="TABLE")],
    choice: ModelOptions,
    table: TableOptions,
    times: Annotated[
        str | None, typer.Option(help="How far ahead of each visit to judge.", metavar="2,5")
    ] = None,
    bands: Annotated[
        str | None, typer.Option(help="Landmarks that end a band. Default: round.", metavar="4,8")
    ] = None,
    folds: Annotated[int, typer.Option(help="Cross-validation folds.", min=2)] = 5,
    out: Annotated[Path, typer.Option(help="For tables and figures.", metavar="DIR")] = Path(
        "landmarks"
    ),
) -> None:
    """Score a model by landmark, against the same model on first-visit values."""
    with warnings_as_notes():
        found = ib.check_landmarks(
            file,
            times=parse_times(times) or None,
            bands=parse_times(bands, "--bands") or None,
            folds=folds,
            out=out,
            **choice.keywords(),
            **table.keywords(),
        )
    print(found)
