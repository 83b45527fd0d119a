"""Holding many genotypes in little memory: one byte for a call, and two for a dosage."""

import numpy as np

from intervalbench.arrays import Floats, Integers

STEPS_PER_ALLELE = {1: 50, 2: 16_000}
"""For one byte and for two. Two keep a dosage to within 0.00004.

The packed values are hashed, so a change here would make stored results look out of date.
"""


def pack(counts: Floats) -> Integers:
    """Whole counts as int8, or dosages as int16. A missing call is negative."""
    missing = np.isnan(counts)
    kind = np.dtype(np.int8 if (missing | (counts == np.rint(counts))).all() else np.int16)
    steps = np.rint(counts * STEPS_PER_ALLELE[kind.itemsize])
    steps[missing] = -1
    return steps.astype(kind)


def as_dosages(packed: Integers) -> Integers:
    """Packed counts in the two-byte form, so that dosages can stand beside them."""
    return packed * np.int16(STEPS_PER_ALLELE[2] // STEPS_PER_ALLELE[packed.itemsize])


def unpack(packed: Integers) -> Floats:
    """The float32 counts or dosages, with NaN for a missing call."""
    steps = np.float32(STEPS_PER_ALLELE[packed.itemsize])
    return np.where(packed < 0, np.float32("nan"), packed / steps)
