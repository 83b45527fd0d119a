"""A checked study, from a file or a dict, with one message that names the key at fault."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from intervalbench.data.settings import validated
from intervalbench.data.tables.spelling import match_name
from intervalbench.errors import InputError
from intervalbench.study.spec import StudySpec

MOST_BYTES = 1_000_000
MOST_VALUES = 200_000
MOST_DEPTH = 20


class _Loader(yaml.SafeLoader):
    """PyYAML follows YAML 1.1, where 1e-5 is text. People mean a number."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def load_study(study: str | os.PathLike[str] | Mapping[str, Any]) -> tuple[StudySpec, Path]:
    """The study in a file or a dict, and the folder from which its relative paths start."""
    if isinstance(study, Mapping):
        return validate_study(study), Path()
    return read_study(Path(study)), Path(study).parent


def read_study(path: Path) -> StudySpec:
    if not path.is_file():
        raise InputError(f"There is no study file '{path}'.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"'{path}' is over the limit of {MOST_BYTES:,} bytes for a study file.")
    try:
        with path.open("rb") as stream:
            _check_shape(yaml.compose(stream, _Loader), path)
            stream.seek(0)
            content = yaml.load(stream, _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"'{path}' isn't valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise _too_large(path) from None
    if not isinstance(content, dict):
        raise InputError(f"'{path}' must hold the keys `datasets` and `models`.")
    return validate_study({"name": path.stem} | content, str(path))


def validate_study(content: Mapping[str, Any], source: str = "") -> StudySpec:
    return validated(StudySpec, content, source)


def amended(
    spec: StudySpec,
    *,
    models: Sequence[str] | None = None,
    replicates: int | None = None,
    gpus_per_trial: float | None = None,
    **settings: Any,
) -> StudySpec:
    """The study with only some models or splits, or with other top-level settings."""
    content = dict(spec) | {name: value for name, value in settings.items() if value is not None}
    if models:
        by_name = {model.name: model for model in spec.models}
        wanted = [match_name(name, by_name, "model of this study") for name in models]
        content["models"] = [by_name[name] for name in dict.fromkeys(wanted)]
    if replicates:
        content["datasets"] = [entry.at_most(replicates) for entry in spec.datasets]
    if gpus_per_trial is not None:
        content["resources"] = {"gpus_per_trial": gpus_per_trial}
    return validate_study(content)


def _check_shape(root: yaml.Node | None, path: Path) -> None:
    """Refuse a key given twice, which YAML would silently drop, and runaway aliases."""
    waiting, seen = [(root, 0)], 0
    while waiting:
        node, depth = waiting.pop()
        seen += 1
        if depth > MOST_DEPTH or seen > MOST_VALUES:
            raise _too_large(path)
        if isinstance(node, yaml.SequenceNode):
            waiting += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            keys = set()
            for key, child in node.value:
                line = key.start_mark.line + 1
                if not isinstance(key, yaml.ScalarNode):
                    raise InputError(f"{path}, line {line}: a key must be a name.")
                if key.value in keys:
                    raise InputError(f"{path}, line {line}: the key '{key.value}' appears twice.")
                keys.add(key.value)
                waiting.append((child, depth + 1))


def _too_large(path: Path) -> InputError:
    return InputError(
        f"'{path}' is over the limits of {MOST_VALUES:,} values and {MOST_DEPTH} levels of nesting."
    )
