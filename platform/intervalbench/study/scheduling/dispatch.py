"""Sharing a study's tasks among its workers, and dealing with their results and their deaths.

A worker gets an assignment, carries it out, reports, and gets the next. Its paused trials stay in
its memory between assignments. A trial gives the same losses however often it is started, so one
that is lost, or stuck behind other work, is simply started again on another worker.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from intervalbench.fitting.trial import TrialRecord, timed_out
from intervalbench.study.scheduling.assigner import Assigner
from intervalbench.study.scheduling.backlog import Backlog
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.messages import Assignment, Task, TaskResult, WorkerReport
from intervalbench.study.scheduling.pool import WorkerPool, WorkerState
from intervalbench.study.scheduling.task_times import TaskTimes
from intervalbench.study.scoring import Score

ATTEMPTS = 3
"""How often a task may lose its worker before it is recorded as failed."""


class Dispatcher:
    """Decides how many workers there are and what each does next. It knows nothing of Ray.

    Parameters
    ----------
    backlog
        The work to do.
    capacity
        The most workers to have, of each kind.
    trial_bytes
        The memory that one trial needs, by the names of its data set and model.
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
        self._backlog, self._clock = backlog, clock
        self._pool, self._times = WorkerPool(backlog, capacity), TaskTimes()
        self._assigner = Assigner(backlog, self._pool, self._times, trial_bytes, clock)
        self._attempts: Counter[Task] = Counter()
        self._failed_starts = 0

    def request_worker(self) -> tuple[int, bool] | None:
        """A new worker's number and whether it needs a GPU, if the work calls for one more."""
        worker = self._pool.request_worker()
        return None if worker is None else (worker.number, worker.on_gpu)

    def withdraw_requests(self) -> set[int]:
        """The numbers of the workers that haven't started and are no longer wanted."""
        return {worker.number for worker in self._pool.withdraw_requests()}

    def assignments(self) -> Iterator[tuple[int, Assignment | None]]:
        """An assignment for each idle worker that can have one. None tells a worker to leave."""
        kinds_with_no_work: set[bool] = set()
        # Workers with trials of their own come first, so that those aren't taken from them.
        for worker in sorted(self._pool.idle.values(), key=lambda worker: not worker.promoted):
            if worker.on_gpu in kinds_with_no_work and not worker.promoted:
                continue
            if assignment := self._assigner.assign(worker):
                del self._pool.idle[worker.number]
                yield worker.number, assignment
            elif not worker.held and self._pool.is_surplus(worker):
                self._pool.remove(worker)
                yield worker.number, None
            elif not worker.held:
                kinds_with_no_work.add(worker.on_gpu)

    def worker_reported(self, number: int, report: WorkerReport) -> None:
        """Take in a worker's results. It is then idle until `assignments` has something for it."""
        if (worker := self._pool.workers.get(number)) is None:
            return  # Its request was withdrawn just as it started.
        self._pool.idle[number] = worker
        if not worker.has_started:
            self._pool.mark_started(worker, report.gpu_bytes)
            self._failed_starts = 0
        if report.out_of_memory:
            worker.memory = min(worker.memory, sum(worker.held.values())) / 2
            for task in report.out_of_memory:
                self._pool.return_to_backlog(worker, task)
        runs, worker.runs = worker.runs, {}
        for task, result in report.results.items():
            self._times.add(runs[task], result, worker.on_gpu)
            if (on_a_cpu := self._times.seconds_on_a_cpu(runs[task], result.steps)) is not None:
                worker.seconds += result.seconds
                worker.seconds_on_a_cpu += on_a_cpu
            # Where two workers had a task, the first to report has taken it from the other.
            if task in worker.held:
                self._accept(worker, task, result)

    def worker_died(self, number: int) -> None:
        """Give a dead worker's tasks to others, unless one of them has been killing workers.

        Raises
        ------
        ChildProcessError
            If worker after worker dies before its first report.
        """
        if (worker := self._pool.workers.get(number)) is None:
            return
        self._pool.remove(worker)
        # An optional GPU may itself be at fault, so its death doesn't count against its tasks.
        if not worker.is_optional:
            self._look_for_the_cause(worker)
        for task in list(worker.held):
            self._pool.return_to_backlog(worker, task)

    def _accept(self, worker: WorkerState, task: Task, ended: TaskResult) -> None:
        result, holders = ended.result, self._pool.holders
        message = result.columns.get("message") if isinstance(result, Score) else result.message
        if message and worker.is_optional:
            # The GPU may be at fault, so only a failure on a CPU counts.
            self._backlog.keep_off_gpus(task.position)
            self._pool.return_to_backlog(worker, task)
            return
        for other in [holder for holder in holders[task] if holder is not worker]:
            self._pool.release(other, task)
        finished, promoted = self._backlog.add_result(task, result, ended.fitted)
        for each in finished:
            self._attempts.pop(each, None)
            self._assigner.size_limits.pop(each, None)
            if each in holders:
                self._pool.release(holders[each][0], each)
        for each in promoted:
            if each in holders:
                holders[each][0].promoted[each] = None
            else:
                self._backlog.put_back(each)

    def _look_for_the_cause(self, dead: WorkerState) -> None:
        tasks = [task for task in dead.runs if task in dead.held]
        if not dead.has_started:
            self._failed_starts += 1
            if self._failed_starts >= ATTEMPTS * (len(self._pool.workers) + 1):
                raise ChildProcessError("workers die as they start")
        elif len(dead.runs) > 1:
            # Any of the tasks may be at fault, so each now runs alone. That would waste a GPU,
            # so there they run in packs of half the size instead.
            size = len(tasks) // 2 if dead.has_cuda else 1
            self._assigner.size_limits |= dict.fromkeys(tasks, size)
        elif tasks:
            self._blame(dead, tasks[0])

    def _blame(self, dead: WorkerState, task: Task) -> None:
        """End a task that was alone on a dead worker, if it timed out or keeps killing workers."""
        configured, seconds = dead.runs[task].job.configured, self._clock() - dead.clock_start
        self._attempts[task] += 1
        self._assigner.size_limits[task] = 1
        columns: dict[str, Any] = {"seconds": seconds}
        if seconds >= configured.timeout:
            columns |= timed_out(configured)
        elif self._attempts[task] >= ATTEMPTS:
            message = f"Its worker died {ATTEMPTS} times: it crashed, or ran out of memory."
            columns |= {"status": "failed", "message": message}
        else:
            return
        if task.trial is None:
            self._accept(dead, task, TaskResult(Score(columns)))
        else:
            record = self._backlog.record(task) or TrialRecord(task.trial)
            self._accept(dead, task, TaskResult(replace(record, **columns)))
