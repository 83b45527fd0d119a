"""The software and hardware with which a result was computed."""

import os
import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

LIBRARIES = (
    "intervalbench ray torch torchdiffeq numpy scipy numba pandas pyarrow scikit-learn "
    "scikit-survival xgboost xgboost-cpu"
)


def versions() -> dict[str, str]:
    """The versions of Python and of each installed library that can affect a result."""
    found = {"python": platform.python_version()}
    for name in LIBRARIES.split():
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


@cache
def hardware(device: str = "cpu") -> str:
    """This machine's processor and system in words, after its GPU if ``device`` is "cuda"."""
    if device == "cuda":
        import torch

        return f"{torch.cuda.get_device_name()}, {hardware()}"
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        details = Path("/proc/cpuinfo").read_text()
        processor = details.split("model name")[1].splitlines()[0].strip(" \t:")
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}"
