"""Starting quickly, for a command or a worker whose time is largely imports."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

STATS = "scipy.stats"


class _Postponed(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def import_sklearn_lightly() -> None:
    """Import scikit-learn, leaving scipy.stats until something uses it.

    Its base classes import that module without needing it, which doubles their cost.
    """
    placeholder = _Postponed(STATS)
    sys.modules.setdefault(STATS, placeholder)
    try:
        import_module("sklearn.base")
    finally:
        if sys.modules.get(STATS) is placeholder:
            del sys.modules[STATS]


@contextmanager
def without_sweeping() -> Iterator[None]:
    """Keep the garbage collector off what this block imports, which the process keeps anyway."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
