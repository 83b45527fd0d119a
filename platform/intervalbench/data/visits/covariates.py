"""Baseline covariates: joined from further tables, recoded and filtered."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.data.tables import Table, read_table
from intervalbench.data.tables.filters import rows_where
from intervalbench.data.tables.missing_codes import named_columns
from intervalbench.data.tables.spelling import find_name, match_name
from intervalbench.data.visits.recipe import Join, Recipe
from intervalbench.data.visits.recoding import apply_recodes, read_column, recode_sources
from intervalbench.data.visits.timeline import missing_codes
from intervalbench.errors import InputError

_AGE = re.compile(r"(?<![A-Za-z])(age|AGE)|Age")


def read_covariates(baseline: Table, recipe: Recipe, folder: Path, dated: bool) -> pd.DataFrame:
    """The covariates of each row of ``baseline``, under the names that the files use.

    ``dated`` says that the visits' times are dates.
    """
    chosen = _chosen(baseline, recipe, dated)
    needed = dict.fromkeys(chosen + _present(recode_sources(recipe), baseline))
    columns = {name: read_column(baseline, name, recipe) for name in needed}
    for join in recipe.join:
        joined = _joined(baseline, join, recipe, folder)
        if both := sorted(joined.keys() & columns.keys()):
            raise InputError(f"Column '{both[0]}' is in {join.table} too. Drop one of the two.")
        columns |= joined
        chosen += joined
    chosen += apply_recodes(columns, baseline.columns, recipe, folder)
    if not recipe.skip_absent:
        for name in (
            *(recipe.covariates or ()),
            *recipe.missing.keys() - {"*"},
            *named_columns(recipe.missing.get("*", ())),
            *recipe.categorical,
        ):
            match_name(name, list(dict.fromkeys([*baseline.columns, *columns])))
    elif absent := [n for n in recipe.covariates or () if not find_name(n, columns)]:
        baseline.notes.append(f"Not in {baseline.source}, and skipped: {', '.join(absent)}.")
    return pd.DataFrame({name: columns[name] for name in chosen}, index=range(len(baseline)))


def filter_columns(X: pd.DataFrame, recipe: Recipe) -> dict[str, str]:
    """The columns that are too often missing or too nearly constant, each with the reason."""
    reasons = {}
    exempt = {find_name(name, X.columns) for name in recipe.exempt}
    for name in X.columns.difference(exempt, sort=False):
        missing, commonest = X[name].isna().mean(), X[name].value_counts(normalize=True).max()
        if missing > recipe.max_missing:
            reasons[name] = f"{missing:.1%} missing"
        elif commonest > recipe.max_level:
            reasons[name] = f"one value in {commonest:.1%} of rows"
    return reasons


def new_names(columns: Collection[str], recipe: Recipe) -> dict[str, str]:
    """What the recipe calls each of these columns that it renames."""
    find = find_name if recipe.skip_absent else match_name
    return {old: new for name, new in recipe.rename.items() if (old := find(name, columns))}


def named_like_age(name: str) -> bool:
    """Whether the name has the word "age" in it, as AgeAtVisit does and dosage doesn't."""
    return bool(_AGE.search(name))


def _present(names: list[str], table: Table) -> list[str]:
    return [found for name in names if (found := table.find(name))]


def _chosen(table: Table, recipe: Recipe, dated: bool) -> list[str]:
    dropped = {table.name(name) for name in (*recipe.id, *recipe.drop)}
    dropped |= set(map(table.name, recipe.death_columns)) - set(map(table.name, recipe.time))
    if recipe.covariates is None:
        used = _outcome_columns(table, recipe, dated)
        unused = [name for name in table.columns if name not in used]
    else:
        unused = _present(recipe.covariates, table)
    kept = _present(recipe.exempt, table) if recipe.skip_absent else map(table.name, recipe.exempt)
    return [name for name in dict.fromkeys([*unused, *kept]) if name not in dropped]


def _outcome_columns(table: Table, recipe: Recipe, dated: bool) -> list[str]:
    """The columns that the outcome is made from, and that say nothing else about the person."""
    time, used = table.name(recipe.time[0]), [recipe.status]
    settled = _present([*recipe.drop, *recipe.exempt], table)
    if recipe.age is not None:
        used.append(age := table.name(recipe.age))
        if age not in settled:
            table.notes.append(f"'{age}' is on the time scale, so it is not a covariate.")
    if dated or time in used or not _is_own_clock(table, recipe):
        used += recipe.time
    elif time not in settled:
        table.notes.append(f"'{time}' at the first visit is taken as a covariate.")
    return _present(used, table)


def _is_own_clock(baseline: Table, recipe: Recipe) -> bool:
    """Whether times count from before the study, as age and years since diagnosis do.

    On a study's clock most people start together, or at negative times. Calendar years are dates.
    """
    name = recipe.time[0]
    starts = pd.Series(baseline.numbers(name, missing_codes(baseline, recipe, name)))
    if named_like_age(name):
        return starts.nunique() > 1
    together = starts.value_counts(normalize=True).max() > 0.5
    return bool(starts.median() > 0 and not together and not starts.between(1900, 2100).all())


def _joined(baseline: Table, join: Join, recipe: Recipe, folder: Path) -> dict[str, pd.Series]:
    keys = join.by if isinstance(join.by, dict) else {name: name for name in join.by}
    other = read_table(folder / join.table, [*keys.values(), *join.columns], join.sheet)
    keyed = ~np.any([other.labels(name).isna() for name in keys.values()], axis=0)
    other = other.take(keyed & rows_where(other, join.where))
    ours = pd.MultiIndex.from_arrays([baseline.id_keys(name) for name in keys])
    theirs = pd.MultiIndex.from_arrays([other.id_keys(name) for name in keys.values()])
    other, theirs = other.take(theirs.isin(ours)), theirs[theirs.isin(ours)]
    if not len(other):
        raise InputError(f"No row of {other.source} matches a baseline visit by {', '.join(keys)}.")
    codes, distinct = theirs.factorize()
    columns = {}
    for name in map(other.name, join.columns):
        by_key = read_column(other, name, recipe).groupby(codes)
        if (clash := by_key.nunique().to_numpy()[codes] > 1).any():
            advice = "Add the visit's column to `by`, or pick the baseline rows with `where`."
            raise other.fault(clash, name, "disagrees with another row of the same key", advice)
        columns[name] = by_key.first().reindex(distinct.get_indexer(ours)).reset_index(drop=True)
    baseline.notes.extend(other.notes)
    baseline.notes.append(
        f"{other.source} matches {ours.isin(theirs).sum():,} of {len(ours):,} rows."
    )
    return columns
