from pathlib import Path
from typing import Annotated

import typer

from intervalbench.cli.model_options import ModelOptions, Saved
from intervalbench.cli.table_options import TableOptions

TABLES = ("subgroups", "assignments", "bands", "differences", "bic", "logrank")
MOST_SHOWN = 10


def subgroups(
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    choice: ModelOptions,
    table: TableOptions,
    time: Annotated[float, typer.Option(help="Group by the cumulative hazard at this time.")],
    n_groups: Annotated[int | None, typer.Option(help="Default: one a peak.", min=1)] = None,
    test_fraction: Annotated[float, typer.Option(help="The people held out, and grouped.")] = 0.5,
    out: Annotated[Path, typer.Option(help="For tables and figures.", metavar="DIR")] = Path(
        "subgroups"
    ),
    saved: Saved = None,
) -> None:
    """Find risk groups among held-out people, test them, and say how they differ."""
    import pandas as pd

    from intervalbench.analysis.figures.subgroups import p_value_text, subgroups_chart
    from intervalbench.analysis.subgroups import find_subgroups
    from intervalbench.cli.held_out import held_out
    from intervalbench.cli.reporting import print_table, progress_bar, protect_inputs, write_report

    protect_inputs(out, TABLES, file, saved, table.genotypes, table.gwas)
    held = held_out(file, choice, table, saved, {"monte_carlo": 1, "test_fraction": test_fraction})
    with progress_bar("Grouping"):
        found = find_subgroups(held.model, held.test, time, n_groups, choice.seed)

    tests = [found.logrank[:3]] if found.logrank else []
    people = pd.DataFrame(held.test.y)
    if held.test.groups is not None:
        people.insert(0, "person", held.test.groups)
    tables = (
        found.summary.reset_index(),
        people.join(found.rows),
        found.bands,
        found.differences,
        found.bic.reset_index(),
        pd.DataFrame(tests, columns=["chi_squared", "df", "p_value"]),
    )
    write_report(out, dict(zip(TABLES, tables, strict=True)), {"subgroups": subgroups_chart(found)})

    print(f"{found.verdict}\n")
    print(f"{len(found.rows):,} held-out rows, by cumulative hazard at {time:g}:")
    print_table(found.summary.reset_index())
    for statistic, df, p_value in tests:
        print(f"\nLog-rank: chi-squared {statistic:.1f} on {df} df, {p_value_text(p_value)}.")
        print("\nThe predictors that differ most, with each group's mean:")
        print_table(found.differences.head(MOST_SHOWN))
    if len(found.summary) == 1 and n_groups is None:
        print("\nTo cut the risks into ranges anyway, give --n-groups.")
