"""Refits to samples of people, whose spread gives limits to a model that has no formula."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from intervalbench.data.cohort import Cohort
from intervalbench.data.folds import number_people
from intervalbench.errors import InputError
from intervalbench.models.limits.forecasts import own_estimator
from intervalbench.models.training import fit_to

FEWEST_SAMPLES = 39
"""With this many refits, the lowest and the highest of them are the 95% limits."""
MOST_SAMPLES = 10_000


def bootstrap_refits(make: Callable[[int], Any], train: Cohort, seed: int) -> Iterator[Any]:
    """Fit ``make(a seed)`` to one sample after another of the people, drawn with replacement.

    A sample that can't be fitted, such as one with no event, is drawn again.
    """
    train = train.by_person()
    person = number_people(train.groups, len(train))
    # Copies of a person stay one person, so that no inner split has them on both sides.
    train, people = replace(train, groups=person), person.max() + 1
    rng, failures = np.random.default_rng(seed), 0
    for drawn in count(1):
        copies = np.bincount(rng.integers(people, size=people), minlength=people)[person]
        # Each refit has its own seed, because a fit's random numbers are part of its error.
        model = make(int(rng.integers(2**31)))
        try:
            with warnings.catch_warnings(action="ignore"):
                fit_to(model, train.take(np.repeat(np.arange(len(train)), copies)))
        except (InputError, FloatingPointError) as error:
            if (failures := failures + 1) > 5 + drawn / 5:
                raise InputError(f"Too many bootstrap samples can't be fitted: {error}") from None
            continue
        own = own_estimator(model)
        vars(own).update(dict.fromkeys(getattr(own, "_only_for_inference", ())))
        yield model
