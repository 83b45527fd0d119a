"""Names for the kinds of array that the package passes around."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

Outcomes: TypeAlias = NDArray[Any]
"""A structured array with the fields ``left``, ``right`` and ``entry``, and perhaps ``end`` and
``died``."""

Predictors: TypeAlias = Any
"""A DataFrame, or anything that NumPy reads as a two-dimensional array."""

Curves: TypeAlias = Callable[[Floats], Floats]
"""A function for n rows that maps times of shape (k,), (1, k) or (n, k) to an (n, k) array."""
