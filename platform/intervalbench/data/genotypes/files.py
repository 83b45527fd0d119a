"""From what a user typed to genotype files: their formats, patterns, lists and companions."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from intervalbench.data.genotypes.base import GenotypeFile
from intervalbench.data.genotypes.bgen import Bgen
from intervalbench.data.genotypes.plink import Bed, Pgen, Raw
from intervalbench.data.genotypes.vcf import Vcf
from intervalbench.errors import InputError

FORMATS: dict[str, type[GenotypeFile]] = {".bed": Bed, ".pgen": Pgen, ".raw": Raw, ".bgen": Bgen}
FORMATS |= dict.fromkeys([".vcf", ".vcf.gz", ".vcf.bgz", ".bcf"], Vcf)
Files = str | Path | Sequence[str | Path]
"""A file or a pattern, several joined by commas, or a list of them."""

_RANGE = re.compile(r"\{(\d{1,4})\.\.(\d{1,4})\}")
# Only a comma that follows a whole name divides a list, since a name may have a comma in it.
_COMMA = re.compile(f"(?i)(?:{'|'.join(f'(?<={re.escape(each)})' for each in FORMATS)}) *, *")


def format_of(path: Path) -> type[GenotypeFile] | None:
    """The reader for a file of this name, if it is a genotype file."""
    name = path.name.lower()
    return next((kind for suffix, kind in FORMATS.items() if name.endswith(suffix)), None)


def as_list(files: Files) -> list[str]:
    """Each file or pattern, as it was typed."""
    return _COMMA.split(str(files)) if isinstance(files, str | Path) else list(map(str, files))


def expand(pattern: Path) -> list[Path]:
    """The files that a name with *, ? or {1..22} in it stands for, with chr2 before chr10.

    Every file of a range must exist. Any other name stands for itself.
    """
    if pattern.exists():
        return [pattern]
    if span := _RANGE.search(pattern.name):
        digits = len(span[1]) if span[1].startswith("0") else 1
        numbers = (f"{k:0{digits}}" for k in range(int(span[1]), int(span[2]) + 1))
        names = [_RANGE.sub(number, pattern.name) for number in numbers]
        return [path for name in names for path in expand(pattern.with_name(name))] or [pattern]
    if not glob.has_magic(pattern.name):
        return [pattern]
    found = [path for path in pattern.parent.glob(pattern.name) if path.is_file()]
    # chr* also matches each .bim and .fam.
    found = [path for path in found if format_of(path)] or found
    return sorted(found, key=_natural_order) or [pattern]


def files_of(files: Files) -> list[Path]:
    """Every file that is read for these names: each one that they stand for, and its companions.

    This is what a job must carry, and what no output may overwrite.
    """
    paths = [path for name in as_list(files) for path in expand(Path(name))]
    return [each for path in paths for each in (path, *_companions(path))]


def require_files(pattern: Path) -> list[Path]:
    """``expand``, with a message if any of the files or their companions is missing."""
    for each in files_of([pattern]):
        if not each.is_file():
            in_folder = glob.has_magic(str(each.parent)) or _RANGE.search(str(each.parent))
            advice = " A pattern may be in a file's name, but not its folder's." * bool(in_folder)
            raise InputError(f"There is no file {each}.{advice}")
    return expand(pattern)


def _companions(path: Path) -> list[Path]:
    kind = format_of(path)
    return kind.companions(path) if kind else []


def _natural_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]
