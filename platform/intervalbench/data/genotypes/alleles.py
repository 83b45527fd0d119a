"""Matching variants between two files, and finding which way round their alleles are counted."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from intervalbench.data import limits
from intervalbench.data.genotypes.variants import VARIANT_FIELDS, is_indel, is_rsid

_COMPLEMENT = {"A": "T", "T": "A", "C": "G", "G": "C"}
_PREFERENCE = ["flipped", "unseen", "by_place", "other_place", "other_ref", "swapped"]
"""What counts against a match, with the worst first, so that exact alleles always win."""
MISFITS_OF_ANOTHER_BUILD = 10
"""Positions are distrusted if this many, and a quarter or more, have alleles that don't fit."""


@dataclass(frozen=True, eq=False)
class VariantMatches:
    """Which wanted variants a genotype file has, and why the rest were left out.

    Attributes
    ----------
    found : pandas.DataFrame
        Indexed like the wanted variants. Its columns are ``variant`` (the row among the file's
        variants), ``swapped`` (the file counts the other allele), ``flipped`` (it is on the other
        strand), ``palindromic`` (an A/T or C/G SNP), ``inferred`` (each file names one allele,
        and they differ) and ``unsure`` (palindromic, in files seen to differ in strand).
    dropped : collections.Counter
        How many variants were left out, for each reason.
    """

    found: pd.DataFrame
    dropped: Counter[str]

    def counts(self) -> str:
        """The number of variants that each thing happened to, for a note."""
        found = self.found
        taken = found["palindromic"] & ~found["unsure"]
        changed = {
            "counted by the other allele": found["swapped"].sum(),
            "flipped from the other strand": found["flipped"].sum(),
            "with the second allele inferred": found["inferred"].sum(),
            "A/T or C/G and taken to be on the same strand": taken.sum(),
            "A/T or C/G and of unknown strand": found["unsure"].sum(),
        }
        lists = {"Of those matched": changed, "Dropped": self.dropped}
        return "".join(
            f" {title}: {', '.join(f'{n:,} {what}' for what, n in counts.items() if n)}."
            for title, counts in lists.items()
            if any(counts.values())
        )


def match_variants(wanted: pd.DataFrame, variants: pd.DataFrame) -> VariantMatches:
    """Find each wanted variant among a file's, by id or else by place, if its alleles fit.

    A match of the alleles as they are written always beats one on the other strand. A variant that
    fits two different ones equally well is dropped as ambiguous.

    Parameters
    ----------
    wanted : pandas.DataFrame
        The variants to find, with a range index. ``variants.py`` describes the columns.
    variants : pandas.DataFrame
        The file's variants, with the same columns.

    Returns
    -------
    VariantMatches
    """
    pairs = _candidates(wanted, variants)
    pairs = pairs.join(_orientations(pairs))
    if _builds_differ(pairs):
        pairs = pairs[~pairs["by_place"]]
    fitting = pairs[pairs["fits"]]
    best = _best(_best(fitting, "row"), "variant")
    # A wanted variant is ambiguous if it fits two that differ, such as a site's two ALT alleles.
    distinct = best.drop_duplicates(["row", "place_2", "allele_2", "other_2"])
    ambiguous = distinct["row"][distinct["row"].duplicated()]
    best = best[~best["row"].isin(ambiguous) & ~best["doubtful"]]
    # If both files list a variant twice, the first goes with the first and the second the second.
    turn = wanted.groupby(VARIANT_FIELDS).cumcount().to_numpy()[best["row"]]
    best = best[best.groupby("row").cumcount() <= turn].drop_duplicates("row", keep="last")
    found = best.set_index("row").sort_index()
    found["unsure"] = found["palindromic"] & found["flipped"].any()
    located, fitted = pairs["row"].nunique(), fitting["row"].nunique()
    dropped = {
        "not in the file": len(wanted) - located,
        "with other alleles or none": located - fitted,
        "ambiguous": fitted - len(found),
    }
    columns = ["variant", "swapped", "flipped", "palindromic", "inferred", "unsure"]
    return VariantMatches(found[columns], Counter(dropped))


def completed(variants: pd.DataFrame, wanted: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """The file's variants, with the second alleles that only the wanted ones name.

    A .raw file names one allele. With both, a saved model can tell a new file's strand.
    """
    found = found[variants["other"].eq("").to_numpy(bool)[found["variant"]] & ~found["flipped"]]
    theirs = wanted.loc[found.index]
    variants = variants.copy()
    second = theirs["allele"].where(found["swapped"], theirs["other"])
    variants.loc[found["variant"], "other"] = second.to_numpy()
    return variants


def _candidates(wanted: pd.DataFrame, variants: pd.DataFrame) -> pd.DataFrame:
    """Each pair of a wanted variant and one in the file (suffix _2) with the same id or place."""
    fields = [*VARIANT_FIELDS, "ref"]
    theirs = variants[fields].add_suffix("_2").rename_axis("variant").reset_index()
    ours = wanted.rename_axis("row").reset_index()
    tables, repeats = [], {name: theirs[name].value_counts() for name in ("id_2", "place_2")}
    for key in filter(wanted.__contains__, ["id", "second_id", "place"]):
        key_2, known = "place_2" if key == "place" else "id_2", ~ours[key].isin(["", "."])
        if key != "place":
            placeholders = _placeholders(ours, key, "place") | _placeholders(
                theirs, "id_2", "place_2"
            )
            known &= ~ours[key].isin(placeholders)
        count = int(repeats[key_2].reindex(ours[key][known]).sum())
        limits.require_within(count, 2 * limits.VARIANTS, "pairs of variants that share a name")
        named = ours.loc[known, list(dict.fromkeys(["row", *fields, key]))]
        merged = named.merge(theirs, left_on=key, right_on=key_2)
        tables.append(merged.assign(by_place=key == "place"))
    pairs = pd.concat(tables, ignore_index=True).drop_duplicates(["row", "variant"])
    pairs["other_place"] = (pairs["place"] != pairs["place_2"]).astype(bool)
    # Two rsids at one place are two variants, or two genome builds.
    rivals = pairs["by_place"] & is_rsid(pairs["id"]) & is_rsid(pairs["id_2"])
    return pairs[~rivals].sort_values(["row", "variant"], ignore_index=True)


def _placeholders(variants: pd.DataFrame, name: str, place: str) -> set[str]:
    """The ids that stand at several places and so name no variant, such as an array's "---".

    An rsid is never one, although dbSNP maps a few to two places.
    """
    repeated = variants.loc[variants[name].duplicated(keep=False), [name, place]]
    ids = repeated.drop_duplicates()[name]
    return set(ids[ids.duplicated() & ~is_rsid(ids)])


def _orientations(pairs: pd.DataFrame) -> pd.DataFrame:
    """How the alleles of each pair fit together, if they do."""
    names = ["allele", "other", "allele_2", "other_2"]
    # A million pairs have only a few hundred different sets of alleles between them.
    kind = pairs.groupby(names, sort=False).ngroup().to_numpy()
    kinds = pairs[names].drop_duplicates().itertuples(index=False)
    columns = list(_Orientation._fields)
    table = np.array([_orientation(*each) for each in kinds], bool).reshape(-1, len(columns))
    result = pd.DataFrame(table[kind], columns=columns)
    # The fewer alleles that a match leaves unchecked, the better it is.
    result["unseen"] = (pairs[names] == "").to_numpy(bool).sum(axis=1) + result["inferred"]
    # An insertion A>AT and a deletion AT>A have the same alleles, and differ only in which is the
    # reference. Where a file doesn't say, that is most often the allele that it doesn't count.
    ref, ref_2 = (
        pairs[f"ref{k}"].where(pairs[f"ref{k}"] != "", pairs[f"other{k}"]) for k in ("", "_2")
    )
    result["other_ref"] = (is_indel(pairs["allele"], pairs["other"]) & (ref != ref_2)).astype(bool)
    stated = ((pairs["ref"] != "") & (pairs["ref_2"] != "")).astype(bool)
    result["fits"] &= ~(result["other_ref"] & stated & pairs["by_place"])
    return result


class _Orientation(NamedTuple):
    """How two variants' alleles fit. ``VariantMatches`` says what the words mean."""

    fits: bool
    swapped: bool = False
    flipped: bool = False
    inferred: bool = False
    doubtful: bool = False
    """Whether a swap can't be told from a flip."""
    palindromic: bool = False


def _orientation(allele: str, other: str, allele_2: str, other_2: str) -> _Orientation:
    ours, theirs = {allele, other} - {""}, {allele_2, other_2} - {""}
    palindromic = any(each in ({"A", "T"}, {"C", "G"}) for each in (ours, theirs))
    if not ours or not theirs:
        return _Orientation(fits=False)

    def swapped(first: str, second: str) -> bool:
        return first == other_2 != "" or second == allele_2 != ""

    if ours <= theirs or theirs <= ours:
        return _Orientation(True, swapped(allele, other), palindromic=palindromic)
    turned = {_COMPLEMENT.get(each, "?") for each in ours}
    if len(ours) == len(theirs) == 1:
        # A and G must be a variant's two alleles, on either strand. But A and T may be either
        # its two alleles or one allele on the two strands.
        both_counted = (allele == "") == (allele_2 == "")
        return _Orientation(True, both_counted, inferred=True, doubtful=turned == theirs)
    if "?" not in turned and (turned <= theirs or theirs <= turned):
        flips = (_COMPLEMENT.get(each, "") for each in (allele, other))
        return _Orientation(True, swapped(*flips), flipped=True, palindromic=palindromic)
    return _Orientation(fits=False)


def _builds_differ(pairs: pd.DataFrame) -> bool:
    """Whether the two files' positions are from different builds, and meet only by chance."""
    named = pairs[~pairs["by_place"] & (pairs["place"] != "") & (pairs["place_2"] != "")]
    if (named["place"] != named["place_2"]).sum() > len(named) / 2:
        return True
    fitting = pairs.groupby("row")["fits"].any()
    misfits = (~fitting).sum()
    return named.empty and misfits >= max(MISFITS_OF_ANOTHER_BUILD, len(fitting) / 4)


def _best(pairs: pd.DataFrame, key: str) -> pd.DataFrame:
    """For each value of ``key``, the pairs that tie for the best match."""
    # Each count is under 8, so as digits in base 8 they sort in the order of _PREFERENCE.
    penalty = pairs[_PREFERENCE].astype(int) @ 8 ** np.arange(len(_PREFERENCE))[::-1]
    return pairs[penalty == penalty.groupby(pairs[key]).transform("min")]
