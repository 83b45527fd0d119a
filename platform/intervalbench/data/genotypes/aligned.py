"""Reading a model's variants from other people's genotype files."""

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers
from intervalbench.data.genotypes.alleles import match_variants
from intervalbench.data.genotypes.base import empty_counts
from intervalbench.data.genotypes.reader import Genotypes
from intervalbench.errors import InputError

MOST_MISSING = 0.2
"""The share of the variants that a file may lack before it is refused."""


class AlignedGenotypes:
    """Counts of the ``wanted`` variants' own alleles, whichever alleles the files count.

    Parameters
    ----------
    genotypes : Genotypes
        The files to read.
    wanted : pandas.DataFrame
        A table of variants, as ``variants.py`` describes it.
    notes : list of str
        Gets a note that counts what was swapped, flipped or not found.

    Raises
    ------
    InputError
        If more than a fifth of the variants can't be found or aligned.
    """

    def __init__(self, genotypes: Genotypes, wanted: pd.DataFrame, notes: list[str]) -> None:
        wanted = wanted.reset_index(drop=True)
        self._genotypes, self._variants = genotypes, genotypes.candidates(wanted)
        matches = match_variants(wanted, self._variants)
        self._found = matches.found[~matches.found["unsure"]]
        lost = wanted.drop(self._found.index)
        if lost.empty:
            if counts := matches.counts():
                notes.append(f"All {len(wanted):,} SNPs needed are in {genotypes.name}.{counts}")
            return
        example = lost["id"].iloc[0].strip(".") or lost["place"].iloc[0]
        problem = (
            f"{len(lost):,} of the {len(wanted):,} SNPs needed, such as {example}, are not in "
            f"{genotypes.name}, or their alleles can't be aligned"
        )
        if len(lost) <= MOST_MISSING * len(wanted):
            notes.append(f"{problem}: they count as missing.{matches.counts()}")
            return
        advice = ""
        if matches.dropped["ambiguous"] and (self._variants["other"] == "").any():
            advice = (
                " A .raw file names one allele, so the other strand can't be told from the other "
                "allele. Give a .bed or .pgen, or write it with `--export A include-alt`."
            )
        raise InputError(f"{problem}.{matches.counts()}{advice}")

    def read(self, people: Integers, rows: Integers) -> Floats:
        """The counts for these rows of the wanted variants. One that wasn't found is all NaN."""
        found = self._found.reindex(rows).reset_index(drop=True).dropna().sort_values("variant")
        read = self._genotypes.read(people, self._variants.iloc[found["variant"].astype(int)])
        counts = empty_counts(len(people), len(rows))
        counts[:, found.index] = np.where(found["swapped"].to_numpy(bool), 2 - read, read)
        return counts
