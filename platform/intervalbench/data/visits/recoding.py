"""A recipe's `recode` steps, which translate, rescale or fill in a column."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from intervalbench.data.tables import Table, read_table
from intervalbench.data.tables.cells import Cells
from intervalbench.data.tables.filters import rows_with
from intervalbench.data.tables.spelling import find_name, label_key, match_name
from intervalbench.data.visits.recipe import Recipe, Recode
from intervalbench.data.visits.timeline import missing_codes
from intervalbench.errors import InputError


def read_column(table: Table, name: str, recipe: Recipe) -> pd.Series:
    """A column as numbers or categories, with the recipe's missing codes made blank."""
    categorical = table.name(name) in map(table.find, recipe.categorical)
    read = table.labels if categorical else table.values
    return pd.Series(read(name, missing_codes(table, recipe, name)))


def recode_sources(recipe: Recipe) -> list[str]:
    """The columns that the recode steps read or fill in."""
    sources = [step.source for steps in recipe.recode.values() for step in steps if step.source]
    return [*recipe.recode, *sources]


def apply_recodes(
    columns: dict[str, pd.Series], known: Collection[str], recipe: Recipe, folder: Path
) -> list[str]:
    """Recode ``columns`` in place, and return the names of those that were made or changed.

    ``known`` holds all the table's names, so that a misspelt one gets a useful message.
    """
    changed = []
    for target, steps in recipe.recode.items():
        for step in steps:
            names = list(dict.fromkeys([*known, *columns]))
            if recipe.skip_absent and not find_name(step.source or target, names):
                continue
            source = match_name(step.source or target, names)
            name = find_name(target, names) or target
            recoded = _recoded(columns[source], source, step, folder)
            if name != source and name in columns:
                recoded = _typed(columns[name].astype(object).fillna(recoded.astype(object)))
            columns[name] = recoded
            changed.append(name)
    return changed


def recode_outcome(visits: Table, recipe: Recipe, folder: Path) -> tuple[Table, Recipe]:
    """Recode the status, time and age at every visit, before the intervals are built from them.

    The recipe that is returned has only the recode steps that remain for the covariates.
    """
    used = [recipe.status, *recipe.time, *filter(None, [recipe.age])]
    early = {name: steps for name, steps in recipe.recode.items() if find_name(name, used)}
    if not early:
        return visits, recipe
    recoded, sources = with_recodes(visits, recipe.model_copy(update={"recode": early}), folder)
    if visits.find(recipe.status) and not rows_with(recoded, recipe.status, recipe.event).any():
        # The event is given in the file's own codes, so the recode is meant for the covariate.
        return visits, recipe
    later = {name: steps for name, steps in recipe.recode.items() if name not in early}
    spent = sources if recipe.covariates is None else []
    drop = [*recipe.drop, *(name for name in spent if not find_name(name, recipe.exempt))]
    return recoded, recipe.model_copy(update={"recode": later, "drop": drop})


def with_recodes(table: Table, recipe: Recipe, folder: Path) -> tuple[Table, list[str]]:
    """The table after all the recipe's recode steps, and the columns that only filled others in."""
    sources = [found for name in recode_sources(recipe) if (found := table.find(name))]
    columns = {name: read_column(table, name, recipe) for name in sources}
    changed = apply_recodes(columns, table.columns, recipe, folder)
    recoded = with_values(table, {name: columns[name] for name in changed})
    return recoded, [name for name in sources if name not in changed]


def with_values(table: Table, columns: Mapping[str, pd.Series] | pd.DataFrame) -> Table:
    """The table with these columns added or replaced. Its messages still name the file's rows."""
    arrays = {k: table.cells.array(j) for j, k in enumerate(table.columns) if k not in columns}
    arrays = dict.fromkeys(table.columns) | arrays | {k: v.array for k, v in columns.items()}
    cells = Cells(list(arrays), list(arrays.values()), table.cells.row_numbers)
    return replace(table, cells=cells)


def with_lookups_read(recodes: Mapping[str, list[Recode]], folder: Path) -> dict[str, list[Recode]]:
    """The same steps, with the content of each lookup file in place of its name."""

    def read(step: Recode) -> Recode:
        if not isinstance(step.lookup, str):
            return step
        return step.model_copy(update={"lookup": _lookup(folder / step.lookup)})

    return {name: list(map(read, steps)) for name, steps in recodes.items()}


def _recoded(values: pd.Series, source: str, recode: Recode, folder: Path) -> pd.Series:
    if recode.lookup is not None:
        lookup = (
            recode.lookup if isinstance(recode.lookup, dict) else _lookup(folder / recode.lookup)
        )
        new = {label_key(old): new for old, new in lookup.items()}
        keys = values.astype(object).map(lambda value: label_key(str(value)), na_action="ignore")
        if unlisted := sorted(set(keys.dropna()) - set(new)):
            raise InputError(
                f"The lookup for '{source}' lacks {', '.join(unlisted[:10])}. Add each, or list "
                "it under `missing`."
            )
        values = _typed(keys.map(new))
    if recode.rescale is not None:
        (low, high), (new_low, new_high) = recode.rescale.old, recode.rescale.new
        if values.dtype == "category":
            raise InputError(f"Column '{source}' holds labels, so it can't be rescaled.")
        if len(outside := values[(values - low) * (values - high) > 0]):
            raise InputError(
                f"Column '{source}' has {outside.iloc[0]:g}, outside the range {low:g} to {high:g} "
                "that is rescaled. If it is a code, list it under `missing`."
            )
        values = new_low + (values - low) * (new_high - new_low) / (high - low)
    return values


def _lookup(path: Path) -> dict[str, str]:
    table = read_table(path)
    if len(table.columns) != 2 or any(name[:1].isdigit() for name in table.columns):
        raise InputError(f"{table.source} must have a header and two columns: old and new values.")
    old, new = (pd.Series(table.values(name)).astype(str).fillna("") for name in table.columns)
    if old[new.groupby(old).transform("nunique") > 1].size:
        raise InputError(f"{table.source} gives one old value two new ones.")
    return dict(zip(old, new, strict=True))


def _typed(values: pd.Series) -> pd.Series:
    """Numbers if the values are numbers, and categories otherwise."""
    cells = Cells.from_frame(values.astype("string").to_frame("value"))
    return pd.Series(Table(cells, "a lookup").values("value"))
