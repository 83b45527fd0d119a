"""Sharing a study's tasks among its workers.

A worker is sent an order, carries it out, reports, and is sent the next. Its trials stay in its
memory between orders. A trial gives the same losses wherever and however often it is started, so
one that is lost, or stuck behind other work, is simply started again on another worker.
"""

import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from intervalbench.study.backlog import Backlog
from intervalbench.study.capacity import Capacity
from intervalbench.study.fitting import Score
from intervalbench.study.messages import Order, Outcome, Report, Task, Turn
from intervalbench.study.pace import Pace
from intervalbench.study.trial import TrialRecord, timed_out

ATTEMPTS = 3
"""How often a task may lose its worker before it is blamed for that."""
SECONDS_AN_ORDER = 0.25
"""Quick turns are sent together, up to this much work, so that the messages cost little."""
ORDERS_A_SECOND = 100
"""On a large cluster, orders grow until Tune has no more than this many reports to handle."""
PATIENCE = 200
"""An order of several turns counts as hung if one step takes this many times an order's length."""
CPU_PACK, CPU_PACK_BYTES = 64, 2**29
CARD_PACK = 4096
SMALLEST_PACK_THAT_PAYS = 64
"""A card is no faster than a core for one trial, and gains by doing many in each operation."""
SECONDS_TO_JUDGE_A_CARD = 10


@dataclass(eq=False)
class _Worker:
    number: int
    on_card: bool
    has_started: bool = False
    stacks: bool = False
    """Whether it has a card that torch can use, on which a pack's trials train all at once."""
    room: float = CPU_PACK_BYTES
    held: dict[Task, int] = field(default_factory=dict)
    """Its tasks, with the bytes that each needs."""
    due: dict[Task, None] = field(default_factory=dict)
    """Those of its trials that have passed a rung, and that no order has yet sent further."""
    fresh: set[Task] = field(default_factory=set)
    """Those that it has been given since its last order."""
    turns: dict[Task, Turn] = field(default_factory=dict)
    """The order that it is carrying out."""
    search: int | None = None
    clock_start: float = 0.0
    """When the order's first task would have started, had it run without a break."""
    seconds: float = 0.0
    seconds_saved: float = 0.0
    """For a card, what its ``seconds`` of work would have taken on a core."""


class Dispatcher:
    """Decides how many workers there are and what each does next. It knows nothing of Ray.

    Parameters
    ----------
    backlog
        The work.
    capacity
        The most workers to have, of each kind.
    trial_bytes
        The memory that one trial needs, for each data set's and model's name.
    clock
        Gives the time in seconds.
    """

    def __init__(
        self,
        backlog: Backlog,
        capacity: Capacity,
        trial_bytes: Mapping[tuple[str, str], int],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._backlog, self._capacity = backlog, capacity
        self._trial_bytes, self._clock = trial_bytes, clock
        self._pace = Pace()
        self._numbers = itertools.count()
        self._workers: dict[int, _Worker] = {}
        self._idle: dict[int, _Worker] = {}
        self._hired: Counter[bool] = Counter()
        self._cards = capacity.card_workers
        self._holders: dict[Task, list[_Worker]] = defaultdict(list)
        self._attempts: Counter[Task] = Counter()
        self._largest_order: dict[Task, int] = {}
        self._failed_starts = 0

    def hire(self) -> tuple[int, bool] | None:
        """A new worker's number and whether it has a card, if the work calls for one more."""
        for on_card in (True, False):
            counts = self._capacity.cards_required
            is_full = counts and self._hired.total() >= self._capacity.workers
            if self._hired[on_card] < self._wanted(on_card) and not is_full:
                worker = _Worker(next(self._numbers), on_card)
                self._workers[worker.number] = worker
                self._hired[on_card] += 1
                return worker.number, on_card
        return None

    def reported(self, number: int, report: Report) -> None:
        """Take in a worker's results. It is then idle until `orders` has something for it."""
        worker = self._idle[number] = self._workers[number]
        if not worker.has_started:
            worker.has_started, worker.stacks, self._failed_starts = True, report.card_bytes > 0, 0
            worker.room = report.card_bytes or CPU_PACK_BYTES
        if report.out_of_memory:
            worker.room = min(worker.room, sum(worker.held.values())) / 2
            for task in report.out_of_memory:
                self._release(worker, task)
        turns, worker.turns = worker.turns, {}
        for task, outcome in report.outcomes.items():
            self._time(worker, turns[task], outcome)
            # Where two workers had a task, the first to report has taken it from the other.
            if task in worker.held:
                self._accept(worker, task, outcome)

    def lost(self, number: int) -> None:
        """Give a dead worker's tasks to others, unless one of them has been killing workers."""
        if (worker := self._workers.get(number)) is None:
            return
        self._dismiss(worker)
        tasks = [task for task in worker.turns if task in worker.held]
        if self._is_a_help(worker):
            self._cards -= 1
        elif not worker.has_started:
            self._failed_starts += 1
            if self._failed_starts >= ATTEMPTS * self._capacity.workers:
                raise RuntimeError("workers die as they start")
        elif len(worker.turns) > 1:
            # Nothing says which task was at fault, so each runs in less company until it is known.
            self._largest_order |= dict.fromkeys(tasks, len(tasks) // 2 if worker.stacks else 1)
        elif tasks:
            self._blame(worker, tasks[0])
        for task in list(worker.held):
            self._release(worker, task)

    def orders(self) -> Iterator[tuple[int, Order | None]]:
        """Orders for those idle workers that can have one. None tells a worker to leave."""
        nothing_for: set[bool] = set()
        # Workers with trials of their own come first, so that those aren't taken from them.
        for worker in sorted(self._idle.values(), key=lambda worker: not worker.due):
            if worker.due or worker.on_card not in nothing_for or self._is_a_help(worker):
                self._fill_order(worker)
            if worker.turns:
                del self._idle[worker.number]
                yield worker.number, self._order(worker)
            elif not worker.held:
                nothing_for.add(worker.on_card)
                self._cards -= self._is_a_help(worker)
                if self._is_a_help(worker) or self._is_surplus(worker):
                    self._dismiss(worker)
                    yield worker.number, None

    # How many workers

    def _wanted(self, on_card: bool) -> int:
        left, workers = self._backlog.tasks_left, self._capacity.workers
        if not self._capacity.cards_required:
            return min(self._cards, left[True]) if on_card else min(workers, left.total())
        # One worker is kept for the other models, so that they needn't wait for a card's node.
        on_cards = min(self._cards, left[True], workers - (left[False] > 0 and workers > 1))
        return on_cards if on_card else min(workers - on_cards, left[False])

    def _is_surplus(self, worker: _Worker) -> bool:
        """Workers that haven't started don't count, since the cluster may never have room."""
        if self._hired[worker.on_card] <= self._wanted(worker.on_card):
            return False
        started = sum(w.has_started for w in self._workers.values() if w.on_card == worker.on_card)
        return started > self._wanted(worker.on_card)

    def _is_a_help(self, worker: _Worker) -> bool:
        """Whether it has a card that the study could do without."""
        return worker.on_card and not self._capacity.cards_required

    def _dismiss(self, worker: _Worker) -> None:
        del self._workers[worker.number]
        self._idle.pop(worker.number, None)
        self._hired[worker.on_card] -= 1

    # What a worker does next

    @property
    def _order_seconds(self) -> float:
        return max(SECONDS_AN_ORDER, len(self._workers) / ORDERS_A_SECOND)

    def _fill_order(self, worker: _Worker) -> None:
        """Add tasks to the worker's next order, for as long as they fit."""
        seconds, most = 0.0, math.inf
        for task, is_new in self._offers(worker):
            turn = self._backlog.turn(task)
            seconds += 0 if self._is_stacked(worker, turn) else self._expected(worker, turn)
            most = min(most, self._largest_order.get(task, most))
            if worker.turns and (seconds > self._order_seconds or len(worker.turns) >= most):
                return
            if not worker.turns:
                record = self._backlog.record(task) if task in worker.held else None
                worker.clock_start = self._clock() - (record.seconds if record else 0)
            if is_new:
                self._backlog.take(task)
                worker.search = worker.search if task.trial is None else task.position
            self._hold(worker, task)
            worker.turns[task] = turn

    def _offers(self, worker: _Worker) -> Iterator[tuple[Task, bool]]:
        """Tasks in order of preference, each with whether it comes from the backlog."""
        # A pack on a card can't be joined later, and a small one is slow. So a card starts trials
        # only when it holds none.
        most = 0 if worker.stacks and worker.held else self._pack_size(worker)
        yield from ((task, False) for task in list(worker.due))
        if self._is_a_help(worker) and not self._pays(worker):
            return
        taken = {other.search for other in self._workers.values() if other is not worker}
        used = sum(worker.held.values())
        while len(worker.held) < most and (
            task := self._backlog.next_task(worker.on_card, worker.search, taken)
        ):
            if worker.held and used + self._bytes(task) > worker.room:
                break
            if self._is_too_small_a_pack(worker, task, most):
                return
            used += self._bytes(task)
            yield task, True
        if worker.turns or self._is_a_help(worker):
            return
        # Even a full worker takes a trial that others wait for, or all could wait for ever.
        if task := self._backlog.blocking_task(worker.on_card):
            yield task, True
        elif len(worker.held) < most and used < worker.room and (task := self._take_over(worker)):
            yield task, False

    def _pack_size(self, worker: _Worker) -> int:
        """The most tasks for a worker to hold. A card leaves fair shares for the others."""
        if not worker.stacks:
            return CPU_PACK
        # Where the CPU workers share this work, together they count as one more card.
        shares = max(self._cards, 1) + self._is_a_help(worker)
        return min(math.ceil(self._backlog.tasks_left[True] / shares), CARD_PACK)

    def _is_too_small_a_pack(self, worker: _Worker, task: Task, most: int) -> bool:
        if worker.held or not self._is_a_help(worker):
            return False
        size = min(most, worker.room / max(self._bytes(task), 1))
        return self._is_stacked(worker, self._backlog.turn(task)) and size < SMALLEST_PACK_THAT_PAYS

    def _pays(self, card: _Worker) -> bool:
        """Whether a card can be used, and hasn't proved slower than the core that feeds it."""
        is_slow = card.seconds >= SECONDS_TO_JUDGE_A_CARD and card.seconds_saved < card.seconds
        return card.stacks and not is_slow

    def _take_over(self, idle: _Worker) -> Task | None:
        """A task of another worker's, for one that would otherwise do nothing."""
        for other in self._workers.values():
            if self._is_a_help(other):
                # The card keeps its copy, and the first to report wins. So nobody waits for a card.
                for task in itertools.chain(other.turns, other.due):
                    if task in other.held and len(self._holders[task]) == 1:
                        return task
            elif other.due and other.on_card == idle.on_card and not other.stacks:
                wait = sum(self._expected(other, turn) for turn in other.turns.values())
                for task in other.due:
                    record = self._backlog.record(task)
                    if record and record.seconds < wait:
                        self._let_go(other, task)
                        return task
                    wait += self._expected(other, self._backlog.turn(task))
        return None

    def _order(self, worker: _Worker) -> Order:
        turns, patience = list(worker.turns.values()), math.inf
        if len(turns) > 1 and worker.stacks:
            patience = max(turn.job.entrant.timeout for turn in turns)
        elif len(turns) > 1:
            patience = PATIENCE * self._order_seconds
        # A trial that is new to this worker starts afresh, even if it still has an old copy.
        keep, worker.fresh = frozenset(worker.held.keys() - worker.fresh), set()
        return Order(turns, keep, patience)

    def _is_stacked(self, worker: _Worker, turn: Turn) -> bool:
        return worker.stacks and turn.task.trial is not None and turn.job.entrant.trains_in_packs

    def _expected(self, worker: _Worker, turn: Turn) -> float:
        return self._pace.expected_seconds(turn, worker.on_card)

    def _bytes(self, task: Task) -> int:
        job = self._backlog.jobs[task.position]
        return 0 if task.trial is None else self._trial_bytes[job.dataset, job.entrant.spec.name]

    # Who holds what

    def _hold(self, worker: _Worker, task: Task) -> None:
        worker.due.pop(task, None)
        if task not in worker.held:
            worker.held[task] = self._bytes(task)
            worker.fresh.add(task)
            self._holders[task].append(worker)

    def _let_go(self, worker: _Worker, task: Task) -> None:
        del worker.held[task]
        worker.due.pop(task, None)
        self._holders[task].remove(worker)
        if not self._holders[task]:
            del self._holders[task]

    def _release(self, worker: _Worker, task: Task) -> None:
        """Return a task to the backlog. One that waits at a rung returns only if it passes."""
        if task in worker.held:
            self._let_go(worker, task)
            if task not in self._holders and self._backlog.is_due(task):
                self._backlog.put_back(task)

    # What came of an order

    def _time(self, worker: _Worker, turn: Turn, outcome: Outcome) -> None:
        self._pace.note(turn, outcome, worker.on_card)
        if (on_a_cpu := self._pace.seconds_on_a_cpu(turn, outcome.steps)) is not None:
            worker.seconds += outcome.seconds
            worker.seconds_saved += on_a_cpu

    def _accept(self, worker: _Worker, task: Task, outcome: Outcome) -> None:
        result = outcome.result
        message = result.columns.get("message") if isinstance(result, Score) else result.message
        if message and self._is_a_help(worker):
            # The card may be at fault, so only a CPU worker's failure counts.
            self._backlog.keep_off_cards(task.position)
            self._release(worker, task)
            return
        for other in [holder for holder in self._holders[task] if holder is not worker]:
            self._let_go(other, task)
        finished, due = self._backlog.add_result(task, result, outcome.fitted)
        for each in finished:
            self._attempts.pop(each, None)
            self._largest_order.pop(each, None)
            for holder in list(self._holders.get(each, ())):
                self._let_go(holder, each)
        for each in due:
            if each in self._holders:
                self._holders[each][0].due[each] = None
            else:
                self._backlog.put_back(each)

    def _blame(self, worker: _Worker, task: Task) -> None:
        """End a task that was alone on a worker that died, if it ran too long or keeps doing so."""
        entrant, seconds = worker.turns[task].job.entrant, self._clock() - worker.clock_start
        self._attempts[task] += 1
        self._largest_order[task] = 1
        verdict: dict[str, Any] = {"seconds": seconds}
        if seconds >= entrant.timeout:
            verdict |= timed_out(entrant)
        elif self._attempts[task] >= ATTEMPTS:
            message = f"Its worker died {ATTEMPTS} times: it crashed, or ran out of memory."
            verdict |= {"status": "failed", "message": message}
        else:
            return
        if task.trial is None:
            self._accept(worker, task, Outcome(Score(verdict)))
        else:
            record = self._backlog.record(task) or TrialRecord(task.trial)
            self._accept(worker, task, Outcome(replace(record, **verdict)))
