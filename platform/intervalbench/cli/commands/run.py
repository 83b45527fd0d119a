from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from intervalbench.cli.leaderboard_options import Against
from intervalbench.cli.option_groups import names
from intervalbench.cli.study_options import ClusterAddress, StoreOption, StudyOptions
from intervalbench.cli.table_options import TableOptions
from intervalbench.errors import InputError
from intervalbench.terminal import note

if TYPE_CHECKING:
    import pandas as pd

    from intervalbench.study.spec import StudySpec

DEFAULT_MODELS = ["cox-i", "alasso", "rf-r", "icoden"]
DEFAULT_MODELS_WITH_DEATH = ["illness-death", "icoden"]


def run(
    file: Annotated[
        Path, typer.Argument(help="A study file (.yaml), or a table.", metavar="STUDY|TABLE")
    ],
    table: TableOptions,
    options: StudyOptions,
    store: StoreOption = "results",
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Check the study, count its fits and estimate its time."),
    ] = False,
    folds: Annotated[
        int | None,
        typer.Option(help="Cross-validation folds. Default: 5.", rich_help_panel="Table"),
    ] = None,
    against: Against = None,
    address: ClusterAddress = None,
) -> None:
    """Tune, fit and score models, store the results, and print the leaderboard."""
    from intervalbench.analysis.leaderboard.model_comparison import ModelComparison
    from intervalbench.cli.printing import print_leaderboard
    from intervalbench.data.tables.spelling import match_name
    from intervalbench.study.dry_run import describe
    from intervalbench.study.plan import make_plan
    from intervalbench.study.run import run_plan

    spec, folder = _study(file, table, folds, names(options.models))
    plan = make_plan(options.applied_to(spec), folder, options.trials, dry_run)
    if against is not None:
        against = match_name(against, [m.name for m in plan.spec.models], "model for --against")
    if dry_run:
        print(describe(plan, store, options.workers))
        return
    # Ray prints its own account of each lost worker there. The results give ours.
    try:
        with redirect_stdout(StringIO()):
            results = run_plan(plan, store, options.workers, address)
    except KeyboardInterrupt:
        note("Stopped. Finished work is in the store, and the same command goes on from there.")
        raise
    print_leaderboard(ModelComparison.of(results, store, against=against))
    _exit_if_any_failed(results)


def _study(
    file: Path, table: TableOptions, folds: int | None, models: list[str]
) -> tuple[StudySpec, Path]:
    """The study, and the folder that its paths start from."""
    from intervalbench.datasets.keywords import dataset_spec
    from intervalbench.study.study_file import read_study, validate_study

    if file.suffix.lower() in (".yaml", ".yml"):
        for name in [*table.given(), *(["folds"] if folds is not None else [])]:
            option = name.replace("_", "-")
            raise InputError(f"--{option} describes a table. With a study file, say it there.")
        return read_study(file), file.parent
    split = None if folds is None else {"folds": folds}
    dataset = dataset_spec(file, split=split, **table.keywords())
    usual = DEFAULT_MODELS_WITH_DEATH if dataset.died else DEFAULT_MODELS
    content = {"name": file.stem, "datasets": [dataset], "models": models or usual}
    return validate_study(content), Path()


def _exit_if_any_failed(results: pd.DataFrame) -> None:
    from intervalbench.store.results import is_final

    if failed := int((~is_final(results)).sum()):
        typer.echo(
            f"{failed} of {len(results)} fits failed or timed out, or had a trial that did. "
            "The next run tries only those.",
            err=True,
        )
        raise typer.Exit(1)
