"""Errors that the user can fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in the user's data or settings. The message names the row, column or key.

    It is a ValueError. The command line prints its message without a traceback.

    Examples
    --------
    >>> import intervalbench as ib
    >>> ib.intervals([2], [1])
    Traceback (most recent call last):
    intervalbench.errors.InputError: Row 0 (counting from 0): right is before left ...
    """


class UnsupportedDataError(InputError):
    """An InputError that a model raises for valid data that it can't fit.

    A study records the fit as ``skipped``, with the message, and goes on.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import RightCensoredForest
    >>> y = ib.intervals([1, 2], [2, 3], entry=[0, 1])
    >>> RightCensoredForest().fit([[0], [1]], y)
    Traceback (most recent call last):
    intervalbench.errors.UnsupportedDataError: RightCensoredForest can't take entry times.
    """


class NotIdentifiedWarning(UserWarning):
    """Delayed entry leaves a stretch of time in which few rows, or none, are known to survive."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that isn't among the ``known`` ones. It suggests the closest."""
    names = [str(each) for each in known]
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"Unknown {kind} '{name}'.{did_you_mean(name, names)} Choose from: {listed}.")


def did_you_mean(name: object, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known name, or "" if none is close."""
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[close[0]]}'?" if close else ""
