"""Notes and progress, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from intervalbench.text import one_line

SECONDS_BETWEEN_LINES = 15
type Progress = Callable[[int, int], None]
"""A callback that takes the number of steps done and the number in all."""
type Show = Callable[[str, float, float], None]
"""A callback that takes a line of text, the amount done and the amount in all."""


def silent(*_: object) -> None:
    """A `Progress` or `Show` callback that shows nothing."""


def note(*messages: object) -> None:
    """Print each message on its own line of standard error."""
    for message in messages:
        print(one_line(str(message)), file=sys.stderr, flush=True)


@contextmanager
def progress_display(title: str = "", *, timed: bool = False) -> Iterator[Show]:
    """Yield a callback that shows progress: a bar in a terminal, or an occasional line in a log."""
    if not sys.stderr.isatty():
        yield _occasional_lines()
        return
    from rich import progress as bars
    from rich.console import Console

    columns = [
        bars.BarColumn(bar_width=24),
        bars.TextColumn("{task.description}", markup=False),
        *([bars.TimeElapsedColumn(), bars.TimeRemainingColumn()] if timed else []),
    ]
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda text, done, total: bar.update(
            task, description=text, completed=done, total=total
        )


def _occasional_lines() -> Show:
    printed_at = time.monotonic()

    def show(text: str, done: float, total: float) -> None:
        nonlocal printed_at
        if time.monotonic() - printed_at >= SECONDS_BETWEEN_LINES:
            printed_at = time.monotonic()
            note(text)

    return show
