from pathlib import Path
from typing import Annotated

import typer

from intervalbench.cli.model_options import ModelOptions, chosen_model
from intervalbench.cli.table_options import TableOptions
from intervalbench.errors import InputError
from intervalbench.terminal import note


def fit(
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    choice: ModelOptions,
    table: TableOptions,
    out: Annotated[Path, typer.Option(help="The file to save the model in.", metavar="MODEL")],
) -> None:
    """Fit one model to all rows, tuned if you wish, and save it for `predict`."""
    from intervalbench.cli.reporting import print_table, progress_bar
    from intervalbench.cli.saved_tables import describe_training
    from intervalbench.data.encoding import describe_imputed
    from intervalbench.datasets.keywords import dataset_spec
    from intervalbench.fitting.refit import refit
    from intervalbench.outputs import refuse_to_overwrite
    from intervalbench.store.saved_model import is_saved_model, require_savable, save_model

    refuse_to_overwrite(out, file, table.genotypes, table.gwas)
    if out.is_file() and out.stat().st_size and not is_saved_model(out):
        raise InputError(f"'{out}' exists, and is not a saved model. Give another name.")
    configured, options = chosen_model(choice), table.given()
    require_savable(configured.make(choice.seed, "auto", {}))
    cohort, notes, panel = dataset_spec(file, **table.keywords()).training(
        Path(), configured.spec.columns
    )
    note(*notes)
    with progress_bar(f"Fitting {configured.spec.name}") as progress:
        fitted = refit(configured, cohort, choice.seed, progress)
    save_model(fitted, out, describe_training(configured.spec.name, cohort, options, panel))
    if imputed := fitted.encoding_["imputed"]:
        note(describe_imputed(imputed))
    if hasattr(fitted, "summary") and len(summary := fitted.summary()):
        print_table(summary.reset_index(drop=summary.index.name is None))
    if not getattr(fitted, "converged_", True):
        note("Warning: the fit did not converge, so its predictions are not to be trusted.")
    settings = " ".join(repr(fitted).split())
    note(f"Saved {settings}, with {fitted.n_features_in_} predictor(s), to {out}.")
