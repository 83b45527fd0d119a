"""Numbers as they are typed: with a decimal point or comma, and with thousands grouped."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from intervalbench.arrays import Floats
from intervalbench.data.tables.cells import is_text
from intervalbench.data.tables.spelling import label_key

DECIDING_CELLS = 99
"""The decimal mark is settled by the first cells that can be read with only one of the marks."""

_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_WORD = re.compile(r"(?!inf|nan)[a-z/ ]+", re.IGNORECASE)
_INFINITE = re.compile(r"[+-]?(inf|infinity|∞)")


def parse_number(text: str, mark: str) -> float | None:
    """Read lower-case ``text`` with this decimal mark. Return None if it is no such number."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if _PATTERNS[mark].fullmatch(text):
        return float(re.sub(rf"[^\de{mark}+-]", "", text).replace(mark, "."))
    return float(text.replace("∞", "inf")) if _INFINITE.fullmatch(text) else None


def is_number(text: str) -> bool:
    """Say whether the text is a number with either decimal mark."""
    return any(parse_number(text.lower(), mark) is not None for mark in ".,")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark that most cells need, or None if all read either way, as 1,234 does."""
    votes = (
        (parse_number(cell, ".") is not None) - (parse_number(cell, ",") is not None)
        for cell in cells
        if "." in cell or "," in cell
    )
    lead = sum(islice(filter(None, votes), DECIDING_CELLS))
    return None if lead == 0 else "." if lead > 0 else ","


def plain_numbers(array: Any, mark: str | None) -> Floats | None:
    """Return a column's array as floats, if Arrow can convert it in one go."""
    if not is_text(array):
        if isinstance(array, np.ndarray):
            return array.astype(float)
        if is_numeric_dtype(array.dtype):
            return array.to_numpy(dtype=float, na_value=np.nan)
        if is_datetime64_any_dtype(array.dtype):
            return None
    with suppress(pa.ArrowException, ValueError, TypeError, OverflowError):
        text = array if is_text(array) else pa.array(array)
        # Arrow writes a message for every cell that fails, so a column of words is slow.
        if is_text(array) and len(text) and _WORD.fullmatch(text[0].as_py() or ""):
            return None
        if mark == ",":
            # A point may group thousands here, so it is left to the slower path.
            text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
        return np.asarray(text.cast(pa.float64() if mark else pa.int64()), float)
    return None


def without_codes(values: Floats, missing: Collection[str]) -> Floats:
    """Return the values with NaN in place of each ``missing`` code."""
    if not missing:
        return values
    parsed = (parse_number(label_key(code), ".") for code in missing)
    codes = [code for code in parsed if code is not None]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values
