"""Finding variants in a genotype file, and which way round their alleles are counted there."""

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers
from intervalbench.data.genotypes.plink import GenotypeFile
from intervalbench.errors import InputError

_COMPLEMENT = {"A": "T", "T": "A", "C": "G", "G": "C"}


def match_variants(wanted: pd.DataFrame, variants: pd.DataFrame) -> pd.DataFrame:
    """Where each wanted variant is, by id or else by place, provided that its alleles fit.

    Indexed like ``wanted``, less those not found. Columns: position (in ``variants``), swapped
    (the file counts the other allele) and unsure (an A/T or C/G variant, in files that are seen
    to differ in strand).
    """
    candidates = []
    for ours, theirs in (("id", "id"), ("second_id", "id"), ("place", "place")):
        if ours in wanted:
            named = wanted[~wanted[ours].isin(["", "."])].rename_axis("row").reset_index()
            found = (
                variants[variants[theirs].isin(named[ours])].rename_axis("position").reset_index()
            )
            if ours == "place":
                # Two rsids at one place are two variants, or two genome builds.
                found = found[
                    ~(found["id"].str.startswith("rs") & named["id"].str.startswith("rs").all())
                ]
            candidates.append(
                named.merge(found, left_on=ours, right_on=theirs, suffixes=("", "_2"))
            )
    pairs = pd.concat(candidates, ignore_index=True)
    alleles = [pairs[c].to_numpy(object) for c in ("allele", "other", "allele_2", "other_2")]
    same, swapped = _agreement(*alleles)
    flipped = [np.array([_COMPLEMENT.get(a, a) for a in each], object) for each in alleles[:2]]
    same_flipped, swapped_flipped = _agreement(flipped[0], flipped[1], alleles[2], alleles[3])
    other_strand = ~(same | swapped) & (same_flipped | swapped_flipped)
    pairs["swapped"] = np.where(other_strand, ~same_flipped, ~same)
    pairs["unsure"] = (flipped[0] == alleles[1]) & other_strand.any()
    fitting = pairs[same | swapped | other_strand].drop_duplicates("row")
    return fitting.set_index("row").sort_index()[["position", "swapped", "unsure"]]


def read_aligned(
    file: GenotypeFile, people: Integers, wanted: pd.DataFrame, notes: list[str]
) -> Floats:
    """Counts of each wanted variant's ``allele``, whichever the file counts. NaN if not found."""
    found = match_variants(wanted.reset_index(drop=True), file.variants)
    found = found[~found["unsure"]]
    if lost := len(wanted) - len(found):
        example = wanted["id"].iloc[np.setdiff1d(np.arange(len(wanted)), found.index)[0]]
        problem = (
            f"{lost:,} of the {len(wanted):,} SNPs needed, such as {example}, are not in "
            f"{file.path.name}, or their alleles can't be aligned"
        )
        if lost > len(wanted) / 5:
            raise InputError(f"{problem}.")
        notes.append(f"{problem}: they count as missing.")
    counts = np.full((len(people), len(wanted)), np.nan, np.float32, order="F")
    read = file.read(people, found["position"].to_numpy())
    counts[:, found.index] = np.where(found["swapped"].to_numpy(), 2 - read, read)
    return counts


def column_names(variants: pd.DataFrame) -> list[str]:
    """ID_ALLELE, as in PLINK's .raw files, so that a name says which allele is counted."""
    ids = variants["id"].where(variants["id"] != ".", variants["place"])
    names = ids + "_" + variants["allele"]
    repeat = names.groupby(names).cumcount()
    return names.where(repeat == 0, names + "_" + (repeat + 1).astype(str)).tolist()


def _agreement(
    allele: np.ndarray, other: np.ndarray, allele_2: np.ndarray, other_2: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether two pairs of alleles fit as they are, and swapped. An empty allele fits any."""

    def fit(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (a == b) | (a == "") | (b == "")

    straight = fit(allele, allele_2) & fit(other, other_2)
    crossed = fit(allele, other_2) & fit(other, allele_2)
    seen_crossed = ((allele == other_2) & (allele != "")) | ((other == allele_2) & (other != ""))
    return straight & ~seen_crossed, crossed
