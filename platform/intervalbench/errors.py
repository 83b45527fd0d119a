"""Errors that are the user's to fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the row, column or key."""


class UnsupportedDataError(InputError):
    """A model declines these data. A study records ``skipped``, with the message."""


class NotIdentifiedWarning(UserWarning):
    """Delayed entry leaves a stretch of time in which few rows, or none, are known to survive."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that isn't among the ``known`` ones, with the likeliest intent."""
    names = [str(each) for each in known]
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"Unknown {kind} '{name}'.{did_you_mean(name, names)} Choose from: {listed}.")


def did_you_mean(name: object, known: Iterable[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[close[0]]}'?" if close else ""
