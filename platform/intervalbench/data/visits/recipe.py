"""What ``prepare`` is told about a table of visits, and the presets that ship with it."""

from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, model_validator

from intervalbench.data.settings import OneOrMore, Settings
from intervalbench.data.tables.dates import DateOrder
from intervalbench.errors import InputError, unknown

Conditions = dict[str, OneOrMore[str]]
PRESETS = ("nacc", "adnimerge", "adnimerge-age")


class Join(Settings):
    table: str
    by: OneOrMore[str] | dict[str, str]
    """Key columns. As a mapping: the visit table's names, each with this table's."""
    columns: OneOrMore[str]
    where: Conditions = Field(default={})
    sheet: str | None = None


class Rescale(Settings):
    old: tuple[float, float]
    new: tuple[float, float]

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        if self.old[0] == self.old[1]:
            raise ValueError("the ends of `old` must differ")
        return self


class Recode(Settings):
    source: str | None = None
    """Another column, which then fills only the gaps in the recoded one."""
    rescale: Rescale | None = None
    lookup: dict[str, str] | str | None = None
    """Old values with their new ones, or a file that has these as its two columns."""


class Recipe(Settings):
    id: OneOrMore[str] = Field(min_length=1)
    time: OneOrMore[str] = Field(min_length=1)
    unit: Literal["days", "weeks", "months", "years"] | None = None
    date_order: DateOrder | None = None
    real_times: OneOrMore[str] = Field(default=[])
    """Times that look like placeholders, and are not."""
    sheet: str | None = None

    status: str
    event: OneOrMore[str] = Field(min_length=1)
    event_free: OneOrMore[str] = Field(default=[])
    ignore: OneOrMore[str] = Field(default=[])
    baseline: Conditions = Field(default={})
    reversions: Literal["exclude", "first-onset"] = "first-onset"

    age: str | None = None
    origin: float | None = Field(default=None, ge=0)
    prevalent: Literal["exclude", "left-censor"] | None = None
    """By default they are excluded and every entry is delayed, unless `truncated` says whose is."""
    truncated: Conditions = Field(default={})

    covariates: OneOrMore[str] | None = None
    drop: OneOrMore[str] = Field(default=[])
    keep: OneOrMore[str] = Field(default=[])
    carry: OneOrMore[str] = Field(default=[])
    """Columns that are kept only to pick rows by."""
    categorical: OneOrMore[str] = Field(default=[])
    missing: Conditions = Field(default={})
    join: OneOrMore[Join] = Field(default=[])
    recode: dict[str, Recode] = Field(default={})
    complete: OneOrMore[str] = Field(default=[])
    rename: dict[str, str] = Field(default={})
    max_missing: float = Field(default=0.5, ge=0, le=1)
    max_level: float = Field(default=0.97, gt=0, le=1)
    skip_absent: bool = False

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if len(self.time) not in (1, 3):
            raise ValueError("`time` is one column, or three: year, month and day")
        if (self.age is None) != (self.origin is None):
            raise ValueError("the age scale needs both `age` and `origin`")
        if self.origin is None and (self.truncated or self.prevalent == "left-censor"):
            raise ValueError("`truncated` and `prevalent: left-censor` need `age` and `origin`")
        return self

    @property
    def exempt(self) -> list[str]:
        """The columns that are taken whatever the filters say."""
        return [*self.keep, *self.carry]

    def files(self, folder: Path) -> list[Path]:
        lookups = [each.lookup for each in self.recode.values() if isinstance(each.lookup, str)]
        return [folder / path for path in (*(each.table for each in self.join), *lookups)]


def preset_text(name: str) -> str:
    if name.lower() not in PRESETS:
        raise unknown("preset", name, PRESETS)
    return (files(__package__) / "presets" / f"{name.lower()}.yaml").read_text(encoding="utf-8")


def parse_recipe(text: str | bytes, source: str) -> dict[str, Any]:
    """A recipe's keys. Values stay as typed: to YAML, a status of Yes or 010 is something else."""
    try:
        content = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{source} must hold keys such as id, time, status and event.")
    return {key: value for key, value in content.items() if value != ""}
