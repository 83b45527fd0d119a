"""Keeping small fits on one thread.

A fit makes thousands of short calls to BLAS, and the threads synchronise after each. On an idle
machine that cancels what they gain, and on a busy one it makes a fit up to twenty times slower.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

WORTH_SHARING = 1e9
"""Threads are worth using if a single call does at least this many multiplications."""


@contextmanager
def threads_for(work: float = 0.0) -> Iterator[None]:
    """Limit the block to one thread, unless its largest call does enough multiplications."""
    with ExitStack() as restore:
        if work < WORTH_SHARING:
            if torch := sys.modules.get("torch"):
                restore.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
            restore.enter_context(_pools(len(sys.modules)).limit(limits=1))
        yield


@lru_cache(maxsize=1)
def _pools(modules_loaded: int) -> ThreadpoolController:
    """The libraries' thread pools, which take as long to find as a small fit takes.

    Only an import can add a pool, so the result is cached until the number of modules changes.
    """
    return ThreadpoolController()
