"""Numbers as they are typed: with a decimal point or comma, and with thousands grouped."""

import re
from collections.abc import Iterable
from itertools import islice

VOTES = 99
"""The decimal mark is settled by the first cells that can be read with only one of the marks."""

_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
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
    lead = sum(islice(filter(None, votes), VOTES))
    return None if lead == 0 else "." if lead > 0 else ","
