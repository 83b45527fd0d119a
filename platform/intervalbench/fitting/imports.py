"""Finding the code that a module imports, by reading its source and running none of it."""

import ast
import hashlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

INSTALL_FOLDERS = {"site-packages", "dist-packages"}


class SourceModule(NamedTuple):
    """A module whose content is part of an outside model's version."""

    path: Path
    """Its file or, for a package, its folder."""
    file: Path | None
    """A package with no ``__init__.py`` has none."""
    content_hash: str
    imports: frozenset[str]


def read_imports(name: str, folders: Sequence[str]) -> tuple[dict[str, SourceModule], set[str]]:
    """A module with all of the user's that it imports, and the installed libraries that they use.

    The module's own package counts as the user's even if it is installed. Modules are looked for
    in ``folders`` too, but a file there never takes the place of an installed library.
    """
    sources: dict[str, SourceModule] = {}
    libraries, seen, waiting = set(), set(), [name]
    while waiting:
        module = waiting.pop()
        top = module.partition(".")[0]
        if module in seen or top in libraries or top in sys.stdlib_module_names:
            continue
        seen.add(module)
        if top == "intervalbench" or (top != name.partition(".")[0] and _is_library(top)):
            libraries.add(top)
        elif spec := find_module(module, folders):
            sources[module] = _read(module, spec)
            waiting += sources[module].imports
    return sources, libraries


def find_module(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    """Where a module's file is now, whatever this process has imported under that name."""
    parent, _, last = name.rpartition(".")
    if parent:
        package = find_module(parent, folders)
        return PathFinder.find_spec(
            last, list((package and package.submodule_search_locations) or ())
        )
    found = PathFinder.find_spec(name, sys.path if _is_library(name) else [*folders, *sys.path])
    if found and found.origin:
        return found
    # An editable install is found by a finder of its own.
    others = (f for f in sys.meta_path if f is not PathFinder and f is not BESIDE_THE_STUDY)
    return next(filter(None, (finder.find_spec(name, None) for finder in others)), found)


def is_installed(path: Path) -> bool:
    """Whether a file belongs to a package that pip or conda installed."""
    return bool(INSTALL_FOLDERS & set(path.parts))


def hash_of(file: Path | None) -> str:
    """A hash of a file's content."""
    return hashlib.sha256(file.read_bytes() if file else b"").hexdigest()


class StudyFinder:
    """Makes ``import`` find each of a model's modules in the folder where its study has it.

    Adding folders to ``sys.path`` would not do. At its end they would lose to an earlier study's
    module of the same name, and at its start any file in them could hide a library.
    """

    def __init__(self) -> None:
        self.folders: dict[str, str] = {}

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self.folders[name]]) if name in self.folders else None


BESIDE_THE_STUDY = StudyFinder()


def _is_library(top: str) -> bool:
    installed = [folder for folder in sys.path if is_installed(Path(folder))]
    return PathFinder.find_spec(top, installed) is not None


def _read(name: str, spec: ModuleSpec) -> SourceModule:
    file = Path(spec.origin).resolve() if spec.origin and spec.has_location else None
    inside, parent = list(spec.submodule_search_locations or ()), name.rpartition(".")[0]
    imports = {parent}
    if file and file.suffix == ".py":
        # A file that can't be parsed gets Python's own message when it is imported.
        with suppress(SyntaxError, ValueError):
            imports.update(_imported_names(file.read_bytes(), name if inside else parent))
    path = Path(inside[0]).resolve() if inside else file or Path(name)
    return SourceModule(path, file, hash_of(file), frozenset(imports - {""}))


def _imported_names(source: bytes, package: str) -> Iterator[str]:
    """Every name that might be an imported module, even inside a function."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                yield from (each.name for each in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                with suppress(ImportError):
                    yield (origin := resolve_name("." * level + (module or ""), package))
                    yield from (f"{origin}.{each.name}" for each in names)
            case ast.Call(func=function, args=[ast.Constant(value=str(text)), *_]):
                if ast.unparse(function).endswith("import_module"):
                    with suppress(ImportError):
                        yield resolve_name(text, package)
