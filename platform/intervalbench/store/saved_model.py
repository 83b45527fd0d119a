"""Fitted models as files: a zip of JSON and NumPy arrays, from which no code is ever run.

The file names a built-in class, and holds its parameters and fitted attributes. That makes those
attributes part of the format: tests/store/saved has files that every release must still open.
A stack's members are held in the same way, inside it.
"""

import json
import os
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import metadata
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from intervalbench import models
from intervalbench.errors import InputError
from intervalbench.models.adapter import AdaptedModel
from intervalbench.models.base import IntervalModel
from intervalbench.models.registry import BUILT_IN
from intervalbench.models.stacking.members import STACK, models_in
from intervalbench.outputs import write_atomically
from intervalbench.results import Result
from intervalbench.store.model_checks import checksum, try_out
from intervalbench.text import one_line

FORMAT_VERSION = 1
MANIFEST = "model.json"
LARGEST_BYTES = 4_000_000_000
LARGEST_MANIFEST_BYTES = 200_000_000
"""Parsed JSON can take twenty times its size in memory."""
REFITS = "bootstrap_"
"""The attribute that holds a model's fits to bootstrap samples, which share its parameters."""
REFITS_SELECT = (
    "A bootstrap of a Pipeline that selects predictors can't be saved, because each sample selects "
    "its own. Give the chosen predictors as `columns`."
)
CLASSES = {each.class_name for each in BUILT_IN.values()}


class _Refused(InputError):
    """The file is too large or too new, and not damaged."""


def save_model(
    model: Any, path: str | os.PathLike[str], about: Mapping[str, Any] | None = None
) -> None:
    """Save a fitted model, with its imputation and its coding of categories.

    The file holds plain data and no pickle, so it is safe to open, and later releases can read it.

    Parameters
    ----------
    model : FittedModel or estimator
        From `intervalbench.fit`, or a fitted built-in model. A Pipeline of `ForwardSelector` and
        a built-in model is saved as that model, which finds the selected columns by name.
    path : str or path
        The file to write.
    about : dict, default=None
        Plain data to keep beside the model. It is the loaded model's ``about_``.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> fitted = ib.fit(ib.simulate("example", n=100), "weibull", quiet=True)
    >>> with TemporaryDirectory() as folder:
    ...     ib.save_model(fitted, Path(folder, "weibull.model"))
    ...     ib.load_model(Path(folder, "weibull.model"))
    WeibullAFT()
    """
    about = {**getattr(model, "about_", {}), **(about or {})}
    model = fitted_estimator(model)
    refits, model = [savable(each) for each in vars(model).get(REFITS, ())], savable(model)
    check_is_fitted(model)
    arrays: list[np.ndarray] = []
    fitted = _fitted_state(model)
    if refits:
        if any(each.encoding_["columns"] != model.encoding_["columns"] for each in refits):
            raise InputError(REFITS_SELECT)
        fitted[REFITS] = [_fitted_state(each) for each in refits]
    manifest = {
        "format_version": FORMAT_VERSION,
        "intervalbench": metadata.version("intervalbench"),
        **_pack_model(model, fitted, arrays),
        "about": _pack(about, arrays),
    }
    content = BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        manifest["checksum"] = checksum(manifest, [member.CRC for member in archive.infolist()])
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        _require_small(archive, Path(path))
    write_atomically(Path(path), content.getvalue())


def load_model(path: str | Path) -> IntervalModel:
    """Open a saved model. No code from the file is run.

    Parameters
    ----------
    path : str or path
        A file from `save_model`, or from ``intervalbench fit``.

    Returns
    -------
    IntervalModel
        The fitted estimator. Its ``about_`` records how the training table was read, which lets
        `intervalbench.predict` check new rows and align their alleles.

    Raises
    ------
    InputError
        If the file is damaged, has been edited, or needs a later release.

    Examples
    --------
    >>> load_model("missing.model")
    Traceback (most recent call last):
    intervalbench.errors.InputError: There is no saved model at 'missing.model'.
    """
    if not Path(path).is_file():
        raise InputError(f"There is no saved model at '{path}'.")
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _require_small(archive, path)
                return _restored(json.loads(archive.read(MANIFEST)), archive, path)
        except _Refused:
            raise
        except Exception as error:  # Damage can surface in zipfile, NumPy or the model itself.
            reason = one_line(str(error))[:200].rstrip(".")
            raise InputError(f"'{path}' is not a saved model, or is damaged ({reason}).") from None


def is_saved_model(path: Path) -> bool:
    """Whether a file looks like a saved model, and so may be replaced by another."""
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()
    return False


def fitted_estimator(model: Any) -> Any:
    """The estimator in a file or in a result of `intervalbench.fit`, or else the model itself."""
    if isinstance(model, str | os.PathLike):
        return load_model(Path(model))
    return vars(model)["model"] if isinstance(model, Result) else model


def savable(model: Any) -> Any:
    """The built-in estimator that a file would hold for this model. Any other model is refused."""
    model = model.estimator if isinstance(model, AdaptedModel) else model
    *before, last = [step for _, step in model.steps] if hasattr(model, "steps") else [model]
    for step in before:
        by_name = getattr(last, "encoding_", {"named": True})["named"]
        if not (type(step) is models.ForwardSelector and by_name):
            raise InputError(
                f"A Pipeline with a {type(step).__name__} can't be saved without pickle, which "
                "runs code when it is opened. Built-in models impute and scale for themselves, so "
                "you may not need the step. Otherwise use joblib.dump, for your own use only."
            )
    name = type(last).__name__
    if name not in CLASSES or type(last) is not getattr(models, name):
        raise _outside_model(name)
    if name == "Stack":
        for member in models_in(STACK, last.get_params(deep=False)):
            if not isinstance(member, str):
                savable(member)
            elif ":" in member:
                raise _outside_model(member)
    return last


def _outside_model(name: str) -> InputError:
    return InputError(
        f"Only built-in models can be saved: opening a {name} would mean running code "
        "that the file names."
    )


def _restored(
    manifest: dict[str, Any], archive: zipfile.ZipFile, path: str | Path
) -> IntervalModel:
    """The model that a file holds. If the file is damaged, this may raise any error."""
    crcs: dict[str, int] = {}
    kind = _known_class(manifest, path)

    def array(number: int) -> np.ndarray:
        # Reading one array many times would get round the limit on size.
        if (name := f"{number}.npy") in crcs:
            raise ValueError("an array is used twice")
        crcs[name] = archive.getinfo(name).CRC
        with archive.open(name) as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            # The zip format checks a member's CRC only once it has been read to its end.
            if member.read(1):
                raise ValueError("an array is longer than its header says")
        return values

    def member(packed: dict[str, Any]) -> Any:
        own_kind = _known_class(manifest | packed, path)
        return _rebuilt(own_kind, packed["class_version"], *unpacked(packed, "params", "fitted"))

    def unpacked(packed: dict[str, Any], *keys: str) -> list[Any]:
        return [_unpack(packed[key], array, member) for key in keys]

    params, fitted, about = unpacked(manifest, "params", "fitted", "about")
    if "checksum" in manifest and manifest["checksum"] != checksum(manifest, [*crcs.values()]):
        raise ValueError("it has been changed since it was saved")
    model = _rebuilt(kind, manifest["class_version"], params, fitted)
    check_is_fitted(model, ["encoding_", "horizon_"])
    model.about_ = {**about}
    if "checksum" not in manifest:
        try_out(model)
    return model


def _rebuilt(kind: Any, version: int, params: dict[str, Any], fitted: dict[str, Any]) -> Any:
    if REFITS in fitted:
        fitted[REFITS] = [_rebuilt(kind, version, {**params}, each) for each in fitted[REFITS]]
    if fitted:  # An estimator among a stack's parameters has not been fitted.
        kind._upgrade(params, fitted, version)
    model = savable(kind(**params))  # Refitting a stack must not import what the file names.
    vars(model).update({name: fitted[name] for name in fitted if _is_fitted_name(name)})
    return model


def _fitted_state(model: Any) -> dict[str, Any]:
    return {name: value for name, value in model.__getstate__().items() if _is_fitted_name(name)}


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_") and name != "about_"


def _require_small(archive: zipfile.ZipFile, path: str | Path) -> None:
    if archive.getinfo(MANIFEST).file_size > LARGEST_MANIFEST_BYTES:
        limit = f"the limit of {LARGEST_MANIFEST_BYTES:,} bytes"
        raise _Refused(f"The {MANIFEST} in '{path}' unpacks to more than {limit}.")
    if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
        raise _Refused(f"'{path}' unpacks to more than the limit of {LARGEST_BYTES:,} bytes.")


def _known_class(manifest: dict[str, Any], path: str | Path) -> Any:
    if manifest["format_version"] <= FORMAT_VERSION and manifest["class"] in CLASSES:
        found = getattr(models, manifest["class"])
        if manifest["class_version"] <= found.version:
            return found
    raise _Refused(
        f"'{path}' holds a kind of model that this release doesn't know. It was saved by "
        f"intervalbench {manifest['intervalbench']}: upgrade to that release or a later one."
    )


def _pack_model(model: Any, fitted: dict[str, Any], arrays: list[np.ndarray]) -> dict[str, Any]:
    return {
        "class": type(model).__name__,
        "class_version": model.version,
        "params": _pack(model.get_params(deep=False), arrays),
        "fitted": _pack(fitted, arrays),
    }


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
    if isinstance(value, BaseEstimator):
        member = savable(value)
        return {"model": _pack_model(member, _fitted_state(member), arrays)}
    plain = value.item() if isinstance(value, np.generic) else value
    if plain is None or isinstance(plain, str | int | float):
        return plain
    raise InputError(f"A saved model holds plain data only, and no {type(value).__name__}.")


def _unpack(
    value: Any, array: Callable[[int], np.ndarray], model: Callable[[dict[str, Any]], Any]
) -> Any:
    match value:
        case {"array": number}:
            return array(number)
        case {"model": packed}:
            return model(packed)
        case {"dict": items}:
            return {key: _unpack(each, array, model) for key, each in items.items()}
        case {"tuple": items}:
            return tuple(_unpack(items, array, model))
        case list():
            return [_unpack(each, array, model) for each in value]
    return value
