"""Options that several commands share are written once, as the fields of a dataclass."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any


@dataclass(frozen=True)
class OptionGroup:
    def given(self) -> dict[str, Any]:
        """The options that have a value."""
        return {name: value for name, value in vars(self).items() if value is not None}


def with_groups_spread(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer should see it, with an option for each field of each group it takes."""
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters
        for name, parameter in own.items()
        if OptionGroup in getattr(parameter.annotation, "__bases__", ())
    }

    @wraps(command)
    def gathered(**options: Any) -> None:
        for name, members in groups.items():
            options[name] = own[name].annotation(*map(options.pop, members))
        command(**options)

    spread = [
        member.replace(kind=member.KEYWORD_ONLY)
        for name, parameter in own.items()
        for member in groups.get(name, {name: parameter}).values()
    ]
    gathered.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return gathered


def names(listed: str | None) -> list[str]:
    """The items of an option such as ``--drop a,b``."""
    return [name.strip() for name in (listed or "").split(",") if name.strip()]
