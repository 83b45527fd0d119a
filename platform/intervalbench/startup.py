"""Starting a Ray process quickly, since most of its start-up time goes on imports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def garbage_collector_paused() -> Iterator[None]:
    """Keep the garbage collector off what this block imports, which the process keeps anyway."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
