"""PLINK's genotype files: .bed, .pgen and .raw."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as arrow
from pyarrow import csv as arrow_csv

from intervalbench.arrays import Floats, Integers
from intervalbench.data import limits
from intervalbench.data.genotypes.base import (
    SITE_FIELDS,
    GenotypeFile,
    beside,
    empty_counts,
    library,
)
from intervalbench.data.genotypes.delimited import batches, first_line, open_text
from intervalbench.data.genotypes.variants import TEXT, VariantSearch
from intervalbench.data.tables.text import find_separator

_PVAR_FIELDS = {"CHROM": "chromosome", "POS": "position", "ID": "id", "ALT": "allele"}
_PVAR_FIELDS["REF"] = "other"
_BIM_COLUMNS = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]
_RAW_LEAD = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_RAW_VARIANT = re.compile(r"(?P<id>.+)_(?P<allele>[^_(]+)(\(/(?P<other>.+)\))?")


class Bed(GenotypeFile):
    """PLINK 1's hard calls, with a .bim of variants and a .fam of people."""

    @staticmethod
    def companions(path: Path) -> list[Path]:
        return [beside(path, ".bim"), beside(path, ".fam")]

    def __init__(self, path: Path) -> None:
        self.path = path
        self._bim, fam = self.companions(path)
        self.people = _people(fam)
        self._variant_count = 0

    def sites(self, search: VariantSearch | None) -> Iterator[pd.DataFrame]:
        count = 0
        for rows in _variant_rows(self._bim):
            yield _searched(rows, count, search)
            count += len(rows)
        if self.path.stat().st_size != 3 + count * -(-len(self.people) // 4):
            raise ValueError(
                f"its size doesn't fit {len(self.people):,} people and {count:,} variants."
            )
        self._variant_count = count

    def read(self, people: Integers, variants: pd.DataFrame) -> Floats:
        # This import makes folders in the user's cache, so it waits until a .bed is read.
        from bed_reader import open_bed

        shape = {"iid_count": len(self.people), "sid_count": self._variant_count}
        with open_bed(self.path, num_threads=1, **shape) as bed:
            return bed.read(np.s_[people, variants["record"].to_numpy()], dtype="float32")


class Pgen(GenotypeFile):
    """PLINK 2's calls or dosages, with a .pvar of variants and a .psam of people."""

    @staticmethod
    def companions(path: Path) -> list[Path]:
        return [beside(path, ".pvar", ".pvar.zst", ".bim"), beside(path, ".psam", ".fam")]

    def __init__(self, path: Path) -> None:
        self.path, self._pgenlib = path, library("pgenlib", path)
        self._pvar, psam = self.companions(path)
        self.people = _people(psam)
        self._variant_count = 0
        self._allele_offsets: Integers | None = None

    def sites(self, search: VariantSearch | None) -> Iterator[pd.DataFrame]:
        count, records, extra_alleles = 0, [], []
        for rows in _variant_rows(self._pvar):
            found = _searched(rows, count, search)
            # A .bim doesn't say which allele is the reference.
            yield found if self._pvar.suffix.lower() == ".bim" else found.assign(ref=found["other"])
            commas = arrow.count_substring(rows["allele"], ",").to_numpy()
            records.append(count + np.flatnonzero(commas))
            extra_alleles.append(commas[commas > 0])
            count += len(rows)
        self._variant_count = count
        if any(map(len, records)):
            # pgenlib needs the running count of alleles, but only if a site has more than two.
            alleles = np.full(count + 1, 2, np.uintp)
            alleles[0], alleles[np.concatenate(records) + 1] = 0, 2 + np.concatenate(extra_alleles)
            self._allele_offsets = np.cumsum(alleles, out=alleles)

    def read(self, people: Integers, variants: pd.DataFrame) -> Floats:
        counts = empty_counts(len(people), len(variants))
        everyone = np.empty(len(self.people), np.float32)
        with self._pgenlib.PgenReader(
            bytes(self.path),
            raw_sample_ct=len(self.people),
            variant_ct=self._variant_count,
            allele_idx_offsets=self._allele_offsets,
        ) as reader:
            for j, (record, alt) in enumerate(variants[["record", "alt"]].to_numpy()):
                reader.read_dosages(record, everyone, alt)
                counts[:, j] = everyone[people]
        counts[counts == -9] = np.nan
        return counts


class Raw(GenotypeFile):
    """The text that PLINK's ``--export A`` writes: a row for each person."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as stream:
            header = first_line(stream, lambda _: False)
        self._names, self._separator = header.split(), find_separator(header[:1000])
        if self._names[:6] != _RAW_LEAD:
            raise ValueError(f"its header must start with {' '.join(_RAW_LEAD)}.")
        self.people = self._columns([1], pa.string())[0].to_pylist()

    def sites(self, search: VariantSearch | None) -> Iterator[pd.DataFrame]:
        rows = []
        for j, name in enumerate(self._names[6:], 6):
            # --export AD adds a column for dominance, ID_HET, after each count.
            if name.endswith("_HET"):
                continue
            if not (parts := _RAW_VARIANT.fullmatch(name)):
                raise ValueError(f"the name of its column '{name}' is not of the form ID_ALLELE.")
            rows.append((j, "", "", parts["id"], parts["other"] or "", parts["allele"]))
        yield pd.DataFrame(rows, columns=SITE_FIELDS)

    def read(self, people: Integers, variants: pd.DataFrame) -> Floats:
        counts = empty_counts(len(people), len(variants))
        for j, column in enumerate(self._columns(variants["record"].tolist(), pa.float32())):
            counts[:, j] = column.to_numpy()[people]
        return counts

    def _columns(self, numbers: list[int], kind: pa.DataType) -> list[pa.ChunkedArray]:
        names, every = list(map(str, numbers)), list(map(str, range(len(self._names))))
        table = arrow_csv.read_csv(
            self.path,
            arrow_csv.ReadOptions(column_names=every, skip_rows=1, block_size=1 << 25),
            arrow_csv.ParseOptions(delimiter=self._separator),
            arrow_csv.ConvertOptions(
                include_columns=list(dict.fromkeys(names)), column_types=dict.fromkeys(names, kind)
            ),
        )
        return [table[name] for name in names]


def _rows(path: Path, usual: list[str], fields: dict[str, str], most: int) -> Iterator[pa.Table]:
    """These ``fields`` of a file whose columns are named in a line with #, or are the usual."""
    with open_text(path) as stream:
        line = first_line(stream, lambda each: each.startswith("##"))
        headed = line.startswith("#")
        names = line[1:].split() if headed else usual
        if absent := fields.keys() - set(names):
            raise ValueError(f"{path.name} has no {min(absent)} column.")
        types = {names.index(name): pa.large_string() for name in fields}
        # A .pvar's INFO column may have spaces in it.
        separator = "\t" if headed and "\t" in line else " "
        start = b"" if headed else f"{line}\n".encode()
        count = 0
        try:
            for rows in batches(stream, separator, len(names), types, start=start):
                limits.require_within(count := count + len(rows), most, f"rows in {path.name}")
                yield rows.rename_columns(list(fields.values()))
        except pa.ArrowInvalid as error:
            raise ValueError(f"{path.name} is damaged: {error}") from None


def _people(path: Path) -> list[str]:
    tables = _rows(path, _RAW_LEAD, {"IID": "id"}, limits.ROWS)
    return [each for table in tables for each in table["id"].to_pylist()]


def _variant_rows(path: Path) -> Iterator[pa.Table]:
    return _rows(path, _BIM_COLUMNS, _PVAR_FIELDS, limits.VARIANTS_IN_A_FILE)


def _searched(rows: pa.Table, first: int, search: VariantSearch | None) -> pd.DataFrame:
    """The rows that may be searched for, numbered from ``first``."""
    rows = rows.append_column("record", pa.array(np.arange(first, first + len(rows))))
    if search is not None:
        by_id, by_position = (
            arrow.is_in(rows[name], values) for name, values in search.columns.items()
        )
        rows = rows.filter(arrow.or_(by_id, by_position))
    return rows.to_pandas(types_mapper={pa.large_string(): TEXT}.get)
