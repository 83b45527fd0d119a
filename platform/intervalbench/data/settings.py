"""The base of the settings that users write in YAML."""

from typing import Annotated, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from intervalbench.errors import InputError, did_you_mean


def _as_list(value: object) -> object:
    """Python callers may also pass an array, an Index or a set, and True as a status."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    values = value if isinstance(value, list | tuple | set | range) else [value]
    return [str(each) if isinstance(each, bool) else each for each in values]


type OneOrMore[T] = Annotated[list[T], BeforeValidator(_as_list)]
"""A list, which may be written as a single value."""


class Settings(BaseModel):
    """Settings that can't be changed once made, and that refuse a key they don't know."""

    # YAML reads a column or level named 2010 as a number, so numbers are accepted as text.
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


def validated[S: Settings](kind: type[S], content: object, source: str) -> S:
    """``content`` as settings, or an error that names the first key at fault."""
    try:
        return kind.model_validate(content)
    except ValidationError as errors:
        error = min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in error["loc"])[1:]
        problem = error["msg"].removeprefix("Value error, ")
        hint = ""
        if error["type"] == "extra_forbidden":
            problem = "there is no such key"
            hint = did_you_mean(error["loc"][-1], _keys(kind) - {error["loc"][-1]})
        raise InputError(": ".join(filter(None, [source, key, problem])) + f".{hint}") from None


def _keys(annotation: object) -> set[str]:
    """Every key that settings of this type have, at any depth."""
    fields = getattr(annotation, "model_fields", {})
    inner = [*get_args(annotation), *(field.annotation for field in fields.values())]
    return set(fields).union(*map(_keys, inner))
