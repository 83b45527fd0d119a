"""Standardising predictors, and finding the columns that are aliased with others."""

import numpy as np
from scipy.linalg import cholesky

from intervalbench.arrays import Floats, Mask
from intervalbench.data.encoding import centre_and_scale

# A column is aliased if the earlier ones leave less than this share of its variance.
ALIASED = 1e-9


def standardise(X: Floats, weights: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """The columns with mean 0 and SD 1 (constant ones all 0), their means and their SDs."""
    centre, scale = centre_and_scale(X, weights)
    Z = np.subtract(X, centre, order="C")
    # Values that differ only by rounding must not be blown up into a predictor.
    Z /= np.where(scale > 1e-13 * np.abs(centre), scale, np.inf)
    return Z, centre, scale


def informative_columns(Z: Floats) -> Mask:
    """False for each standardised column that is constant, or a combination of earlier ones.

    With at least as many columns as rows, some are always such combinations. Only constant columns
    and copies are then marked.
    """
    n, p = Z.shape
    if p < n:
        factor = cholesky(Z.T @ Z / n + ALIASED / 1000 * np.eye(p), check_finite=False)
        return factor.diagonal() ** 2 > ALIASED
    signature = np.abs(np.random.default_rng(0).standard_normal(n) @ Z).round(9)
    first = np.zeros(p, dtype=bool)
    first[np.unique(signature, return_index=True)[1]] = True
    return first & (signature > 0)


def take_columns(Z: Floats, kept: Mask) -> Floats:
    """The ``kept`` columns, without a copy if that is all of them."""
    return Z if kept.all() else Z.compress(kept, axis=1)


def row_span(Z: Floats) -> tuple[Floats, Floats]:
    """Reduce p > n columns to n, and return them with the rotation back to p coefficients.

    A ridge fit lies in the span of the rows, and rotating does not change its penalty.
    """
    rotation, triangle = np.linalg.qr(Z.T)
    return np.ascontiguousarray(triangle.T), rotation
