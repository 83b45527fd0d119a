"""Covariates that were filled in after baseline, and so give the outcome away."""

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask, Outcomes
from intervalbench.data.onset_columns import onset_columns
from intervalbench.data.outcomes import has_event, has_follow_up
from intervalbench.data.screening import as_numbers, named_like_outcome, reason_in_values
from intervalbench.data.tables.spelling import find_name
from intervalbench.data.visits.recipe import Recipe
from intervalbench.data.visits.timeline import Timeline

FEWEST_ROWS, MOST_LEVELS = 15, 10
AGREEMENT = 0.95
"""No baseline measure is right about this share of those with an event and of those without."""


def leaking_columns(
    X: pd.DataFrame, y: Outcomes, timeline: Timeline, kept: Mask, recipe: Recipe
) -> dict[str, str]:
    """The covariates to leave out, each with the reason.

    ``X`` and ``y`` have the timeline's ``kept`` rows. Columns that the recipe lists by name are
    checked only for the time of onset.
    """
    starts = {"the first visit's time": timeline.start[kept]}
    if recipe.origin is not None:
        age = timeline.age[kept]
        starts |= {"the baseline age": age, "the years before baseline": age - recipe.origin}
    zeros = np.zeros(len(X))
    reasons = onset_columns(X, timeline.left[kept], timeline.right[kept], zeros, starts)
    if recipe.covariates is None:
        last, followed = timeline.last[kept], has_follow_up(y)
        reasons = onset_columns(X, last, last, zeros, starts, "the last visit") | reasons
        y, visits = y[followed], timeline.visits[kept][followed]
        for name, column in X[followed].items():
            if name not in reasons and (why := _reason(name, column, y, visits)):
                reasons[name] = why
    exempt = {find_name(name, X.columns) for name in recipe.exempt}
    leaks = [name for name in X if name in reasons and name not in exempt]
    return {name: f"{reasons[name]} (`keep` overrides this)" for name in leaks}


def _reason(name: str, column: pd.Series, y: Outcomes, visits: Integers) -> str | None:
    labelled = column.dtype == "category"
    numbers = as_numbers(column.array if labelled else column.to_numpy())
    distinct = len(pd.unique(numbers[~np.isnan(numbers)]))
    if distinct > 1 and named_like_outcome(name):
        return "is named like an outcome"
    if _tells_status(numbers if distinct <= MOST_LEVELS else np.isnan(numbers), has_event(y)):
        return "tells who had the event"
    if distinct > 3 and np.sum(numbers == visits) >= max(AGREEMENT * len(y), FEWEST_ROWS):
        return "counts the person's visits"
    return reason_in_values(numbers, distinct, labelled, y) if distinct else None


def _tells_status(values: Floats | Mask, event: Mask) -> bool:
    """Whether the column's levels, blank among them, sort nearly everyone by their event.

    A summary such as "ever had dementia" may also know of a visit that is skipped or absent here.
    """
    if min(event.sum(), (~event).sum()) < FEWEST_ROWS:
        return False
    codes, levels = pd.factorize(values, use_na_sentinel=False)
    ill, well = (
        np.bincount(codes[rows], minlength=len(levels)) / rows.sum() for rows in (event, ~event)
    )
    return bool(min(ill[ill > well].sum(), well[ill <= well].sum()) >= AGREEMENT)
