"""The work that a run has left, and what each result adds to it or takes away."""

import heapq
from collections import Counter, deque
from collections.abc import Callable, Mapping

from intervalbench.fitting.search import Search
from intervalbench.fitting.trial import TrialRecord
from intervalbench.study.plan import Job
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.messages import JobEnded, Task, TaskRun, TrialEnded, TrialModel
from intervalbench.study.scoring import Score


class Backlog:
    """Knows which tasks are waiting for a worker, and passes results on as they become final.

    A job is opened only when a worker is ready for it, so memory follows the number of workers
    and not the size of the study.

    Parameters
    ----------
    jobs
        The jobs to do. Tasks and messages name them by position.
    stored
        The trials that an earlier run finished, by the job's key.
    capacity
        Says which jobs may or must use a GPU.
    send
        Takes each finished trial and score.
    """

    def __init__(
        self,
        jobs: list[Job],
        stored: Mapping[str, list[TrialRecord]],
        capacity: Capacity,
        send: Callable[[TrialEnded | JobEnded], object],
    ) -> None:
        self.jobs = jobs
        self.searches: dict[int, Search] = {}
        self.tasks_left: Counter[bool] = Counter()
        """How many tasks could still run at once, keyed by whether their jobs suit a GPU."""
        self._stored, self._capacity, self._send = stored, capacity, send
        self._unopened: dict[bool, deque[int]] = {False: deque(), True: deque()}
        self._trials: dict[int, list[int]] = {}
        self._fits: dict[Task, None] = {}
        self._fitted: dict[int, TrialModel] = {}
        self._off_gpus: set[int] = set()
        for position in sorted(range(len(jobs)), key=self._priority):
            job, suits_a_gpu = jobs[position], self.suits_a_gpu(position)
            self._unopened[suits_a_gpu].append(position)
            trials_left = job.configured.trials - len(stored.get(job.key, ()))
            self.tasks_left[suits_a_gpu] += max(trials_left, 1)

    def suits_a_gpu(self, position: int) -> bool:
        """Whether the job at this position is offered to GPU workers."""
        return self._capacity.suits_a_gpu(self.jobs[position].configured)

    def next_task(self, on_gpu: bool, current: int | None, taken: set[int | None]) -> Task | None:
        """The best task for a worker to take next, which stays here until `take` is called.

        A worker keeps to its ``current`` search, whose rows it has loaded. It joins one that
        another worker has ``taken`` only when no other is left.
        """
        while True:
            if fit := next((task for task in self._fits if self._allows(task, on_gpu)), None):
                return fit
            if current in self._trials and self._allows(task := self._first(current), on_gpu):
                return task
            trials = [t for t in map(self._first, self._trials) if self._allows(t, on_gpu)]
            if unattended := next((t for t in trials if t.position not in taken), None):
                return unattended
            if not self._open_next(on_gpu):
                return max(trials, key=lambda task: len(self._trials[task.position]), default=None)

    def blocking_task(self, on_gpu: bool) -> Task | None:
        """Find a trial in the backlog that the rest of its search is waiting for."""
        firsts = map(self._first, self._trials)
        return next((t for t in firsts if self._allows(t, on_gpu) and self.never_waits(t)), None)

    def never_waits(self, task: Task) -> bool:
        """Whether no unfinished trial comes before this task, so that it waits at no rung."""
        return not task.trial or self.searches[task.position].finished.issuperset(range(task.trial))

    def take(self, task: Task) -> None:
        """Give out a task that `next_task` or `blocking_task` has just named."""
        if task.trial is None:
            del self._fits[task]
            return
        heapq.heappop(waiting := self._trials[task.position])
        if not waiting:
            del self._trials[task.position]

    def put_back(self, task: Task) -> None:
        """Add a task to those that wait for a worker."""
        if task.trial is None:
            self._fits[task] = None
        else:
            heapq.heappush(self._trials.setdefault(task.position, []), task.trial)

    def keep_off_gpus(self, position: int) -> None:
        """Offer this job's tasks to optional GPU workers no more."""
        self._off_gpus.add(position)

    def is_due(self, task: Task) -> bool:
        """Whether an unfinished task can run now, and isn't paused at a rung."""
        return task.trial is None or self.searches[task.position].is_due(task.trial)

    def record(self, task: Task) -> TrialRecord | None:
        """A trial's latest report, if it has made one."""
        return None if task.trial is None else self.searches[task.position].records.get(task.trial)

    def task_run(self, task: Task) -> TaskRun:
        """The request that takes a task to its next rung, or to its end."""
        job, search = self.jobs[task.position], self.searches.get(task.position)
        if search is None:
            return TaskRun(task, job, {})
        if task.trial is not None:
            return TaskRun(task, job, search.candidates[task.trial], search.goal(task.trial))
        assert search.winner is not None
        chosen = search.candidates[search.winner.trial]
        return TaskRun(task, job, chosen, fitted=self._fitted.get(task.position))

    def add_result(
        self, task: Task, result: TrialRecord | Score, fitted: TrialModel | None = None
    ) -> tuple[list[Task], list[Task]]:
        """Record a task's result. Return the tasks that it finishes and the trials promoted."""
        position = task.position
        if isinstance(result, Score):
            self._send_score(position, result)
            return [task], []
        search = self.searches[position]
        changed = search.report(result)
        if fitted and search.winner is result:
            self._fitted[position] = fitted
        finished = [trial for trial in changed if trial in search.finished]
        promoted = [trial for trial in changed if trial not in search.finished]
        for trial in finished:
            self._send(TrialEnded(position, search.trial_columns(search.records[trial])))
        # When the last trial ends, one task remains in the count: scoring the winner.
        self.tasks_left[self.suits_a_gpu(position)] -= len(finished) - search.is_over
        self._end_if_over(position)
        return [Task(position, t) for t in finished], [Task(position, t) for t in promoted]

    def _priority(self, position: int) -> tuple[bool, int]:
        """Jobs with no search come first: they are quick, and give an early leaderboard."""
        return self.jobs[position].configured.trials > 0, position

    def _first(self, position: int) -> Task:
        return Task(position, self._trials[position][0])

    def _allows(self, task: Task, on_gpu: bool) -> bool:
        suits_a_gpu = self.suits_a_gpu(task.position)
        if self._capacity.gpus_required or not on_gpu:
            return on_gpu == (suits_a_gpu and self._capacity.gpus_required)
        # Scoring runs on a CPU, where it doesn't keep a GPU waiting.
        scores_a_pack = task.trial is None and self.jobs[task.position].configured.trains_in_packs
        return suits_a_gpu and not scores_a_pack and task.position not in self._off_gpus

    def _open_next(self, on_gpu: bool) -> bool:
        kinds = [on_gpu] if on_gpu or self._capacity.gpus_required else [False, True]
        queues = [self._unopened[kind] for kind in kinds if self._unopened[kind]]
        if not queues:
            return False
        position = min(queues, key=lambda queue: self._priority(queue[0])).popleft()
        job = self.jobs[position]
        if not job.configured.trials:
            self.put_back(Task(position, None))
            return True
        search = Search(job.configured, job.seed, self._stored.get(job.key, ()))
        self.searches[position] = search
        for trial in sorted({*range(job.configured.trials)} - search.finished):
            self.put_back(Task(position, trial))
        self._end_if_over(position)
        return True

    def _end_if_over(self, position: int) -> None:
        search = self.searches[position]
        if search.is_over and search.winner:
            self.put_back(Task(position, None))
        elif search.is_over:
            self._send_score(position, Score(search.why_no_winner()))

    def _send_score(self, position: int, score: Score) -> None:
        if search := self.searches.pop(position, None):
            score.columns |= search.score_columns(score.columns.get("seconds", 0))
        self._fitted.pop(position, None)
        self.tasks_left[self.suits_a_gpu(position)] -= 1
        self._send(JobEnded(position, score))
