"""The penalty on the coefficients."""

from dataclasses import dataclass

import numpy as np

from intervalbench.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Penalty:
    """l2 / 2 * sum(b^2) + sum(l1 * |b|)."""

    l2: float = 0.0
    l1: Floats | None = None

    def __bool__(self) -> bool:
        return self.l2 > 0 or self.l1 is not None

    def __call__(self, coef: Floats) -> float:
        lasso = 0.0 if self.l1 is None else self.l1 @ np.abs(coef)
        return float(self.l2 / 2 * (coef @ coef) + lasso)

    def smooth_part(self, coef: Floats, slope: Floats) -> tuple[Integers, Floats, Floats]:
        """The coefficients that may change, their penalised slopes, and the sign each must keep.

        The lasso penalty is linear while no coefficient changes sign. A sign of 0 means no limit.
        """
        slope = slope - self.l2 * coef
        if self.l1 is None:
            return np.arange(len(coef)), slope, np.zeros(len(coef))
        moving = np.flatnonzero((coef != 0) | (np.abs(slope) > self.l1))
        sign = np.sign(np.where(coef != 0, coef, slope))[moving]
        return moving, slope[moving] - sign * self.l1[moving], sign


NO_PENALTY = Penalty()
