"""From a cohort to a row for each of its event-free visits.

Whether a visit gets a row depends only on what was known at that visit. So a person's last visit
has one too, although nothing is known of the time after it.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask
from intervalbench.data import leakage
from intervalbench.data.codes import missing_code_faults
from intervalbench.data.identifiers import named_like_id
from intervalbench.data.landmarks import FIRST, LANDMARK, LATEST, SLOPE
from intervalbench.data.screening import as_numbers
from intervalbench.data.tables import Table
from intervalbench.data.tables.spelling import find_name
from intervalbench.data.visits.covariates import (
    filter_columns,
    named_like_age,
    new_names,
    read_covariates,
)
from intervalbench.data.visits.history import History
from intervalbench.data.visits.landmark_cohort import LandmarkCohort
from intervalbench.data.visits.prepared import PreparedCohort
from intervalbench.data.visits.recipe import Recipe
from intervalbench.data.visits.recoding import with_values
from intervalbench.data.visits.timeline import Timeline
from intervalbench.errors import InputError

CHANGES_OF_A_MEASURE = 0.03
"""A covariate is a measure if it differs from its first value at this share of the later visits."""
CLOCK_TOLERANCE = 0.02


def landmark_cohort(
    people: PreparedCohort,
    visits: Table,
    timeline: Timeline,
    kept: Mask,
    leaks: dict[str, str],
    names: list[str],
    recipe: Recipe,
    folder: Path,
    preparation: str,
) -> LandmarkCohort:
    """A row for each event-free visit of the timeline's ``kept`` people.

    ``names`` are the covariates that were offered, and ``leaks`` those that give the outcome away.
    """
    person, elapsed, free = timeline.records
    used = kept[person] & (elapsed >= 0) & (elapsed <= timeline.left[person])
    records = replace(visits.take(used), notes=[])
    as_listed = recipe.model_copy(update={"covariates": names, "skip_absent": True})
    values = read_covariates(records, as_listed, folder, timeline.dated)
    values = values[[name for name in names if name not in leaks]]
    history = History.of(values, person[used], elapsed[used], free[used])
    # A visit with no status adds its measures to the history, but it is no landmark.
    rows = free[used][history.record]
    whose = history.person[rows]
    outcomes = _outcomes(timeline, whose, history.elapsed[rows])

    latest, exempt = history.latest[rows], {find_name(k, values.columns) for k in recipe.exempt}
    dropped = filter_columns(latest, recipe) | leaks
    unasked = [name for name in values if name not in dropped and name not in exempt]
    dropped |= _foretelling(latest[unasked], outcomes)
    endings = {name: _endings(history, name, recipe) for name in values if name not in dropped}
    measures = [name for name, each in endings.items() if LATEST in each]
    for name in filter(named_like_id, set(measures).intersection(unasked)):
        dropped[name] = "looks like an identifier of visits (`keep` overrides this)"
        del endings[name]
    # Once a code has gone into a slope, no later step could take it out again.
    checked = values[[name for name in measures if name in endings]]
    keep = [name for name in checked if name in exempt]
    for _, fault in missing_code_faults(with_values(records, checked), checked, keep):
        raise fault

    new, columns = new_names(names, recipe), [(LANDMARK, pd.Series(history.elapsed.round(10)))]
    for name, each in endings.items():
        carried = bool(find_name(name, recipe.carry))
        for ending in each:
            column = history.summary(name, FIRST if carried else ending)
            if ending == FIRST and column.nunique() < 2:
                dropped[new.get(name, name) + ending] = "is the same for everyone"
            else:
                columns.append((new.get(name, name) + ending, column))
    X = pd.concat([column.rename(name) for name, column in columns], axis=1)
    cohort = LandmarkCohort(
        ids=people.ids.iloc[kept.cumsum()[whose] - 1].reset_index(drop=True),
        outcomes=outcomes,
        covariates=X[rows].reset_index(drop=True),
        excluded=people.excluded,
        dropped=dropped,
        notes=[*people.notes, *_notes(endings, new)],
        carried=people.carried,
        people=people,
        preparation=preparation,
    )
    if (every := cohort.table.columns).has_duplicates:
        raise InputError(f"Column '{every[every.duplicated()][0]}' would appear twice. Rename it.")
    return cohort


def _outcomes(timeline: Timeline, person: np.ndarray, landmark: Floats) -> pd.DataFrame:
    times = {"left": timeline.left, "right": timeline.right}
    if timeline.deaths is not None:
        times["end"] = timeline.deaths.end
    outcomes = pd.DataFrame({k: each[person] - landmark for k, each in times.items()}).round(10)
    if timeline.deaths is not None:
        outcomes["died"] = timeline.deaths.died[person].astype(int)
    return outcomes


def _endings(history: History, name: str, recipe: Recipe) -> list[str]:
    """The endings of a covariate's columns. One that is no measure has one column, with none."""
    values = history.values[name]
    if find_name(name, recipe.carry) or not _ever_changes(history, name):
        return [""]
    first = history.first(name)
    later = values.notna() & history.latest[name].notna().groupby(history.person).shift(
        fill_value=False
    )
    if (values != first)[later].mean() < CHANGES_OF_A_MEASURE:
        return [""]
    if values.dtype == "category":
        return [FIRST, LATEST]
    # An age is its first value plus the landmark, so three columns would say one thing.
    change, elapsed = (values - first)[later].to_numpy(), history.elapsed[later]
    in_step = np.abs(change - elapsed).mean() <= CLOCK_TOLERANCE * elapsed.mean()
    is_clock = in_step or bool(find_name(name, recipe.time))
    if is_clock or (named_like_age(name) and (change >= 0).mean() > 1 - CLOCK_TOLERANCE):
        return [""]
    return [FIRST, LATEST, SLOPE]


def _ever_changes(history: History, name: str) -> bool:
    """A quick test, which passes over a table's thousands of genotypes."""
    latest = history.latest[name]
    steps = np.diff(as_numbers(latest.array if latest.dtype == "category" else latest.to_numpy()))
    return bool((np.abs(steps[np.diff(history.person) == 0]) > 0).any())


def _foretelling(X: pd.DataFrame, outcomes: pd.DataFrame) -> dict[str, str]:
    """The columns that all but say whether the next visit finds the event."""
    event = np.isfinite(outcomes["right"].to_numpy())
    seen_again = event | (outcomes["left"].to_numpy() > 0)
    is_next = (event & (outcomes["left"].to_numpy() == 0))[seen_again]
    found = {}
    for name, column in X[seen_again].items() if 0 < is_next.sum() < len(is_next) else ():
        values = as_numbers(column.array if column.dtype == "category" else column.to_numpy())
        marks = {name: leakage.one_sided_rows(values, is_next)}
        if leakage.covering_columns(marks, is_next, round(X.shape[1] / leakage.CHANCE)):
            found[name] = "tells what the next visit found (`keep` overrides this)"
    return found


def _notes(endings: dict[str, list[str]], new: dict[str, str]) -> list[str]:
    notes = [f"'{LANDMARK}' is the time since the first visit."]
    measures = [new.get(name, name) for name, each in endings.items() if LATEST in each]
    if not measures:
        return [*notes, "No covariate changes from visit to visit."]
    more = f" and {len(measures) - 20:,} more" * (len(measures) > 20)
    listed = ", ".join(measures[:20]) + more
    return [*notes, f"These have a first and a latest value and, if numbers, a slope: {listed}."]
