"""Sharing a study's tasks among its workers, and dealing with what comes of them.

A worker is sent an order, carries it out, reports, and is sent the next. Its trials stay in its
memory between orders. A trial gives the same losses however often it is started, so one that is
lost, or stuck behind other work, is simply started again on another worker.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from intervalbench.fitting.trial import TrialRecord, timed_out
from intervalbench.study.scheduling.backlog import Backlog
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.crew import Crew, WorkerState
from intervalbench.study.scheduling.messages import Order, Outcome, Report, Task
from intervalbench.study.scheduling.orders import OrderWriter
from intervalbench.study.scheduling.pace import Pace
from intervalbench.study.scoring import Score

ATTEMPTS = 3
"""How often a task may lose its worker before it is blamed for that."""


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
        self._backlog, self._capacity, self._clock = backlog, capacity, clock
        self._crew, self._pace = Crew(backlog, capacity), Pace()
        self._writer = OrderWriter(backlog, self._crew, self._pace, trial_bytes, clock)
        self._attempts: Counter[Task] = Counter()
        self._failed_starts = 0

    def hire(self) -> tuple[int, bool] | None:
        """A new worker's number and whether it has a card, if the work calls for one more."""
        worker = self._crew.hire()
        return None if worker is None else (worker.number, worker.on_card)

    def orders(self) -> Iterator[tuple[int, Order | None]]:
        """Orders for those idle workers that can have one. None tells a worker to leave."""
        kinds_with_nothing: set[bool] = set()
        # Workers with trials of their own come first, so that those aren't taken from them.
        for worker in sorted(self._crew.idle.values(), key=lambda worker: not worker.due):
            if worker.on_card in kinds_with_nothing and not worker.due:
                continue
            if order := self._writer.write(worker):
                del self._crew.idle[worker.number]
                yield worker.number, order
            elif not worker.held and self._crew.is_surplus(worker):
                self._crew.dismiss(worker)
                yield worker.number, None
            elif not worker.held:
                kinds_with_nothing.add(worker.on_card)

    def reported(self, number: int, report: Report) -> None:
        """Take in a worker's results. It is then idle until `orders` has something for it."""
        worker = self._crew.idle[number] = self._crew.workers[number]
        if not worker.has_started:
            worker.has_started, self._failed_starts = True, 0
            worker.has_cuda, worker.room = report.card_bytes > 0, report.card_bytes or worker.room
        if report.out_of_memory:
            worker.room = min(worker.room, sum(worker.held.values())) / 2
            for task in report.out_of_memory:
                self._crew.give_back(worker, task)
        turns, worker.turns = worker.turns, {}
        for task, outcome in report.outcomes.items():
            self._pace.note(turns[task], outcome, worker.on_card)
            if (on_a_cpu := self._pace.seconds_on_a_cpu(turns[task], outcome.steps)) is not None:
                worker.seconds += outcome.seconds
                worker.seconds_on_a_cpu += on_a_cpu
            # Where two workers had a task, the first to report has taken it from the other.
            if task in worker.held:
                self._accept(worker, task, outcome)

    def lost(self, number: int) -> None:
        """Give a dead worker's tasks to others, unless one of them has been killing workers.

        Raises
        ------
        ChildProcessError
            If worker after worker dies before its first report.
        """
        if (worker := self._crew.workers.get(number)) is None:
            return
        self._crew.dismiss(worker)
        # An optional card may itself be at fault, so nothing is held against its tasks.
        if not worker.is_optional:
            self._find_the_fault(worker)
        for task in list(worker.held):
            self._crew.give_back(worker, task)

    def _accept(self, worker: WorkerState, task: Task, outcome: Outcome) -> None:
        result, holders = outcome.result, self._crew.holders
        message = result.columns.get("message") if isinstance(result, Score) else result.message
        if message and worker.is_optional:
            # The card may be at fault, so only a CPU worker's failure counts.
            self._backlog.keep_off_cards(task.position)
            self._crew.give_back(worker, task)
            return
        for other in [holder for holder in holders[task] if holder is not worker]:
            self._crew.let_go(other, task)
        finished, due = self._backlog.add_result(task, result, outcome.fitted)
        for each in finished:
            self._attempts.pop(each, None)
            self._writer.largest_order.pop(each, None)
            if each in holders:
                self._crew.let_go(holders[each][0], each)
        for each in due:
            if each in holders:
                holders[each][0].due[each] = None
            else:
                self._backlog.put_back(each)

    def _find_the_fault(self, dead: WorkerState) -> None:
        tasks = [task for task in dead.turns if task in dead.held]
        if not dead.has_started:
            self._failed_starts += 1
            if self._failed_starts >= ATTEMPTS * self._capacity.workers:
                raise ChildProcessError("workers die as they start")
        elif len(dead.turns) > 1:
            # Any of them may be at fault. They run alone or, since that would waste a card, in
            # ever smaller packs.
            size = len(tasks) // 2 if dead.has_cuda else 1
            self._writer.largest_order |= dict.fromkeys(tasks, size)
        elif tasks:
            self._blame(dead, tasks[0])

    def _blame(self, dead: WorkerState, task: Task) -> None:
        """End a task that was alone on a worker that died, if it ran too long or keeps doing so."""
        configured, seconds = dead.turns[task].job.configured, self._clock() - dead.clock_start
        self._attempts[task] += 1
        self._writer.largest_order[task] = 1
        verdict: dict[str, Any] = {"seconds": seconds}
        if seconds >= configured.timeout:
            verdict |= timed_out(configured)
        elif self._attempts[task] >= ATTEMPTS:
            message = f"Its worker died {ATTEMPTS} times: it crashed, or ran out of memory."
            verdict |= {"status": "failed", "message": message}
        else:
            return
        if task.trial is None:
            self._accept(dead, task, Outcome(Score(verdict)))
        else:
            record = self._backlog.record(task) or TrialRecord(task.trial)
            self._accept(dead, task, Outcome(replace(record, **verdict)))
