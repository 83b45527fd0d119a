"""A cohort's genetic risk score, which may cover millions of variants."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data import limits
from intervalbench.data.genotypes.scores import coded, mean_counts, risk_score, variant_blocks
from intervalbench.data.genotypes.variants import column_names
from intervalbench.datasets.fingerprints import counts_fingerprint, fingerprint
from intervalbench.datasets.packing import pack, unpack

ReadCounts = Callable[[Integers], Floats]
"""Gives the cohort's counts for some rows of a table of variants."""


@dataclass(frozen=True, eq=False)
class RiskScore:
    """A weighted sum of allele counts, in which a missing call counts as the training rows' mean.

    Only the variants with missing calls differ from split to split, so only those are held. The
    rest are added up as they are read.
    """

    variants: pd.DataFrame
    """With the columns ``weight`` and ``coding``, both for the allele that the file counts."""
    cohort_means: Floats
    complete_sum: Floats
    """Each person's sum over the variants that everyone is called for."""
    incomplete: list[tuple[Integers, Integers]]
    """The other variants, in blocks: their rows in ``variants``, and their packed values."""
    content: str
    """A hash of the variants and their genotypes."""

    @classmethod
    def read(cls, variants: pd.DataFrame, read: ReadCounts, people: int) -> Self:
        """Compute the score in one pass over the genotypes."""
        weights, codings = variants["weight"].to_numpy(), variants["coding"].to_numpy(str)
        means, total = np.empty(len(variants)), np.zeros(people)
        incomplete: list[tuple[Integers, Integers]] = []
        names, hashes, held = column_names(variants), [], 0
        every_row = np.arange(len(variants))
        for block in variant_blocks(len(variants), people):
            rows = every_row[block]
            values = coded(read(rows), codings[rows])
            means[rows], gaps = mean_counts(values), np.isnan(values).any(axis=0)
            hashes.append(counts_fingerprint(names[block], values))
            total += np.einsum("ij,j->i", values[:, ~gaps], weights[rows[~gaps]])
            incomplete.append((rows[gaps], pack(values[:, gaps])))
            held += incomplete[-1][1].nbytes
            what = "bytes of genotypes for the score's variants that have missing calls"
            advice = "Give imputed genotypes, or add the score to the table with `plink2 --score`."
            limits.require_within(held, limits.SCANNED_GENOTYPES, what, advice)
        return cls(variants, means, total, incomplete, reduce(fingerprint, hashes))

    def means(self, train: Mask) -> Floats:
        """What stands in for a missing call of each variant."""
        means = self.cohort_means.copy()
        for rows, packed in self.incomplete:
            means[rows] = mean_counts(unpack(packed[train]))
        return means

    def values(self, train: Mask) -> Floats:
        """Every row's score."""
        weights, means = self.variants["weight"].to_numpy(), self.means(train)
        parts = (risk_score(unpack(each), weights[k], means[k]) for k, each in self.incomplete)
        return sum(parts, self.complete_sum)
