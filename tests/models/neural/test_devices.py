"""What a GPU needs of a training step, as far as that can be shown without one."""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import intervalbench as ib
from intervalbench.models import ICODEN, BPNet
from intervalbench.models.neural import devices
from intervalbench.models.neural.stack import Stack
from neural_cases import task_for

COHORT = ib.simulate("s1", n=100)


class Operations(TorchDispatchMode):
    """Records each operation, with the shapes and devices of its tensors."""

    def __init__(self):
        super().__init__()
        self.seen, self.devices = [], set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        tensors = [x for x in tree_leaves([args, kwargs, result]) if isinstance(x, torch.Tensor)]
        self.seen.append((func, [x.shape for x in tensors]))
        self.devices |= {x.device.type for x in tensors if x.dim()}
        return result


def stack_of(kind, device="cpu"):
    models = [
        kind(hidden=(4, 4), n_folds=2, batch_size=13),
        kind(hidden=(3, 4), batch_size=30, learning_rate=0.1),
    ]
    tasks = [task_for(model, COHORT.X, COHORT.y) for model in models]
    return Stack(tasks, models[0]._objective(), torch.device(device))


@pytest.mark.parametrize("kind", [ICODEN, BPNet])
def test_a_step_never_reads_a_value_back_or_leaves_its_device(kind):
    # Meta tensors have no values, so anything that would wait for a GPU raises.
    stack = stack_of(kind, "meta")
    rows = stack.batches()[0]
    with Operations() as operations:
        stack.step(rows)
    assert operations.devices == {"meta"}
    with pytest.raises(RuntimeError, match="meta"):
        stack.validation_losses()


@pytest.mark.parametrize("kind", [ICODEN, BPNet])
def test_every_step_of_an_epoch_is_the_same_program(kind):
    stack, programs = stack_of(kind), []
    for rows in stack.batches():
        with Operations() as operations:
            stack.step(rows)
        programs.append(operations.seen)
    # The first step, which is never captured, may also set memory aside.
    assert programs[1] == programs[2] == programs[3]


def test_warm_up_capture_and_replay_train_on_each_batch_once(monkeypatch):
    trained_on, captured, capturing = [], [], []

    @contextmanager
    def capture(*_, **__):
        capturing.append(True)
        yield
        capturing.clear()

    def step(rows):
        captured.append(rows) if capturing else trained_on.append(rows.item())

    graph = Mock(replay=lambda: trained_on.append(captured[0].item()))
    cuda = Mock(graph=capture, CUDAGraph=lambda: graph, device=nullcontext, stream=nullcontext)
    monkeypatch.setattr(devices, "torch", Mock(cuda=cuda, empty_like=torch.empty_like))
    replayed = devices.Replayed(step, torch.tensor(0))
    for batch in torch.arange(8):
        replayed(batch)
    assert trained_on == list(range(8))
    assert len(captured) == 1
