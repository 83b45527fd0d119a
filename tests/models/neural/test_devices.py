"""What a GPU needs of a training step, as far as that can be shown without one."""

import weakref
from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import intervalbench as ib
from intervalbench.models import ICODEN, BPNet
from intervalbench.models.neural import devices
from intervalbench.models.neural import stack as stacking
from intervalbench.models.neural.ode.network import MOST_TENSOR_STEPS
from intervalbench.models.neural.stack import NetworkStack
from neural_cases import mixed_cohort, task_for

COHORT, WITH_DEATHS = ib.simulate("s1", n=100), ib.simulate("death-linear", n=100, p=6)
KINDS = [(ICODEN, COHORT), (BPNet, COHORT), (ICODEN, WITH_DEATHS)]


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


class Graph(TorchDispatchMode):
    """Does on a CPU what a CUDA graph does: repeats recorded operations on the same memory."""

    def __init__(self, step, like):
        super().__init__()
        self.step, self.rows, self.operations, self.calls = step, torch.empty_like(like), [], 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if torch.Tag.inplace_view not in func.tags:
            self.operations.append((func, args, kwargs or {}, tree_leaves(result)))
        return result

    def __call__(self, rows):
        self.calls += 1
        self.rows.copy_(rows)
        if self.calls <= 2:
            with self if self.calls == 2 else nullcontext():
                return self.step(self.rows)
        with torch.inference_mode():
            for func, args, kwargs, recorded in self.operations:
                for old, new in zip(recorded, tree_leaves(func(*args, **kwargs)), strict=True):
                    if old.data_ptr() != new.data_ptr():
                        old.copy_(new)


class Memory(TorchDispatchMode):
    """Finds the most bytes that tensors held at one time."""

    def __init__(self):
        super().__init__()
        self.held, self.peak = {}, 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        for tensor in tree_leaves([args, result]):
            if isinstance(tensor, torch.Tensor) and id(tensor.untyped_storage()) not in self.held:
                storage = tensor.untyped_storage()
                self.held[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self.held.pop, id(storage))
        self.peak = max(self.peak, sum(self.held.values()))
        return result


def stack_of(kind, cohort, device="cpu"):
    models = [
        kind(hidden=(4, 4), n_folds=2, batch_size=13, max_epochs=4),
        kind(hidden=(3, 4), batch_size=30, learning_rate=0.1, max_epochs=2),
    ]
    tasks = [task_for(model, cohort.X, cohort.y) for model in models]
    return NetworkStack(tasks, models[0]._objective(), torch.device(device))


@pytest.mark.parametrize("kind, cohort", KINDS)
def test_a_step_never_reads_a_value_back_or_leaves_its_device(kind, cohort):
    # Meta tensors have no values, so anything that would wait for a GPU raises.
    stack = stack_of(kind, cohort, "meta")
    rows = stack.batches()[0]
    with Operations() as operations:
        stack.step(rows)
    assert operations.devices == {"meta"}
    with pytest.raises(RuntimeError, match="meta"):
        stack.validation_losses()


@pytest.mark.parametrize("kind, cohort", KINDS)
def test_every_step_of_an_epoch_is_the_same_program(kind, cohort):
    stack, programs = stack_of(kind, cohort), []
    for rows in stack.batches():
        with Operations() as operations:
            stack.step(rows)
        programs.append(operations.seen)
    # The first step, which is never captured, may also set memory aside.
    assert programs[1] == programs[2] == programs[3]


@pytest.mark.parametrize("kind, cohort", KINDS)
def test_replaying_a_step_trains_as_calling_it_does(kind, cohort, monkeypatch):
    def losses():
        stack = stack_of(kind, cohort)
        tasks = stack.tasks
        while not all(task.history.ended for task in tasks):
            stack.advance()
        assert not any(task.history.error for task in tasks)
        return [task.history.losses for task in tasks], stack

    expected, _ = losses()
    monkeypatch.setattr(stacking, "REPLAYING_DEVICE", "cpu")
    monkeypatch.setattr(stacking, "GraphedStep", Graph)
    found, stack = losses()
    assert stack._graphed[1].calls > 2
    assert found == expected


@pytest.mark.parametrize(
    "model, n, p",
    [
        (ICODEN(hidden=(16, 16), solver="tensor", n_folds=1), 600, 5),
        (BPNet(hidden=(64, 64), degree=20, n_folds=2), 400, 3),
        (BPNet(hidden=(32, 32)), 100, 1000),
    ],
)
def test_a_members_memory_is_within_its_estimate(model, n, p):
    model.set_params(device="cpu")
    task = task_for(model, *mixed_cohort(n, p=p))
    with Memory() as memory:
        stack = model._trainer([task])
        if isinstance(model, ICODEN):
            stack.objective.use_steps(np.array([MOST_TENSOR_STEPS]))
        stack.advance()
    assert 0.3 < memory.peak / model.pack_bytes(n, p) < 1


@pytest.mark.parametrize("hidden, batch_size, n", [((16, 16), 200, 100), ((128, 128), 100, 400)])
def test_a_members_memory_with_deaths_is_within_its_estimate(hidden, batch_size, n):
    model = ICODEN(hidden, batch_size=batch_size, n_folds=1, solver="tensor", device="cpu")
    cohort = ib.simulate("death-linear", n, 6)
    task = task_for(model, cohort.X, cohort.y)
    with Memory() as memory:
        model._trainer([task]).advance()
    assert 0.3 < memory.peak / model.pack_bytes(n, 6, deaths=True) < 1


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
    replayed = devices.GraphedStep(step, torch.tensor(0))
    for batch in torch.arange(8):
        replayed(batch)
    assert trained_on == list(range(8))
    assert len(captured) == 1
