"""Keeping small jobs on one thread.

A fit is thousands of short calls, and threads wait for each other after each. That gains nothing
on an idle machine, and on a busy one it makes a fit up to twenty times slower.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

WORTH_SHARING = 1e9
"""Multiplications in one call."""


@contextmanager
def threads_for(work: float = 0.0) -> Iterator[None]:
    """One thread, unless the block's largest call does enough ``work`` to share."""
    with ExitStack() as restore:
        if work < WORTH_SHARING:
            if torch := sys.modules.get("torch"):
                restore.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
            restore.enter_context(_pools(len(sys.modules)).limit(limits=1))
        yield


@lru_cache(maxsize=1)
def _pools(modules_loaded: int) -> ThreadpoolController:
    """Finding them takes as long as a small fit, and only an import can add one."""
    return ThreadpoolController()
