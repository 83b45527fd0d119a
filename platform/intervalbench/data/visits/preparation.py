"""The record of how a landmark table was prepared, by which new people's visits are read alike."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from intervalbench.data.landmarks import PREPARED_WITH, read_record
from intervalbench.data.settings import OneOrMore, validated
from intervalbench.data.tables import Table
from intervalbench.data.tables.dates import holds_dates, order_of_dates
from intervalbench.data.visits.recipe import Recipe, Recode
from intervalbench.data.visits.recoding import with_lookups_read
from intervalbench.data.visits.timeline import Timeline, missing_codes

REMEMBERED = {
    *("id", "time", "unit", "date_order", "real_times"),
    *("status", "event", "event_free", "ignore", "baseline", "died"),
    *("categorical", "missing", "rename", "carry"),
}
"""The keys that say how to read a visit. The others choose people and columns, once."""


class Preparation(Recipe):
    """A recipe that needs no other file, with what the training visits settled."""

    dated: bool = False
    """Whether the visits' times were dates."""
    recode_first: dict[str, OneOrMore[Recode]] = Field(default={})
    """The recode steps for the status and the time."""

    @model_validator(mode="after")
    def _names_no_file(self) -> Self:
        # The record comes from a table or a saved model, which must not make us open other files.
        if self.files(Path()) or self.first_steps.files(Path()):
            raise ValueError("it may name no other file")
        return self

    @property
    def first_steps(self) -> Recipe:
        """The recipe whose recode steps are those for the status and the time."""
        return self.model_copy(update={"recode": self.recode_first})


def record_preparation(
    visits: Table, timeline: Timeline, given: Recipe, remaining: Recipe, folder: Path
) -> str:
    """The JSON for a landmark table. ``remaining`` lacks the recode steps for status and time."""
    keys = given.model_dump(include=REMEMBERED, exclude_defaults=True)
    keys["id"] = list(map(visits.name, given.id))
    keys["carry"] = [given.rename.get(name, name) for name in given.carry]
    time = given.time[0]
    if len(given.time) == 1 and given.date_order is None and holds_dates(visits, time):
        # One person's few dates may not show whether the day comes first.
        keys["date_order"] = order_of_dates(visits, time, missing_codes(visits, given, time))
    if not given.event_free and not given.event[0].startswith(("<", ">")):
        # A status that training never had must not pass for freedom from the event.
        keys["event_free"] = sorted(set(visits.labels(given.status)[timeline.records.free]))
    steps = with_lookups_read(given.recode, folder)
    keys["recode"] = {name: steps[name] for name in remaining.recode}
    keys["recode_first"] = {name: steps[name] for name in steps if name not in remaining.recode}
    return Preparation(**keys, dated=timeline.dated).model_dump_json(exclude_defaults=True)


def read_preparation(text: str) -> Preparation:
    """The settings in a record that `record_preparation` made."""
    keys = read_record(text).model_dump(exclude_unset=True)
    return validated(Preparation, keys, f"The model's '{PREPARED_WITH}'")
