"""Restricted cubic splines, in the basis of Harrell's *Regression Modeling Strategies*.

The curve is cubic between knots, and straight beyond the outer two. The first column is the
predictor itself, so the other columns' coefficients are all 0 if its effect is linear.
"""

import numpy as np

from intervalbench.arrays import Floats
from intervalbench.data.weights import weighted_quantile
from intervalbench.errors import InputError

OUTER_SHARE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}
"""For each number of knots, the share of the rows that lie beyond each outer one."""


def choose_knots(name: str, values: Floats, count: int, weights: Floats | None = None) -> Floats:
    """Knots at evenly spaced quantiles. Tied values may leave fewer than ``count``, but never 2."""
    seen = ~np.isnan(values)
    distinct = np.unique(values[seen])
    if len(distinct) < 3:
        raise InputError(f"A spline needs 3 different values, and '{name}' has {len(distinct)}.")
    count = min(count, len(distinct))
    shares = np.linspace(OUTER_SHARE[count], 1 - OUTER_SHARE[count], count)
    knots = weighted_quantile(values[seen], shares, None if weights is None else weights[seen])
    if len(np.unique(knots)) < 3:
        knots = np.quantile(distinct, shares)
    # Rounded knots can be printed in a paper, and put no person's exact value in a saved model.
    decimals = 1 - int(np.floor(np.log10(np.diff(np.unique(knots)).min())))
    return np.unique(knots.round(decimals))


def spline_columns(values: Floats, knots: Floats) -> Floats:
    """The basis, along a new last axis. It has one column fewer than there are knots."""
    cubes = np.maximum(values[..., None] - knots, 0) ** 3
    inner, before_last, last = knots[:-2], knots[-2], knots[-1]
    tails = cubes[..., -2:-1] * (last - inner) - cubes[..., -1:] * (before_last - inner)
    curved = (cubes[..., :-2] - tails / (last - before_last)) / (last - knots[0]) ** 2
    return np.concatenate([values[..., None], curved], axis=-1)
