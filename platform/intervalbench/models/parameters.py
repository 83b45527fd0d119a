"""Checks of the parameters that users give to models."""

import math
from numbers import Integral, Real

from intervalbench.errors import InputError


def require_count(name: str, value: object, least: int = 1, most: float = math.inf) -> None:
    """Raise InputError unless ``value`` is a whole number from ``least`` to ``most``."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} must be at most {most}, not {value}.")


def require_penalty(name: str, value: object, *also: object) -> None:
    """Raise InputError unless ``value`` is a finite number, 0 or more, or is one of ``also``."""
    if value not in also and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
        choices = "".join(f"{each!r} or " for each in also)
        raise InputError(f"{name} must be {choices}a number, 0 or more, not {value!r}.")
