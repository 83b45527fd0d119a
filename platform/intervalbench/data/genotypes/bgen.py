"""BGEN files, read by the bgen package."""

import glob
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from intervalbench.arrays import Floats, Integers
from intervalbench.data import limits
from intervalbench.data.genotypes.base import (
    RECORDS_AT_A_TIME,
    GenotypeFile,
    beside,
    empty_counts,
    in_tables,
    library,
)
from intervalbench.data.genotypes.delimited import batches, first_line, read_line
from intervalbench.data.genotypes.probabilities import phased_dosages, unphased_dosages
from intervalbench.data.genotypes.variants import TEXT, VariantSearch, places

_SEARCH = """SELECT file_start_position, chromosome, position, rsid FROM Variant
    WHERE rsid IN (SELECT value FROM json_each(?)) OR position IN (SELECT value FROM json_each(?))
    ORDER BY file_start_position"""


class Bgen(GenotypeFile):
    """A .bgen file, with or without a .bgi index and a .sample file of people.

    A record's number is its offset in bytes if the file is indexed, and otherwise its rank.
    """

    @staticmethod
    def companions(path: Path) -> list[Path]:
        return [each for each in (_sample_file(path), _index(path)) if each.is_file()]

    def __init__(self, path: Path) -> None:
        self.path, self._bgen = path, library("bgen", path)
        self._reader, self._indexed = self._open(), _index(path).is_file()
        header, sample = self._reader.header, _sample_file(path)
        limits.require_within(header.nsamples, limits.ROWS, f"people in {path.name}")
        if not sample.is_file() and not header.has_sample_ids:
            raise ValueError(
                f"it doesn't name its people. Copy or link its sample file to {sample.name}."
            )
        self.people = _people(sample) if sample.is_file() else self._reader.samples
        if len(self.people) != header.nsamples:
            raise ValueError(
                f"it has {header.nsamples:,} people, but {sample.name} has {len(self.people):,}."
            )

    def sites(self, search: VariantSearch | None) -> Iterator[pd.DataFrame]:
        if self._indexed and search is not None:
            records = self._searched(search)
        else:
            records = (
                (each.fileoffset if self._indexed else rank, each)
                for rank, each in enumerate(self._open())
                if search is None or _id(each) in search.ids or str(each.pos) in search.positions
            )
        return in_tables(
            (number, v.chrom, str(v.pos), _id(v), v.alleles[0], ",".join(v.alleles[1:]))
            for number, v in records
        )

    def read(self, people: Integers, variants: pd.DataFrame) -> Floats:
        counts = empty_counts(len(people), len(variants))
        fields = variants[["record", "chromosome", "position", "alt"]].itertuples(index=False)
        for j, (number, chromosome, position, alt) in enumerate(fields):
            if self._indexed:
                record = self._fetched(number, chromosome, int(position))
            else:
                record = self._reader[number]
            counts[:, j] = _dosages(record, alt)[people]
        return counts

    def _open(self) -> Any:
        return self._bgen.BgenReader(str(self.path.absolute()), delay_parsing=True)

    def _searched(self, search: VariantSearch) -> Iterator[tuple[int, Any]]:
        # The package looks up one rsid at a time, and scans the whole index for each.
        address = f"{_index(self.path).absolute().as_uri()}?mode=ro"
        positions = [int(each) for each in search.positions if each.isdigit()]
        with closing(sqlite3.connect(address, uri=True)) as index:
            wanted = json.dumps([*search.ids]), json.dumps(positions)
            for rows in pd.read_sql(_SEARCH, index, params=wanted, chunksize=RECORDS_AT_A_TIME):
                # The query also finds the wanted positions on every other chromosome.
                place = places(rows["chromosome"].astype(TEXT), rows["position"].astype(TEXT))
                rows = rows[rows["rsid"].isin(search.ids) | place.isin(search.places)]
                for offset, chromosome, position, _ in rows.itertuples(index=False):
                    yield offset, self._fetched(offset, chromosome, position)

    def _fetched(self, offset: int, chromosome: str, position: int) -> Any:
        for record in self._reader.fetch(chromosome, position, position):
            if (record.fileoffset, record.pos) == (offset, position):
                return record
        raise ValueError("its index doesn't fit it. Make the index again.")


def _index(path: Path) -> Path:
    return path.with_name(f"{path.name}.bgi")


def _sample_file(path: Path) -> Path:
    """NAME.sample, or NAME_s487409.sample as UK Biobank names it after the number of people."""
    usual = beside(path, ".sample")
    counted = list(path.parent.glob(f"{glob.escape(path.stem)}_s[0-9]*.sample"))
    return counted[0] if len(counted) == 1 and not usual.is_file() else usual


def _id(record: Any) -> str:
    return record.varid if record.rsid in ("", ".") else record.rsid


def _people(sample: Path) -> list[str]:
    """The ids in an Oxford .sample file, whose second line gives the columns' types."""
    with sample.open("rb") as stream:
        header = first_line(stream, lambda _: False).upper().split()
        read_line(stream)
        column = header.index("ID_2") if "ID_2" in header else 0
        people: list[str] = []
        for rows in batches(stream, " ", len(header), {column: pa.string()}):
            people += rows[0].to_pylist()
            limits.require_within(len(people), limits.ROWS, f"rows in {sample.name}")
    return people


def _dosages(record: Any, alt: int) -> Floats:
    alleles, ploidies = len(record.alleles), record.ploidy
    if alleles == 2 and (ploidies == 2).all() and not record.is_phased:
        return record.alt_dosage
    probabilities = record.probabilities
    expected = phased_dosages if record.is_phased else unphased_dosages
    dosages = np.full(len(ploidies), np.nan, np.float32)
    for ploidy in np.unique(ploidies[ploidies > 0]).tolist():
        rows = ploidies == ploidy
        dosages[rows] = expected(probabilities[rows], alleles, ploidy)[:, alt - 1]
    return dosages
