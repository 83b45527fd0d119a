from pathlib import Path
from typing import Annotated

import typer

from intervalbench.cli.model_options import ModelOptions, Saved, parse_times
from intervalbench.cli.table_options import TableOptions

TABLES = ("calibration", "brier", "importance")
MOST_SHOWN = 10


def check(
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    choice: ModelOptions,
    table: TableOptions,
    times: Annotated[
        str | None, typer.Option(help="When to check calibration. Default: three.", metavar="2,5")
    ] = None,
    n_groups: Annotated[int, typer.Option(help="Risk groups for calibration.", min=1)] = 5,
    repeats: Annotated[
        int, typer.Option(help="Shuffles of each predictor. 0: none.", min=0, max=1000)
    ] = 5,
    folds: Annotated[int, typer.Option(help="Cross-validation folds.", min=2)] = 5,
    out: Annotated[Path, typer.Option(help="For tables and figures.", metavar="DIR")] = Path(
        "checks"
    ),
    saved: Saved = None,
) -> None:
    """Check a model on held-out people: calibration, Brier score and permutation importance."""
    import pandas as pd

    from intervalbench.analysis.calibration import calibration, landmark
    from intervalbench.analysis.checks import brier_over_time, permutation_importance
    from intervalbench.analysis.cross_fitting import cross_fit
    from intervalbench.analysis.figures.calibration import calibration_chart
    from intervalbench.analysis.figures.checks import YARDSTICK, brier_chart, importance_chart
    from intervalbench.cli.held_out import held_out
    from intervalbench.cli.reporting import print_table, progress_bar, protect_inputs, write_report
    from intervalbench.metrics.evaluation import evaluate
    from intervalbench.models.turnbull import Turnbull

    protect_inputs(out, TABLES, file, saved, table.genotypes, table.gwas)
    grid = parse_times(times) or None
    label, fitted, test, predictors = held_out(file, choice, table, saved, {"folds": folds})
    X, y, seed = test.X, test.y, choice.seed

    with progress_bar("Calibration") as progress:
        by_risk = calibration(
            fitted, X, y, grid, n_groups, test.groups, seed=seed, progress=progress
        )
        same_folds = getattr(fitted, "fold", folds)
        both = {label: fitted, YARDSTICK: cross_fit(Turnbull(), test, same_folds, seed)}
        brier = pd.concat(brier_over_time(m, X, y).assign(model=k) for k, m in both.items())
        scores = [evaluate(m, X, y, metrics=["nll", "ibs"]) for m in both.values()]
    tables = {"calibration": by_risk, "brier": brier}
    charts = {"brier": brier_chart(brier)}
    if by_risk["observed"].notna().any():
        charts["calibration"] = calibration_chart(by_risk)

    if repeats and predictors:
        with progress_bar("Shuffling") as progress:
            ranked = permutation_importance(
                fitted, X, y, test.groups, predictors, repeats, seed, progress
            )
        tables["importance"], charts["importance"] = ranked, importance_chart(ranked)
    write_report(out, tables, charts)

    print_table(pd.DataFrame(scores, pd.Index(both, name="model")).reset_index())
    given = f" given no event by {landmark(y):.4g}," if landmark(y) else ""
    print(f"\nPredicted survival,{given} and Turnbull's estimate with its 95% interval:")
    print_table(by_risk)
    if "importance" in tables:
        print("\nRise in nll when a predictor is shuffled:")
        print_table(tables["importance"].head(MOST_SHOWN))
