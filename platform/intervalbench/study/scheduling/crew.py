"""A run's workers as the dispatcher knows them: how many there should be, and what each holds."""

import itertools
from collections import Counter
from dataclasses import dataclass, field

from intervalbench.study.scheduling.backlog import Backlog
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.messages import Task, Turn

CPU_PACK_BYTES = 2**29


@dataclass(eq=False)
class WorkerState:
    """What the dispatcher knows of one worker."""

    number: int
    on_card: bool
    """Whether Ray has set aside a GPU, or a share of one."""
    is_optional: bool
    """Whether it has a card that the study could do without."""
    has_started: bool = False
    has_cuda: bool = False
    """Whether torch can use its card, on which a pack's trials then train all at once."""
    room: float = CPU_PACK_BYTES
    """The bytes that its trials may take."""
    held: dict[Task, int] = field(default_factory=dict)
    """Its tasks, with the bytes that each needs."""
    due: dict[Task, None] = field(default_factory=dict)
    """Those of its trials that have passed a rung, and that no order has yet sent further."""
    turns: dict[Task, Turn] = field(default_factory=dict)
    """The order that it is carrying out."""
    search: int | None = None
    """The position of the job from which it last took a trial."""
    clock_start: float = 0.0
    """When the order's first task would have started, had it run without a break."""
    seconds: float = 0.0
    seconds_on_a_cpu: float = 0.0
    """For a card, what its ``seconds`` of work would have taken on a core."""


class Crew:
    """Hires workers while the backlog has enough for them, and tracks which has each task."""

    def __init__(self, backlog: Backlog, capacity: Capacity) -> None:
        self.workers: dict[int, WorkerState] = {}
        self.idle: dict[int, WorkerState] = {}
        self.holders: dict[Task, list[WorkerState]] = {}
        """A task has two holders while a CPU worker backs up a card, and otherwise one."""
        self.most_card_workers = capacity.card_workers
        self._backlog, self._capacity = backlog, capacity
        self._numbers = itertools.count()
        self._hired: Counter[bool] = Counter()

    def hire(self) -> WorkerState | None:
        """A new worker, if the work calls for one more."""
        required = self._capacity.cards_required
        if required and len(self.workers) >= self._capacity.workers:
            return None
        for on_card in (True, False):
            if self._hired[on_card] < self._wanted(on_card):
                worker = WorkerState(next(self._numbers), on_card, on_card and not required)
                self.workers[worker.number] = worker
                self._hired[on_card] += 1
                return worker
        return None

    def is_surplus(self, worker: WorkerState) -> bool:
        """Whether a worker with nothing to do should leave, and free its node."""
        if worker.is_optional:
            return True
        wanted = self._wanted(worker.on_card)
        # Workers that haven't started don't count, since the cluster may never have room for them.
        alike = (other for other in self.workers.values() if other.on_card == worker.on_card)
        return self._hired[worker.on_card] > wanted and sum(w.has_started for w in alike) > wanted

    def dismiss(self, worker: WorkerState) -> None:
        """Forget a worker that leaves or has died. An optional card isn't tried again."""
        del self.workers[worker.number]
        self.idle.pop(worker.number, None)
        self._hired[worker.on_card] -= 1
        self.most_card_workers -= worker.is_optional

    def hold(self, worker: WorkerState, task: Task, size: int) -> None:
        worker.held[task] = size
        self.holders.setdefault(task, []).append(worker)

    def let_go(self, worker: WorkerState, task: Task) -> None:
        del worker.held[task]
        worker.due.pop(task, None)
        self.holders[task].remove(worker)
        if not self.holders[task]:
            del self.holders[task]

    def give_back(self, worker: WorkerState, task: Task) -> None:
        """Return a task to the backlog. One that waits at a rung returns only if it passes."""
        if task in worker.held:
            self.let_go(worker, task)
            if task not in self.holders and self._backlog.is_due(task):
                self._backlog.put_back(task)

    def _wanted(self, on_card: bool) -> int:
        left, workers = self._backlog.tasks_left, self._capacity.workers
        on_cards = min(self.most_card_workers, left[True])
        if not self._capacity.cards_required:
            return on_cards if on_card else min(workers, left.total())
        # One worker is kept for the other models, so that they needn't wait for a card's node.
        on_cards = min(on_cards, workers - (left[False] > 0 and workers > 1))
        return on_cards if on_card else min(workers - on_cards, left[False])
