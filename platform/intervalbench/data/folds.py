"""Numbering people, and making folds that keep each person's rows together."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from intervalbench.arrays import Integers, Outcomes
from intervalbench.data.outcomes import has_event
from intervalbench.errors import InputError


def number_people(groups: ArrayLike | None, rows: int) -> Integers:
    """Each row's person, from 0 in order of appearance. Without groups, each row is a person."""
    person = np.arange(rows) if groups is None else pd.factorize(np.asarray(groups))[0]
    if (person < 0).any():
        raise InputError(f"Row {person.argmin()} (counting from 0) has no group.")
    return person


def person_folds(
    y: Outcomes, groups: NDArray[Any] | None, n_folds: int, seed: int | None
) -> Integers:
    """Each row's fold, from 0. People with an event are spread evenly over the folds."""
    person = number_people(groups, len(y))
    events = np.bincount(person, weights=has_event(y))
    if len(events) < n_folds:
        advice = " Does `group` (--group) name the person?" * (len(y) > 10 * len(events))
        raise InputError(f"{len(events)} people are too few for {n_folds} folds.{advice}")
    order = np.lexsort((np.random.default_rng(seed).random(len(events)), -events))
    fold = np.empty(len(events), dtype=int)
    fold[order] = np.arange(len(events)) % n_folds
    return fold[person]
