"""VCF and BCF files, read by htslib through cyvcf2."""

import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers
from intervalbench.data.genotypes.base import GenotypeFile, empty_counts, in_tables, library
from intervalbench.data.genotypes.probabilities import unphased_dosages
from intervalbench.data.genotypes.variants import TEXT, VariantSearch, chromosome_numbers

NEARBY = 1000
"""Positions this close are fetched by one query, since each query starts up to 16 kb early."""
KEPT_DOSAGES = 50_000_000
"""A search by the index keeps up to this many dosages, so that reading needn't seek them again."""
_MISSING, _ABSENT = -1, -2
"""htslib's codes for an allele that isn't called, and for a haploid call's second allele."""
_HAPLOID_CHROMOSOME = re.compile(r"(?i)(chr)?(X|Y|MT?|23|24|26)")

Numbered = Iterator[tuple[int, Any]]
"""Records, each after its number: its rank at its position if indexed, or else in the file."""


class Vcf(GenotypeFile):
    """A .vcf, .vcf.gz or .bcf file, with or without a .tbi or .csi index."""

    @staticmethod
    def companions(path: Path) -> list[Path]:
        indexes = (path.with_name(path.name + suffix) for suffix in (".csi", ".tbi"))
        return [each for each in indexes if each.is_file()]

    def __init__(self, path: Path) -> None:
        self.path, self._cyvcf2 = path, library("cyvcf2", path)
        # htslib would print its own lines beside our message.
        self._cyvcf2.cyvcf2.set_htslib_log_level(0)
        self._reader = self._open()
        self.people = list(self._reader.samples)
        self.indexed_by_place = bool(self.companions(path))
        self._kept: dict[tuple[str, int, int], Floats] = {}
        self._unread: Numbered = enumerate(self._reader)
        self._last_read = -1

    def sites(self, search: VariantSearch | None) -> Iterator[pd.DataFrame]:
        if self.indexed_by_place and search is not None and not search.ids:
            records = self._keeping(self._at(self._positions(search.places)))
        else:
            bare = self._open(samples=[])
            records = _ranked(bare) if self.indexed_by_place else enumerate(bare)
        rows = (
            (number, each.CHROM, str(each.POS), each.ID or ".", each.REF, ",".join(each.ALT))
            for number, each in records
            if search is None or each.ID in search.ids or str(each.POS) in search.positions
        )
        return (table.assign(ref=table["other"]) for table in in_tables(rows))

    def read(self, people: Integers, variants: pd.DataFrame) -> Floats:
        columns = defaultdict(list)
        fields = variants[["chromosome", "position", "record", "alt"]].itertuples(index=False)
        for j, (chromosome, position, record, alt) in enumerate(fields):
            columns[chromosome, int(position), record].append((j, alt))
        counts = empty_counts(len(people), len(variants))
        for key, dosages in self._dosages(set(columns)):
            for j, alt in columns.pop(key):
                counts[:, j] = dosages[people, alt - 1]
        if columns:
            raise ValueError("its index doesn't fit it. Make the index again.")
        return counts

    def _open(self, samples: list[str] | None = None) -> Any:
        # An absolute path is never taken for a web address.
        return self._cyvcf2.VCF(str(self.path.absolute()), samples=samples)

    def _dosages(self, keys: set[tuple[str, int, int]]) -> Iterator[tuple[Any, Floats]]:
        yield from ((key, self._kept[key]) for key in keys & self._kept.keys())
        if not (keys := keys - self._kept.keys()):
            return
        if self.indexed_by_place:
            positions = defaultdict(set)
            for chromosome, position, _ in keys:
                positions[chromosome].add(position)
            records = self._at(positions)
        else:
            records = self._between(min(key[2] for key in keys), max(key[2] for key in keys))
        for number, record in records:
            if (key := (record.CHROM, record.POS, number)) in keys:
                yield key, _alt_dosages(record, len(self.people))

    def _between(self, first: int, last: int) -> Numbered:
        """Records of a file with no index. One read carries on from where the last stopped."""
        if first <= self._last_read:
            self._unread = enumerate(self._open())
        for number, record in self._unread:
            self._last_read = number
            yield number, record
            if number == last:
                return

    def _positions(self, places: Iterable[str]) -> dict[str, set[int]]:
        """The positions of these places, under the file's own name for each chromosome."""
        wanted = defaultdict(set)
        for place in places:
            number, _, position = place.rpartition(":")
            if position.isdigit():
                wanted[number].add(int(position))
        names = self._reader.seqnames
        numbers = chromosome_numbers(pd.Series(names, dtype=TEXT))
        return {name: wanted[k] for name, k in zip(names, numbers, strict=True) if k in wanted}

    def _at(self, positions: dict[str, set[int]]) -> Numbered:
        """The records that start at these positions, found by the index."""
        with warnings.catch_warnings():
            # A header names every chromosome, even in a file that holds only one.
            warnings.filterwarnings("ignore", "no intervals found")
            for name, wanted in positions.items():
                for start, end in _regions(wanted):
                    found = self._reader(f"{name}:{start}-{end}")
                    # A query also finds the deletions that start before it and reach into it.
                    yield from _ranked(r for r in found if start <= r.POS and r.POS in wanted)

    def _keeping(self, records: Numbered) -> Numbered:
        for number, record in records:
            if (len(self._kept) + 1) * len(self.people) <= KEPT_DOSAGES:
                key = record.CHROM, record.POS, number
                self._kept[key] = _alt_dosages(record, len(self.people))
            yield number, record


def _regions(positions: Collection[int]) -> Iterator[tuple[int, int]]:
    ordered = np.sort(list(positions))
    for run in np.split(ordered, np.flatnonzero(np.diff(ordered) > NEARBY) + 1):
        yield run[0], run[-1]


def _ranked(records: Iterable[Any]) -> Numbered:
    place, rank = None, 0
    for record in records:
        before, place = place, (record.CHROM, record.POS)
        rank = rank + 1 if place == before else 0
        yield rank, record


def _alt_dosages(record: Any, people: int) -> Floats:
    """Each person's dosage of each ALT allele: from DS, or else GP, or else the call in GT.

    Someone with one copy of the chromosome counts 0 to 2 like everyone else, as in PLINK.
    """
    alts, fields = max(len(record.ALT), 1), record.FORMAT
    dosages = np.full((people, alts), np.nan, np.float32)
    if "DS" in fields:
        given = record.format("DS")[:, :alts]
        dosages[:, : given.shape[1]] = given
    elif "GP" in fields:
        _fill_from_probabilities(dosages, record.format("GP"))
    if "GT" not in fields:
        return dosages
    calls = record.genotype.array()[:, :-1].T.copy()
    ploidy = (calls != _ABSENT).sum(axis=0)
    uncalled = (calls == _MISSING).any(axis=0)
    if "DS" in fields:
        # On an autosome, a lone "." is only a short way to write "./.".
        haploid = (ploidy == 1) & (~uncalled | bool(_HAPLOID_CHROMOSOME.fullmatch(record.CHROM)))
        # Most tools write a haploid dosage from 0 to 1, but some have doubled it already.
        if not (dosages[haploid] > 1).any():
            dosages[haploid] *= 2
    if (gaps := np.isnan(dosages)).any():
        counted = np.stack([(calls == k + 1).sum(axis=0) for k in range(alts)], axis=1)
        scale = np.where(uncalled, np.nan, 2 / np.maximum(ploidy, 1))
        np.copyto(dosages, counted * scale[:, None], where=gaps)
    return dosages


def _fill_from_probabilities(dosages: Floats, chances: Floats) -> None:
    """The number of probabilities that a person has shows how many copies they carry."""
    alleles, given = dosages.shape[1] + 1, np.isfinite(chances).sum(axis=1)
    # Before VCF 4.3, GP could be Phred-scaled. Such values don't add up to 1.
    whole = np.abs(np.nansum(chances, axis=1) - 1) < 0.05
    for ploidy in (1, 2):
        if (rows := whole & (given == comb(alleles + ploidy - 1, ploidy))).any():
            dosages[rows] = unphased_dosages(chances[rows], alleles, ploidy)
