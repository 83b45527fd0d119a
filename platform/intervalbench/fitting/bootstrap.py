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
from intervalbench.models.parameters import require_count
from intervalbench.models.plus.estimator import ICODENPlus
from intervalbench.models.stacking.estimator import Stack
from intervalbench.models.training import fit_to

FEWEST_SAMPLES = 39
"""With this many refits, the lowest and the highest of them are the 95% limits."""
MOST_SAMPLES = 10_000


def require_samples(samples: int) -> None:
    """Refuse a number of bootstrap samples that is not 0, and is too few or too many."""
    require_count("bootstrap", samples, least=0)
    if samples and not FEWEST_SAMPLES <= samples <= MOST_SAMPLES:
        raise InputError(
            f"bootstrap must be from {FEWEST_SAMPLES} to {MOST_SAMPLES:,} samples, not "
            f"{samples:,}. 200 is usual."
        )


def bootstrap_refits(make: Callable[[int], Any], train: Cohort, seed: int) -> Iterator[Any]:
    """Fit ``make(a seed)`` to one sample after another of the people, drawn with replacement.

    A sample that can't be fitted, such as one with no event, is drawn again.
    """
    train = train.by_person()
    person = number_people(train.groups, len(train))
    people = person.max() + 1
    rng, failures = np.random.default_rng(seed), 0
    for drawn in count(1):
        copies = np.bincount(rng.integers(people, size=people), minlength=people)[person]
        # Each refit has its own seed, because a fit's random numbers are part of its error.
        model = make(int(rng.integers(2**31)))
        own, rows = own_estimator(model), np.arange(len(train)).repeat(copies)
        # Copies of a person stay one person, so that no inner split has them on both sides. But
        # icoden-plus would then count them once, and vary too little. It makes no splits.
        groups = person[rows]
        apart = groups + people * (np.arange(len(rows)) - np.searchsorted(rows, rows))
        if isinstance(own, ICODENPlus):
            groups = apart
        elif isinstance(own, Stack):
            own._copies_apart = apart
        try:
            with warnings.catch_warnings(action="ignore"):
                fit_to(model, replace(train.take(rows), groups=groups))
        except (InputError, FloatingPointError) as error:
            if (failures := failures + 1) > 5 + drawn / 5:
                raise InputError(f"Too many bootstrap samples can't be fitted: {error}") from None
            continue
        for each in map(own_estimator, own.members_) if isinstance(own, Stack) else [own]:
            for name in getattr(each, "_only_for_inference", ()):
                setattr(each, name, None)
        yield model
