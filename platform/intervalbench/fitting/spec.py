"""A model's entry in a study file. docs/study-file.md is the reference."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from intervalbench.data.settings import Settings
from intervalbench.models.parameters import require_size
from intervalbench.models.registry import BUILT_IN
from intervalbench.models.spaces import Choice, LogUniform, RandInt, Space, Uniform

MOST_TRIALS = 10_000
RANGES: dict[str, type[Uniform | LogUniform | RandInt]] = {
    "uniform": Uniform,
    "loguniform": LogUniform,
    "randint": RandInt,
}

Seconds = Annotated[float, Field(gt=0, le=1e7)]


class SearchSpec(Settings):
    trials: int = Field(default=32, ge=1, le=MOST_TRIALS)
    asha: bool = True
    space: dict[str, list[Any] | dict[str, Any]] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _has_a_readable_space(self) -> Self:
        self.own_space()
        return self

    def own_space(self) -> Space:
        return {name: _dimension(name, spelt) for name, spelt in (self.space or {}).items()}


class ModelSpec(Settings):
    model: str
    label: str | None = Field(default=None, min_length=1)
    params: dict[str, Any] = Field(default_factory=dict)
    columns: tuple[str, ...] | None = Field(default=None, min_length=1)
    select: dict[str, Any] | None = None
    search: SearchSpec | None = None
    timeout: Seconds | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value

    @field_validator("model")
    @classmethod
    def _in_any_letter_case(cls, name: str) -> str:
        name = name.strip()
        return name.lower() if name.lower() in BUILT_IN else name

    @model_validator(mode="after")
    def _has_no_absurd_size(self) -> Self:
        if self.model in BUILT_IN:
            for name, value in self.params.items():
                require_size(name, value)
            for name, tried in (self.search.own_space() if self.search else {}).items():
                for value in tried.values if isinstance(tried, Choice) else [tried.high]:
                    require_size(name, value)
        return self

    @property
    def name(self) -> str:
        return self.label or self.model

    def for_each_size(self) -> list[Self]:
        """A list of sizes under ``select`` multiplies out, as other lists do."""
        select = self.select or {}
        if not (isinstance(sizes := select.get("k"), list) and sizes):
            return [self]
        return [
            self.model_copy(update={"label": f"{self.name} K={k}", "select": select | {"k": k}})
            for k in sizes
        ]


def _dimension(name: str, spelt: list[Any] | dict[str, Any]) -> Any:
    match spelt:
        case [_, *_]:
            return Choice(tuple(spelt))
        case dict() if len(spelt) == 1:
            ((kind, ends),) = spelt.items()
            number = int if kind == "randint" else int | float
            if (
                kind in RANGES
                and isinstance(ends, list)
                and len(ends) == 2
                and all(isinstance(end, number) for end in ends)
                and ends[0] <= ends[1]
                and (kind != "loguniform" or ends[0] > 0)
            ):
                return RANGES[kind](*ends)
    raise ValueError(
        f"the space of '{name}' must be a list of values, {{uniform: [low, high]}}, "
        "{loguniform: [low, high]} with low above 0, or {randint: [low, high]} of whole numbers"
    )
