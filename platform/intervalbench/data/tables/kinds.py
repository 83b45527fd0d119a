"""Telling from its distinct cells whether a column of text holds numbers or categories."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from intervalbench.arrays import Integers
from intervalbench.data.tables.numerals import is_number
from intervalbench.data.tables.spelling import (
    MISSING,
    category_keys,
    label_key,
    without_point_zero,
)

FEW_LEVELS = 10
NO_NUMBER = ("-", "--", "?", "\N{EN DASH}", "\N{EM DASH}")
"""Cells that mean "no value" among numbers, but may be categories among words."""
NA_LEVEL = "(missing)"
"""The category that R's addNA makes. It sorts last, so that it is never the reference level."""
TRUTH = {"true": 1.0, "false": 0.0}
ASSAY_LIMIT = re.compile(r"^([<>]=?|[≤≥]) ?")
_WITH_UNIT = re.compile(r"-?[\d.,]+ ?([^\d\s.,]{1,8})")


def are_labels(codes: Integers, texts: list[str], missing: Collection[str]) -> bool:
    """Say whether a column mostly holds words. ``codes`` are its cells' places in ``texts``."""
    absent = {*MISSING, *NO_NUMBER, *map(label_key, missing)}
    present = np.array([label_key(text) not in absent for text in texts], dtype=bool)
    numeric = np.array([_looks_numeric(text) for text in texts], dtype=bool)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    words = present & ~numeric
    varied = numeric.sum() > max(FEW_LEVELS, words.sum()) or _share_a_unit(texts)
    return bool(counts[words].sum() > counts[numeric].sum() and not varied)


def are_bands(texts: list[str]) -> bool:
    """Say whether these are categories, such as 0, 1, 2 and ">2", or "<65" and ">=65"."""
    plain = [text for text in texts if text and not ASSAY_LIMIT.match(text)]
    counts = all(text.isdecimal() and int(text) <= FEW_LEVELS for text in plain)
    return len(texts) <= FEW_LEVELS and (counts or 2 * len(plain) < sum(map(bool, texts)))


def categories(
    codes: Integers,
    texts: list[str],
    missing: Collection[str] = (),
    known: Sequence[str] = (),
    sort: bool = True,
) -> pd.Categorical:
    """Return a column as categories, merging the texts that are spellings of one label."""
    absent = {*MISSING, *map(label_key, missing)}
    texts = [without_point_zero(text) for text in texts]
    keys = category_keys(texts, known, absent)
    keys, known_keys = keys[: len(texts)], keys[len(texts) :]
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    spelling = {keys[j]: texts[j] for j in np.argsort(counts, kind="stable")}
    spelling |= dict(zip(known_keys, known, strict=True))
    present = [key for key in dict.fromkeys(keys) if key not in absent]
    if sort:
        present.sort(key=lambda key: (key == NA_LEVEL, key))
    order = {key: j for j, key in enumerate(present)}
    recoded = np.array([*(order.get(key, -1) for key in keys), -1])
    levels = tuple(spelling[key] for key in order)
    kind = _shared_kind(levels) if len(levels) <= FEW_LEVELS else pd.CategoricalDtype(levels)
    return pd.Categorical.from_codes(recoded[codes], dtype=kind, validate=False)


@lru_cache(1000)
def _shared_kind(levels: tuple[str, ...]) -> pd.CategoricalDtype:
    """A dtype is slow to make, and thousands of genotype columns share a few sets of levels."""
    return pd.CategoricalDtype(list(levels))


@lru_cache(1000)
def _looks_numeric(text: str) -> bool:
    key = label_key(text)
    return key in TRUTH or is_number(ASSAY_LIMIT.sub("", key))


def _share_a_unit(texts: list[str]) -> bool:
    """Say whether these are measurements such as "61 kg" or "3.5%", and not just a few doses."""
    units = Counter(match[1] for text in texts if (match := _WITH_UNIT.fullmatch(text)))
    return max(units.values(), default=0) > max(FEW_LEVELS, len(texts) / 2)
