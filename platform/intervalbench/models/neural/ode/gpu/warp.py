"""The sizes of warps and blocks, and the few operations in which a warp's lanes work together."""

from collections.abc import Callable
from importlib import import_module
from types import FunctionType
from typing import Any

import numpy as np

from intervalbench.models.neural.ode.network import WIDEST_ON_A_GPU

cuda: Any = import_module("numba_cuda_mlir.cuda")
"""The numba-cuda package replaces this module, so Numba's own type hints for it don't apply."""
LANES = 32
MOST_PARTS = WIDEST_ON_A_GPU // LANES
WARPS = 16
THREADS = WARPS * LANES
_EVERY_LANE = 0xFFFFFFFF


def on_gpu(function: Callable[..., Any]) -> Any:
    """Compile a function that only the GPU's kernel calls."""
    return cuda.jit(function, device=True)


def from_cpu_kernel(compiled: Any) -> Any:
    """Compile one of the CPU kernel's functions for the GPU, with those that it calls."""
    source = compiled.py_func
    called = {
        name: from_cpu_kernel(source.__globals__[name])
        for name in source.__code__.co_names
        if hasattr(source.__globals__.get(name), "py_func")
    }
    return on_gpu(FunctionType(source.__code__, source.__globals__ | called))


@on_gpu
def this_lane() -> int:
    """This thread's position in its warp."""
    return cuda.threadIdx.x & (LANES - 1)


@on_gpu
def this_warp() -> np.uint32:
    """The position of this thread's warp in its block."""
    return np.uint32(cuda.threadIdx.x) // LANES


@on_gpu
def lanes_where(condition: bool) -> np.uint32:
    """A bit mask of the lanes in which the condition holds."""
    return np.uint32(cuda.ballot_sync(_EVERY_LANE, condition))


@on_gpu
def sum_of_lanes(value: np.float32) -> np.float32:
    """The sum of all the lanes' values. Every lane gets the same result, bit for bit."""
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(_EVERY_LANE, value, distance)
    return value


@on_gpu
def at(index: int) -> np.uint32:
    """An array index, unsigned so that Numba doesn't spend time allowing for a negative one."""
    return np.uint32(index)
