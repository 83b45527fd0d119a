"""How the kernel is compiled, and kept on disk so that an installation compiles it once."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

_HERE = Path(__file__).parent
_SOURCES = [
    *sorted(_HERE.glob("*.py")),
    _HERE.parent / "network.py",
    _HERE.parents[1] / "likelihood.py",
    _HERE.parents[1] / "optimiser.py",
]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]
# The kernel allocates nothing, so it needs no reference counts, which would dominate its time.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, or load it from Numba's cache."""
    # Numba notices changes to a function's own file only. Its cache is filed under this name, so
    # the digest makes it notice changes to the files that the function calls into.
    function.__qualname__ += f"_{_DIGEST}"
    return njit(function, cache=True, fastmath={"contract", "reassoc", "nsz"}, **_OPTIONS)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code calls, as a part of each caller."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return njit(function, forceinline=True, fastmath={"contract"}, **options)
