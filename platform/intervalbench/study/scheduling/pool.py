"""A run's workers as the dispatcher knows them: how many there should be, and what each holds."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, field

from intervalbench.study.scheduling.backlog import Backlog
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.messages import Task, TaskRun

CPU_PACK_BYTES = 2**29
"""The memory that a CPU worker's paused trials may take."""
FEWEST_EXTRA_WORKERS = 32
MOST_EXTRA_WORKERS = 256
"""The bounds on how many CPU workers are requested beyond those that a cluster has room for."""


@dataclass(eq=False)
class WorkerState:
    """What the dispatcher knows of one worker."""

    number: int
    on_gpu: bool
    """Whether Ray sets aside a GPU, or a share of one, for this worker."""
    is_optional: bool
    """Whether it is a GPU worker that the study could do without."""
    has_started: bool = False
    has_cuda: bool = False
    """Whether torch can use its GPU, on which the trials of a pack then train all at once."""
    memory: float = CPU_PACK_BYTES
    """The bytes that its trials may take."""
    held: dict[Task, int] = field(default_factory=dict)
    """Its tasks, running or paused, with the bytes that each needs."""
    promoted: dict[Task, None] = field(default_factory=dict)
    """Its trials that have passed a rung and are waiting to go on, as an ordered set."""
    runs: dict[Task, TaskRun] = field(default_factory=dict)
    """The assignment that it is working on."""
    search: int | None = None
    """The position of the job from which it last took a trial."""
    clock_start: float = 0.0
    """When the assignment's first task would have started, had it run without a pause."""
    seconds: float = 0.0
    """The time that it has spent on work whose time on a CPU is known."""
    seconds_on_a_cpu: float = 0.0
    """The time that the same work would have taken on a CPU."""


class WorkerPool:
    """Requests workers while the backlog has enough for them, and tracks which holds each task.

    A worker is *requested* when Ray is asked for it, and has *started* once it has reported. On a
    cluster that can grow, more are requested than there is room for. Those waiting requests are
    what makes an autoscaler add nodes, and they start on whichever nodes arrive.
    """

    def __init__(self, backlog: Backlog, capacity: Capacity) -> None:
        self.workers: dict[int, WorkerState] = {}
        self.idle: dict[int, WorkerState] = {}
        self.holders: dict[Task, list[WorkerState]] = {}
        """A task has two holders while a CPU worker duplicates a GPU's work, and otherwise one."""
        self._backlog, self._capacity = backlog, capacity
        self._most_gpu_workers = capacity.gpu_workers
        self._numbers = itertools.count()
        # These two are keyed by whether the workers are on a GPU. The first includes the second.
        self._requested: Counter[bool] = Counter()
        self._started: Counter[bool] = Counter()

    def request_worker(self) -> WorkerState | None:
        """Add a worker that hasn't started yet, if the work calls for one more."""
        required = self._capacity.gpus_required
        if required and len(self.workers) >= self._capacity.workers:
            return None
        for on_gpu in (True, False):
            if self._requested[on_gpu] < self._wanted(on_gpu):
                worker = WorkerState(next(self._numbers), on_gpu, on_gpu and not required)
                self.workers[worker.number] = worker
                self._requested[on_gpu] += 1
                return worker
        return None

    def withdraw_requests(self) -> list[WorkerState]:
        """Remove the waiting requests that the work no longer calls for, newest first."""
        if self._capacity.growing_from is None:
            return []
        withdrawn: list[WorkerState] = []
        for on_gpu in (True, False):
            needed = max(self._wanted(on_gpu), self._started[on_gpu])
            alike = (each for each in reversed(self.workers.values()) if each.on_gpu == on_gpu)
            waiting = (each for each in alike if not each.has_started)
            withdrawn += itertools.islice(waiting, max(self._requested[on_gpu] - needed, 0))
        for worker in withdrawn:
            self._forget(worker)
        return withdrawn

    def mark_started(self, worker: WorkerState, gpu_bytes: int) -> None:
        """Record a worker's first report, which says how much GPU memory it can use."""
        worker.has_started, worker.has_cuda = True, gpu_bytes > 0
        worker.memory = gpu_bytes or worker.memory
        self._started[worker.on_gpu] += 1

    def size(self, on_gpu: bool) -> int:
        """How many workers of one kind have started, or have room and so will start soon."""
        return min(self._requested[on_gpu], self._room(on_gpu))

    def is_surplus(self, worker: WorkerState) -> bool:
        """Whether a worker with nothing to do should leave, and so free its node."""
        # Workers that haven't started don't count, since the cluster may never have room for them.
        return worker.is_optional or self._started[worker.on_gpu] > self._wanted(worker.on_gpu)

    def remove(self, worker: WorkerState) -> None:
        """Forget a worker that leaves or has died. An optional GPU worker isn't replaced."""
        self._forget(worker)
        if worker.is_optional:
            self._most_gpu_workers = self._requested[True]

    def hold(self, worker: WorkerState, task: Task, size: int) -> None:
        """Record that a worker has a task, which takes ``size`` bytes of its memory."""
        worker.held[task] = size
        self.holders.setdefault(task, []).append(worker)

    def release(self, worker: WorkerState, task: Task) -> None:
        """Record that a worker no longer has a task."""
        del worker.held[task]
        worker.promoted.pop(task, None)
        self.holders[task].remove(worker)
        if not self.holders[task]:
            del self.holders[task]

    def return_to_backlog(self, worker: WorkerState, task: Task) -> None:
        """Take a task from a worker. A trial paused at a rung returns later, if it is promoted."""
        if task in worker.held:
            self.release(worker, task)
            if task not in self.holders and self._backlog.is_due(task):
                self._backlog.put_back(task)

    def _forget(self, worker: WorkerState) -> None:
        del self.workers[worker.number]
        self.idle.pop(worker.number, None)
        self._requested[worker.on_gpu] -= 1
        self._started[worker.on_gpu] -= worker.has_started

    def _room(self, on_gpu: bool) -> int:
        """How many workers of one kind the cluster is known to have room for."""
        return max(self._started[on_gpu], self._capacity.room_at_start(on_gpu))

    def _most_to_request(self, on_gpu: bool) -> int:
        """Up to twice the room that there is, so that a cluster doubles while work remains."""
        most, room = (
            self._most_gpu_workers if on_gpu else self._capacity.workers,
            self._room(on_gpu),
        )
        if not most:
            return 0
        fewest = math.floor(1 / self._capacity.gpus_each) if on_gpu else FEWEST_EXTRA_WORKERS
        return min(most, room + min(max(room, fewest), MOST_EXTRA_WORKERS))

    def _wanted(self, on_gpu: bool) -> int:
        """How many workers of one kind there should be, for the tasks that are left."""
        left, workers = self._backlog.tasks_left, self._capacity.workers
        on_gpus = min(self._most_to_request(True), left[True])
        if not self._capacity.gpus_required:
            return on_gpus if on_gpu else min(self._most_to_request(False), left.total())
        # One worker is kept for the other models, so that they needn't wait for a GPU node.
        on_gpus = min(on_gpus, workers - (left[False] > 0 and workers > 1))
        on_cpus = min(workers - on_gpus, self._most_to_request(False), left[False])
        return on_gpus if on_gpu else on_cpus
