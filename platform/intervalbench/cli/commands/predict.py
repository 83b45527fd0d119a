from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from intervalbench.cli import table_options as table
from intervalbench.cli.model_options import parse_times
from intervalbench.cli.option_groups import names
from intervalbench.terminal import note

if TYPE_CHECKING:
    import pandas as pd

    from intervalbench.arrays import Floats
    from intervalbench.data.tables import Table
    from intervalbench.store.saved_model import SavedModel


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
    ids: Annotated[
        str | None,
        typer.Option("--id", help="Columns to copy. Default: fit's --group, or id.", metavar="A,B"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A CSV file. Default: standard output.", metavar="FILE")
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
    """Give survival at chosen times, and the median, from a saved model."""
    from intervalbench.analysis.prediction import predict
    from intervalbench.cli.reporting import as_csv, progress_bar
    from intervalbench.cli.saved_tables import new_predictors, table_columns
    from intervalbench.data.tables import read_table
    from intervalbench.outputs import refuse_to_overwrite, write_atomically
    from intervalbench.store.saved_model import read_saved

    refuse_to_overwrite(out, model, file)
    if genotypes:
        from intervalbench.data.genotypes.plink import files_of

        refuse_to_overwrite(out, *files_of(genotypes))
    grid, saved = parse_times(times), read_saved(model)
    rows = read_table(file, table_columns(saved), sheet)
    options = {"missing": missing, "keep": keep, "genotypes": genotypes, "genotype_id": genotype_id}
    X, usable = new_predictors(saved, rows, options)
    labels, starts = _labels(saved, rows, names(ids)), _starts(rows.take(usable), event_free_at)
    with progress_bar("Predicting") as progress:
        answers = predict(saved.model, X[usable], grid, starts, progress)
    note(*rows.notes, *_cautions(saved, grid, answers))
    content = as_csv(
        labels.merge(answers, "left", left_index=True, right_index=True, suffixes=("_given", ""))
    )
    if out is None:
        typer.echo(content, nl=False)
    else:
        write_atomically(out, content)


def _labels(saved: "SavedModel", rows: "Table", asked: list[str]) -> "pd.DataFrame":
    import pandas as pd

    before = saved.about.get("options", {})
    usual = filter(None, [before.get("group"), before.get("genotype_id"), "id"])
    chosen = asked or [name for name in usual if rows.find(name)][:1]
    return pd.DataFrame(
        {rows.name(name): rows.column(name).array for name in chosen}, range(len(rows))
    )


def _starts(rows: "Table", spelt: str | None) -> "Floats | float":
    try:
        return float(spelt or 0)
    except ValueError:
        column = str(spelt)
    starts = rows.numbers(column)
    if (bad := ~((starts >= 0) & (starts < float("inf")))).any():
        raise rows.fault(bad, column, "is not a time", "Put 0 where nothing is known.")
    return starts


def _cautions(saved: "SavedModel", times: list[float], answers: "pd.DataFrame") -> list[str]:
    last, median, flags = saved.model.horizon_, answers["median"], answers["flag"]
    late = ", ".join(f"{time:g}" for time in times if time > last)
    flagged, ranged = flags[flags != ""], "ranges" in saved.model.encoding_
    beyond = median.between(last, float("inf"), inclusive="neither").sum()
    unlikely = median.isna().sum()
    cautions = {
        "Warning: this model's fit did not converge.": not getattr(saved.model, "converged_", True),
        f"Follow-up in training ended at {last:g}: survival at {late} is extrapolated.": late,
        f"Follow-up in training ended at {last:g}: {beyond} median(s) are extrapolated.": beyond,
        f"{unlikely} row(s) are blank: the model gives no chance of lasting so long.": unlikely,
        f"{len(flagged):,} row(s) have a flag, such as this: {flagged.max()}.": len(flagged),
        "This model holds no training ranges. Fit it again to have them checked.": not ranged,
    }
    return [caution for caution, applies in cautions.items() if applies]
