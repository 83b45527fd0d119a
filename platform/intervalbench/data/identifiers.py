"""Columns that name a person, and rows that are copies of one another.

Both are found by comparing the values with what chance would give. If one person's rows fall on
both sides of a split, a flexible model recognises the person and seems to predict well.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from intervalbench.arrays import Floats, Integers, Outcomes
from intervalbench.data.tables.spelling import name_key

FEWEST_PEOPLE = 20
MOST_ROWS_EACH = 12
"""A value that more rows share, on average, is taken for a site or a category."""
CHANCE = 1e-6
"""A pattern counts only if it is less likely than this to arise in a measurement."""
SHUFFLES = 20
MOST_SHUFFLED_CELLS = 10_000_000
"""In a large table, the shuffles of every column are cut down to about this many cells in all."""

_PERSON_NAMES = re.compile(
    r"(r|p|s|i|f|e|u|pt|pat|nacc|u?subj|study|sample|record|case|fam|family)?id|mrn|idno|identifier"
    r"|(subject|subj|patient|participant|person|individual)(id|no|nr|num|number|code)?"
    r"|row(name|names|number|num|id)?|obs"
)
_ID_WORD = re.compile(r"[\W_](?i:id)$|^(?i:id)[\W_]|[a-z]I[Dd]$")
_ROW_NUMBER_NAMES = re.compile(r"X(\.\d+)?|\.\.\.\d+")


def named_like_id(name: str) -> bool:
    """Whether the name is one that identifiers have, such as ``RID`` or ``visit_id``."""
    return bool(_ID_WORD.search(name) or _PERSON_NAMES.fullmatch(name_key(name)))


def is_identifier(name: str, values: Floats, labelled: bool, others: Sequence[Floats]) -> bool:
    """Whether the column names people or rows. ``others`` are some of the table's other columns."""
    present = values[np.isfinite(values)]
    if _PERSON_NAMES.fullmatch(name_key(name)):
        return True
    if (present % 1).any() and not named_like_id(name):
        return False
    levels, counts = np.unique(present, return_counts=True)
    distinct, repeats = len(levels), len(levels) < len(present)
    # A name such as site_id marks a person only if its values are about as many as people are.
    rows_each = MOST_ROWS_EACH if distinct >= FEWEST_PEOPLE else 3
    if named_like_id(name) and distinct >= min(len(present) / rows_each, 200):
        return True
    in_order = bool((np.diff(present) >= 0).all())
    if _ROW_NUMBER_NAMES.fullmatch(name) and not (repeats or labelled) and levels[0] >= 0:
        return in_order or distinct >= FEWEST_PEOPLE
    if distinct < max(FEWEST_PEOPLE, len(present) / MOST_ROWS_EACH):
        return False
    if counts.max() > np.clip(len(present) / 10, MOST_ROWS_EACH, 50) and not labelled:
        return False  # One very common value, such as 0 for non-smokers, marks a measurement.
    # A balanced design also repeats its levels evenly, so counts alone mark only small groups.
    if distinct >= len(present) / 4 and (
        labelled
        or _is_numbering(levels, counts)
        or _is_serial(levels, repeats, in_order)
        or (repeats and _repeats_evenly(counts))
    ):
        return True
    return repeats and _links_rows(values, others)


def copied_rows(columns: Sequence[Floats], y: Outcomes) -> Integers | None:
    """Number the rows so that copies share a number, or give None if chance explains them.

    Chance is measured by shuffling in two ways: each column by itself, and the outcomes alone.
    """
    rng, n = np.random.default_rng(0), len(y)
    hashes = [pd.util.hash_array(each) * np.uint64(2 * j + 1) for j, each in enumerate(columns)]
    outcome = pd.util.hash_pandas_object(pd.DataFrame(y), index=False).to_numpy()
    predictors = sum(hashes, np.zeros(n, np.uint64))
    codes, distinct = pd.factorize(predictors + outcome)
    if len(distinct) == n or len(distinct) < n / MOST_ROWS_EACH:
        return None
    # Chance gives only a few equal rows, so the count from a single shuffle is often 0 by luck.
    shuffles = range(np.clip(MOST_SHUFFLED_CELLS // (n * (len(hashes) + 1)), 1, SHUFFLES))
    apart = np.mean([_repeats(sum(map(rng.permutation, hashes), outcome)) for _ in shuffles])
    together = np.mean([_repeats(predictors + rng.permutation(outcome)) for _ in range(SHUFFLES)])
    # Shuffling breaks real associations too, and so understates chance. The factors allow for that.
    expected = max(5 * apart, 2 * together)
    return codes if n - len(distinct) > expected + 3 * np.sqrt(expected + 1) else None


def _repeats(hashes: np.ndarray) -> int:
    return len(hashes) - len(pd.unique(hashes))


def _is_numbering(levels: Floats, counts: Integers) -> bool:
    """Whether whole numbers fill their range more evenly than random draws do, as 1 to n do."""
    size, rows = np.ptp(levels) + 1, counts.sum()
    pearson = (counts.astype(float) ** 2).sum() * size / rows - rows
    return bool(scipy.stats.chi2.cdf(max(pearson, 0), size - 1) < CHANCE)


def _is_serial(levels: Floats, repeats: bool, in_order: bool) -> bool:
    """Whether the numbers count up with the rows, or are long and never repeat, as barcodes are."""
    if repeats:
        return bool(in_order and levels[0] <= 1 and np.ptp(levels) + 1 == len(levels))
    return in_order or bool(len(levels) >= 100 and 10_000 <= levels[0] > levels[-1] / 2)


def _repeats_evenly(counts: Integers) -> bool:
    """Whether most values occur equally often, as two eyes for each person do."""
    # Among random draws, no count above 1 is shared by more than about a third of the values.
    commonest = np.bincount(counts)[2:].max()
    return bool(scipy.stats.binom.sf(commonest - 1, len(counts), 1 / 3) < CHANCE)


def _links_rows(values: Floats, others: Sequence[Floats]) -> bool:
    """Whether rows that share a value agree in other columns, while neighbouring values don't.

    The second condition tells a person's number from an age that has an age group beside it.
    """
    order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
    same = np.diff(values[order]) == 0
    block = np.array([each[order] for each in others if each is not values]).reshape(-1, len(order))
    steps = np.diff(block, axis=1)
    known = ~np.isnan(steps)
    pairs, agree = known[:, same].sum(axis=1), (steps[:, same] == 0).sum(axis=1)
    between = steps[:, ~same]
    # A column that is computed from this one mostly moves in one direction as this one rises.
    turns = np.sign(between[:, 1:]) * np.sign(between[:, :-1]) < 0
    unordered = turns.sum(axis=1) >= 0.2 * (np.abs(between) > 0).sum(axis=1)
    chance = ((between == 0).sum(axis=1) + 1) / (known[:, ~same].sum(axis=1) + 2)
    tail = scipy.stats.binom.logsf(agree - 1, pairs, chance)
    linked = (agree >= 0.9 * pairs) & unordered & (chance < 0.7) & (pairs > 0)
    # A code, such as a job's, may fix one other column. A person fixes several.
    needed = min(2, max(1, len(block) // 2))
    return bool(linked.sum() >= needed and tail[linked].sum() < np.log(CHANCE / len(block)))
