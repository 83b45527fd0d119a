"""Choosing what an idle worker does next."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping

from intervalbench.study.scheduling.backlog import Backlog
from intervalbench.study.scheduling.messages import Assignment, Task, TaskRun
from intervalbench.study.scheduling.pool import WorkerPool, WorkerState
from intervalbench.study.scheduling.task_times import TaskTimes

ASSIGNMENT_SECONDS = 0.25
"""Quick tasks are sent together, up to this much work, so that the messages cost little."""
REPORTS_A_SECOND = 100
"""On a large cluster, assignments grow until Tune has no more than this many reports to handle."""
HUNG_STEP_FACTOR = 200
"""An assignment of several tasks counts as hung if a step takes this many times its length."""
MOST_TRIALS_ON_A_CPU = 64
MOST_TRIALS_ON_A_GPU = 4096
FEWEST_TRIALS_ON_A_GPU = 64
"""A GPU is no faster than a core for one trial. It gains by training many in each operation."""
SECONDS_TO_JUDGE_A_GPU = 10
"""After this much work, an optional GPU that has been slower than one core gets no more."""


class Assigner:
    """Fills assignments: with the worker's own trials, then the backlog's, then other workers'."""

    def __init__(
        self,
        backlog: Backlog,
        pool: WorkerPool,
        times: TaskTimes,
        trial_bytes: Mapping[tuple[str, str], int],
        clock: Callable[[], float],
    ) -> None:
        self.size_limits: dict[Task, int] = {}
        """For each task that may have killed a worker, the most tasks in its next assignments."""
        self._backlog, self._pool, self._times = backlog, pool, times
        self._trial_bytes, self._clock = trial_bytes, clock

    def assign(self, worker: WorkerState) -> Assignment | None:
        """The worker's next assignment, whose tasks it now holds, or None if it has nothing."""
        keep, workers = frozenset(worker.held), self._pool.size(False) + self._pool.size(True)
        length = max(ASSIGNMENT_SECONDS, (workers - len(self._pool.idle)) / REPORTS_A_SECOND)
        # When little is left, each worker takes no more than its share.
        most = math.inf if worker.has_cuda else self._backlog.tasks_left.total() / workers
        seconds = 0.0
        for task, is_from_backlog in self._candidates(worker):
            run = self._backlog.task_run(task)
            seconds += 0 if _trains_with_its_pack(worker, run) else self._expected(worker, run)
            most = min(most, self.size_limits.get(task, most))
            if worker.runs and (seconds > length or len(worker.runs) >= most):
                break
            self._add(worker, run, is_from_backlog)
        runs = list(worker.runs.values())
        if len(runs) < 2:
            return Assignment(runs, keep) if runs else None
        if worker.has_cuda:
            return Assignment(runs, keep, max(run.job.configured.timeout for run in runs))
        return Assignment(runs, keep, HUNG_STEP_FACTOR * length)

    def _add(self, worker: WorkerState, run: TaskRun, is_from_backlog: bool) -> None:
        task = run.task
        if not worker.runs:
            record = self._backlog.record(task) if task in worker.held else None
            worker.clock_start = self._clock() - (record.seconds if record else 0)
        if is_from_backlog:
            self._backlog.take(task)
            worker.search = worker.search if task.trial is None else task.position
        if task not in worker.held:
            self._pool.hold(worker, task, self._bytes(task))
        worker.promoted.pop(task, None)
        worker.runs[task] = run

    def _candidates(self, worker: WorkerState) -> Iterator[tuple[Task, bool]]:
        """Tasks in order of preference, each with whether it comes from the backlog."""
        most = self._most_to_hold(worker)
        yield from ((task, False) for task in list(worker.promoted))
        if worker.is_optional and not _is_worth_using(worker):
            return
        taken = {other.search for other in self._pool.workers.values() if other is not worker}
        used = sum(worker.held.values())
        while len(worker.held) < most and (
            task := self._backlog.next_task(worker.on_gpu, worker.search, taken)
        ):
            used += self._bytes(task)
            if (worker.held and used > worker.memory) or self._is_too_small(worker, task, most):
                break
            yield task, True
        if worker.runs or worker.is_optional:
            return
        # Even a full worker takes a trial that others wait for. Otherwise all could wait for ever.
        if task := self._backlog.blocking_task(worker.on_gpu):
            yield task, True
        elif task := self._take_over(worker, len(worker.held) >= most or used >= worker.memory):
            yield task, False

    def _most_to_hold(self, worker: WorkerState) -> int:
        if not worker.has_cuda:
            return MOST_TRIALS_ON_A_CPU
        if worker.held:
            return 0  # New trials couldn't join its pack, and a second, small pack would be slow.
        # A GPU leaves fair shares for the others. The CPU workers together count as one more.
        shares = self._pool.size(True) + worker.is_optional
        return min(math.ceil(self._backlog.tasks_left[True] / shares), MOST_TRIALS_ON_A_GPU)

    def _is_too_small(self, worker: WorkerState, first: Task, most: int) -> bool:
        """Whether a GPU pack that starts with this task is better left to the CPU workers."""
        if worker.held or not worker.is_optional:
            return False
        size = min(most, worker.memory / max(self._bytes(first), 1))
        in_a_pack = _trains_with_its_pack(worker, self._backlog.task_run(first))
        return in_a_pack and size < FEWEST_TRIALS_ON_A_GPU

    def _take_over(self, idle: WorkerState, is_full: bool) -> Task | None:
        """Find another worker's task to start again on one that would otherwise do nothing."""
        for other in self._pool.workers.values():
            if other.is_optional:
                # The GPU keeps its copy and the first to report wins, so nobody waits for a GPU.
                for task in itertools.chain(other.runs, other.promoted):
                    only_there = self._pool.holders.get(task) == [other]
                    if only_there and (not is_full or self._backlog.never_waits(task)):
                        return task
            elif other.promoted and other.on_gpu == idle.on_gpu and not (other.has_cuda or is_full):
                # A trial moves if repeating its steps is quicker than waiting where it is.
                wait = sum(self._expected(other, run) for run in other.runs.values())
                for task in other.promoted:
                    record = self._backlog.record(task)
                    if record and record.seconds < wait:
                        self._pool.release(other, task)
                        return task
                    wait += self._expected(other, self._backlog.task_run(task))
        return None

    def _expected(self, worker: WorkerState, run: TaskRun) -> float:
        return self._times.expected_seconds(run, worker.on_gpu)

    def _bytes(self, task: Task) -> int:
        job = self._backlog.jobs[task.position]
        return 0 if task.trial is None else self._trial_bytes[job.dataset, job.configured.spec.name]


def _trains_with_its_pack(worker: WorkerState, run: TaskRun) -> bool:
    """Whether this trial would train at the same time as the rest of its pack, adding no time."""
    return worker.has_cuda and run.task.trial is not None and run.job.configured.trains_in_packs


def _is_worth_using(worker: WorkerState) -> bool:
    """Whether torch can use a worker's GPU, and that hasn't proved slower than one core."""
    is_slow = worker.seconds >= SECONDS_TO_JUDGE_A_GPU and worker.seconds_on_a_cpu < worker.seconds
    return worker.has_cuda and not is_slow
