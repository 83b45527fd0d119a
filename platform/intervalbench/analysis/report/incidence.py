"""The observed risk over time in groups of predicted risk, with the numbers at risk."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from intervalbench.analysis.at_risk import numbers_at_risk
from intervalbench.analysis.calibration import CURVE_TIMES, ranks_in_folds, risk_groups, round_times
from intervalbench.analysis.figures.report import incidence_chart
from intervalbench.analysis.report.analysis import Analysis
from intervalbench.analysis.report.parts import FigurePart, Part
from intervalbench.analysis.validation.onset_status import comparable_rows
from intervalbench.arrays import Floats, Integers
from intervalbench.charts import AtRisk
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import has_event, horizon
from intervalbench.data.small_groups import FEWEST_PEOPLE, TOO_FEW
from intervalbench.fitting.configured import configure
from intervalbench.fitting.procedure import fit_model
from intervalbench.fitting.spec import ModelSpec

NAMES = {
    1: ["Everyone"],
    2: ["Lower predicted risk", "Higher predicted risk"],
    3: ["Low predicted risk", "Middle predicted risk", "High predicted risk"],
}
MOST_TICKS = 10


def incidence(analysis: Analysis) -> Iterator[Part]:
    """The figure. Its times are round numbers, so no step in it is one person's visit."""
    test, person, wording = analysis.held.test, analysis.reference.person, analysis.wording
    grid = round_times(0, horizon(test.y), 10 * CURVE_TIMES)
    start = analysis.check.start and float(grid[grid >= analysis.check.start][0])
    times = np.append(start, round_times(start, horizon(test.y), CURVE_TIMES))

    groups, curves, counts = _groups(analysis, start), [], {}
    for name, rows in zip(NAMES[len(groups)], groups, strict=True):
        counts[name] = numbers_at_risk(test.y[rows], person[rows], times)
        enough = [count not in ("0", TOO_FEW) for count in counts[name]]
        last = times[enough].max(initial=start)
        risk = _observed_risk(test.take(rows), times, analysis.with_death)
        curve = pd.DataFrame({"group": name, "time": times, "risk": risk, "at_risk": counts[name]})
        curves.append(curve[times <= last])
    table = pd.concat(curves, ignore_index=True)
    if (end := table["time"].max()) == start:
        return
    ticks = np.isin(times, [0, *round_times(start, end, MOST_TICKS)])
    numbers = AtRisk(
        times[ticks].tolist(), {k: np.array(v)[ticks].tolist() for k, v in counts.items()}
    )

    estimate = "a smooth illness-death model" if analysis.with_death else "Turnbull's estimator"
    caption = f"The observed {analysis.risk}"
    caption += f" for people who are event-free at {wording.at(start)}" * bool(start)
    if len(groups) > 1:
        caption += f", in groups of held-out predicted risk by {wording.at(_time(analysis))}"
    caption += (
        f", from {estimate}. Those with onset count as at risk until the middle of their interval, "
        f"and others until their last visit. A curve ends when under {FEWEST_PEOPLE} people remain."
    )
    caption += " Numbers at risk are of rows." * analysis.is_clustered
    chart = incidence_chart(table, numbers, wording.time_title, f"Observed {analysis.risk}")
    yield FigurePart("incidence", caption, chart, table)


def _time(analysis: Analysis) -> float:
    return float(analysis.times[len(analysis.times) // 2])


def _groups(analysis: Analysis, start: float) -> list[Integers]:
    """The rows in each third of the held-out risk."""
    model, test = analysis.held.model, analysis.held.test
    risk = model.predict_risk(test.X, [_time(analysis)], min(start, analysis.check.start))[:, 0]
    return risk_groups(-ranks_in_folds(risk, comparable_rows(model, test.y)), 3)


def _observed_risk(rows: Cohort, times: Floats, with_death: bool) -> Floats:
    """The risk from the first of the times, by a model with no predictors."""
    if not has_event(rows.y).any():
        return np.zeros(len(times))
    configured = configure(ModelSpec(model="no-predictors" if with_death else "turnbull"), np.inf)
    # A warning would be taken to be about the model that is being reported.
    with warnings.catch_warnings(action="ignore"):
        model = fit_model(configured, replace(rows, splines=None, strata=None))
    risk = model.predict_risk(rows.X[:1], times, times[0])[0]
    broken = getattr(model, "unidentified_from_", np.inf)
    return np.where((times[0] <= broken) & (broken < times), np.nan, risk)
