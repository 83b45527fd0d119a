"""NumPy's names for the functions that the shared formulas apply to one number on a GPU."""

from math import expm1, log, sqrt

import numpy as np

from intervalbench.models.neural.ode.gpu.warp import on_gpu

__all__ = ["expm1", "log", "sign", "sqrt"]


@on_gpu
def sign(value: np.float32) -> np.float32:
    """1, 0 or -1."""
    return np.float32(value > 0) - np.float32(value < 0)
