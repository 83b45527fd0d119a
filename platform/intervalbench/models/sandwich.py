"""The covariance of maximum-likelihood estimates, allowing for people with several rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.folds import number_people
from intervalbench.data.weights import weight_kind


def are_clustered(groups: NDArray[Any] | None) -> bool:
    """Whether any person has more than one row."""
    return groups is not None and not pd.Index(groups).is_unique


def needs_sandwich(y: Outcomes, groups: NDArray[Any] | None) -> bool:
    """Whether the likelihood's curvature would misstate how much the estimates vary."""
    return weight_kind(y) == "sampling" or are_clustered(groups)


def by_person(rows: Floats, groups: NDArray[Any] | None) -> Floats:
    """The sum of each person's rows."""
    person = number_people(groups, len(rows))
    return sparse.csr_array((np.ones(len(rows)), (person, np.arange(len(rows))))) @ rows


def covariance_of(
    information: Floats, row_scores: Callable[[], Floats], y: Outcomes, groups: NDArray[Any] | None
) -> Floats:
    """The inverse of the information, or the sandwich estimate over people where that is needed."""
    inverse = np.linalg.inv(information + 1e-12 * np.eye(len(information)))
    if not needs_sandwich(y, groups):
        return (inverse + inverse.T) / 2
    influence = by_person(row_scores(), groups) @ inverse
    people = len(influence)
    return influence.T @ influence * (people / (people - 1) if people > 1 else np.nan)


def errors_of(covariance: Floats) -> Floats:
    """The standard errors. Rounding can make a huge variance negative, so its sign is ignored."""
    return np.sqrt(np.abs(covariance.diagonal()))


def among_all_columns(covariance: Floats, used: NDArray[np.bool_]) -> Floats:
    """The covariance of the ``used`` columns, with NaN in the rows and columns of the others."""
    if used.all():
        return covariance
    whole = np.full((len(used), len(used)), np.nan)
    whole[np.ix_(used, used)] = covariance
    return whole
