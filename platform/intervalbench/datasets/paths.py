"""Where the files that a study names are."""

from pathlib import Path

from intervalbench.data.synthetic import SCHEME, stand_in_file


def find_file(folder: Path, path: str) -> Path:
    """The file that a study in ``folder`` means by this path, which may name a synthetic one."""
    return stand_in_file(path) if path.startswith(SCHEME) else folder / Path(path).expanduser()
