"""The arithmetic of a genetic risk score."""

from collections.abc import Iterator

import numpy as np

from intervalbench.arrays import Floats

CELLS_AT_A_TIME = 1 << 24
TURNED_ROUND = {"dominant": "recessive", "recessive": "dominant", "additive": "additive"}
"""Carrying one allele is the opposite of having two copies of the other."""


def variant_blocks(variants: int, people: int) -> Iterator[slice]:
    """Runs of variants that are few enough to read at once."""
    step = max(1, CELLS_AT_A_TIME // people)
    return (slice(start, start + step) for start in range(0, variants, step))


def coded(counts: Floats, codings: np.ndarray) -> Floats:
    """What each weight multiplies: the count, carrying the allele, or having two copies of it.

    A dosage between two counts gives a value between theirs, as in PLINK 2.
    """
    if (codings == "additive").all():
        return counts
    dominant, recessive = np.minimum(counts, 1), np.maximum(counts - 1, 0)
    return np.select([codings == "dominant", codings == "recessive"], [dominant, recessive], counts)


def mean_counts(counts: Floats) -> Floats:
    """Each variant's mean among those who are called, or 0 if nobody is."""
    called = np.maximum((~np.isnan(counts)).sum(axis=0), 1)
    return np.nansum(counts, axis=0, dtype=float) / called


def risk_score(counts: Floats, weights: Floats, means: Floats) -> Floats:
    """Each person's weighted sum, in which a missing call counts as that variant's mean."""
    return np.where(np.isnan(counts), means, counts) @ weights
