from pathlib import Path
from typing import Annotated

import typer

import intervalbench as ib
from intervalbench.cli import table_options as table
from intervalbench.cli.model_options import parse_times
from intervalbench.cli.notices import warnings_as_notes
from intervalbench.cli.option_groups import names
from intervalbench.outputs import refuse_to_overwrite, write_atomically


def predict(
    model: Annotated[Path, typer.Argument(help="A file from `fit`.", metavar="MODEL")],
    file: Annotated[Path, typer.Argument(help="The people to predict for.", metavar="TABLE")],
    times: Annotated[
        str | None, typer.Option(help="When to give survival.", metavar="1,2,5")
    ] = None,
    event_free_at: Annotated[
        str | None,
        typer.Option(help="Given no event by this time, or each row's.", metavar="TIME|COLUMN"),
    ] = None,
    limits: Annotated[bool, typer.Option(help="Give 95% limits, if the model has them.")] = True,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each predictor's share of the log hazard.")
    ] = False,
    ids: Annotated[
        str | None,
        typer.Option("--id", help="Columns to copy. Default: fit's --group, or id.", metavar="A,B"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A CSV file. Default: standard output.", metavar="FILE")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the first rows, as PDF, SVG or PNG.", metavar="FILE")
    ] = None,
    details: Annotated[
        Path | None,
        typer.Option(help="A folder for the shares and effect curves, with plots.", metavar="DIR"),
    ] = None,
    time_unit: Annotated[
        str | None, typer.Option(help="The unit to show in plots, such as years.", metavar="UNIT")
    ] = None,
    missing: table.Missing = None,
    keep: Annotated[
        str | None,
        typer.Option(help="Predictors whose far-out values are real.", metavar="A,B"),
    ] = None,
    sheet: table.Sheet = None,
    genotypes: table.Genotypes = None,
    genotype_id: table.GenotypeId = None,
) -> None:
    """Give survival or absolute risk at chosen times, and the median, with their limits."""
    from intervalbench.results import Notes, as_csv

    refuse_to_overwrite(out, model, file)
    if genotypes:
        from intervalbench.data.genotypes.files import files_of

        refuse_to_overwrite(out, *files_of(genotypes))
    with warnings_as_notes(), Notes(quiet=False).progress("Predicting") as progress:
        answers = ib.predict(
            model,
            file,
            parse_times(times),
            _number_or_column(event_free_at or "0"),
            progress,
            limits=limits,
            explain=explain,
            ids=names(ids) or None,
            missing=table.missing_codes(missing),
            keep=names(keep),
            sheet=sheet,
            genotypes=genotypes,
            genotype_id=genotype_id,
            plot=plot,
            details=details,
            time_unit=time_unit,
        )
    if out is None:
        typer.echo(as_csv(answers), nl=False)
    else:
        write_atomically(out, as_csv(answers))


def _number_or_column(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
