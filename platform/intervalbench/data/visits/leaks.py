"""Covariates that were filled in after baseline, and so give the outcome away."""

import numpy as np
import pandas as pd

from intervalbench.arrays import Mask, Outcomes
from intervalbench.data.onset_columns import onset_columns
from intervalbench.data.outcomes import has_follow_up
from intervalbench.data.screening import outcome_leaks
from intervalbench.data.tables.spelling import find_name
from intervalbench.data.visits.recipe import Recipe
from intervalbench.data.visits.timeline import Timeline

FEWEST_ROWS = 15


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
    if (deaths := timeline.deaths) is not None:
        death = np.where(deaths.died, deaths.end, np.inf)[kept]
        reasons = onset_columns(X, deaths.end[kept], death, zeros, starts, "death") | reasons
    if recipe.covariates is None:
        last, followed = timeline.last[kept], has_follow_up(y)
        reasons = onset_columns(X, last, last, zeros, starts, "the last visit") | reasons
        columns = {k: v.array if v.dtype == "category" else v.to_numpy() for k, v in X.items()}
        varied = {name: values for name, values in columns.items() if X[name].nunique(False) > 1}
        reasons = outcome_leaks(varied, y) | reasons
        numbers, visits = X[followed].select_dtypes("number"), timeline.visits[kept][followed]
        matches = numbers.eq(visits, axis=0).sum() >= max(0.95 * len(visits), FEWEST_ROWS)
        if len(set(visits)) > 3:
            reasons |= dict.fromkeys(numbers.columns[matches], "counts the person's visits")
    exempt = {find_name(name, X.columns) for name in recipe.exempt}
    leaks = [name for name in X if name in reasons and name not in exempt]
    return {name: f"{reasons[name]} (`keep` overrides this)" for name in leaks}
