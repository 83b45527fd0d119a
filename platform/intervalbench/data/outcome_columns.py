"""Reading the outcome from a table, in whichever of the usual layouts it comes."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from intervalbench.arrays import Floats, Mask, Outcomes
from intervalbench.data.codes import placeholder_dates
from intervalbench.data.death_columns import read_deaths
from intervalbench.data.event_status import read_events, refuse_unnamed_status
from intervalbench.data.outcomes import intervals
from intervalbench.data.tables import Table
from intervalbench.data.tables.dates import holds_dates, read_days
from intervalbench.data.tables.spelling import find_name, match_name
from intervalbench.errors import InputError

if TYPE_CHECKING:
    from intervalbench.data.roles import Roles

DAYS_A_YEAR = 365.25


def read_outcomes(table: Table, roles: Roles) -> Outcomes:
    """Each row's outcome. How the columns were understood goes into ``table.notes``."""
    roles = with_surv(table, roles)
    first, second = roles.left or roles.right, roles.right or roles.left
    if first is None or second is None or not (roles.event or (roles.left and roles.right)):
        raise InputError(
            "Name the outcome's columns with `left` and `right` (--left, --right). For one column "
            "of times and one of statuses, use `left` and `event` (--left, --event)."
        )
    one_time = table.name(first) == table.name(second) and roles.event is not None
    if roles.current_status and not one_time:
        raise InputError(
            "`current_status` (--current-status) needs one column of times and one of statuses. "
            "Name them with `left` and `event` (--left, --event), and leave out `right`."
        )
    # Deaths may share the outcome's columns, as with one time and a status of 0, 1 or 2.
    own = [table.name(k) for k in roles.model_copy(update={"end": None, "died": None}).named()]
    if len(set(own)) < len(own) - bool(one_time and roles.left and roles.right):
        raise InputError(
            "Each role, such as left, right or group, needs a column of its own. For one column "
            "of times and one of statuses, use `left` and `event` (--left, --event)."
        )

    reader = TimeReader(table, roles)
    left, right = reader.read(first), reader.read(second, roles.no_event)
    if one_time and np.isnan(left).any():
        raise table.fault(np.isnan(left), first, "gives no time")
    _refuse_swapped_ends(table.name(first), table.name(second), left, right)
    # A left end of 0 means "never seen without the event", wherever times are counted from.
    never = np.isneginf(left) | np.isnan(left) | ((left == -reader.origin) & (not one_time))
    left = np.where(never, 0, left)
    if roles.event is not None:
        event = read_events(table, roles.event, np.isfinite(right) & (right > left))
        left, right = _censor(table, second, left, right, event)
    else:
        settled = {table.find(name) for name in (*roles.drop, *roles.keep)}
        if table.name(second) not in settled:
            _refuse_no_event_code(table, second, reader, left, right)
        settled.update(map(table.name, roles.named()))
        refuse_unnamed_status(table, [k for k in table.columns if k not in settled], left, right)
    entry = None if roles.entry is None else reader.read(roles.entry)
    if one_time:
        table.notes.append(_one_time_note(table.name(first), roles.current_status))
        left = np.where(np.isfinite(right) & roles.current_status, 0, left)
        _refuse_events_at_start(table, first, right, entry, roles.origin is None)
    end, died = read_deaths(table, roles, reader, np.where(np.isfinite(right), right, left))
    return intervals(left, right, entry, end, died, name_row=table.name_row)


def with_surv(table: Table, roles: Roles) -> Roles:
    """The roles with left, right and entry taken from an R Surv column, if one is the outcome."""
    surv, name = table.surv, roles.surv
    if name is not None and not surv:
        raise InputError(f"{table.source} has no Surv column. Use `left` and `right` instead.")
    if name is not None and (roles.left or roles.right or roles.event):
        raise InputError("A Surv column is the whole outcome, so leave out left, right and event.")
    if name is None and roles.left and not roles.right:
        name = find_name(roles.left, surv)
    elif surv and not roles.names_outcome():
        if len(surv) > 1:
            raise InputError(
                f"{table.source} has several Surv columns: {', '.join(surv)}. "
                "Name the outcome with `surv` (--surv)."
            )
        (name,) = surv
    if name is None:
        return roles
    parts = surv[match_name(name, surv, "Surv column")]
    entry = roles.entry or parts.get("entry")
    return roles.model_copy(update={**parts, "entry": entry, "surv": None})


class TimeReader:
    """Reads columns of times or dates as the time since each row's origin."""

    def __init__(self, table: Table, roles: Roles) -> None:
        self.table, self.order = table, roles.date_order
        self.dated = roles.origin is not None and holds_dates(table, roles.origin)
        self.origin: Floats = np.zeros(len(table))
        if roles.origin is not None:
            self.origin = self._as_written(roles.origin, ())
            if (unknown := ~np.isfinite(self.origin)).any():
                raise table.fault(unknown, roles.origin, "gives no origin")
            unit = "years" if self.dated else "in the columns' own unit,"
            # A date that has lost its format in Excel or SAS is a count of days.
            if not self.dated and ((self.origin > 5000) & (self.origin < 100_000)).all():
                unit = "in the columns' own unit (days, if these are a spreadsheet's dates),"
            table.notes.append(f"Times are {unit} since '{table.name(roles.origin)}'.")

    def read(self, column: str, blank: Collection[str] = ()) -> Floats:
        """The column's times, with NaN where it is empty or holds one of the ``blank`` codes."""
        times = self._as_written(column, blank) - self.origin
        return times / DAYS_A_YEAR if self.dated else times

    def _as_written(self, column: str, blank: Collection[str]) -> Floats:
        table = self.table
        if not self.dated:
            if holds_dates(table, column):
                raise InputError(
                    f"Column '{table.name(column)}' holds dates. Name the column of dates that "
                    "time starts from, such as enrolment or birth, with `origin` (--origin)."
                )
            return table.numbers(column, blank)
        days = read_days(table, column, self.order, [*blank, "inf"])
        for day, code in placeholder_dates(days):
            advice = "In the right column or among deaths, declare it with `no_event` "
            advice += f"(--no-event {code}). Elsewhere, correct it or leave the cell blank."
            raise table.fault(days == day, column, "looks like a placeholder, not a date", advice)
        return days


def _refuse_swapped_ends(first: str, second: str, left: Floats, right: Floats) -> None:
    """Stop if the ends are always the wrong way round, before a 0 is mistaken for a code."""
    both = (left > 0) & (right > 0)
    if (both & (left > right)).sum() > 1 and not (both & (left < right)).any():
        raise InputError(
            f"'{second}' is never after '{first}', so `left` and `right` may be swapped. Left is "
            "the last time seen without the event, and right the first time seen with it."
        )


def _one_time_note(column: str, current_status: bool) -> str:
    """Say how a single column of times was read, since the data can't show which way is meant."""
    if current_status:
        return f"Each event is read as having come at some time up to '{column}'."
    return (
        f"Each event is read as having come exactly at '{column}'. If that is only when a single "
        "examination found it, add `current_status` (--current-status)."
    )


def _censor(
    table: Table, column: str, left: Floats, right: Floats, event: Mask
) -> tuple[Floats, Floats]:
    """Open the right end of each row without the event, and censor it at the later of its times."""
    closed = np.isfinite(right)
    if (event & ~closed).any():
        problem = "gives no time, although the status says that there was an event"
        raise table.fault(event & ~closed, column, problem)
    later = ~event & closed & (right > left)
    # One value past every other time, as 9999 is, stands for "never" and is not a last contact.
    code = later & (right > max(left.max(), right[event].max(initial=0)))
    if later.any() and np.ptp(right[later]) == 0 and left[code].any():
        later &= ~code
    if later.any():
        table.notes.append(
            f"{later.sum():,} row(s) without the event are censored at '{table.name(column)}', "
            "which is taken as the last time that they were known to be free of it."
        )
    return np.where(later, right, left), np.where(event, right, np.inf)


def _refuse_events_at_start(
    table: Table, column: str, right: Floats, entry: Floats | None, as_written: bool
) -> None:
    """Stop at an event on the first day of follow-up, which registries record as time 0."""
    rows = right == (0 if entry is None else np.nan_to_num(entry))
    if rows.any():
        option = f" (--where '{table.name(column)}>0')" if as_written and entry is None else ""
        advice = f"Give such an event a later time, such as half a day, or leave it out{option}."
        raise table.fault(rows, column, "puts the event at the very start of follow-up", advice)


def _refuse_no_event_code(
    table: Table, column: str, reader: TimeReader, left: Floats, right: Floats
) -> None:
    """Stop if the lowest or the highest right end stands for "no event" and is not declared."""
    if reader.dated:
        return
    written = right + reader.origin
    closed = np.isfinite(written)
    if not closed.any():
        return
    low, high = (written == end(written[closed]) for end in (np.min, np.max))
    # No event can be at or before time 0. A code is also the only right end to be so.
    is_low_code = written[low][0] <= 0 and (right[closed & ~low] > 0).all() and left[low].any()
    if is_low_code or _is_high_code(left + reader.origin, written, high):
        rows = low if is_low_code else high
        code = f"{written[rows][0]:.15g}"
        advice = f"If so, declare it with `no_event: {code}` (--no-event {code})."
        if not is_low_code:
            advice += f" If it is a real time, use `keep: {column}` (--keep {column})."
        raise table.fault(rows, column, 'looks like a code for "no event"', advice)


def _is_high_code(left: Floats, right: Floats, rows: Mask) -> bool:
    """Whether the highest right end, which these ``rows`` have, is too far out to be a time."""
    value, closed = right[rows][0], np.isfinite(right)
    others = max(left.max(), right[closed & ~rows].max(initial=0))
    if not 0 < others < value:
        return False
    if re.fullmatch(r"9{2,}(\.9+)?", f"{value:.15g}") and value > 1.2 * others:
        return True
    if rows.sum() < 5 or rows.all():
        return False
    if not closed.all():
        return bool(value > 20 * others)
    # Nobody is censored. Events found at a real last visit would mostly follow the one before it.
    scattered = np.mean(left[rows] == left[rows].max()) < 0.5 and rows.mean() > 0.1
    usual_gap = np.median((right - left)[~rows])
    return bool(scattered or value > max(1.5 * others, others + 2 * usual_gap))
