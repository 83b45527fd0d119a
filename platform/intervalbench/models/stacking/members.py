"""Reading a stack's ``members``. Nothing here imports a model, or runs code that a name names."""

import inspect
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from intervalbench.errors import InputError, unknown
from intervalbench.models.registry import BUILT_IN

STACK = "stack"
DEFAULT_MEMBERS = ("icoden-plus", "icoden", "rf-i", "cox-ridge")
"""They err in different ways, need no search and no extra, and take entry times and p > n."""
MOST_MEMBERS = 50
KEYS = ("model", "params", "label", "columns")


class Member(NamedTuple):
    """One of a stack's models, in the form of a study's entry."""

    model: Any
    """A built-in name, ``module:Class``, or an estimator."""
    params: dict[str, Any]
    label: str
    columns: list[str] | None


def read_members(members: Any) -> list[Member]:
    """Check a stack's ``members``, and give each a label of its own."""
    if members is None:
        members = DEFAULT_MEMBERS
    elif isinstance(members, str):
        members = [name for name in members.split(",") if name.strip()]
    if not (isinstance(members, list | tuple) and 1 <= len(members) <= MOST_MEMBERS):
        raise InputError(
            f"members must list from 1 to {MOST_MEMBERS} models, such as ['cox-ridge', 'rf-i']."
        )
    read, taken = [], Counter[str]()
    for member in map(_member, members):
        label = member.label
        while taken[label]:
            taken[member.label] += 1
            label = f"{member.label} {taken[member.label]}"
        taken[label] += 1
        read.append(member._replace(label=label))
    return read


def models_in(model: Any, params: Mapping[str, Any]) -> Iterator[Any]:
    """The model and, if it is a stack with these ``params``, every model inside it."""
    yield model
    if model == STACK:
        for member in read_members(params.get("members")):
            yield from models_in(member.model, member.params)


def outside_names(model: Any, params: Mapping[str, Any]) -> list[str]:
    """Each ``module:Class`` that making and fitting this model would import."""
    return [each for each in models_in(model, params) if isinstance(each, str) and ":" in each]


def _member(given: Any) -> Member:
    entry = dict(given) if isinstance(given, Mapping) else {"model": given}
    for key in entry:
        if key in ("search", "select"):
            raise InputError(
                f"A stack's member can't have `{key}`. Give that to the stack itself, or fix the "
                "member's `params` and `columns`."
            )
        if key not in KEYS:
            raise unknown("key of a stack's member", key, KEYS)
    model, params, columns = entry.get("model"), entry.get("params") or {}, entry.get("columns")
    if isinstance(model, str):
        label = model = name.lower() if (name := model.strip()).lower() in BUILT_IN else name
    elif inspect.isclass(model):
        raise InputError(f"Give the stack an estimator, not its class: write {model.__name__}().")
    elif hasattr(model, "fit") and hasattr(model, "get_params"):
        label = " + ".join(name for name, _ in getattr(model, "steps", ())) or type(model).__name__
    else:
        raise InputError(
            f"A stack's member is a name, an estimator or an entry with `model`, not {given!r}."
        )
    if not isinstance(params, Mapping):
        raise InputError(f"The `params` of the member '{label}' must be a mapping, not {params!r}.")
    if columns is not None and not (isinstance(columns, list | tuple) and columns):
        raise InputError(f"The `columns` of the member '{label}' must list some predictors.")
    return Member(
        model, dict(params), str(entry.get("label") or label), columns and list(map(str, columns))
    )
