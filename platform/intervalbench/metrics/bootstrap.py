"""How a score would vary with the people who were tested, in a form that holds nobody's row.

This is the multiplier bootstrap. In each draw, every person gets a normal weight, and the score
moves by the weighted sum of people's influences on it. A person has the same weights for every
model and split, so draws can be subtracted and averaged as the scores are. Every draw mixes all
the people, and without the weights it reveals only sums of squares and products over them.
"""

from typing import Any

import numpy as np
import scipy

from intervalbench.arrays import Floats, Integers
from intervalbench.metrics.catalogue import METRICS
from intervalbench.metrics.evaluation import RowScores

DRAWS = 512
DRAWS_FOR_OTHER_METRICS = 64
"""An interval's width is off by about 1 / sqrt(2 draws). Only likelihoods keep every draw."""
FEWEST_PEOPLE = 5
PEOPLE_A_BLOCK = 2000


def bootstrap_scores(rows: RowScores, person: Integers, seed: int) -> list[dict[str, Any]]:
    """Each ``metric`` that has a value, with its ``draws`` and the number of ``people`` tested.

    ``person`` numbers the rows' people within the whole cohort, for which ``seed`` stands. A
    handful of people give nothing: their draws would be unreliable, and might reveal a person.
    """
    people = len(np.unique(person))
    names = [name for name, score in rows.scores.items() if np.isfinite(score)]
    if people < FEWEST_PEOPLE or not names:
        return []
    influence = np.column_stack([rows.influence(name) for name in names])
    # Influences are measured from the test rows' own mean, which costs one degree of freedom.
    draws = _weighted_sums(influence, person, seed) * np.sqrt(people / (people - 1))
    return [
        {"metric": name, "people": people, "draws": each[: _draws_to_keep(name)]}
        for name, each in zip(names, draws.astype(np.float32), strict=True)
    ]


def _draws_to_keep(metric: str) -> int:
    return DRAWS if METRICS[metric].is_likelihood else DRAWS_FOR_OTHER_METRICS


def _weighted_sums(influence: Floats, person: Integers, seed: int) -> Floats:
    rows = np.arange(len(person))
    totals = scipy.sparse.csr_array((np.ones(len(rows)), (person, rows))) @ influence
    rng, draws = np.random.default_rng(seed), np.zeros((influence.shape[1], DRAWS))
    for start in range(0, len(totals), PEOPLE_A_BLOCK):
        some = totals[start : start + PEOPLE_A_BLOCK]
        draws += some.T @ rng.standard_normal((len(some), DRAWS), np.float32)
    return draws
