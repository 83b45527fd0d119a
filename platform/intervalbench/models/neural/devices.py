"""Choosing and sizing a device, and replaying a training step on a GPU as one CUDA graph."""

import re
from collections.abc import Callable

import torch
from torch import Tensor

from intervalbench.errors import InputError

WARM_UP_STEPS = 3
USABLE_MEMORY = 0.8
"""The share of a GPU's memory to plan on. CUDA itself and fragmentation take the rest."""


def find_device(name: str) -> torch.device:
    """The torch device that a model's ``device`` parameter names, after checking that it exists."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", str(name)):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device is '{name}', but torch sees {torch.cuda.device_count()} GPU(s).")
    return device


def card_bytes(share: float) -> int:
    """The memory that a process with this share of the current card may plan to use.

    It is 0 where torch can't compute on a CUDA card, as with an Apple chip, a CPU-only build of
    torch, or a card that this build has no code for. Ray counts all of those as GPUs.
    """
    if not torch.cuda.is_available():
        return 0
    try:
        torch.ones(1, device="cuda").sum().item()
        free, total = torch.cuda.mem_get_info()
    except RuntimeError:
        return 0
    return int(USABLE_MEMORY * min(free, share * total))


class GraphedStep:
    """Calls ``step(rows)``, from a CUDA graph once it has warmed up.

    ``step`` must do the same operations at every call, on tensors that outlive this object, and
    never wait for the host. The warm-up calls are real steps, so no batch is trained on twice.
    """

    def __init__(self, step: Callable[[Tensor], None], like: Tensor) -> None:
        self._step = step
        self._rows = torch.empty_like(like)
        self._stream = torch.cuda.Stream(like.device)
        self._graph = torch.cuda.CUDAGraph()
        self._calls = 0

    def __call__(self, rows: Tensor) -> None:
        self._calls += 1
        self._rows.copy_(rows)
        with torch.cuda.device(rows.device):
            if self._calls <= WARM_UP_STEPS:
                self._warm_up()
                return
            if self._calls == WARM_UP_STEPS + 1:
                # Capturing runs nothing. Other threads, such as Ray's, may go on using CUDA.
                with torch.cuda.graph(
                    self._graph, stream=self._stream, capture_error_mode="thread_local"
                ):
                    self._step(self._rows)
            self._graph.replay()

    def _warm_up(self) -> None:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._step(self._rows)
        torch.cuda.current_stream().wait_stream(self._stream)
