"""Log-rank scores: for each row, roughly its events observed minus its events expected."""

from typing import Literal

import numpy as np

from intervalbench.arrays import Floats
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.support import Support

Scores = Literal["sun", "finkelstein"]


def log_rank_scores(support: Support, pooled: Estimate, kind: Scores = "finkelstein") -> Floats:
    """The scores under a fit with no predictors. An early event scores high.

    Finkelstein's are the Cox model's own. Sun's sum the discrete hazards instead, and so reduce
    to the usual log-rank test for right-censored data.
    """
    hazard = np.exp(pooled.levels) - np.exp(pooled.origin)
    expected = np.append(0.0, -np.expm1(-np.diff(hazard)).cumsum()) if kind == "sun" else hazard
    left, right = support.left[support.events], support.right
    scores = -expected[support.left]
    scores[support.events] += (expected[right] - expected[left]) / np.expm1(
        hazard[right] - hazard[left]
    )
    return scores if support.entry is None else scores + expected[support.entry]
