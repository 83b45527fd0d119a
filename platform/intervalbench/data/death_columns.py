"""Reading who died, and when, from a table's columns."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from intervalbench.arrays import Floats, Mask
from intervalbench.data.event_status import MOST_STATUSES, split_condition
from intervalbench.data.tables import Table
from intervalbench.data.tables.dates import holds_dates
from intervalbench.data.tables.filters import rows_with
from intervalbench.data.tables.spelling import name_key
from intervalbench.errors import InputError

if TYPE_CHECKING:
    from intervalbench.data.outcome_columns import TimeReader
    from intervalbench.data.roles import Roles

DEATH_NAMES = re.compile(
    r"(nacc|has|is)?(died|dead|deceased)|(age|date|time|year)?(at|of|to)?death(age|date|dt|time)?"
    r"|causeofdeath|vitalstatus|dod|end(time|age)?|last(news|contact|alive)(age|date|time)?"
)
"""Names that columns of deaths, and of the last news, usually have, as name keys."""
FAR_PAST_VISITS = 5
"""An end that is this many times the latest visit's time is a code, or is in another unit."""
END_NEEDS_DIED = (
    "`end` (--end) needs `died` (--died): the column that says who died at that time. If one "
    "column holds the times of death, and is blank for the living, give that as `died`."
)
DEATH_IS_CENSORING = (
    "The table seems to record deaths, which count as censoring here. To allow for them, name "
    "their columns with `end` and `died` (--end, --died)."
)
ONLY_THE_DEAD = (
    "Only the dead are heard of after their last visit, which overstates the rate of death. If you "
    "know until when the others were alive, give that time with `end` (--end)."
)
_DEAD = {"dead", "died", "death", "deceased", "expired"}
_ALIVE = {"alive", "living", "survived", "censored", "lost", "losttofollowup"}
_YES, _NO = {"1", "yes", "y", "true", "t"}, {"0", "no", "n", "false", "f"}
_TIME_OF_DEATH_NAMES = re.compile(r"(age|time|days|months|years).*death|death(age|time)")
_REVERSIBLE_NAMES = re.compile(r"alive|living|surviv|vital|cens|cnsr")
"""Under such a name, 1 means dead in some files and alive in others."""


def read_deaths(
    table: Table, roles: Roles, reader: TimeReader, last_visit: Floats
) -> tuple[Floats | None, Floats | None]:
    """The ``end`` and ``died`` of `intervals`, which are None if the roles name no deaths."""
    if roles.died is None:
        if roles.end is not None:
            raise InputError(END_NEEDS_DIED)
        return None, None

    def times(column: str) -> Floats:
        found = reader.read(column, roles.no_event)
        if table.name(column) not in map(table.find, roles.keep):
            _refuse_far_ends(table, column, found, last_visit)
        return np.where(np.isposinf(found), np.nan, found)

    if holds_times_of_death(table, roles.died, roles.end, roles.no_event):
        death = times(roles.died)
        died: Floats = 1.0 * ~np.isnan(death)
        end = death if roles.end is None else np.where(died, death, times(roles.end))
        table.notes.append(f"Column '{table.name(roles.died)}' has the time of each death.")
    elif roles.end is None:
        raise InputError(
            "`died` (--died) needs `end` (--end): the column with the time of death or, for the "
            "living, of the last news."
        )
    else:
        died, end = read_died(table, roles.died, roles.missing), times(roles.end)
    if only_the_dead_are_followed(end, died == 1, last_visit):
        table.notes.append(ONLY_THE_DEAD)
    return end, died


def holds_times_of_death(table: Table, died: str, end: str | None, blank: Collection[str]) -> bool:
    """Whether ``died`` names a column of times or dates, and not one of statuses."""
    column, values = split_condition(died)
    if values:
        return False
    if holds_dates(table, column) or (end and table.name(end) == table.name(column)):
        return True
    cells = table.values(column, blank)
    if not isinstance(cells, np.ndarray):
        return False
    distinct = np.unique(cells[np.isfinite(cells)])
    if _TIME_OF_DEATH_NAMES.search(name_key(column)) and not np.isin(distinct, [0, 1, 2]).all():
        return True
    return len(distinct) > MOST_STATUSES or bool((distinct != distinct.round()).any())


def read_died(table: Table, condition: str, missing: Collection[str] = ()) -> Floats:
    """1 for each row that died, 0 for one that didn't, and NaN where the status is not recorded."""
    column, values = split_condition(condition)
    column = table.name(column)
    labels = table.labels(column, missing).remove_unused_categories()
    listed = ", ".join(labels.categories[:20])
    if values:
        died = rows_with(table, column, values)
        if not died.any():
            raise InputError(f"No row has {condition} in {table.source}. Its values are {listed}.")
    else:
        keys = [level if level[0] == "-" else name_key(level) for level in labels.categories]
        yes, no = (set(), set()) if _REVERSIBLE_NAMES.search(name_key(column)) else (_YES, _NO)
        if not set(keys) <= _DEAD | _ALIVE | yes | no:
            raise InputError(
                f"Column '{column}' has the values {listed}. Say which of them mean death, with "
                f"`died: {column}=VALUE` (--died {column}=VALUE). Separate several with commas."
            )
        died = np.array([*(key in _DEAD | yes for key in keys), False])[labels.codes]
    unknown = labels.isna() & ~died
    # A blank means alive if the user named what means death, or if only deaths are ever marked.
    if values or (died.any() and (died | unknown).all()):
        unknown &= ~table.labels(column).isna()
    dead, alive = (", ".join(np.unique(labels[rows].dropna())[:10]) for rows in (died, ~died))
    table.notes.append(
        f"In column '{column}', {dead or 'no value'} means dead and {alive or 'blank'} means alive."
    )
    return np.where(unknown, np.nan, died)


def only_the_dead_are_followed(end: Floats, died: Mask, last_visit: Floats) -> bool:
    """Whether deaths are counted over a time in which nobody is counted as living."""
    later = end > last_visit
    return bool(later[died].any() and not later[~died].any() and not died.all())


def _refuse_far_ends(table: Table, column: str, end: Floats, last_visit: Floats) -> None:
    latest = last_visit.max(initial=0)
    if latest and (far := np.isfinite(end) & (end > FAR_PAST_VISITS * latest)).any():
        advice = (
            "Give it in the unit of the visits, and from the same origin. If it is a code for "
            "none, declare it with `no_event` (--no-event). If it is a real time, use "
            f"`keep: {column}` (--keep {column})."
        )
        raise table.fault(far, column, f"is far past the latest visit, at {latest:g}", advice)
