"""The labels that Stata, SAS and SPSS attach to a column's codes, such as 1 for "Male"."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from intervalbench.data.tables.numerals import parse_number
from intervalbench.data.tables.spelling import label_key, tidy, without_point_zero

_NO_VALUE = re.compile(
    r"\W*(refus(ed|al)|unknown|missing|n/?a|dk|no (answer|response|data)|(don.?t|do not) know|"
    r"not (applicable|available|assessed|asked|answered|done|known|measured|recorded|stated))\b.*"
)


@dataclass(frozen=True)
class ValueLabels:
    """One column's labels. Codes are held as text, with 1.0 written as "1"."""

    by_code: dict[str, str]

    @classmethod
    def of(cls, labels: Mapping[float | str, str]) -> Self:
        """Build them from a mapping of codes to labels, as pyreadstat gives it."""
        pairs = ((without_point_zero(tidy(str(code))), tidy(x)) for code, x in labels.items())
        return cls({code: label for code, label in pairs if label})

    def codes_for(self, values: Collection[str]) -> list[str]:
        """Return the user's values, with each one that is a label replaced by its codes."""
        labels = {code: label_key(label) for code, label in self.by_code.items()}
        return [
            code
            for value in values
            for code in [code for code, key in labels.items() if key == label_key(value)] or [value]
        ]

    def unknown_codes(self) -> list[str]:
        """Return the codes whose labels say that there is no value, such as "Refused"."""
        return [code for code, x in self.by_code.items() if _NO_VALUE.fullmatch(label_key(x))]

    def are_codes(self, known: Sequence[str]) -> bool:
        """Say whether a model knows this column by its codes, as one fitted on a CSV may."""
        return any(code in self.by_code for code in known) and self.codes_for(known) == [*known]

    def are_categories(self, present: Sequence[str]) -> bool:
        """Say whether a column with these distinct codes holds categories, and is not a score.

        A score has labels for a few of its values, such as the two ends of its scale. Categories
        have a label each, though one code among several may have been overlooked.
        """
        unknown = self.unknown_codes()
        labelled = sum(code in self.by_code and code not in unknown for code in present)
        bare = sum(code not in self.by_code for code in present)
        return labelled > 2 * bare or any(parse_number(x.lower(), ".") is None for x in present)

    def stray_codes(self, present: Sequence[str]) -> list[str]:
        """Return the labelled codes that are off a score's scale, as -4 and 97 are for 0 to 30."""
        numbers = {x: n for x in present if (n := parse_number(x.lower(), ".")) is not None}
        scale = [number for code, number in numbers.items() if code not in self.by_code]
        if len(scale) < 3:
            return []
        low, high = min(scale), max(scale)
        return [
            code
            for code, number in numbers.items()
            if code in self.by_code
            and (number < 0 <= low or (code[0] in "789" and number > 2 * high - low))
        ]
