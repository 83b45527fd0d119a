"""How the kernel is compiled, and kept on disk so that an installation compiles it once."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

_HERE = Path(__file__).parent
_SOURCES = [
    *sorted(_HERE.glob("*.py")),
    *sorted(_HERE.with_name("gpu").glob("*.py")),
    _HERE.parent / "network.py",
    _HERE.parents[1] / "likelihood.py",
    _HERE.parents[1] / "optimiser.py",
]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]
# The kernel allocates nothing, so it needs no reference counts, which would dominate its time.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def named_for_its_sources(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add a digest of the kernels' source to a function's name, under which Numba caches it.

    Numba notices changes to a function's own file only, and not to the files that it calls into.
    """
    function.__qualname__ += f"_{_DIGEST}"
    return function


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, or load it from Numba's cache."""
    fastmath = {"contract", "reassoc", "nsz"}
    return njit(named_for_its_sources(function), cache=True, fastmath=fastmath, **_OPTIONS)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls, as a part of each caller."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return njit(function, forceinline=True, fastmath={"contract"}, **options)
