"""A cohort's genotypes, in one file or in a file for each chromosome."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers
from intervalbench.data import limits
from intervalbench.data.genotypes.base import SITE_FIELDS, GenotypeFile, empty_counts
from intervalbench.data.genotypes.files import FORMATS, Files, as_list, format_of, require_files
from intervalbench.data.genotypes.variants import TEXT, VariantSearch, is_rsid, variant_table
from intervalbench.data.tables.spelling import id_key
from intervalbench.errors import InputError

ROUNDING = 0.02
"""How far past 0 or 2 a dosage may lie because its file rounded it."""
_WITH_FAMILY = re.compile(r"(.+)_\1|0_(.+)")


class Genotypes:
    """Genotype files that hold different variants of the same people, in any order.

    Parameters
    ----------
    files : str, Path or list of them
        Files in any of ``FORMATS``, or patterns that stand for them.

    Attributes
    ----------
    name : str
        What messages call the files.
    people : pandas.Index
        The ids of the first file's people who are in all the others too, as ``id_key`` spells them.
    incomplete : int
        How many people are in some of the files but not in all.
    """

    def __init__(self, files: Files) -> None:
        paths = [path for name in as_list(files) for path in require_files(Path(name))]
        self._files = [_opened(path) for path in dict.fromkeys(paths)]
        self.name = paths[0].name + f" to {paths[-1].name}" * (len(self._files) > 1)
        self._ids = [pd.Index(map(id_key, file.people), dtype=object) for file in self._files]
        self.people = self._ids[0]
        for file, ids in zip(self._files, self._ids, strict=True):
            self.people = self.people[self.people.isin(ids)]
            if self.people.empty:
                raise InputError(
                    f"{file.path.name} has none of the people of the files before it. The files "
                    "must hold different variants of the same people."
                )
        self.incomplete = len(set().union(*self._ids)) - self.people.nunique()
        # Where each person is in each file. ``locate`` refuses an id that is there twice.
        self._rows = [_first_positions(ids, self.people) for ids in self._ids]

    @property
    def spelt_ids(self) -> list[str]:
        """The ids of ``people``, as the first file spells them."""
        return [self._files[0].people[row] for row in self._rows[0]]

    def locate(self, ids: pd.Index) -> Integers:
        """The position of each of these people in ``people``, or -1."""
        known = self.people
        if not known.isin(ids).any():
            # PLINK joins the family's id to the person's when it writes a VCF or a BGEN.
            joined = (_WITH_FAMILY.fullmatch(each) for each in known)
            known = pd.Index([id_key(m[1] or m[2]) if m else "" for m in joined], dtype=object)
        positions = _first_positions(known, ids)
        if (positions < 0).all():
            raise InputError(
                f"Nobody in the table is in {self.name}: the table's ids are like "
                f"'{ids[0]}', and the file's like '{self._files[0].people[0]}'."
            )
        found = self.people[positions[positions >= 0]]
        for file, each in zip(self._files, self._ids, strict=True):
            if len(twice := found.intersection(each[each.duplicated()])):
                raise InputError(f"The id '{twice[0]}' appears twice in {file.path.name}.")
        return positions

    def all_variants(self, limit: int, what: str, advice: str) -> pd.DataFrame:
        """Every variant, in the files' order. Listing stops as soon as there are too many."""
        return _joined(self._listed(None), limit, f"{what} in {self.name}", advice)

    def candidates(self, wanted: pd.DataFrame) -> pd.DataFrame:
        """The variants that share an id or a place with a wanted one, in the files' order."""
        search, what = VariantSearch.of(wanted), f"matching variants in {self.name}"
        placed = (wanted["place"] != "") | wanted["id"].isin(["", "."])
        if placed.all() and any(file.indexed_by_place for file in self._files):
            found = _joined(self._listed(replace(search, ids=frozenset())), limits.VARIANTS, what)
            # If the positions are from another genome build, only the ids can find the variants.
            if len(found) and _same_build(wanted, found):
                return found
        return _joined(self._listed(search), limits.VARIANTS, what)

    def read(self, people: Integers, variants: pd.DataFrame) -> Floats:
        """Allele counts or dosages as float32, people by variants, with NaN for a missing call.

        ``people`` is from ``locate``. ``variants`` is from ``all_variants`` or ``candidates``.
        """
        parts = []
        for number, columns in variants.groupby("file").indices.items():
            file = self._files[number]
            with _reading(file.path):
                counts = file.read(self._rows[number][people], variants.iloc[columns])
                lowest, highest = np.fmin.reduce(counts, None), np.fmax.reduce(counts, None)
                if lowest < -ROUNDING or highest > 2 + ROUNDING:
                    raise ValueError("it has allele counts or dosages outside 0 to 2.")
            parts.append((columns, np.clip(counts, 0, 2, out=counts)))
        if len(parts) == 1:
            return parts[0][1]
        joined = empty_counts(len(people), len(variants))
        for columns, counts in parts:
            joined[:, columns] = counts
        return joined

    def _listed(self, search: VariantSearch | None) -> Iterator[pd.DataFrame]:
        for number, file in enumerate(self._files):
            with _reading(file.path):
                for sites in file.sites(search):
                    table = _by_allele(sites).assign(file=number)
                    if search is not None:
                        table = table[
                            table["id"].isin(search.ids) | table["place"].isin(search.places)
                        ]
                    yield table


def _opened(path: Path) -> GenotypeFile:
    if (kind := format_of(path)) is None:
        *others, last = FORMATS
        raise InputError(
            f"{path.name} isn't genotypes: its name must end in {', '.join(others)} or {last}."
        )
    with _reading(path):
        file = kind(path)  # type: ignore[call-arg]
        if not file.people:
            raise ValueError("it has no people in it.")
    return file


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # cyvcf2 raises a bare Exception for a damaged record.
        reason = (
            error.args[0].decode() if error.args[:1] and isinstance(error.args[0], bytes) else error
        )
        raise InputError(
            f"{path.name} can't be read as genotypes: {reason!s:.300}".strip()
        ) from None


def _by_allele(sites: pd.DataFrame) -> pd.DataFrame:
    """A row for each allele after a site's first, as ``bcftools norm -m-`` would split them."""
    sites = sites.reset_index(drop=True).astype({"allele": TEXT}).assign(alt=1)
    if sites["allele"].str.contains(",", regex=False).any():
        sites = sites.assign(allele=sites["allele"].str.split(",")).explode("allele")
        sites["alt"] = sites.groupby(level=0).cumcount().to_numpy() + 1
        sites = sites.reset_index(drop=True)
    return variant_table(sites).join(sites[["chromosome", "position", "record", "alt"]])


def _joined(
    tables: Iterable[pd.DataFrame], limit: int, what: str, advice: str = ""
) -> pd.DataFrame:
    """The tables as one, refused as soon as they have too many rows between them."""
    kept, count = [], 0
    for table in filter(len, tables):
        limits.require_within(count := count + len(table), limit, what, advice)
        kept.append(table)
    nothing = _by_allele(pd.DataFrame(columns=SITE_FIELDS)).assign(file=0)
    return pd.concat(kept or [nothing], ignore_index=True)


def _same_build(wanted: pd.DataFrame, found: pd.DataFrame) -> bool:
    """Whether most of the places that have an rsid in both tables have the same one."""
    ours, theirs = (each.loc[is_rsid(each["id"]), ["place", "id"]] for each in (wanted, found))
    agreeing = ours.merge(theirs)["place"].nunique()
    return 2 * agreeing >= ours.merge(theirs, on="place")["place"].nunique()


def _first_positions(known: pd.Index, ids: pd.Index) -> Integers:
    first = ~known.duplicated()
    return np.append(np.flatnonzero(first), -1)[known[first].get_indexer(ids)]
