from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from intervalbench.cli.model_options import ModelOptions, Saved, parse_times
from intervalbench.cli.table_options import TableOptions
from intervalbench.errors import InputError
from intervalbench.terminal import note

if TYPE_CHECKING:
    import pandas as pd

    from intervalbench.arrays import Outcomes

TABLES = ("performance", "performance_no_predictors", "calibration", "brier", "importance")
MOST_SHOWN = 10


def check(
    file: Annotated[Path, typer.Argument(help="The cohort.", metavar="TABLE")],
    choice: ModelOptions,
    table: TableOptions,
    times: Annotated[
        str | None, typer.Option(help="When to judge the risks. Default: three.", metavar="2,5")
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
    """Check a model on held-out people: Brier score, AUC, calibration and importance."""
    import numpy as np
    import pandas as pd

    from intervalbench.analysis.calibration import calibration, landmark
    from intervalbench.analysis.checks import brier_over_time, permutation_importance
    from intervalbench.analysis.cross_fitting import cross_fit
    from intervalbench.analysis.figures.calibration import calibration_chart
    from intervalbench.analysis.figures.checks import YARDSTICK, brier_chart, importance_chart
    from intervalbench.analysis.validation.performance import performance
    from intervalbench.analysis.validation.reference import fit_reference
    from intervalbench.cli.held_out import held_out
    from intervalbench.cli.reporting import print_table, progress_bar, protect_inputs, write_report
    from intervalbench.metrics.evaluation import evaluate
    from intervalbench.models import NoPredictors

    protect_inputs(out, TABLES, file, saved, table.genotypes, table.gwas)
    asked = parse_times(times) or None
    label, fitted, test, predictors, covariates = held_out(
        file, choice, table, saved, {"folds": folds}
    )
    X, y, seed = test.X, test.y, choice.seed
    for_calibration = asked and _within_follow_up(asked, y)
    every_column = covariates()
    _note_other_columns([name for name in every_column.columns if name not in predictors])

    with progress_bar("Reference model") as progress:
        reference = fit_reference(every_column, y, test.groups, seed, progress)
        both = {label: fitted}
        if label != YARDSTICK:
            both[YARDSTICK] = cross_fit(NoPredictors(), test, getattr(fitted, "fold", folds), seed)
        measures = {k: performance(m, X, y, asked, reference=reference) for k, m in both.items()}
        curves = {k: brier_over_time(m, X, y, reference=reference) for k, m in both.items()}
        overall = [
            (k, evaluate(m, X, y, metrics=["nll"])["nll"], curves[k]["brier"].mean())
            for k, m in both.items()
        ]
    with progress_bar("Calibration") as progress:
        by_risk = calibration(fitted, X, y, for_calibration, n_groups, test.groups, seed, progress)
    brier = pd.concat(curve.assign(model=name) for name, curve in curves.items())
    tables = {"performance": measures[label], "calibration": by_risk, "brier": brier}
    tables["performance_no_predictors"] = measures[YARDSTICK]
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
    if "importance" not in tables and (out / "importance.csv").exists():
        note(f"The importance files in {out} are from an earlier run, perhaps of another model.")

    print_table(pd.DataFrame(overall, columns=["model", "nll", "mean_brier"]))
    since = ", from entry, among those who had entered" if np.ptp(y["entry"]) else ""
    print(f"\nRisk of onset by each time{since}, with 95% intervals:")
    print_table(_beside_yardstick(measures[label], measures[YARDSTICK]))
    if since:
        print("Earlier entrants are at risk for longer, so even no predictors has an AUC over 0.5.")
    given = f" given no event by {landmark(y):.4g}," if landmark(y) else ""
    print(f"\nPredicted survival,{given} and Turnbull's estimate with its 95% interval:")
    print_table(by_risk)
    if "importance" in tables:
        print("\nRise in nll when a predictor is shuffled:")
        print_table(tables["importance"].head(MOST_SHOWN))


def _within_follow_up(times: list[float], y: "Outcomes") -> list[float]:
    """The times at which calibration can be checked. The user hears about the others."""
    from intervalbench.analysis.calibration import landmark
    from intervalbench.data.outcomes import horizon

    start, end = landmark(y), horizon(y)
    rule = f"after {start:g}, and by the end of follow-up, {end:g}"
    inside = [time for time in times if start < time <= end]
    if not inside:
        raise InputError(f"Times must be {rule}.")
    if outside := ", ".join(f"{time:g}" for time in times if time not in inside):
        note(f"A full check needs a time {rule}. What can't be estimated at {outside} is blank.")
    return inside


def _note_other_columns(names: list[str]) -> None:
    if names:
        more = f" and {len(names) - MOST_SHOWN:,} more" * (len(names) > MOST_SHOWN)
        note(
            f"To allow for drop-out, the scores also use {', '.join(names[:MOST_SHOWN])}{more}. "
            "Leave out with --drop any column that wasn't known at baseline."
        )


def _beside_yardstick(own: "pd.DataFrame", yardstick: "pd.DataFrame") -> "pd.DataFrame":
    compared = yardstick["estimate"].where(yardstick["measure"].isin(["brier", "auc"]))
    return own.assign(**{"No predictors": compared})
