"""Folds that keep each person's rows together."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from intervalbench.arrays import Integers, Outcomes
from intervalbench.data.outcomes import has_event
from intervalbench.errors import InputError


def person_folds(
    y: Outcomes, groups: NDArray[Any] | None, n_folds: int, seed: int | None
) -> Integers:
    """Each row's fold, from 0. People with an event are spread evenly over the folds."""
    person = np.arange(len(y)) if groups is None else pd.factorize(groups)[0]
    if (person < 0).any():
        raise InputError(f"Row {person.argmin()} (counting from 0) has no group.")
    events = np.bincount(person, weights=has_event(y))
    if len(events) < n_folds:
        raise InputError(f"{len(events)} people are too few for {n_folds} folds.")
    order = np.lexsort((np.random.default_rng(seed).random(len(events)), -events))
    fold = np.empty(len(events), dtype=int)
    fold[order] = np.arange(len(events)) % n_folds
    return fold[person]
