"""Dosages from genotype probabilities."""

from itertools import combinations_with_replacement

import numpy as np

from intervalbench.arrays import Floats


def unphased_dosages(probabilities: Floats, alleles: int, ploidy: int) -> Floats:
    """Each person's expected count of each allele after the first, scaled to run from 0 to 2.

    VCF and BGEN both list the genotypes in the order AA, AB, BB, AC, BC, CC.
    """
    genotypes = sorted(combinations_with_replacement(range(alleles), ploidy), key=lambda g: g[::-1])
    counts = np.array([np.bincount(each, minlength=alleles)[1:] for each in genotypes])
    return probabilities[:, : len(genotypes)] @ (counts * 2 / ploidy).astype(np.float32)


def phased_dosages(probabilities: Floats, alleles: int, ploidy: int) -> Floats:
    """The same, from the probability of each allele on each haplotype in turn."""
    haplotypes = probabilities[:, : ploidy * alleles].reshape(-1, ploidy, alleles)
    return 2 * haplotypes[:, :, 1:].mean(axis=1)
