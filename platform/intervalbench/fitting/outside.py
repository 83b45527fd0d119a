"""The code of a model named as ``module:Class``: its version, and loading exactly that version."""

import hashlib
import importlib
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import cache_from_source
from pathlib import Path
from typing import Self

import psutil

from intervalbench.errors import InputError
from intervalbench.fitting.imports import (
    BESIDE_THE_STUDY,
    SourceModule,
    hash_of,
    is_installed,
    read_imports,
)

_sources_of: dict[OutsideCode, dict[str, SourceModule]] = {}
"""The modules of each model whose files this process has found to be as they were planned."""
_loaded_as: dict[str, str] = {}
"""For each module, the version that this process has imported, or will import."""
_in_use: list[OutsideCode] = []


@dataclass(frozen=True)
class OutsideCode:
    """An outside model's module, with everything that it imports, as it was at planning."""

    module: str
    folders: tuple[str, ...]
    """Where to look for it. Each worker of a Ray job has a copy of the current folder, somewhere
    else, so a folder inside that one is also given relative to it."""
    source_hash: str
    version: str
    """It changes with the user's own modules, and with the releases of the libraries they use."""

    @classmethod
    def find(cls, name: str, folder: Path) -> Self:
        """The code of ``module:Class``, which is installed, or beside the study or the caller.

        This imports the module, which may add the folder of its helpers to ``sys.path``.
        """
        code = cls._as_found_now(name, folder)
        code.make_importable()
        path = list(sys.path)
        with suppress(Exception):  # The error is reported when the model is made.
            importlib.import_module(code.module)
        return code if sys.path == path else cls._as_found_now(name, folder)

    @classmethod
    def _as_found_now(cls, name: str, folder: Path) -> Self:
        sources, libraries = _read(name, folder)
        here, roots = Path.cwd(), [top.parent for top in _tops(sources) if not is_installed(top)]
        folders = list(dict.fromkeys([folder.resolve(), here, *roots]))
        folders += [each.relative_to(here) for each in folders if each.is_relative_to(here)]
        source_hash = _source_hash(sources)
        version = _hash(source_hash, [_release(library) for library in sorted(libraries)])
        return cls(name.partition(":")[0], tuple(map(str, folders)), source_hash, version[:8])

    def make_importable(self) -> None:
        """Make the next import of the module give this version, whatever was imported before."""
        if _in_use == [self]:
            return
        sources = _sources_of.get(self)
        if sources is None or any(_loaded_as.get(n) != _version(n, sources) for n in sources):
            sources = _sources_of[self] = self._unchanged_sources()
        for name in sources:
            _forget_if_stale(name, sources)
        own = [name for name, each in sources.items() if not is_installed(each.path)]
        BESIDE_THE_STUDY.folders |= {n: str(sources[n].path.parent) for n in own if "." not in n}
        if BESIDE_THE_STUDY not in sys.meta_path:
            sys.meta_path.insert(0, BESIDE_THE_STUDY)
        # This serves only the modules whose names the model works out as it runs.
        sys.path += [folder for folder in self.folders if folder not in sys.path]
        _in_use[:] = [self]

    def _unchanged_sources(self) -> dict[str, SourceModule]:
        importlib.invalidate_caches()
        sources, _ = read_imports(self.module, self.folders)
        if _source_hash(sources) != self.source_hash:
            raise InputError(
                f"The code of '{self.module}' is missing on this worker, or has been edited since "
                "the run started. Run the study again."
            )
        return sources


def outside_code(name: str, folder: Path) -> list[Path]:
    """The file or package that holds ``module:Class``, and those of the user's that it imports."""
    return _tops(_read(name, folder)[0])


def _read(name: str, folder: Path) -> tuple[dict[str, SourceModule], set[str]]:
    module = name.partition(":")[0]
    if module.partition(".")[0] == "__main__":
        raise InputError(f"Workers can't import '{name}'. Move the class to a module of its own.")
    importlib.invalidate_caches()
    return read_imports(module, [str(folder.resolve()), str(Path.cwd())])


def _tops(sources: dict[str, SourceModule]) -> list[Path]:
    return [each.path for name, each in sorted(sources.items()) if "." not in name]


def _used_by(name: str, sources: dict[str, SourceModule]) -> dict[str, SourceModule]:
    """A module, with those that it imports either directly or through others."""
    used, waiting = {}, [name]
    while waiting:
        if (each := waiting.pop()) in sources and each not in used:
            used[each] = sources[each]
            waiting += sources[each].imports
    return used


def _version(name: str, sources: dict[str, SourceModule]) -> str:
    used = _used_by(name, sources)
    # A package finds its own modules in the folder that it was imported from.
    packages = sorted(str(each.path) for each in used.values() if each.path != each.file)
    return _hash(_source_hash(used), packages)


def _forget_if_stale(name: str, sources: dict[str, SourceModule]) -> None:
    """Drop an imported module if it, or anything that it imports, differs from these sources."""
    wanted, source = _version(name, sources), sources[name]
    known, _loaded_as[name] = _loaded_as.get(name), wanted
    if known == wanted or is_installed(source.path):
        return
    if known is None and all(_was_imported_as(*each) for each in _used_by(name, sources).items()):
        return
    module, (parent, _, last) = sys.modules.pop(name, None), name.rpartition(".")
    if module and getattr(sys.modules.get(parent), last, None) is module:
        delattr(sys.modules[parent], last)
    if source.file:
        # Python trusts its compiled copy after an edit of the same size in the same second.
        with suppress(OSError):
            Path(cache_from_source(str(source.file))).unlink()


def _was_imported_as(name: str, source: SourceModule) -> bool:
    """Whether the caller has imported this module, from a file that is sure to have been this."""
    if not (loaded := getattr(sys.modules.get(name), "__file__", None)):
        return False
    with suppress(OSError):
        file = Path(loaded).resolve()
        untouched = file.stat().st_mtime < psutil.Process().create_time() - 1
        same_place = file == source.file or source.path == source.file
        return untouched and same_place and hash_of(file) == source.content_hash
    return False


def _source_hash(sources: dict[str, SourceModule]) -> str:
    return _hash(sorted((name, each.content_hash) for name, each in sources.items()))


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def _release(library: str) -> list[str]:
    """The releases of the installed packages that provide this module."""
    with suppress(metadata.PackageNotFoundError):
        return [_release_of(library)]
    return sorted(set(map(_release_of, _packages().get(library, ()))))


def _release_of(package: str) -> str:
    """A package's version, without a build tag such as ``+cpu``.

    A lab's own package is often edited and installed again under the same version. So for one that
    pip took from a folder or a repository, the recorded hashes of its source files count too.
    """
    found = metadata.distribution(package)
    version = found.version.partition("+")[0]
    by_pip = (found.read_text("INSTALLER") or "").strip() != "conda"
    if package == "intervalbench" or not (by_pip and found.read_text("direct_url.json")):
        return version
    files = [file for file in found.files or () if file.suffix == ".py" and file.hash]
    return _hash(version, sorted((str(file), file.hash and file.hash.value) for file in files))


_packages = cache(metadata.packages_distributions)
