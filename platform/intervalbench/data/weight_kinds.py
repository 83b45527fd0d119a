"""Telling counts from sampling weights, where the user hasn't said which they gave."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.arrays import Floats, Outcomes, Predictors

if TYPE_CHECKING:
    from intervalbench.data.weights import WeightKind

SMALLEST_SAMPLING_STRATUM = 5
FEWEST_MEASURED_ROWS = 20
LARGEST_REPEAT = 10
"""One person's row may be repeated this often, as in a bootstrap sample. More needs a tally."""


def likely_kind(values: ArrayLike, X: Predictors, y: Outcomes) -> WeightKind | None:
    """Which kind of weights these are, or None if the rows don't tell.

    Fractions can't be counts. Whole numbers are sampling weights if they follow a design, or if
    they are too large to be repeats and the rows are plainly single people.
    """
    weights = np.asarray(values, dtype=float)
    used = np.isfinite(weights) & (weights > 0)
    weights, frame, y = weights[used], pd.DataFrame(X)[used], y[used]
    if (weights != weights.round()).any():
        return "sampling"
    distinct, rows = np.unique(weights, return_counts=True)
    skips_values = weights.max(initial=0) > max(3, 1.5 * len(distinct))
    in_strata = len(distinct) > 1 and rows.min() >= SMALLEST_SAMPLING_STRATUM
    if in_strata and (skips_values or _follow_one_column(weights, frame, y)):
        return "sampling"
    if not skips_values and weights.max(initial=0) <= LARGEST_REPEAT:
        return "counts"
    if is_finely_measured(frame):
        return "sampling"
    return "counts" if _is_tally(frame, y) else None


def is_finely_measured(X: Predictors) -> bool:
    """Whether most rows have their own value of some predictor."""
    columns = pd.DataFrame(X).items()
    return len(X) >= FEWEST_MEASURED_ROWS and any(c.nunique() > len(X) / 2 for _, c in columns)


def _follow_one_column(weights: Floats, frame: pd.DataFrame, y: Outcomes) -> bool:
    """Whether having an event, or one predictor's level, fixes the weight, as by design."""
    for column in [np.isfinite(y["right"]), *(each for _, each in frame.items())]:
        level, names = pd.factorize(column, use_na_sentinel=False)
        of_level = np.empty(len(names))
        of_level[level] = weights
        if len(names) * SMALLEST_SAMPLING_STRATUM <= len(y) and (of_level[level] == weights).all():
            return True
    return False


def _is_tally(frame: pd.DataFrame, y: Outcomes) -> bool:
    """Whether the rows could be a table of frequencies: few repeat, and they share their times."""
    if len(y) < FEWEST_MEASURED_ROWS:
        return True
    cells = pd.concat([frame, pd.DataFrame(y, frame.index)], axis=1, ignore_index=True)
    events = y[np.isfinite(y["right"])]
    # Intervals that tile the time axis have one end each. People's own visits give two.
    ends = len(np.unique([events["left"], events["right"]])) - 1
    return bool(cells.duplicated().mean() < 0.1 and ends <= 1.2 * len(events))
