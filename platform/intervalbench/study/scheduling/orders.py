"""Choosing what an idle worker does next."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping

from intervalbench.study.scheduling.backlog import Backlog
from intervalbench.study.scheduling.crew import Crew, WorkerState
from intervalbench.study.scheduling.messages import Order, Task, Turn
from intervalbench.study.scheduling.pace import Pace

SECONDS_AN_ORDER = 0.25
"""Quick turns are sent together, up to this much work, so that the messages cost little."""
ORDERS_A_SECOND = 100
"""On a large cluster, orders grow until Tune has no more than this many reports to handle."""
PATIENCE = 200
"""An order of several turns counts as hung if one step takes this many times an order's length."""
CPU_PACK = 64
CARD_PACK = 4096
SMALLEST_PACK_THAT_PAYS = 64
"""A card is no faster than a core for one trial, and gains by doing many in each operation."""
SECONDS_TO_JUDGE_A_CARD = 10


class OrderWriter:
    """Fills orders: first with a worker's own trials, then from the backlog, then from others."""

    def __init__(
        self,
        backlog: Backlog,
        crew: Crew,
        pace: Pace,
        trial_bytes: Mapping[tuple[str, str], int],
        clock: Callable[[], float],
    ) -> None:
        self.largest_order: dict[Task, int] = {}
        """For tasks that may have killed a worker, the most turns that their order may have."""
        self._backlog, self._crew, self._pace = backlog, crew, pace
        self._trial_bytes, self._clock = trial_bytes, clock

    def write(self, worker: WorkerState) -> Order | None:
        """The worker's next order, whose tasks it holds from now on, or None if there is none."""
        keep, workers = frozenset(worker.held), len(self._crew.workers)
        length = max(SECONDS_AN_ORDER, (workers - len(self._crew.idle)) / ORDERS_A_SECOND)
        # When little is left, each worker takes no more than its share.
        most = math.inf if worker.has_cuda else self._backlog.tasks_left.total() / workers
        seconds = 0.0
        for task, is_from_backlog in self._offers(worker):
            turn = self._backlog.turn(task)
            seconds += 0 if _is_stacked(worker, turn) else self._expected(worker, turn)
            most = min(most, self.largest_order.get(task, most))
            if worker.turns and (seconds > length or len(worker.turns) >= most):
                break
            self._add(worker, turn, is_from_backlog)
        turns = list(worker.turns.values())
        if len(turns) < 2:
            return Order(turns, keep) if turns else None
        if worker.has_cuda:
            return Order(turns, keep, max(turn.job.configured.timeout for turn in turns))
        return Order(turns, keep, PATIENCE * length)

    def _add(self, worker: WorkerState, turn: Turn, is_from_backlog: bool) -> None:
        task = turn.task
        if not worker.turns:
            record = self._backlog.record(task) if task in worker.held else None
            worker.clock_start = self._clock() - (record.seconds if record else 0)
        if is_from_backlog:
            self._backlog.take(task)
            worker.search = worker.search if task.trial is None else task.position
        if task not in worker.held:
            self._crew.hold(worker, task, self._bytes(task))
        worker.due.pop(task, None)
        worker.turns[task] = turn

    def _offers(self, worker: WorkerState) -> Iterator[tuple[Task, bool]]:
        """Tasks in order of preference, each with whether it comes from the backlog."""
        most = self._most_to_hold(worker)
        yield from ((task, False) for task in list(worker.due))
        if worker.is_optional and not _pays(worker):
            return
        taken = {other.search for other in self._crew.workers.values() if other is not worker}
        used = sum(worker.held.values())
        while len(worker.held) < most and (
            task := self._backlog.next_task(worker.on_card, worker.search, taken)
        ):
            used += self._bytes(task)
            if (worker.held and used > worker.room) or self._is_too_small(worker, task, most):
                break
            yield task, True
        if worker.turns or worker.is_optional:
            return
        # Even a full worker takes a trial that others wait for, or all could wait for ever.
        if task := self._backlog.blocking_task(worker.on_card):
            yield task, True
        elif task := self._take_over(worker, len(worker.held) >= most or used >= worker.room):
            yield task, False

    def _most_to_hold(self, worker: WorkerState) -> int:
        if not worker.has_cuda:
            return CPU_PACK
        if worker.held:
            return 0  # New trials couldn't join its pack, and a second, small pack would be slow.
        # A card leaves fair shares for the others. The CPU workers together count as one more.
        shares = max(self._crew.most_card_workers, 1) + worker.is_optional
        return min(math.ceil(self._backlog.tasks_left[True] / shares), CARD_PACK)

    def _is_too_small(self, worker: WorkerState, first: Task, most: int) -> bool:
        """Whether a pack that starts with this task is better left to the CPU workers."""
        if worker.held or not worker.is_optional:
            return False
        size = min(most, worker.room / max(self._bytes(first), 1))
        return _is_stacked(worker, self._backlog.turn(first)) and size < SMALLEST_PACK_THAT_PAYS

    def _take_over(self, idle: WorkerState, is_full: bool) -> Task | None:
        """A task of another worker's, to start again on one that would otherwise do nothing."""
        for other in self._crew.workers.values():
            if other.is_optional:
                # The card keeps its copy, and the first to report wins. So nobody waits for a card.
                for task in itertools.chain(other.turns, other.due):
                    only_there = self._crew.holders.get(task) == [other]
                    if only_there and (not is_full or self._backlog.never_waits(task)):
                        return task
            elif other.due and other.on_card == idle.on_card and not (other.has_cuda or is_full):
                wait = sum(self._expected(other, turn) for turn in other.turns.values())
                for task in other.due:
                    record = self._backlog.record(task)
                    if record and record.seconds < wait:
                        self._crew.let_go(other, task)
                        return task
                    wait += self._expected(other, self._backlog.turn(task))
        return None

    def _expected(self, worker: WorkerState, turn: Turn) -> float:
        return self._pace.expected_seconds(turn, worker.on_card)

    def _bytes(self, task: Task) -> int:
        job = self._backlog.jobs[task.position]
        return 0 if task.trial is None else self._trial_bytes[job.dataset, job.configured.spec.name]


def _is_stacked(worker: WorkerState, turn: Turn) -> bool:
    """Whether this turn would run at the same time as the rest of its pack, and so add little."""
    return worker.has_cuda and turn.task.trial is not None and turn.job.configured.trains_in_packs


def _pays(card: WorkerState) -> bool:
    """Whether a card can be used, and hasn't proved slower than the core that feeds it."""
    is_slow = card.seconds >= SECONDS_TO_JUDGE_A_CARD and card.seconds_on_a_cpu < card.seconds
    return card.has_cuda and not is_slow
