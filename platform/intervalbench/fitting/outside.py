"""Finding the code of a model named as ``module:Class``, here and on a worker."""

import sys
from importlib.util import find_spec
from pathlib import Path

from intervalbench.errors import InputError


def outside_code(name: str, folder: Path) -> list[Path]:
    """The file or the package that holds ``module:Class``. It may also lie beside the study."""
    add_to_path((str(folder.resolve()), str(Path.cwd())))
    top = name.partition(":")[0].partition(".")[0]
    if top == "__main__":
        raise InputError(f"Workers can't import '{name}'. Move the class to a module of its own.")
    found = find_spec(top) if top else None
    if found is None:
        return []
    return [Path(path) for path in found.submodule_search_locations or [str(found.origin)]]


def code_folders(name: str, folder: Path) -> tuple[str, ...]:
    """What a worker adds to its path. A Ray job's workers each have a copy of the current folder,
    somewhere else, so a folder inside that one is also given relative to it."""
    here, roots = Path.cwd(), [path.parent for path in outside_code(name, folder)]
    inside = [root.relative_to(here) for root in roots if root.is_relative_to(here)]
    return tuple(map(str, roots + inside))


def add_to_path(folders: tuple[str, ...]) -> None:
    sys.path += [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
