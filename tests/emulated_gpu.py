"""Runs the GPU kernel's own source as plain Python, so that it is tested where there is no GPU.

Numba's simulator has no operations across a warp. Here each CUDA thread is a greenlet, which runs
until it must wait for the others of its warp or block.
"""

import sys
from collections import defaultdict
from contextlib import contextmanager, nullcontext
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from greenlet import getcurrent, greenlet

PACKAGE = "intervalbench.models.neural.ode.gpu"


class DeviceArray(np.ndarray):
    def copy_to_host(self):
        return np.array(self)


def uninitialised(shape, dtype):
    """Memory filled with NaN and large integers, so that reading it before writing it shows."""
    array = np.empty(shape, dtype)
    array.view(np.uint8)[...] = 0xFF
    return array.view(np.recarray if array.dtype.names else DeviceArray)


class Cuda:
    """The part of `numba.cuda` that the kernel uses. Blocks run one after another."""

    def __init__(self):
        self.local = SimpleNamespace(array=uninitialised)
        self.shared = SimpleNamespace(array=self._shared_array)
        self.atomic = SimpleNamespace(add=self._add)
        self.device_array, self.gpus = uninitialised, [nullcontext()]

    threadIdx = property(lambda self: getcurrent().index)

    def jit(self, function=None, **options):
        return function or (lambda kernel: Launcher(self, kernel))

    def to_device(self, array):
        return array.copy().view(np.recarray if array.dtype.names else DeviceArray)

    def get_current_device(self):
        return SimpleNamespace(MULTIPROCESSOR_COUNT=1)

    def ffs(self, mask):
        return (int(mask) & -int(mask)).bit_length()

    def syncthreads(self):
        self._meet("block", self._threads)

    def syncwarp(self):
        self._in_warp(None)

    def ballot_sync(self, mask, condition):
        return sum(1 << lane for lane, holds in self._in_warp(condition).items() if holds)

    def shfl_xor_sync(self, mask, value, distance):
        return self._in_warp(value)[self.threadIdx.x % 32 ^ distance]

    def run_block(self, block, threads, run):
        self.blockIdx, self._threads = SimpleNamespace(x=block), threads
        self._shared, self._meetings = {}, defaultdict(dict)
        waiting = [greenlet(run) for _ in range(threads)]
        for x, thread in enumerate(waiting):
            thread.index = SimpleNamespace(x=x)
        while waiting:
            self._arrivals, before = 0, len(waiting)
            for thread in waiting:
                thread.switch()
            waiting = [thread for thread in waiting if not thread.dead]
            assert self._arrivals or len(waiting) < before, "The threads are deadlocked."

    def _in_warp(self, value):
        return self._meet(self.threadIdx.x // 32, 32, value)

    def _meet(self, group, size, value=None):
        """Wait until the whole group is here, and return every member's value."""
        values = self._meetings[group]
        values[self.threadIdx.x % size] = value
        self._arrivals += 1
        if len(values) == size:
            del self._meetings[group]
        while len(values) < size:
            getcurrent().parent.switch()
        return values

    def _shared_array(self, shape, dtype):
        return self._shared.setdefault((shape, dtype), uninitialised(shape, dtype))

    def _add(self, array, index, value):
        array[index], old = array[index] + value, array[index]
        return old


class Launcher:
    def __init__(self, cuda, kernel):
        self._cuda, self._kernel = cuda, kernel

    def __getitem__(self, grid):
        def launch(*arguments):
            for block in range(grid[0]):
                self._cuda.run_block(block, grid[1], lambda: self._kernel(*arguments))

        return launch


@contextmanager
def emulated_gpu():
    """Gives the kernel's `GpuTrainer`, on blocks of two warps."""

    def forget_the_kernel():
        return {name: sys.modules.pop(name) for name in list(sys.modules) if PACKAGE in name}

    real = forget_the_kernel()
    with np.errstate(all="ignore"):
        with patch.dict(sys.modules, {"numba_cuda_mlir.cuda": Cuda()}):
            warp = import_module(f"{PACKAGE}.warp")
        sys.modules[warp.__name__] = warp
        warp.WARPS, warp.THREADS = 2, 64
        try:
            trainer = import_module(f"{PACKAGE}.trainer")
            # The functions that are shared with the CPU's kernel can't be called from Python.
            with _uncompiled("forward"), _uncompiled("solver"):
                for name in ("row", "epoch"):
                    module = sys.modules[f"{PACKAGE}.{name}"]
                    vars(module).update(_plain_functions(module))
                yield trainer.GpuTrainer
        finally:
            forget_the_kernel()
            sys.modules.update(real)


def _uncompiled(name):
    module = import_module(f"intervalbench.models.neural.ode.kernel.{name}")
    # NumPy's numbers divide by zero without an error, as compiled code does.
    return patch.dict(vars(module), _plain_functions(module) | {"math": np})


def _plain_functions(module):
    return {name: f.py_func for name, f in vars(module).items() if hasattr(f, "py_func")}
