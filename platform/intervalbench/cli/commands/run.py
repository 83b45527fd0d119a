from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intervalbench.cli import study_options as study
from intervalbench.cli import table_options as table
from intervalbench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from intervalbench.study.spec import StudySpec

DEFAULT_MODELS = ["turnbull", "cox-i", "alasso", "rf-r", "icoden"]


def run(
    file: Annotated[
        Path, typer.Argument(help="A study file (.yaml), or a table.", metavar="STUDY|TABLE")
    ],
    store: study.StoreOption = "results",
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Check the study, count its fits and estimate its time."),
    ] = False,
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
    folds: Annotated[
        int | None,
        typer.Option(help="Cross-validation folds. Default: 5.", rich_help_panel="Table"),
    ] = None,
    genotypes: table.Genotypes = None,
    genotype_id: table.GenotypeId = None,
    gwas: table.Gwas = None,
    threshold: table.Threshold = None,
    models: study.Models = None,
    trials: study.Trials = None,
    replicates: study.Replicates = None,
    seed: study.Seed = None,
    timeout: study.Timeout = None,
    workers: study.Workers = None,
    gpus_per_trial: study.GpusPerTrial = None,
    address: study.ClusterAddress = None,
) -> None:
    """Tune, fit and score models, store the results, and print the leaderboard."""
    from intervalbench.cli.printing import print_leaderboard
    from intervalbench.study.dry_run import describe
    from intervalbench.study.plan import make_plan
    from intervalbench.study.run import amended, run_plan

    options = {
        **{"left": left, "right": right, "entry": entry, "group": group, "drop": drop},
        **{"keep": keep, "categorical": categorical, "missing": missing, "no_event": no_event},
        **{"genotypes": genotypes, "genotype_id": genotype_id, "gwas": gwas},
        **{"threshold": threshold, "sheet": sheet, "folds": folds},
    }
    spec, folder = _study(file, options, study.names(models))
    spec = amended(
        spec, replicates=replicates, seed=seed, timeout=timeout, gpus_per_trial=gpus_per_trial
    )
    plan = make_plan(spec, folder, trials, dry_run)
    if dry_run:
        print(describe(plan, store, workers))
        return
    results = run_plan(plan, store, workers, address)
    print_leaderboard(results)
    _exit_if_any_failed(results)


def _study(file: Path, options: dict[str, Any], models: list[str]) -> tuple["StudySpec", Path]:
    """The study, and the folder that its paths start from."""
    from intervalbench.study.run import amended
    from intervalbench.study.study_file import read_study, validate_study

    if file.suffix.lower() in (".yaml", ".yml"):
        for name in (name for name, value in options.items() if value is not None):
            option = name.replace("_", "-")
            raise InputError(f"--{option} describes a table. With a study file, say it there.")
        return amended(read_study(file), models=models), file.parent
    folds = options.pop("folds")
    dataset = table.dataset_spec(file, split=None if folds is None else {"folds": folds}, **options)
    content = {"name": file.stem, "datasets": [dataset], "models": models or DEFAULT_MODELS}
    return validate_study(content), Path()


def _exit_if_any_failed(results: "pd.DataFrame") -> None:
    from intervalbench.store.schema import SETTLED

    if failed := int((~results["status"].isin(SETTLED)).sum()):
        typer.echo(
            f"{failed} of {len(results)} fits failed or timed out. Run again to retry only those.",
            err=True,
        )
        raise typer.Exit(1)
