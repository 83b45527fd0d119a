"""Writing numbers with enough digits, and naming things in the user's own words."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from intervalbench.text import one_line

MOST_DECIMALS = 12
MOST_LISTED = 12


@dataclass(frozen=True)
class Wording:
    """What the user calls the outcome, the unit of time and the predictors."""

    outcome: str
    time_unit: str | None
    labels: Mapping[str, str]
    from_landmarks: bool = False
    """Whether each row's times count from its own visit."""

    @property
    def time_title(self) -> str:
        """The title of an axis or a column of times."""
        origin = " after the visit" * self.from_landmarks
        return f"Time{origin} ({self.time_unit or 'unit of the table'})"

    def at(self, *times: float) -> str:
        """Times with their unit, such as "5 and 10 years"."""
        numbers = listed(f"{time:g}" for time in times)
        return f"{numbers} {self.time_unit}" if self.time_unit else f"time {numbers}"

    def label(self, predictor: str) -> str:
        """What a predictor is called in tables and figures."""
        return one_line(self.labels.get(predictor, predictor))


def with_interval(estimate: float, lower: float, upper: float, decimals: int = 2) -> str:
    """Text such as "1.75 (1.62 to 1.90)", with two significant digits of the interval's width."""
    if not math.isfinite(estimate):
        return ""
    if not upper > lower:
        return f"{estimate:z.{decimals}f}"
    decimals = max(decimals, decimals_for(upper - lower))
    return f"{estimate:z.{decimals}f} ({lower:z.{decimals}f} to {upper:z.{decimals}f})"


def ratio_text(ratio: float, lower: float, upper: float) -> str:
    """`with_interval` for a ratio, which is never rounded to 0 or, if it has no limits, to 1."""
    values = [value for value in (ratio, lower, upper) if not math.isnan(value)]
    if not all(1e-4 < value < 1e4 for value in values):
        return f"{ratio:.2g}" + f" ({lower:.2g} to {upper:.2g})" * (len(values) == 3)
    smallest = min(values) if len(values) == 3 else min(ratio, abs(ratio - 1))
    return with_interval(ratio, lower, upper, max(2, decimals_for(smallest)))


def p_text(p_value: float) -> str:
    """A P value to two significant digits, or "<0.001"."""
    if math.isnan(p_value):
        return ""
    # Two digits would hide which side of 0.05 a value such as 0.0496 is on.
    digits = 3 if f"{p_value:.3f}" == "0.050" else 2
    return "<0.001" if p_value < 0.001 else f"{p_value:#.{digits}g}"


def decimals_for(size: float, digits: int = 2) -> int:
    """How many decimals show this many significant digits of a quantity."""
    if not 0 < size < math.inf:
        return 0
    return min(max(digits - 1 - math.floor(math.log10(size)), 0), MOST_DECIMALS)


def listed(words: Iterable[str]) -> str:
    """Text such as "a, b and c". Only the start of a long list is given."""
    items = list(words)
    if len(items) > MOST_LISTED:
        items[MOST_LISTED - 1 :] = [f"{len(items) - MOST_LISTED + 1:,} others"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(number: int, noun: str, plural: str = "") -> str:
    """Text such as "1 row" or "1,258 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
