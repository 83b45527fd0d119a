from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from intervalbench.cli.option_groups import names
from intervalbench.cli.table_options import TableOptions
from intervalbench.errors import InputError

if TYPE_CHECKING:
    from intervalbench.analysis.selection import SelectionResult

TABLES = ("ranking", "steps", "means", "scores")
CAVEATS = {
    "nested": "Measures were selected again inside each split's training rows.",
    "paper": "Measures were selected on all rows, test rows too, so these scores are too good.",
}


def _names(text: str) -> Any:
    return typer.Option(help=text, metavar="A,B")


def select(
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    table: TableOptions,
    k: Annotated[int, typer.Option(help="The most measures to add.", min=1)] = 18,
    pool: Annotated[int, typer.Option(help="Add from this many top-ranked ones.", min=1)] = 30,
    positive: Annotated[str, _names("Measures whose higher values should raise the hazard.")] = "",
    negative: Annotated[str, _names("Measures whose higher values should lower it.")] = "",
    demote: Annotated[str, _names("Measures to rank last.")] = "",
    models: Annotated[str, _names("Such as cox-i,rf-i,rf-r. The first chooses K.")] = "cox-i",
    metric: Annotated[
        str | None, typer.Option(help="What chooses K. Default: nll; ibs for paper.")
    ] = None,
    protocol: Annotated[
        str, typer.Option(help="nested selects inside each split; paper, once on all rows.")
    ] = "nested",
    splits: Annotated[int | None, typer.Option(help="Default: 100; 2000 for paper.", min=1)] = None,
    test_fraction: Annotated[float, typer.Option(help="The people held out each time.")] = 0.1,
    seed: Annotated[int, typer.Option(help="Varies the splits.", min=0)] = 0,
    workers: Annotated[int | None, typer.Option(help="Default: one a core.", min=1)] = None,
    out: Annotated[Path, typer.Option(help="For tables and figures.", metavar="DIR")] = Path(
        "selection"
    ),
) -> None:
    """Choose a few measures by forward selection, and how many by cross-validation."""
    from intervalbench.analysis import selection
    from intervalbench.analysis.figures.selection import selection_charts
    from intervalbench.cli.reporting import progress_bar, protect_inputs, write_report
    from intervalbench.datasets.keywords import dataset_spec
    from intervalbench.terminal import note

    if both := set(names(positive)) & set(names(negative)):
        raise InputError(f"'{min(both)}' is in both --positive and --negative.")
    protect_inputs(out, TABLES, file, table.genotypes, table.gwas)
    cohort, notes = dataset_spec(file, **table.keywords()).cohort(Path())
    note(*notes)
    with progress_bar("Cross-validating") as progress:
        result = selection.select(
            cohort.X,
            cohort.y,
            cohort.groups,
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
            progress=progress,
        )
    _print(result)
    tables = [each.reset_index() for each in (result.ranking, result.steps, result.means())]
    named = dict(zip(TABLES, [*tables, result.scores], strict=True))
    write_report(out, named, selection_charts(result))


def _print(result: "SelectionResult") -> None:
    from intervalbench.analysis.tables import TITLES
    from intervalbench.cli.reporting import print_table
    from intervalbench.text import one_line

    means, title = result.means(), TITLES[result.metric]
    by_model = means[result.metric].unstack("model", sort=False).add_prefix(f"{title}, ")
    steps = result.steps.join(by_model).reset_index()
    steps[["log_likelihood", "gain"]] = steps[["log_likelihood", "gain"]].map("{:.2f}".format)
    print_table(steps)
    print(f"\nK = {result.k} has the best {title}: {one_line(', '.join(result.measures))}\n")
    print_table(means.xs(result.k, level="k").reset_index())
    print(f"\nMeans over {result.scores['split'].nunique():,} splits. {CAVEATS[result.protocol]}")
    if flagged := int((~result.scores["converged"]).sum()):
        print(f"{flagged:,} of the {len(result.scores):,} fits were not-converged.")
