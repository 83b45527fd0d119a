"""The settings of `prepare`, and the presets that ship with it."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, model_validator

from intervalbench.data.event_status import Condition, split_condition
from intervalbench.data.settings import OneOrMore, Settings, validated
from intervalbench.data.tables.dates import DateOrder
from intervalbench.errors import InputError, unknown

Conditions = dict[str, OneOrMore[str]]
PRESETS = {
    "nacc": ["nacc"],
    "nacc-death": ["nacc", "nacc-death"],
    "adnimerge": ["adnimerge"],
    "adnimerge-age": ["adnimerge-age"],
}
"""The files that make up each preset."""


class Join(Settings):
    """Another table, from which covariates are taken."""

    table: str
    by: OneOrMore[str] | dict[str, str]
    """The key columns, or a mapping from their names in the visits to their names here."""
    columns: OneOrMore[str]
    where: Conditions = Field(default={})
    sheet: str | None = None


class Rescale(Settings):
    """A linear change from the ``old`` range to the ``new`` one."""

    old: tuple[float, float]
    new: tuple[float, float]

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        if self.old[0] == self.old[1]:
            raise ValueError("the ends of `old` must differ")
        return self


class Recode(Settings):
    """One step in the recoding of a column."""

    source: str | None = None
    """Another column to recode instead. The result fills only the gaps in this one."""
    rescale: Rescale | None = None
    lookup: dict[str, str] | str | None = None
    """Old values with their new ones, or a file that has these as its two columns."""


class Recipe(Settings):
    """How to turn a table of visits into a cohort. docs/prepare.md describes each key."""

    id: OneOrMore[str] = Field(min_length=1)
    time: OneOrMore[str] = Field(min_length=1)
    unit: Literal["days", "weeks", "months", "years"] | None = None
    date_order: DateOrder | None = None
    real_times: OneOrMore[str] = Field(default=[])
    """Times that are real, although they look like placeholders for an unknown time."""
    sheet: str | None = None

    status: str
    event: OneOrMore[str] = Field(min_length=1)
    event_free: OneOrMore[str] = Field(default=[])
    ignore: OneOrMore[str] = Field(default=[])
    baseline: Conditions = Field(default={})
    reversions: Literal["exclude", "first-onset"] = "first-onset"

    landmarks: bool = False
    """Make a row for each event-free visit, in place of one for each person."""

    died: Condition | None = None
    """A column of statuses, with the values that mean death if need be, or of times of death."""
    end: OneOrMore[str] = Field(default=[], max_length=3)
    deaths_known_for: float | None = Field(default=None, gt=0)
    """How long after a last visit any death would have been reported."""

    age: str | None = None
    origin: float | None = Field(default=None, ge=0)
    prevalent: Literal["exclude", "left-censor"] | None = None
    """What to do with people who had the event at their first visit. The default excludes them."""
    truncated: Conditions = Field(default={})

    covariates: OneOrMore[str] | None = None
    drop: OneOrMore[str] = Field(default=[])
    keep: OneOrMore[str] = Field(default=[])
    carry: OneOrMore[str] = Field(default=[])
    """Columns that are kept only to pick rows by."""
    categorical: OneOrMore[str] = Field(default=[])
    missing: Conditions = Field(default={})
    join: OneOrMore[Join] = Field(default=[])
    recode: dict[str, OneOrMore[Recode]] = Field(default={})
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
        if self.died is None and (self.end or self.deaths_known_for):
            raise ValueError("`end` and `deaths_known_for` need `died`, which says who died")
        if self.died and (self.truncated or self.prevalent == "left-censor"):
            raise ValueError(
                "with `died`, everyone enters at their first visit, which they had to live to "
                "attend. Leave out `truncated`, and set `prevalent: exclude`"
            )
        if self.landmarks and self.origin is not None:
            raise ValueError(
                "with `landmarks`, times run from each visit. Leave out `age` and `origin`, and "
                "the age is a covariate"
            )
        if self.landmarks and self.reversions == "exclude":
            raise ValueError(
                "with `landmarks`, a visit's row can't depend on whether the person reverts later. "
                "Set `reversions: first-onset` (--reversions first-onset)"
            )
        return self

    @property
    def exempt(self) -> list[str]:
        """The columns that are taken whatever the filters say."""
        return [*self.keep, *self.carry]

    @property
    def death_columns(self) -> list[str]:
        """The columns that say who died, and when."""
        return [split_condition(self.died)[0], *self.end] if self.died else []

    def files(self, folder: Path) -> list[Path]:
        """The other files that the recipe reads."""
        steps = [step for steps in self.recode.values() for step in steps]
        lookups = [step.lookup for step in steps if isinstance(step.lookup, str)]
        return [folder / path for path in (*(each.table for each in self.join), *lookups)]


def gather_recipe(preset: str | None, recipe: object, settings: Mapping[str, Any]) -> Recipe:
    """Combine a preset, a recipe and single settings. Each overrides the ones before it.

    ``recipe`` is a Path, a mapping, a Recipe or None.
    """
    keys = parse_recipe(preset_text(preset), preset) if preset else {}
    source = "The options"
    if isinstance(recipe, Path):
        if not recipe.exists():
            raise InputError(f"There is no file {recipe}.")
        keys, source = keys | parse_recipe(recipe.read_bytes(), recipe.name), recipe.name
    elif isinstance(recipe, Recipe):
        keys |= recipe.model_dump(exclude_unset=True)
    elif isinstance(recipe, Mapping):
        keys |= recipe
    elif recipe is not None:
        raise InputError(f"A recipe is a YAML file or a dict, not {type(recipe).__name__}.")
    given = {key: value for key, value in settings.items() if value is not None}
    extra = {key: given.pop(key) for key in ("baseline", "missing") if key in given}
    rules = validated(Recipe, keys | given, source)

    # These two settings add to the recipe's. Given without a column, each has its usual one.
    usual = {"baseline": rules.status, "missing": "*"}
    extra = {key: v if isinstance(v, Mapping) else {usual[key]: v} for key, v in extra.items()}
    added = validated(Recipe, keys | given | {"baseline": {}, "missing": {}} | extra, "The options")
    codes = {name: [*rules.missing.get(name, []), *new] for name, new in added.missing.items()}
    combined = {"baseline": rules.baseline | added.baseline, "missing": rules.missing | codes}
    return rules.model_copy(update=combined)


def preset_text(name: str) -> str:
    """A preset's YAML, with its comments."""
    if name.lower() not in PRESETS:
        raise unknown("preset", name, PRESETS)
    parts = (files(__package__) / "presets" / f"{part}.yaml" for part in PRESETS[name.lower()])
    return "".join(part.read_text(encoding="utf-8") for part in parts)


def parse_recipe(text: str | bytes, source: str) -> dict[str, Any]:
    """A recipe's keys. Values stay as text, since YAML would read Yes as true and 010 as 8."""
    try:
        content = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{source} must hold keys such as id, time, status and event.")
    return {key: value for key, value in content.items() if value != ""}
