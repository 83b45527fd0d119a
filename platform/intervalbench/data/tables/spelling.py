"""Deciding when two spellings mean the same column, label or person."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from intervalbench.errors import unknown

MISSING = ("", ".", "na", "n/a", "nan", "null", "#n/a", "#na", "<na>", "nat")
"""Cells that mean "no value" in any column, as label keys."""
_WHOLE = re.compile(r"(-?\d+)\.0+")


def tidy(text: str) -> str:
    """Return the text with one form of each accent, and with single spaces."""
    if text.isascii() and text.isalnum():
        return text
    text = " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())
    # An apostrophe before =, +, - or @ only tells a spreadsheet that the cell is no formula.
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def without_point_zero(text: str) -> str:
    """Write a whole number such as 12.0 as 12, and leave any other text as it is."""
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def label_key(text: str) -> str:
    """Return what "Male", "MALE" and "male." have in common."""
    if text.isascii() and text.isalnum():
        return text.lower()
    key = tidy(unicodedata.normalize("NFKC", text)).casefold()
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", key)


def category_keys(
    texts: Sequence[str], known: Sequence[str] = (), absent: Collection[str] = MISSING
) -> list[str]:
    """Return a key for each of ``texts``, and then for each ``known`` category.

    Equal keys are one category. Letter case counts only among genotypes such as AA, Aa and aa.
    """
    keys = [label_key(text) for text in (*texts, *known)]
    if known:
        by_case = len(set(keys[len(texts) :])) < len(known)
    else:
        by_case = all(key in absent or re.fullmatch(r"(.)\1", key) for key in keys)
    if not by_case:
        return keys
    pairs = zip(keys, (*texts, *known), strict=True)
    return [key if key in absent else tidy(text) for key, text in pairs]


def name_key(name: str) -> str:
    """Return what "alk.phos", "alk_phos" and "Alk Phos" have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).casefold())


def id_key(identifier: str) -> str:
    """Return a person's id without leading zeros, which a spreadsheet may have stripped."""
    key = label_key(identifier)
    return (key.lstrip("0") or "0") if key.isdigit() else key


def find_name(name: str, known: Collection[str]) -> str | None:
    """Return the one ``known`` column that is spelt like ``name``, if there is one."""
    if name in known:
        return name
    key = name_key(name)
    alike = [each for each in known if name_key(each) == key]
    return alike[0] if len(alike) == 1 else None


def match_name(name: str, known: Collection[str], kind: str = "column") -> str:
    """Return what ``find_name`` finds, or raise an error that suggests the nearest name."""
    found = find_name(name, known)
    if found is None:
        raise unknown(kind, name, known)
    return found
