"""Tables with a row for each event-free visit, as `prepare --landmarks` writes them.

Such a table is recognised by its columns, wherever it has been saved or filtered, so that nobody
has to remember to keep a person's rows together.
"""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from intervalbench.arrays import Floats, Integers, Outcomes
from intervalbench.data.identifiers import named_like_id
from intervalbench.data.outcomes import has_follow_up
from intervalbench.data.tables import Table
from intervalbench.errors import InputError

if TYPE_CHECKING:
    from intervalbench.data.roles import Roles

LANDMARK = "landmark"
"""The column with the time from the person's first visit to the row's own."""
PREPARED_WITH = "prepared_with"
"""The column that holds, as JSON on each person's first row, how the visits were read."""
FIRST, LATEST, SLOPE = "_first", "_latest", "_slope"
"""The endings of a measure's three columns."""

LATER_BANDS = 4
FEWEST_PEOPLE_IN_A_BAND = 20
ROUND_STEPS = np.array([1, 2, 3, 4, 5, 6, 10])
_YEARS = re.compile(r"(?i)(?<![a-z])(age|years?)(?![a-z])(?!.*(day|week|month))")


class Record(BaseModel, extra="allow"):
    """The keys of `PREPARED_WITH` that matter to a fit. The others say how to read new visits."""

    id: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    unit: str | None = None
    dated: bool = False


def read_record(preparation: str | None) -> Record:
    """Parse the text that says how a table was prepared. With no text, the record is empty."""
    try:
        return Record.model_validate_json(preparation or "{}")
    except ValidationError:
        raise InputError(
            f"Column '{PREPARED_WITH}' is not as `prepare --landmarks` wrote it. Prepare the "
            "visits again, or delete the column."
        ) from None


def is_landmark_table(table: Table) -> bool:
    """Whether the table has a row for each event-free visit."""
    names = table.columns
    return PREPARED_WITH in names or (LANDMARK in names and any(k.endswith(LATEST) for k in names))


def recorded_preparation(table: Table) -> str | None:
    """The table's own record of how it was prepared, unless it has none or several."""
    texts = _preparations(table)
    return texts[0] if len(texts) == 1 else None


def read_landmarks(table: Table) -> Floats | None:
    """Each row's landmark, or None if the table has none."""
    if not (is_landmark_table(table) and LANDMARK in table.columns):
        return None
    times = table.numbers(LANDMARK)
    if (bad := ~(np.isfinite(times) & (times >= 0))).any():
        raise table.fault(bad, LANDMARK, "is not a time since the first visit")
    return times


def with_landmark_roles[R: Roles](table: Table, roles: R) -> R:
    """The roles, with what a landmark table says of itself: its person, and its outcome."""
    if not is_landmark_table(table):
        return roles
    record, first = read_record(next(iter(_preparations(table)), None)), table.columns[0]
    person = table.find(record.id[0]) if record.id else None
    person = person or roles.group or (first if named_like_id(first) else None)
    if person is None:
        raise InputError(
            f"{table.source} has a row for each of a person's visits, and these must stay together "
            "in every split. Name the column of people with `group` (--group)."
        )
    group = roles.group or person
    if table.name(group) != table.name(person):
        _require_people_within(table, person, group)
    unused = [*record.id, *record.carry, person, PREPARED_WITH]
    asked = set(map(table.find, (*roles.keep, *(roles.predictors or ())))) - {PREPARED_WITH}
    unused = [name for name in unused if table.find(name) and table.find(name) not in asked]
    update: dict[str, Any] = {"group": group, "drop": list(dict.fromkeys([*roles.drop, *unused]))}
    if not roles.names_outcome():
        ends = ["left", "right", *["end", "died"] * (roles.died is None)]
        update |= {role: role for role in ends if role in table.columns}
    note = (
        "Each row is a visit, and its times count from that visit. Rows with the same "
        f"'{table.name(group)}' stay on one side of every split."
    )
    if note not in table.notes:
        table.notes.append(note)
    return roles.model_copy(update=update)


def unit_of_time(preparation: str | None) -> str | None:
    """The unit as a figure should name it, such as "years". It is None if the table doesn't say."""
    record = read_record(preparation)
    if record.unit or record.dated or any(map(_YEARS.search, record.time)):
        return "years"
    return f"units of '{record.time[0]}'" if record.time else None


def one_row_each(person: Any, y: Outcomes | None) -> Integers:
    """One random row of each person, among those that have follow-up.

    The checks for identifiers and leaks take rows to be independent. A person's rows are not: their
    first values repeat as an id does, and their times all end at one moment.
    """
    rows = np.arange(len(person)) if y is None else np.flatnonzero(has_follow_up(y))
    rows = np.random.default_rng(0).permutation(rows)
    return np.sort(rows[~pd.Index(person[rows]).duplicated()])


def slope_columns(names: Iterable[str]) -> list[str]:
    """The slopes. Two close visits can make one very steep, and -9 is no code for "missing"."""
    return [name for name in names if name.endswith(SLOPE)]


class Bands(NamedTuple):
    """Ranges of landmarks. The first is the first visit alone, and the last has no upper end."""

    edges: Floats
    """The finite upper ends, from 0. Each belongs to the band that it ends."""

    def of(self, landmarks: Floats) -> Integers:
        """Each landmark's band, counting from 0."""
        return np.searchsorted(self.edges, landmarks)

    def limits(self, band: int) -> tuple[float, float]:
        """The time after which a band starts, and the time at which it ends."""
        return float(np.append(0, self.edges)[band]), float(np.append(self.edges, np.inf)[band])

    def label(self, band: int) -> str:
        """Text such as "0", "(0, 4]" or "> 12"."""
        after, until = self.limits(band)
        return (
            "0" if band == 0 else f"> {after:g}" if np.isinf(until) else f"({after:g}, {until:g}]"
        )


def usual_bands(landmarks: Floats, person: Integers) -> Bands:
    """The first visit, and about four bands of one round width that each have enough people."""
    edges = [0.0]
    if (later := landmarks[landmarks > 0]).size:
        width = np.quantile(later, 0.9) / LATER_BANDS
        scale = 10 ** np.floor(np.log10(width))
        step = scale * ROUND_STEPS[np.abs(np.log(ROUND_STEPS * scale / width)).argmin()]
        for edge in (float(f"{step * k:.12g}") for k in range(1, LATER_BANDS)):
            sides = (landmarks > edges[-1]) & (landmarks <= edge), landmarks > edge
            if all(len(np.unique(person[rows])) >= FEWEST_PEOPLE_IN_A_BAND for rows in sides):
                edges.append(edge)
    return Bands(np.array(edges))


def _preparations(table: Table) -> list[str]:
    if PREPARED_WITH not in table.columns:
        return []
    cells = map(str, table.column(PREPARED_WITH).dropna().unique())
    # Another program may have saved the blank cells as NA.
    return [text for text in cells if "{" in text]


def _require_people_within(table: Table, person: str, group: str) -> None:
    groups = pd.Series(table.id_keys(group)).groupby(table.id_keys(person))
    if (split := groups.transform("nunique").to_numpy() > 1).any():
        problem = f"is not the same in all the rows of one '{table.name(person)}'"
        advice = "These must stay together in every split, so leave out `group` (--group)."
        raise table.fault(split, group, problem, advice)
