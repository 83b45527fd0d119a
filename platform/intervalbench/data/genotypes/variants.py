"""How a variant is described, whichever file it comes from.

A table of variants has one row for each counted allele, and these text columns, which are empty
where the file doesn't say:

- ``id``, such as rs429358
- ``place``, as "chromosome:position", with chromosomes numbered as PLINK numbers them
- ``allele``, the allele that is counted, and ``other``, the one that it is counted against
- ``ref``, whichever of the two is in the reference genome
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd
import pyarrow as pa

VARIANT_FIELDS = ["id", "place", "allele", "other"]
"""What a saved model keeps of each variant."""
TEXT = pd.StringDtype("pyarrow")

# The pseudoautosomal regions have several names, and share X's coordinates.
_NUMBERS = dict.fromkeys(["X", "XY", "25", "PAR1", "PAR2"], "23")
_NUMBERS |= {"Y": "24", "M": "26", "MT": "26"}
_PLACE_IN_ID = (
    r"(?i)^((?:chr)?(?:\d\d?|X|Y|MT?))[:_](\d+)(?:[:_]([ACGT]+)[:_/][ACGT]+)?(?:[:_].*)?$"
)


def variant_table(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns of a table of variants, from a file's own text.

    ``rows`` may have id, chromosome, position, allele, other and ref. An id such as
    chr1:1000:A:G gives the place and the reference allele where the file has no such columns.
    """
    names = ["id", "chromosome", "position", "allele", "other", "ref"]
    text = rows.reindex(columns=names).astype(TEXT).fillna("")
    place = places(text["chromosome"], text["position"])
    allele, other, ref = (
        text[name].str.upper().replace({"0": "", ".": ""}) for name in ("allele", "other", "ref")
    )
    spelt = text["id"].str.fullmatch(_PLACE_IN_ID.removeprefix("(?i)"), case=False)
    if (useful := spelt & ((place == "") | ((ref == "") & is_indel(allele, other)))).any():
        parts = text["id"][useful].str.extract(_PLACE_IN_ID).reindex(text.index).fillna("")
        place = place.where(place != "", places(parts[0], parts[1]))
        ref = ref.where(ref != "", parts[2].str.upper())
    columns = {"id": text["id"], "place": place, "allele": allele, "other": other, "ref": ref}
    return pd.DataFrame(columns).astype(TEXT)


def chromosome_numbers(names: pd.Series) -> pd.Series:
    """One spelling for chr1, 01 and 1, and for chrX, X and 23. An unknown chromosome is empty."""
    return names.str.upper().str.removeprefix("CHR").str.lstrip("0").replace(_NUMBERS)


def places(chromosome: pd.Series, position: pd.Series) -> pd.Series:
    """Each variant's "chromosome:position", or empty text where either is unknown."""
    number = chromosome_numbers(chromosome)
    return (number + ":" + position).where((number != "") & ~position.isin(["", "0"]), "")


def is_indel(allele: pd.Series, other: pd.Series) -> pd.Series:
    """Whether each pair of alleles is an insertion or a deletion."""
    return (allele.str.len() != other.str.len()) & (allele != "") & (other != "")


def is_rsid(ids: pd.Series) -> pd.Series:
    """Whether each id is a dbSNP accession."""
    return ids.str.fullmatch(r"rs\d+")


def column_names(variants: pd.DataFrame) -> list[str]:
    """ID_ALLELE, as in PLINK's .raw files, so that a name says which allele is counted."""
    ids = variants["id"].where(~variants["id"].isin(["", "."]), variants["place"])
    names = ids + "_" + variants["allele"]
    numbered = zip(names.tolist(), names.groupby(names).cumcount().tolist(), strict=True)
    return [f"{name}_{k + 1}" if k else name for name, k in numbered]


@dataclass(frozen=True, eq=False)
class VariantSearch:
    """The ids and places to look for in a genotype file."""

    ids: frozenset[str]
    positions: frozenset[str]
    """Positions on any chromosome, which is a quick first test of a file's rows."""
    places: frozenset[str]

    @classmethod
    def of(cls, wanted: pd.DataFrame) -> Self:
        """The search for a table of variants, which may have a ``second_id`` column."""
        ids = {each for name in ("id", "second_id") for each in wanted.get(name, ())}
        known = frozenset(wanted["place"]) - {""}
        positions = frozenset(place.rpartition(":")[2] for place in known)
        return cls(frozenset(ids) - {"", "."}, positions, known)

    @cached_property
    def columns(self) -> dict[str, pa.Array]:
        """The ids and the positions, as Arrow needs them to filter a table."""
        values = {"id": self.ids, "position": self.positions}
        return {name: pa.array(list(each), pa.large_string()) for name, each in values.items()}
