"""Names for the kinds of array that the package passes around."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Integers = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]

type Outcomes = NDArray[Any]
"""A structured array with the fields ``left``, ``right`` and ``entry``, and perhaps ``end`` and
``died``."""

type Predictors = Any
"""A DataFrame, or anything that NumPy reads as a two-dimensional array."""

type Curves = Callable[[Floats], Floats]
"""A function for n rows that maps times of shape (k,), (1, k) or (n, k) to an (n, k) array."""


def dense(X: Any) -> Any:
    """A sparse matrix, such as scikit-learn's OneHotEncoder gives, as an array. Otherwise ``X``."""
    return X.toarray() if hasattr(type(X), "toarray") else X
