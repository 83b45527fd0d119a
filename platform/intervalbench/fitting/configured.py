"""A model as a study runs it: checked, with its search space settled and an identity."""

import hashlib
import inspect
import json
import math
import pickle
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from intervalbench.data.settings import validated
from intervalbench.errors import InputError, unknown
from intervalbench.fitting.outside import OutsideCode
from intervalbench.fitting.spec import ModelSpec, SearchSpec
from intervalbench.models.parameters import require_count, run_parameters, unset_parameters
from intervalbench.models.spaces import Choice, Space, sample
from intervalbench.models.stacking.members import read_members

INNER_FOLDS = 3


to_json = json.JSONEncoder(sort_keys=True, default=repr).encode


def digest(*parts: Any) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(to_json(parts).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class ConfiguredModel:
    """A checked entry, from which any number of unfitted models can be made.

    A model that is given by name is held by name, so scheduling it needs none of its libraries.
    """

    spec: ModelSpec
    version: str
    defaults: str
    """Every parameter's value, so that changing a default changes the identity."""
    uses_gpu: bool
    trains_in_epochs: bool
    trains_in_packs: bool
    """Whether its class can train many trials at once, as the built-in neural models can."""
    timeout: float
    code: OutsideCode | None
    space: Space = field(default_factory=dict)
    members: tuple[ConfiguredModel, ...] = ()
    """For a stack, every model that it or its search may fit."""

    @property
    def outside_code(self) -> list[OutsideCode]:
        """The code of the model and of its members, for each that is named as ``module:Class``."""
        own = [self.code] if self.code else []
        return own + [code for member in self.members for code in member.outside_code]

    @property
    def trials(self) -> int:
        """The number of trials in the model's search, or 0 if it has none."""
        return self.spec.search.trials if self.spec.search else 0

    @property
    def is_outside(self) -> bool:
        """Whether the model is the user's own, or a Pipeline."""
        return ":" in self.spec.model

    @cached_property
    def identity(self) -> str:
        """A hash of everything about the model that can change its scores."""
        settings = self.spec.model_dump(exclude={"label", "timeout"})
        if self.spec.select is not None:
            settings["select"] = selection_settings(self.spec.select)
        settings = json.loads(json.dumps(settings, default=_content_hash))
        return digest(settings, self.version, self.defaults, self.space)

    def candidates(self, seed: int) -> list[dict[str, Any]]:
        """Each trial's parameters. A search of the model's own space starts with its defaults."""
        if self.spec.search and self.spec.search.space:
            return sample(self.space, self.trials, seed)
        defaults = {k: v for k, v in json.loads(self.defaults).items() if k in self.space}
        return [defaults, *sample(self.space, self.trials - 1, seed)]

    def make(self, seed: int, device: str, chosen: dict[str, Any]) -> Any:
        """A new, unfitted model with the ``chosen`` parameters, and a built-in model's methods."""
        from intervalbench.fitting.estimators import new_estimator
        from intervalbench.models.adapter import AdaptedModel, adapted

        for code in self.outside_code:
            code.make_importable()
        model = new_estimator(self.spec)
        supply = run_parameters if self.spec.estimator is None else unset_parameters
        model.set_params(**supply(model, seed, device) | self.spec.params | chosen)
        return AdaptedModel(model) if self.code else adapted(model)


def configure(
    spec: ModelSpec, timeout: float, folder: Path = Path(), trials: int | None = None
) -> ConfiguredModel:
    """Check a model's entry against its class.

    ``trials`` replaces the size of the search, and starts one for a model that has a space.
    """
    from intervalbench.fitting.estimators import estimator_version, new_estimator

    is_named = spec.estimator is None
    code = OutsideCode.find(spec.model, folder) if ":" in spec.model and is_named else None
    if code:
        code.make_importable()
    model = new_estimator(spec)
    if ":" not in spec.model:
        _check_types(spec, type(model))
    space = _space(spec, model)
    if trials is not None:
        resized = (spec.search or SearchSpec()).model_copy(update={"trials": trials})
        spec = spec.model_copy(update={"search": resized if trials and space else None})
    if spec.search and not space:
        raise InputError(f"'{spec.name}' has nothing to search. Give `space`, or remove `search`.")
    if spec.select is not None:
        selection_settings(spec.select)
    version = _version(model, code) if is_named else estimator_version(model)
    if members := tuple(_members(model, space, folder)):
        version += "+" + digest([member.identity for member in members])[:8]
    return ConfiguredModel(
        spec=spec,
        version=version,
        defaults=to_json({k: v for k, v in model.get_params().items() if is_plain(v)}),
        uses_gpu=getattr(model, "uses_gpu", False) and spec.params.get("device") != "cpu",
        trains_in_epochs=hasattr(model, "fit_epochs"),
        trains_in_packs=":" not in spec.model and hasattr(model, "pack"),
        timeout=spec.timeout or timeout,
        code=code,
        space=space if spec.search else {},
        members=members,
    )


def _members(model: Any, space: Space, folder: Path) -> Iterator[ConfiguredModel]:
    """A stack's members, each checked as a model of its own would be."""
    from intervalbench.metrics.held_out import last_estimator
    from intervalbench.models.stacking.estimator import Stack

    if not isinstance(stack := last_estimator(model), Stack):
        return
    searched = space.get("members")
    for members in searched.values if isinstance(searched, Choice) else [stack.members]:
        for member in read_members(members):
            spec = validated(ModelSpec, member._asdict(), f"The stack's member '{member.label}'")
            yield configure(spec, math.inf, folder)


def selection_settings(given: dict[str, Any]) -> dict[str, Any]:
    """A model's ``select``, checked, with its defaults filled in."""
    from intervalbench.models.selection import ForwardSelector

    settings = ForwardSelector().get_params()
    for name in given.keys() - settings:
        raise unknown("`select` key", name, settings)
    settings |= given
    for name in ("k", "pool"):
        require_count(f"`select`'s {name}", settings[name])
    return settings


def _check_types(spec: ModelSpec, kind: type) -> None:
    """Catch a mistyped value now, not on every split. A built-in model's annotations say how."""
    expected = inspect.signature(kind, eval_str=True).parameters
    for name, value in spec.params.items():
        try:
            TypeAdapter(expected[name].annotation).validate_python(value, strict=True)
        except ValidationError:
            usual = f"Its default is {expected[name].default!r}."
            raise InputError(f"'{spec.name}' can't take {name}={value!r}. {usual}") from None


def _space(spec: ModelSpec, model: Any) -> Space:
    from intervalbench.fitting.estimators import offered_space

    if not (spec.search and spec.search.space):
        return {
            name: values for name, values in offered_space(model).items() if name not in spec.params
        }
    for name in spec.search.space:
        if name not in model.get_params():
            raise unknown(f"{spec.model} parameter", name, model.get_params())
        if name in spec.params:
            raise InputError(f"'{spec.name}' has '{name}' in both `params` and `space`.")
    return spec.search.own_space()


def _version(model: Any, code: OutsideCode | None) -> str:
    """The class's own number. Editing any code that an outside model imports changes it too."""
    version = str(getattr(model, "version", 1))
    return f"{version}+{code.version}" if code else version


def _content_hash(value: object) -> str:
    """For an object among the settings. Its repr may leave things out, as a long array's does."""
    try:
        content = pickle.dumps(value)
    except pickle.PicklingError, AttributeError, TypeError:
        content = uuid.uuid4().bytes  # Nothing can tell whether it has changed.
    return hashlib.sha256(content).hexdigest()


def is_plain(value: Any) -> bool:
    """Whether JSON can hold a value. Other objects may print an address that changes each run."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_plain(each) for key, each in value.items())
    return isinstance(value, str | int | float | None)
