"""The report's account of held-out predictions: scores, calibration and net benefit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.cross_fitting import cross_fit
from intervalbench.analysis.figures.calibration import calibration_chart
from intervalbench.analysis.figures.report import decision_chart
from intervalbench.analysis.report.analysis import Analysis
from intervalbench.analysis.report.parts import FigurePart, Part, TablePart
from intervalbench.analysis.report.wording import with_interval
from intervalbench.analysis.validation.decision_curve import THRESHOLDS, decision_curve
from intervalbench.arrays import Floats
from intervalbench.data.small_groups import FEWEST_PEOPLE
from intervalbench.models.registry import YARDSTICK

MEASURES = {
    "auc": ("AUC", 3),
    "brier": ("Brier score", 3),
    "scaled_brier": ("Scaled Brier score", 2),
    "calibration_slope": ("Calibration slope", 2),
    "observed_expected": ("Observed / expected", 2),
}
"""Each measure's title, and its fewest decimals."""


def performance(analysis: Analysis) -> Iterator[Part]:
    """The table of `check`'s measures, with a block of rows for each time."""
    check, wording, rows = analysis.check, analysis.wording, []
    yardstick = check.performance_no_predictors["estimate"]
    table = check.performance.assign(no_predictors=yardstick)
    table.loc[~table["measure"].isin(["brier", "auc"]), "no_predictors"] = np.nan
    for time in analysis.times:
        at = table[table["time"] == time].set_index("measure")
        rows.append((f"By {wording.at(time)}", "", ""))
        for name, (title, decimals) in MEASURES.items():
            estimate, lower, upper, without = at.loc[name].to_numpy()[1:]
            cell = with_interval(estimate, lower, upper, decimals) or "undefined"
            rows.append((f"  {title}", cell, with_interval(without, np.nan, np.nan, decimals)))
    caption = (
        f"Cross-validated performance for the {analysis.risk}. A lower Brier score is better. The "
        "calibration slope and observed / expected are ideally 1."
    )
    if check.staggered:
        caption += (
            " Risks count from each row's entry. Earlier entrants are at risk for longer, so "
            "compare the AUC with that of no predictors, and not with 0.5."
        )
    if outside := np.setdiff1d(table["time"], analysis.times).tolist():
        caption += f" Follow-up doesn't allow an estimate at {wording.at(*outside)}."
    shown = pd.DataFrame(rows, columns=["Measure", "Model (95% CI)", "No predictors"])
    yield TablePart("performance", caption, shown, table[table["time"].isin(analysis.times)])


def calibration(analysis: Analysis) -> Iterator[Part]:
    """`check`'s calibration, on the scale of risk."""
    table, start, wording = analysis.check.calibration, analysis.check.start, analysis.wording
    if not analysis.with_death:
        turned = {"predicted": "predicted", "observed": "observed", "low": "high", "high": "low"}
        table = table.assign(**{name: 1 - table[other] for name, other in turned.items()})
    table = table[table["observed"].notna()]
    if table.empty:
        yield "Too few people were followed for long enough to show calibration."
        return
    chart = calibration_chart(table.assign(reference="observed risk"))
    panels = []
    for panel, (time, rows) in zip(chart.panels, table.groupby("time"), strict=True):
        span = (0, min(1, 1.08 * rows[["predicted", "observed", "high"]].max(axis=None)) or 1)
        panels.append(replace(panel, title=f"By {wording.at(time)}", x_range=span, y_range=span))
    caption = f"Calibration: the observed against the predicted {analysis.risk}"
    if analysis.with_death:
        caption += " from entry" * analysis.check.staggered
    elif start:
        caption += f" for people who are event-free at {wording.at(float(f'{start:.3g}'))}"
    caption += ", in groups of similar held-out risk, with 95% intervals."
    yield FigurePart("calibration", caption, replace(chart, panels=panels), table)


def net_benefit(analysis: Analysis) -> Iterator[Part]:
    """The decision curves. Each ends before its steps would show single people's risks."""
    model, test, times = analysis.held.model, analysis.held.test, analysis.times
    risks = pd.DataFrame(model.predict_risk(test.X, times, test.y["entry"]))
    highest = np.sort(risks.groupby(analysis.reference.person).max(), axis=0)[-FEWEST_PEOPLE:][0]
    table = _decision_curves(analysis, model, highest)
    caption = (
        f"Decision curves: the net benefit of acting when the held-out {analysis.risk} reaches a "
        "threshold, in true positives for each one assessed. The model is useful where it lies "
        "above the other lines. A curve ends where hardly anyone's risk is higher."
    )
    if analysis.check.staggered:
        yardstick = cross_fit(YARDSTICK, test, model.fold, analysis.seed)
        table["no_predictors"] = _decision_curves(analysis, yardstick, highest)["net_benefit"]
        caption += " Risks count from entry, so even no predictors has a benefit."
    table = table[table["threshold"] <= highest[np.searchsorted(times, table["time"])]]
    if table.empty:
        yield "There is no decision curve, because it would rest on too few people."
        return
    chart = decision_chart(table, lambda time: f"By {analysis.wording.at(time)}")
    yield FigurePart("decision_curve", caption, chart, table)


def _decision_curves(analysis: Analysis, model: Any, highest: Floats) -> pd.DataFrame:
    """The curves at each time, on thresholds that suit the ``highest`` risk at that time."""
    # Where onset is rare, steps of 1% would miss the thresholds that matter.
    scales, test = 10.0 ** np.ceil(np.log10(highest.clip(1e-6, 1))), analysis.held.test
    curves = (
        decision_curve(
            model,
            test.X,
            test.y,
            analysis.times[scales == scale],
            thresholds=(scale * THRESHOLDS).round(12),
            reference=analysis.reference,
        )
        for scale in np.unique(scales)
    )
    return pd.concat(curves, ignore_index=True)
