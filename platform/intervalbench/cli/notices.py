"""Showing the warnings of a Python function as a command's plain notes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from intervalbench.terminal import note


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Print each warning of the block once, after it, with no file name or line of code."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    note(*dict.fromkeys(f"Warning: {each.message}" for each in caught))
