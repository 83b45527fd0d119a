"""Fitted models as files: a zip of JSON and NumPy arrays, from which no code is ever run.

The file names a built-in class, and holds its parameters and fitted attributes. That makes those
attributes part of the format: tests/store/saved has files that every release must still open.
"""

import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from importlib import metadata
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from intervalbench import models
from intervalbench.errors import InputError
from intervalbench.models.base import IntervalModel
from intervalbench.models.registry import BUILT_IN
from intervalbench.outputs import write_atomically

FORMAT_VERSION = 1
MANIFEST = "model.json"
LARGEST_BYTES = 4_000_000_000
CLASSES = {each.class_name for each in BUILT_IN.values()}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError),
    *(ValueError, TypeError, LookupError, AttributeError),
)


class SavedModel(NamedTuple):
    model: IntervalModel
    about: dict[str, Any]
    """Plain data saved beside it. The commands keep here how the training table was read."""


def save_model(model: Any, path: str | Path, about: Mapping[str, Any] | None = None) -> None:
    """Write a fitted built-in model, with its imputation and its coding of categories."""
    require_savable(model)
    check_is_fitted(model)
    arrays: list[np.ndarray] = []
    fitted = {name: value for name, value in vars(model).items() if _is_fitted_name(name)}
    manifest = {
        "format_version": FORMAT_VERSION,
        "intervalbench": metadata.version("intervalbench"),
        "class": type(model).__name__,
        "class_version": model.version,
        "params": _pack(model.get_params(deep=False), arrays),
        "fitted": _pack(fitted, arrays),
        "about": _pack(dict(about or {}), arrays),
    }
    content = BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        _require_small(archive, path)
    write_atomically(Path(path), content.getvalue())


def load_model(path: str | Path) -> IntervalModel:
    """The fitted model in a file from `save_model` or ``intervalbench fit``."""
    return read_saved(path).model


def read_saved(path: str | Path) -> SavedModel:
    if not Path(path).is_file():
        raise InputError(f"There is no saved model at '{path}'.")
    try:
        with zipfile.ZipFile(path) as archive:
            _require_small(archive, path)

            def array(number: int) -> np.ndarray:
                return np.lib.format.read_array(archive.open(f"{number}.npy"), allow_pickle=False)

            manifest = json.loads(archive.read(MANIFEST))
            kind = _known_class(manifest, path)
            params, fitted = _unpack(manifest["params"], array), _unpack(manifest["fitted"], array)
            kind._upgrade(params, fitted, manifest["class_version"])
            model = kind(**params)
            vars(model).update({name: fitted[name] for name in fitted if _is_fitted_name(name)})
            check_is_fitted(model, ["encoding_", "horizon_"])
            return SavedModel(model, _unpack(manifest["about"], array))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"'{path}' is not a saved model, or is damaged ({error}).") from None


def is_saved_model(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()


def require_savable(model: Any) -> None:
    name = type(model).__name__
    if name not in CLASSES or type(model) is not getattr(models, name):
        raise InputError(
            f"Only built-in models can be saved: opening a {name} would mean running code "
            "that the file names."
        )


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _require_small(archive: zipfile.ZipFile, path: str | Path) -> None:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
        raise InputError(f"'{path}' unpacks to more than the limit of {LARGEST_BYTES:,} bytes.")


def _known_class(manifest: dict[str, Any], path: str | Path) -> Any:
    if manifest["format_version"] <= FORMAT_VERSION and manifest["class"] in CLASSES:
        found = getattr(models, manifest["class"])
        if manifest["class_version"] <= found.version:
            return found
    raise InputError(
        f"'{path}' holds a kind of model that this release doesn't know. It was saved by "
        f"intervalbench {manifest['intervalbench']}: upgrade to that release or a later one."
    )


def _pack(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON, in which every object is a tag that says what it stands for."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _pack(each, arrays) for key, each in value.items()}}
    if isinstance(value, list | tuple):
        items = [_pack(each, arrays) for each in value]
        return items if isinstance(value, list) else {"tuple": items}
    plain = value.item() if isinstance(value, np.generic) else value
    if plain is None or isinstance(plain, str | int | float):
        return plain
    raise InputError(f"A saved model holds plain data only, and no {type(value).__name__}.")


def _unpack(value: Any, array: Callable[[int], np.ndarray]) -> Any:
    match value:
        case {"array": number}:
            return array(number)
        case {"dict": items}:
            return {key: _unpack(each, array) for key, each in items.items()}
        case {"tuple": items}:
            return tuple(_unpack(items, array))
        case list():
            return [_unpack(each, array) for each in value]
    return value
