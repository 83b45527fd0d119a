"""The steps that build a cohort from visits, and who is excluded at each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask
from intervalbench.data.death_columns import DEATH_NAMES, ONLY_THE_DEAD, only_the_dead_are_followed
from intervalbench.data.outcomes import intervals
from intervalbench.data.tables import Table
from intervalbench.data.tables.filters import rows_where, rows_with
from intervalbench.data.tables.spelling import find_name, match_name, name_key
from intervalbench.data.visits.covariates import filter_columns, new_names, read_covariates
from intervalbench.data.visits.landmark_rows import landmark_cohort
from intervalbench.data.visits.leaks import leaking_columns
from intervalbench.data.visits.preparation import record_preparation
from intervalbench.data.visits.prepared import PreparedCohort
from intervalbench.data.visits.recipe import Recipe
from intervalbench.data.visits.recoding import recode_outcome
from intervalbench.data.visits.timeline import Timeline, build_timeline
from intervalbench.errors import InputError


def build_cohort(visits: Table, given: Recipe, folder: Path) -> PreparedCohort:
    """One row for each person or eye, or each landmark. The recipe's files are in ``folder``."""
    visits, recipe = recode_outcome(visits, given, folder)
    timeline = build_timeline(visits, recipe)
    baseline = timeline.baseline
    outcomes, faults = _outcomes(timeline, recipe)
    reasons = np.select(list(faults.values()), np.arange(len(faults)), default=-1)
    texts = list(faults)
    if (reasons >= 0).all():
        raise InputError(f"Everyone is excluded, most for: {texts[np.bincount(reasons).argmax()]}.")

    eligible = np.flatnonzero(reasons < 0)
    X = read_covariates(baseline.take(eligible), recipe, folder, timeline.dated)
    complete = X[[match_name(name, X.columns) for name in recipe.complete]].notna().all(axis=1)
    if not complete.any():
        raise InputError(f"Nobody has all of {', '.join(recipe.complete)} at baseline.")
    reasons[eligible[~complete]] = len(texts)
    texts.append("a covariate listed under `complete` is missing")
    X = X[complete].reset_index(drop=True)
    kept = reasons < 0
    outcomes = outcomes[kept].reset_index(drop=True)
    leaks = leaking_columns(X, intervals(**outcomes), timeline, kept, recipe)
    dropped = filter_columns(X, recipe) | leaks

    ids = pd.DataFrame({visits.name(name): np.asarray(baseline.ids(name)) for name in recipe.id})
    outcomes = outcomes if outcomes["entry"].any() else outcomes.drop(columns="entry")
    offered = list(X)
    new = new_names(offered, recipe)
    carried = [new.get(old, old) for name in recipe.carry if (old := find_name(name, X.columns))]
    X = X.drop(columns=list(dropped)).rename(columns=new)
    names = pd.Index([*ids, *outcomes, *X])
    if names.has_duplicates:
        raise InputError(f"Column '{names[names.duplicated()][0]}' would appear twice. Rename it.")
    out = np.flatnonzero(~kept)[np.argsort(reasons[~kept], kind="stable")]
    excluded = ids.iloc[out].assign(reason=np.array(texts)[reasons[out]]).reset_index(drop=True)
    notes = [*visits.notes, _clock(timeline, recipe), *_choices(timeline, outcomes, kept, recipe)]
    if not np.isfinite(outcomes["right"]).any():
        notes.append(
            "Warning: nobody who is kept has the event, so no model can be fitted. "
            f"'{recipe.status}' must give the status at each visit, and not at the last."
        )
    ids = ids[kept].reset_index(drop=True)
    people = PreparedCohort(ids, outcomes, X, excluded, dropped, notes, carried)
    if not recipe.landmarks:
        return people
    record = record_preparation(visits, timeline, given, recipe, folder)
    return landmark_cohort(people, visits, timeline, kept, leaks, offered, recipe, folder, record)


def _outcomes(timeline: Timeline, recipe: Recipe) -> tuple[pd.DataFrame, dict[str, Mask]]:
    """Everyone's interval, and each reason for exclusion with the people it applies to."""
    baseline, left, right = timeline.baseline, timeline.left, timeline.right
    faults = dict(timeline.faults)
    for column, values in recipe.baseline.items():
        rule = f"{baseline.name(column)} is not {' or '.join(values)} at the first visit"
        faults[rule] = ~rows_with(baseline, column, values)
    prevalent, truncated = right == 0, _truncated(baseline, recipe)
    faults["already had the event at the first visit"] = prevalent & truncated
    if recipe.reversions == "exclude":
        faults["reverted after the event"] = timeline.reverted
    start: Floats = np.zeros(len(left))
    entry = start
    if recipe.origin is not None:
        start = timeline.age - recipe.origin
        faults["no age at the first visit"] = np.isnan(start)
        faults[f"had the event by age {recipe.origin:g}"] = start + right <= 0
        left, right = np.where(prevalent, 0, start + left).clip(min=0), start + right
        entry = np.where(truncated, start.clip(min=0), 0)
    columns = {"entry": entry, "left": left, "right": right}
    if (deaths := timeline.deaths) is not None:
        end = start + deaths.end
        faults["died at an unknown time"] = deaths.died & np.isnan(end)
        faults["died at or before the start of follow-up"] = deaths.died & (end <= entry)
        columns |= {"end": end.clip(min=0), "died": deaths.died.astype(int)}
    # Subtraction leaves errors in the last digits. Rounding them away keeps equal times equal.
    return pd.DataFrame(columns).round(10), faults


def _truncated(baseline: Table, recipe: Recipe) -> Mask:
    """The people who are in the cohort only because they were free of the event at baseline."""
    by_status = any(baseline.name(c) == baseline.name(recipe.status) for c in recipe.baseline)
    only_some = not by_status if recipe.truncated else recipe.prevalent == "left-censor"
    if recipe.prevalent == "exclude" or not only_some:
        return np.ones(len(baseline), dtype=bool)
    rows = rows_where(baseline, recipe.truncated) & bool(recipe.truncated)
    if recipe.truncated and not rows.any():
        rule = " and ".join(f"{k} = {' or '.join(v)}" for k, v in recipe.truncated.items())
        nobody = f"`truncated` picks nobody: no first visit has {rule}"
        if not recipe.skip_absent:
            raise InputError(f"{nobody}. Correct it or, if nobody is truncated, leave it out.")
        baseline.notes.append(f"{nobody}, so no row has an entry time.")
    return rows


def _choices(
    timeline: Timeline, outcomes: pd.DataFrame, kept: Mask, recipe: Recipe
) -> Iterator[str]:
    """Notes on how the rules for reversions, deaths and delayed entry were applied."""
    if reverted := timeline.reverted[kept].sum():
        yield f"{reverted:,} were free of the event at a later visit, and count from first onset."
    if (deaths := timeline.deaths) is None:
        if named := [k for k in timeline.baseline.columns if DEATH_NAMES.fullmatch(name_key(k))]:
            yield f"'{named[0]}' may record deaths, which count as censoring without --died."
    else:
        yield f"{deaths.died[kept].sum():,} died."
        if only_the_dead_are_followed(deaths.end[kept], deaths.died[kept], deaths.last_visit[kept]):
            yield f"{ONLY_THE_DEAD} Or set `deaths_known_for` (--deaths-known-for)."
    if recipe.origin is not None:
        delayed = (outcomes["entry"] > 0).sum() if "entry" in outcomes else 0
        others = len(outcomes) - delayed
        rest = f", and {others:,} count as followed from age {recipe.origin:g}" if others else ""
        yield f"{delayed:,} have delayed entry, at their first visit{rest}."


def _clock(timeline: Timeline, recipe: Recipe) -> str:
    if recipe.origin is not None:
        return f"Times are years since age {recipe.origin:g}."
    unit = "years" if timeline.in_years else f"the unit of '{recipe.time[0]}'"
    if recipe.landmarks:
        return f"Each event-free visit is a row, whose times run from that visit, in {unit}."
    return f"Times run from the first visit, in {unit}."
