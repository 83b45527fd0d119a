from pathlib import Path
from typing import Annotated

import typer

from intervalbench.cli import model_options as choice
from intervalbench.cli import table_options as table
from intervalbench.errors import InputError


def fit(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    out: Annotated[Path, typer.Option(help="The file to save the model in.", metavar="MODEL")],
    model: choice.Model = None,
    winner: choice.Winner = None,
    dataset: choice.DatasetName = None,
    metric: choice.Metric = "nll",
    param: choice.Param = None,
    columns: choice.Columns = None,
    trials: choice.Trials = None,
    seed: choice.Seed = 0,
    left: table.Left = None,
    right: table.Right = None,
    entry: table.Entry = None,
    group: table.Group = None,
    drop: table.Drop = None,
    keep: table.Keep = None,
    categorical: table.Categorical = None,
    missing: table.Missing = None,
    no_event: table.NoEvent = None,
    sheet: table.Sheet = None,
    genotypes: table.Genotypes = None,
    genotype_id: table.GenotypeId = None,
    gwas: table.Gwas = None,
    threshold: table.Threshold = None,
) -> None:
    """Fit one model to all rows, tuned if you wish, and save it for `predict`."""
    from intervalbench.cli.reporting import note, print_table, progress_bar
    from intervalbench.cli.saved_tables import describe_training
    from intervalbench.outputs import refuse_to_overwrite
    from intervalbench.store.saved_model import is_saved_model, require_savable, save_model
    from intervalbench.study.refit import refit

    refuse_to_overwrite(out, file, genotypes, gwas)
    if out.is_file() and out.stat().st_size and not is_saved_model(out):
        raise InputError(f"'{out}' exists, and is not a saved model. Give another name.")
    entrant, options = choice.chosen_model(context.params), choice.table_options(context.params)
    require_savable(entrant.make(seed, "auto", {}))
    cohort, notes, panel = table.dataset_spec(file, **options).training(
        Path(), entrant.spec.columns
    )
    table.print_notes(notes)
    with progress_bar(f"Fitting {entrant.spec.name}") as progress:
        fitted = refit(entrant, cohort, seed, progress)
    save_model(fitted, out, describe_training(entrant.spec.name, cohort, options, panel))
    if hasattr(fitted, "summary") and len(summary := fitted.summary()):
        print_table(summary.reset_index(drop=summary.index.name is None))
    if not getattr(fitted, "converged_", True):
        note("Warning: the fit did not converge, so its predictions are not to be trusted.")
    settings = " ".join(repr(fitted).split())
    note(f"Saved {settings}, with {fitted.n_features_in_} predictor(s), to {out}.")
