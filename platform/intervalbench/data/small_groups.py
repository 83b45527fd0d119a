"""Groups of people that are too small to describe in anything that may be published."""

import numpy as np
from numpy.typing import ArrayLike

from intervalbench.arrays import Integers

FEWEST_PEOPLE = 5
TOO_FEW = f"<{FEWEST_PEOPLE}"


def are_few(person: Integers, rows: ArrayLike) -> bool:
    """Whether the marked rows belong to somebody, but to fewer than `FEWEST_PEOPLE`."""
    return 0 < len(np.unique(person[np.asarray(rows)])) < FEWEST_PEOPLE


def rare_codes(person: Integers, codes: Integers, size: int) -> np.ndarray:
    """For each of ``size`` categories, whether too few people have it. A code below 0 is blank."""
    pairs = np.unique(np.column_stack([codes, person])[codes >= 0], axis=0)
    return np.bincount(pairs[:, 0], minlength=size) < FEWEST_PEOPLE
