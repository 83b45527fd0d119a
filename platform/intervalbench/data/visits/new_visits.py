"""New people's visits so far, turned into the row that a landmark model takes for the latest."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.codes import missing_code_faults, refuse_unlike_training
from intervalbench.data.event_status import split_condition
from intervalbench.data.landmarks import FIRST, LANDMARK, LATEST, SLOPE
from intervalbench.data.tables import Table
from intervalbench.data.tables.filters import rows_with
from intervalbench.data.tables.spelling import find_name
from intervalbench.data.visits.history import History
from intervalbench.data.visits.preparation import Preparation
from intervalbench.data.visits.recoding import (
    apply_recodes,
    read_column,
    recode_sources,
    with_recodes,
    with_values,
)
from intervalbench.data.visits.timeline import (
    missing_codes,
    number_ids,
    read_statuses,
    read_times,
)
from intervalbench.errors import InputError

TIMES_FROM = "times_count_from"


class Predictors(NamedTuple):
    """What a model needs from the visits, and what its training values were like."""

    names: Sequence[str]
    levels: Mapping[str, Sequence[str]]
    limits: Mapping[str, Sequence[float]]


class LatestVisits(NamedTuple):
    """A row for each person or eye, in the order in which they first appear."""

    table: Table
    """The latest visit's cells, with the model's predictors."""
    about: pd.DataFrame
    """The ids, how many ``visits`` were used, and the time of the latest."""
    problems: np.ndarray
    """Why a person can have no prediction, or an empty text."""
    checked: list[str]
    """The predictors whose values have been checked already, at every visit."""


def latest_visits(
    visits: Table,
    recipe: Preparation,
    predictors: Predictors,
    missing: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> LatestVisits:
    """Read the visits as the training visits were read. They need no status and no outcome."""
    if absent := [name for name in (*recipe.id, *recipe.time) if not visits.find(name)]:
        raise InputError(
            f"This model predicts from a person's visits so far, and {visits.source} has no "
            f"column '{absent[0]}'. Give a row for each visit, with "
            f"{', '.join([*recipe.id, *recipe.time])} and the measures."
        )
    codes = recipe.missing | {"*": [*recipe.missing.get("*", ()), *missing]}
    recipe = recipe.model_copy(update={"missing": codes, "skip_absent": True})
    visits = with_recodes(visits, recipe.first_steps, Path())[0]
    person = pd.factorize(number_ids(visits, recipe))[0]
    time, per_year, dated = read_times(visits, recipe, person)
    if dated != recipe.dated:
        kind = "dates" if recipe.dated else "numbers"
        raise InputError(f"Column '{recipe.time[0]}' must hold {kind}, as it did in training.")

    event, free, unknown = _statuses(visits, recipe)
    first_free, last = (
        _by_person(time, person, free).min(),
        _by_person(time, person, free | unknown),
    )
    start, end = first_free.fillna(last.min()).to_numpy(), last.max().to_numpy()
    used = (start[person] <= time) & (time <= end[person])
    elapsed = (time - start[person]) / (per_year or 1)
    sources = _sources(visits, recipe, predictors.names)
    values = _read(visits.take(used), recipe, sources, predictors, keep)
    history = History.of(values, person[used], elapsed[used], (free | unknown)[used])

    # Someone with no usable visit is shown by their first row.
    row, place = np.unique(person, return_index=True)[1], np.full(len(start), -1)
    np.maximum.at(place, history.person, np.arange(len(history.person)))
    row[place >= 0] = np.flatnonzero(used)[history.record[place[place >= 0]]]
    columns = {name: history.summary(*source) for name, source in sources.items()}
    X = pd.DataFrame(columns | {LANDMARK: history.elapsed.round(10)}).reindex(place)
    latest = visits.take(row)
    faults = {
        "already had the event": event,
        "has died": _deaths(visits, recipe),
        "no visit with a time": (place < 0)[person],
    } | _not_eligible(visits, recipe, time == start[person])
    anywhere = [np.bincount(person, rows) > 0 for rows in faults.values()]
    problems = np.select(anywhere, [f"no prediction: {why}" for why in faults], "")
    if assumed := (unknown[row] & (problems == "")).sum():
        visits.notes.append(
            f"{assumed:,} latest visit(s) have no '{recipe.status}', and count as event-free."
        )
    about = pd.DataFrame({latest.name(name): latest.column(name).array for name in recipe.id})
    about["visits"] = np.bincount(history.person, minlength=len(row))
    about[TIMES_FROM] = _spelt_times(time[row], latest, recipe.time)
    checked = [name for name in sources if name not in predictors.levels]
    return LatestVisits(with_values(latest, X), about, problems, checked)


def _by_person(time: Floats, person: Integers, rows: Mask) -> pd.api.typing.SeriesGroupBy:
    return pd.Series(time).where(rows).groupby(person)


def _statuses(visits: Table, recipe: Preparation) -> tuple[Mask, Mask, Mask]:
    """The visits that found the event, those that found none, and those with no status yet."""
    none, column = np.zeros(len(visits), dtype=bool), recipe.status
    if not visits.find(column):
        return none, none, ~none
    unknown = visits.labels(column, missing_codes(visits, recipe, column)).isna()
    return *read_statuses(visits, recipe, needs_events=False), unknown


def _deaths(visits: Table, recipe: Preparation) -> Mask:
    """The rows that are a death. A column that says who died later is not read."""
    column, values = split_condition(recipe.died or "")
    if values and find_name(column, [recipe.status]) and visits.find(column):
        return rows_with(visits, column, values)
    return np.zeros(len(visits), dtype=bool)


def _not_eligible(visits: Table, recipe: Preparation, is_first: Mask) -> dict[str, Mask]:
    """The first visits at which someone was unlike all those who were taken for training."""
    return {
        f"{visits.name(column)} is not {' or '.join(values)} at the first visit": is_first
        & ~visits.labels(column, missing_codes(visits, recipe, column)).isna()
        & ~rows_with(visits, column, values)
        for column, values in recipe.baseline.items()
        if visits.find(column)
    }


def _sources(
    visits: Table, recipe: Preparation, predictors: Sequence[str]
) -> dict[str, tuple[str, str]]:
    """For each predictor, the column that it is made from, and the ending that says how."""
    old = {new: name for name, new in recipe.rename.items()}
    made = [
        k for k, steps in recipe.recode.items() if any(visits.find(s.source or k) for s in steps)
    ]
    sources, absent = {}, []
    for name in (name for name in predictors if name != LANDMARK):
        endings = ["", *filter(name.endswith, (FIRST, LATEST, SLOPE))]
        for ending in endings:
            column = old.get(base := name.removesuffix(ending), base)
            if found := visits.find(column) or find_name(column, made):
                sources[name] = found, FIRST if name in recipe.carry else ending
                break
        else:
            absent.append(column)
    if absent:
        listed = ", ".join(list(dict.fromkeys(absent))[:20])
        raise InputError(f"The model needs the column(s) {listed}, which {visits.source} lacks.")
    return sources


def _read(
    visits: Table,
    recipe: Preparation,
    sources: Mapping[str, tuple[str, str]],
    predictors: Predictors,
    keep: Collection[str],
) -> pd.DataFrame:
    """The measures at every visit, checked so that no code or other unit gets into a slope."""
    recoded = filter(None, map(visits.find, recode_sources(recipe)))
    columns = {name: read_column(visits, name, recipe) for name in recoded}
    apply_recodes(columns, visits.columns, recipe, Path())
    limits = {}
    for name, (column, ending) in sources.items():
        if column not in columns:
            codes, levels = missing_codes(visits, recipe, column), predictors.levels.get(name)
            columns[column] = pd.Series(
                visits.numbers(column, codes, predictor=True)
                if levels is None
                else visits.labels(column, codes, levels)
            )
        # The latest values cover every visit, and so have the widest range.
        is_widest = ending == LATEST or (ending != SLOPE and column not in limits)
        if is_widest and name in predictors.limits:
            limits[column] = predictors.limits[name]
    X = pd.DataFrame({k: columns[k] for k, _ in sources.values()}, index=range(len(visits)))
    table = with_values(visits, X)
    refuse_unlike_training(table, table.finite(X), limits, keep)
    sloped = {column for column, ending in sources.values() if ending == SLOPE} - set(limits)
    for _, fault in missing_code_faults(table, X[sorted(sloped)], keep) if len(X) else ():
        raise fault
    return X


def _spelt_times(times: Floats, visits: Table, columns: Sequence[str]) -> pd.Series:
    """The visits' times as the file has them, or as dates if they are in three columns."""
    if len(columns) == 1:
        return pd.Series(visits.column(columns[0]).array)
    days = pd.Series(times - pd.Timestamp(0).toordinal())
    return pd.to_datetime(days, unit="D").dt.strftime("%Y-%m-%d")
