"""PLINK .bed and .raw files, of which only the variants asked for are read."""

import re
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from intervalbench.arrays import Floats, Integers
from intervalbench.data.tables.spelling import id_key
from intervalbench.errors import InputError

_RAW_LEAD = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_RAW_VARIANT = re.compile(r"(?P<id>.+)_(?P<allele>[^_(]+)(\(/(?P<other>.+)\))?")


class GenotypeFile(ABC):
    path: Path
    people: pd.Index
    variants: pd.DataFrame
    """Columns id, place ("chromosome:position"), allele (the counted one) and other. Text is
    empty where the file doesn't say."""

    @abstractmethod
    def read(self, people: Integers, variants: Integers) -> Floats:
        """Allele counts at these positions, as float32 with NaN for a missing call."""

    def locate(self, ids: pd.Index) -> Integers:
        """The position of each of these people in the file, or -1."""
        doubled = self.people.duplicated(keep=False)
        if len(unsure := ids.intersection(self.people[doubled])):
            raise InputError(f"IID '{unsure[0]}' appears twice in {self.path.name}.")
        positions = np.append(np.flatnonzero(~doubled), -1)[self.people[~doubled].get_indexer(ids)]
        if (positions < 0).all():
            raise InputError(
                f"Nobody in the table is in {self.path.name}: the table's ids are like "
                f"'{ids[0]}', and the file's IIDs like '{self.people[0]}'."
            )
        return positions


def open_genotypes(path: Path) -> GenotypeFile:
    kinds: dict[str, type[Bed | Raw]] = {".bed": Bed, ".raw": Raw}
    if path.suffix.lower() not in kinds:
        raise InputError(f"Genotypes must be a PLINK .bed or .raw file, not {path.name}.")
    for each in files_of(path):
        if not each.is_file():
            raise InputError(f"There is no file {each}.")
    try:
        return kinds[path.suffix.lower()](path)
    except ValueError as error:
        raise InputError(f"{path.name} can't be read as PLINK genotypes: {error}") from None


def files_of(path: Path) -> list[Path]:
    others = (".bim", ".fam") if path.suffix.lower() == ".bed" else ()
    return [path, *(path.with_suffix(s.upper() if path.suffix.isupper() else s) for s in others)]


def places(chromosome: pd.Series, position: pd.Series) -> pd.Series:
    number = chromosome.str.upper().str.removeprefix("CHR").replace({"X": "23", "Y": "24"})
    return (number + ":" + position).where(~position.isin(["", "0"]), "")


class Bed(GenotypeFile):
    def __init__(self, path: Path) -> None:
        # Importing this makes folders in the user's cache, so only those who need it do.
        from bed_reader import open_bed

        self.path = path
        bim, fam = (_six_columns(each) for each in files_of(path)[1:])
        self.people = pd.Index([id_key(each) for each in fam[1]], dtype=object)
        alleles = {
            name: bim[j].str.upper().replace({"0": "", ".": ""})
            for name, j in (("allele", 4), ("other", 5))
        }
        self.variants = pd.DataFrame({"id": bim[1], "place": places(bim[0], bim[3]), **alleles})
        if path.stat().st_size != 3 + len(bim) * -(-len(fam) // 4):
            raise ValueError(f"its size doesn't fit {len(fam)} people and {len(bim)} variants.")
        self._bed = open_bed(path, iid_count=len(fam), sid_count=len(bim), num_threads=1)

    def read(self, people: Integers, variants: Integers) -> Floats:
        return self._bed.read(np.s_[people, variants], dtype="float32")


class Raw(GenotypeFile):
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open(encoding="utf-8-sig") as file:
            header = file.readline()
        names = header.split()
        if names[:6] != _RAW_LEAD:
            raise ValueError(f"its header must start with {' '.join(_RAW_LEAD)}.")
        self._separator, self._width = "\t" if "\t" in header else " ", len(names)
        # --recode AD adds a dominance column, ID_HET, after each count.
        self._columns = [j for j in range(6, len(names)) if not names[j].endswith("_HET")]
        parts = [_RAW_VARIANT.fullmatch(names[j]) for j in self._columns]
        if None in parts:
            raise ValueError(f"column '{names[self._columns[parts.index(None)]]}' isn't ID_ALLELE.")
        self.variants = pd.DataFrame(
            [(p["id"], "", p["allele"].upper(), (p["other"] or "").upper()) for p in parts if p],
            columns=["id", "place", "allele", "other"],
        )
        ids = self._read([1], pa.string())[0].to_pylist()
        self.people = pd.Index([id_key(each) for each in ids], dtype=object)

    def read(self, people: Integers, variants: Integers) -> Floats:
        counts = np.empty((len(people), len(variants)), np.float32, order="F")
        if len(variants):
            for j, column in enumerate(
                self._read([self._columns[v] for v in variants], pa.float32())
            ):
                counts[:, j] = column.to_numpy()[people]
        if ((counts < 0) | (counts > 2)).any():
            raise InputError(f"{self.path.name} has allele counts outside 0 to 2.")
        return counts

    def _read(self, columns: list[int], kind: pa.DataType) -> list[pa.ChunkedArray]:
        names = [str(j) for j in columns]
        options = arrow_csv.ReadOptions(
            column_names=[str(j) for j in range(self._width)], skip_rows=1, block_size=1 << 25
        )
        try:
            table = arrow_csv.read_csv(
                self.path,
                options,
                arrow_csv.ParseOptions(delimiter=self._separator),
                arrow_csv.ConvertOptions(
                    include_columns=list(dict.fromkeys(names)),
                    column_types=dict.fromkeys(names, kind),
                ),
            )
        except pa.ArrowInvalid as error:
            raise InputError(f"{self.path.name} is damaged: {str(error)[:200]}") from None
        return [table[name] for name in names]


def _six_columns(path: Path) -> pd.DataFrame:
    content = path.read_bytes()
    if b" " in content:
        content = b"\n".join(b"\t".join(line.split()) for line in content.splitlines()) + b"\n"
    names = list("012345")
    table = arrow_csv.read_csv(
        pa.py_buffer(content),
        arrow_csv.ReadOptions(column_names=names, use_threads=False),
        arrow_csv.ParseOptions(delimiter="\t", quote_char=False),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow")).rename(columns=int)
