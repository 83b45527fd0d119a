"""The words that all the views share."""

import math

OUTCOMES = {"winner": "Clear winner", "tie": "Too close to call", "open": "Open"}
TERMS = {
    "Split": "One division of the rows into training and test rows: a fold or a replicate.",
    "SD": "The standard deviation over splits.",
    "Yardstick": "The model with no predictors. Predictors help only if a model beats it.",
    "Clear winner": "Every other model's 95% interval lies wholly on the worse side of it.",
    "Too close to call": "The 95% interval of the difference includes 0. They may still differ.",
    "Not converged": "The fit stopped before it met its tolerance. Its score still counts.",
}


def plural(count: int, word: str) -> str:
    """A count with its noun, such as "1 split" or "1,200 splits"."""
    return f"{count:,} {word}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    """A time to about two digits, in the unit that suits it."""
    if math.isnan(seconds):
        return "an unknown time"
    size, unit = (3600, "h") if seconds >= 6000 else (60, "min") if seconds >= 100 else (1, "s")
    return f"{float(f'{seconds / size:.2g}'):g} {unit}"
