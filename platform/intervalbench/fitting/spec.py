"""A model's entry in a study file. docs/study-file.md is the reference."""

from typing import Annotated, Any, Self

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, field_validator, model_validator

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
    """How many trials to run, over which parameters, and whether ASHA may stop them early."""

    trials: int = Field(default=32, ge=1, le=MOST_TRIALS)
    asha: bool = True
    space: dict[str, list[Any] | dict[str, Any]] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _has_a_readable_space(self) -> Self:
        self.own_space()
        return self

    def own_space(self) -> Space:
        """The entry's ``space``, with each range as an object that can be sampled."""
        return {name: _dimension(name, spelt) for name, spelt in (self.space or {}).items()}


class ModelSpec(Settings):
    """A model, with its fixed parameters and the selection and search that come before its fit."""

    model: str
    label: str | None = Field(default=None, min_length=1)
    params: dict[str, Any] = Field(default_factory=dict)
    columns: tuple[str, ...] | None = Field(default=None, min_length=1)
    select: dict[str, Any] | None = None
    search: SearchSpec | None = None
    timeout: Seconds | None = None
    _estimator: Any = PrivateAttr(default=None)

    @model_validator(mode="wrap")
    @classmethod
    def _from_a_name_or_an_estimator(
        cls, value: Any, check: ModelWrapValidatorHandler[Self]
    ) -> Self:
        if isinstance(value, str) or hasattr(value, "fit"):
            value = {"model": value}
        if not (isinstance(value, dict) and hasattr(value.get("model"), "fit")):
            return check(value)
        from intervalbench.fitting.estimators import entry_for

        entry, estimator = entry_for(value["model"])
        params = entry.get("params", {}) | value.get("params", {})
        spec = check(entry | value | {"model": entry["model"], "params": params})
        spec._estimator = estimator
        return spec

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
    def estimator(self) -> Any:
        """The unfitted object that a Python caller gave as ``model``, unless its name says all."""
        return self._estimator

    @property
    def name(self) -> str:
        """What the model is called in results."""
        return self.label or self.model

    def for_each_size(self) -> list[Self]:
        """One entry for each size, if ``select`` lists several values of ``k``."""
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
