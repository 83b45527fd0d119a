"""The report's account of the people: who was left out, who remains, and what is missing."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.report.analysis import Analysis
from intervalbench.analysis.report.parts import Part, TablePart
from intervalbench.analysis.report.wording import counted, decimals_for, listed
from intervalbench.data.cohort import Cohort
from intervalbench.data.landmarks import FIRST, LANDMARK, LATEST, slope_columns, with_landmark_roles
from intervalbench.data.outcome_columns import read_outcomes, with_surv
from intervalbench.data.outcomes import (
    censoring_counts,
    has_died,
    has_event,
    has_follow_up,
    last_news,
)
from intervalbench.data.small_groups import FEWEST_PEOPLE
from intervalbench.data.tables import Table
from intervalbench.data.tables.filters import described, rows_where
from intervalbench.data.visits.prepared import PreparedCohort
from intervalbench.data.visits.report import characteristics
from intervalbench.data.weights import weight_kind
from intervalbench.datasets.keywords import TableLike
from intervalbench.text import one_line

MOST_DESCRIBED = 50


def participants(analysis: Analysis, source: TableLike) -> Iterator[Part]:
    """The section on the people. ``source`` is the table as the user gave it."""
    table = analysis.spec.model_copy(update={"where": {}}).read_rows()
    prepared = source if isinstance(source, PreparedCohort) else None
    yield _flow(analysis, table, prepared)
    yield from _unused_columns(analysis, table, prepared)
    yield _outcomes(analysis)
    yield _characteristics(analysis)
    yield _missing(analysis)


def _flow(analysis: Analysis, table: Table, prepared: PreparedCohort | None) -> TablePart:
    """Each step's rows, and how many people it leaves with no row at all."""
    spec = with_landmark_roles(table, analysis.spec)
    chosen = rows_where(table, spec.where)
    followed, size = chosen.copy(), np.ones(len(table))
    followed[chosen] = has_follow_up(read_outcomes(table.take(chosen), spec))
    weighed = followed.copy()
    if spec.weights:
        weights = table.take(chosen).numbers(spec.weights)
        weighed[chosen] &= weights > 0
        if weight_kind(analysis.training.y) == "counts":
            size = np.nan_to_num(table.numbers(spec.weights))
    group = spec.group or (spec.genotypes and spec.genotypes.id)
    ids = table.codes(group).codes if group else None

    def tally(rows: np.ndarray) -> np.ndarray:
        people = size[rows].sum() if ids is None else len(np.unique(ids[rows]))
        return np.array([size[rows].sum(), people], dtype=int)

    remaining, steps = tally(np.ones(len(table), dtype=bool)), []
    if prepared is not None:
        person, excluded = prepared.ids.columns[0], prepared.excluded
        # A person is lost at the step that takes the last of their rows.
        lost = ~excluded[person].isin(prepared.ids[person]) & ~excluded[person].duplicated("last")
        by_reason = lost.groupby(excluded["reason"], sort=False).agg(["size", "sum"])
        steps.append(("In the table of visits", *remaining + by_reason.to_numpy(int).sum(axis=0)))
        steps += [(f"  Excluded: {reason}", *each) for reason, *each in by_reason.itertuples()]
    else:
        steps.append(("In the table", *remaining))
    analysed = np.array(
        [len(analysis.cohort), analysis.n_people if group else len(analysis.cohort)]
    )
    for reason, left in {
        f"outside the selection {described(spec.where)}": tally(chosen),
        "no follow-up": tally(followed),
        "a weight of 0": tally(weighed),
        "no genotypes": analysed,
    }.items():
        if left[0] < remaining[0]:
            steps.append((f"  Excluded: {reason}", *remaining - left))
        remaining = left
    flow = pd.DataFrame([*steps, ("Analysed", *analysed)], columns=["step", "rows", "people"])
    caption = "Who was excluded, and why."
    if analysis.cohort.landmarks is not None:
        caption += f" Those analysed have {counted(len(analysis.cohort), 'landmark')} in all."
    if flow["rows"].equals(flow["people"]) or analysis.cohort.landmarks is not None:
        flow = flow.drop(columns="rows")
    elif len(flow) > 2:
        caption += " A person counts as excluded at the step that takes their last row."
    shown = flow.map(lambda cell: cell if isinstance(cell, str) else f"{cell:,}")
    values = flow.assign(step=flow["step"].str.strip())
    return TablePart("flow", caption, shown.rename(columns=str.capitalize), values)


def _unused_columns(
    analysis: Analysis, table: Table, prepared: PreparedCohort | None
) -> Iterator[str]:
    spec = with_surv(table, with_landmark_roles(table, analysis.spec))
    dropped, genotypes = list(map(table.name, analysis.spec.drop)), analysis.spec.genotypes
    if dropped:
        yield f"Columns that the analyst left out: {listed(dropped)}."
    named = [*spec.named(), *spec.drop, *filter(None, [genotypes.id if genotypes else None])]
    taken = {*map(table.name, named), *analysis.held.covariates()}
    taken.update(name for parts in table.surv.values() for name in parts.values())
    screened = [name for name in table.columns if name not in taken and spec.predictors is None]
    if screened := [*(prepared.dropped if prepared else ()), *screened]:
        yield (
            "Columns that were left out because they are unusable, identify a person or give away "
            f"the outcome: {listed(screened)}."
        )


def _outcomes(analysis: Analysis) -> TablePart:
    y, wording = analysis.cohort.y[analysis.at_baseline], analysis.wording
    kinds, event, died = censoring_counts(y), has_event(y), has_died(y)
    counts: dict[str, Any] = {
        f"With {wording.outcome}": event.sum(),
        "  At a known time": kinds["exact"],
        "  By the first follow-up visit (left-censored)": kinds["left-censored"],
        "  Between two visits (interval-censored)": kinds["interval-censored"],
        "Without, when last seen (right-censored)": kinds["right-censored"],
        "Died": died.sum(),
        "  After a diagnosis": (died & event).sum(),
        "  Without a diagnosis": (died & ~event).sum(),
    }
    rows = [(f"{name}, n (%)", f"{n:,} ({n / len(y):.1%})") for name, n in counts.items() if n]
    bracketed = event & (y["right"] > y["left"])
    spans = {
        "Time at entry": y["entry"] if np.ptp(y["entry"]) else [],
        "Follow-up": last_news(y) - y["entry"],
        "Width of the interval of onset": (y["right"] - y["left"])[bracketed],
    }
    for name, values in spans.items():
        if len(values) >= 4 * FEWEST_PEOPLE:
            low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
            form = f".{decimals_for(high - low or median, 3)}f"
            rows.append(
                (f"{name}, median (IQR)", f"{median:{form}} ({low:{form}} to {high:{form}})")
            )
    end = "death or the last news" if analysis.with_death else "the diagnosis or the last visit"
    unit = f" Times are in {wording.time_unit}." if wording.time_unit else ""
    start = " from each person's first landmark" * (analysis.cohort.landmarks is not None)
    caption = f"Outcomes. Follow-up runs{start} to {end}.{unit}{_unit_of_counts(analysis)}"
    return TablePart("outcomes", caption, pd.DataFrame(rows, columns=["Outcome", "Value"]))


def _characteristics(analysis: Analysis) -> TablePart:
    first, used = analysis.at_baseline, set(analysis.model.encoding_["columns"])
    cohort = analysis.cohort.take(first)
    # The model's own predictors come first, if it has chosen from many.
    names = sorted(_described(cohort), key=lambda name: name not in used)
    shown = cohort.X[names[:MOST_DESCRIBED]].rename(columns=analysis.wording.label)
    outcomes = pd.DataFrame(cohort.y)[["entry", "left", "right"]]
    table = characteristics(outcomes, shown, analysis.person[first])
    table = table.drop(index="Time observed, mean (SD)", columns="P")
    caption = f"Baseline characteristics, by whether {analysis.wording.outcome} was seen."
    if len(names) > MOST_DESCRIBED:
        caption += f" These are the first {MOST_DESCRIBED} of {len(names):,} predictors."
    if "  rare levels" in table.index or table.isin(["withheld"]).any(axis=None):
        caption += f" What rests on fewer than {FEWEST_PEOPLE} people is withheld."
    caption += " They are those of each person's first landmark." * (cohort.landmarks is not None)
    caption += _unit_of_counts(analysis)
    table = table.rename(index=one_line)
    return TablePart("characteristics", caption, table.reset_index(names="Characteristic"))


def _described(baseline: Cohort) -> list[str]:
    """The predictors, less any that say nothing at a first visit: slopes, and repeated values."""
    names = list(baseline.X)
    if baseline.landmarks is None or baseline.landmarks.any():
        return names
    repeats = [name.removesuffix(FIRST) + LATEST for name in names if name.endswith(FIRST)]
    silent = {LANDMARK, *slope_columns(names), *repeats}
    return [name for name in names if name not in silent]


def _missing(analysis: Analysis) -> Part:
    gaps = analysis.cohort.X.isna()
    if not (incomplete := int(gaps.any(axis=1).sum())):
        return "No predictor has a missing value."
    counts = gaps.sum().loc[lambda count: count > 0].sort_values(ascending=False, kind="stable")
    values = counts.rename_axis("predictor").reset_index(name="missing")
    values["share"] = values["missing"] / len(gaps)
    rows = [(analysis.wording.label(name), n) for name, n in counts.head(MOST_DESCRIBED).items()]
    cells = [(name, f"{n:,} ({n / len(gaps):.1%})") for name, n in [*rows, ("Any", incomplete)]]
    caption = "Missing values among those analysed."
    caption += " Counts are of rows, not people." * analysis.is_clustered
    if len(counts) > MOST_DESCRIBED:
        caption += f" The CSV file has all {counted(len(counts), 'predictor')} that lack any."
    shown = pd.DataFrame(cells, columns=["Predictor", "Missing, n (%)"])
    return TablePart("missing", caption, shown, values)


def _unit_of_counts(analysis: Analysis) -> str:
    unweighted = weight_kind(analysis.cohort.y) == "sampling"
    several_each = bool(analysis.at_baseline.sum() > analysis.n_people)
    return " Counts are of rows, not people." * several_each + (
        " This describes the sample, without its weights." * unweighted
    )
