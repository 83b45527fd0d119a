"""Visit times that stand for "not recorded", and would otherwise move a person's baseline."""

from collections.abc import Iterator

import numpy as np

from intervalbench.arrays import Floats, Integers
from intervalbench.data.codes import NINES, far_codes

NEGATIVE_CODES = (-1, -4, *NINES[NINES < 0])


def placeholder_times(times: Floats, person: Integers) -> Iterator[tuple[float, str]]:
    """Elapsed times such as 9999, or -4 where no other time is negative, each with its spelling."""
    # A single visit on day 999 may just be the last one.
    codes = [c for c in far_codes(times) if abs(c) > 999 or (c > 0 and (times == c).sum() > 1)]
    early = times < 0
    # Negative times are real screening visits if they vary, or if most people have one.
    few = 2 * len(np.unique(person[early])) <= person.max() + 1
    if few and np.isin(times[early], NEGATIVE_CODES).all():
        codes += np.unique(times[early]).tolist()
    return ((code, f"{code:.0f}") for code in codes)
