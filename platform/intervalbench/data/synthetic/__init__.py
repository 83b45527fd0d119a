"""Synthetic stand-ins for the restricted cohorts, written in the formats of the real ones.

Their sizes and margins follow the papers' tables. Their effects are invented, so a result on a
stand-in says nothing about the real cohort.
"""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from intervalbench.errors import unknown

SCHEME = "synthetic:"
STAND_INS = {
    "adni": "1,740 people on the age scale, some with delayed entry; 71, 371 or 623 SNPs",
    "areds": "7,803 eyes of 4,394 people; 89, 162, 663 or 1,497 SNPs, and a risk score",
    "nacc": "3,529 people with MCI and 195 measures; external cohorts of 1,199 and 350",
}


def write_stand_in(name: str, folder: Path, seed: int = 0) -> None:
    """Write the stand-in's files, all named synthetic_NAME..., into an existing folder."""
    if name not in STAND_INS:
        raise unknown("synthetic cohort", name, STAND_INS)
    write: Callable[[Path, int], None] = import_module(f"{__name__}.{name}").write
    write(folder, seed)


def stand_in_file(path: str) -> Path:
    """The file that a path such as synthetic:adni.bed stands for. It is written on first use."""
    name = path.removeprefix(SCHEME)
    folder = Path(_written(re.split("[._]", name)[0]).name)
    known = sorted(file.name.removeprefix("synthetic_") for file in folder.iterdir())
    if name not in known:
        raise unknown("synthetic file", name, known)
    return folder / f"synthetic_{name}"


@cache
def _written(name: str) -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="intervalbench-")
    write_stand_in(name, Path(folder.name))
    return folder
