from pathlib import Path
from typing import Annotated, Any

import typer

import intervalbench as ib
from intervalbench.cli.notices import warnings_as_notes
from intervalbench.cli.option_groups import names
from intervalbench.cli.table_options import TableOptions
from intervalbench.errors import InputError


def _names(text: str) -> Any:
    return typer.Option(help=text, metavar="A,B")


def select(
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    table: TableOptions,
    k: Annotated[int, typer.Option(help="The most measures to add.", min=1)] = 18,
    pool: Annotated[
        int, typer.Option(help="Choose among this many measures that fit best alone.", min=1)
    ] = 30,
    positive: Annotated[str, _names("Measures whose higher values should raise the hazard.")] = "",
    negative: Annotated[str, _names("Measures whose higher values should lower it.")] = "",
    demote: Annotated[str, _names("Measures to rank last.")] = "",
    models: Annotated[
        str, _names("Models to score, such as cox-i,rf-r. The first chooses K.")
    ] = "cox-i",
    metric: Annotated[
        str | None,
        typer.Option(help="The metric that chooses K. Default: nll, or ibs with --protocol paper."),
    ] = None,
    protocol: Annotated[
        str,
        typer.Option(help="nested selects inside each split, and paper selects once on all rows."),
    ] = "nested",
    splits: Annotated[
        int | None,
        typer.Option(
            help="How many random splits. Default: 100, or 2000 with --protocol paper.", min=1
        ),
    ] = None,
    test_fraction: Annotated[
        float, typer.Option(help="The share of people that each split holds out.")
    ] = 0.1,
    seed: Annotated[int, typer.Option(help="Seeds the splits.", min=0)] = 0,
    workers: Annotated[
        int | None, typer.Option(help="How many processes. Default: one for each core.", min=1)
    ] = None,
    out: Annotated[
        Path, typer.Option(help="The folder for tables and figures.", metavar="DIR")
    ] = Path("selection"),
) -> None:
    """Choose a few measures by forward selection, and how many by cross-validation."""
    if both := set(names(positive)) & set(names(negative)):
        raise InputError(f"'{min(both)}' is in both --positive and --negative.")
    with warnings_as_notes():
        chosen = ib.select(
            file,
            k=k,
            pool=pool,
            signs=dict.fromkeys(names(positive), 1) | dict.fromkeys(names(negative), -1),
            demote=names(demote),
            models=names(models),
            metric=metric,
            protocol=protocol,
            splits=splits,
            test_fraction=test_fraction,
            seed=seed,
            workers=workers,
            out=out,
            **table.keywords(),
        )
    print(chosen)
