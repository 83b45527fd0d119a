"""The work that a run has left, and what each result adds to it or takes away."""

import heapq
from collections import Counter, deque
from collections.abc import Callable, Mapping

from intervalbench.fitting.search import Search
from intervalbench.fitting.trial import TrialRecord
from intervalbench.study.plan import Job
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.messages import Fitted, Scored, Task, Tried, Turn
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
        Says which jobs may or must use a card.
    send
        Takes each finished trial and score.
    """

    def __init__(
        self,
        jobs: list[Job],
        stored: Mapping[str, list[TrialRecord]],
        capacity: Capacity,
        send: Callable[[Tried | Scored], object],
    ) -> None:
        self.jobs = jobs
        self.searches: dict[int, Search] = {}
        self.tasks_left: Counter[bool] = Counter()
        """How many tasks could ever run at once, for the jobs that suit a card and for the rest."""
        self._stored, self._capacity, self._send = stored, capacity, send
        self._unopened: dict[bool, deque[int]] = {False: deque(), True: deque()}
        self._trials: dict[int, list[int]] = {}
        self._fits: dict[Task, None] = {}
        self._fitted: dict[int, Fitted] = {}
        self._off_cards: set[int] = set()
        for position in sorted(range(len(jobs)), key=self._urgency):
            job, suits_a_card = jobs[position], self.suits_a_card(position)
            self._unopened[suits_a_card].append(position)
            trials_left = job.configured.trials - len(stored.get(job.key, ()))
            self.tasks_left[suits_a_card] += max(trials_left, 1)

    def suits_a_card(self, position: int) -> bool:
        return self._capacity.suits_a_card(self.jobs[position].configured)

    def next_task(self, on_card: bool, current: int | None, taken: set[int | None]) -> Task | None:
        """The best task for a worker to take next, which stays here until `take` is called.

        A worker keeps to its ``current`` search, whose rows it has loaded. It joins one that
        another worker has ``taken`` only when no other is left.
        """
        while True:
            if fit := next((task for task in self._fits if self._allows(task, on_card)), None):
                return fit
            if current in self._trials and self._allows(task := self._first(current), on_card):
                return task
            trials = [t for t in map(self._first, self._trials) if self._allows(t, on_card)]
            if task_left_behind := next((t for t in trials if t.position not in taken), None):
                return task_left_behind
            if not self._open_next(on_card):
                return max(trials, key=lambda task: len(self._trials[task.position]), default=None)

    def blocking_task(self, on_card: bool) -> Task | None:
        """A waiting trial that holds up the rest of its search."""
        firsts = map(self._first, self._trials)
        return next((t for t in firsts if self._allows(t, on_card) and self.never_waits(t)), None)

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
        """Let a task wait for a worker."""
        if task.trial is None:
            self._fits[task] = None
        else:
            heapq.heappush(self._trials.setdefault(task.position, []), task.trial)

    def keep_off_cards(self, position: int) -> None:
        self._off_cards.add(position)

    def is_due(self, task: Task) -> bool:
        """Whether an unfinished task needs a worker's time."""
        return task.trial is None or self.searches[task.position].is_due(task.trial)

    def record(self, task: Task) -> TrialRecord | None:
        """A trial's latest report, if it has made one."""
        return None if task.trial is None else self.searches[task.position].records.get(task.trial)

    def turn(self, task: Task) -> Turn:
        """What a worker needs in order to take a task as far as it may go."""
        job, search = self.jobs[task.position], self.searches.get(task.position)
        if search is None:
            return Turn(task, job, {})
        if task.trial is not None:
            return Turn(task, job, search.candidates[task.trial], search.goal(task.trial))
        assert search.winner is not None
        chosen = search.candidates[search.winner.trial]
        return Turn(task, job, chosen, fitted=self._fitted.get(task.position))

    def add_result(
        self, task: Task, result: TrialRecord | Score, fitted: Fitted | None = None
    ) -> tuple[list[Task], list[Task]]:
        """Take in a turn's result, and return the tasks that it finishes and that it makes due."""
        position = task.position
        if isinstance(result, Score):
            self._send_score(position, result)
            return [task], []
        search = self.searches[position]
        changed = search.report(result)
        if fitted and search.winner is result:
            self._fitted[position] = fitted
        finished = [trial for trial in changed if trial in search.finished]
        due = [trial for trial in changed if trial not in search.finished]
        for trial in finished:
            self._send(Tried(position, search.trial_columns(search.records[trial])))
        # The last trial's place in the count passes to the winner's scoring.
        self.tasks_left[self.suits_a_card(position)] -= len(finished) - search.is_over
        self._end_if_over(position)
        return [Task(position, t) for t in finished], [Task(position, t) for t in due]

    def _urgency(self, position: int) -> tuple[bool, int]:
        """Plain fits come first: they are quick, and give an early leaderboard."""
        return self.jobs[position].configured.trials > 0, position

    def _first(self, position: int) -> Task:
        return Task(position, self._trials[position][0])

    def _allows(self, task: Task, on_card: bool) -> bool:
        suits_a_card = self.suits_a_card(task.position)
        if self._capacity.cards_required or not on_card:
            return on_card == (suits_a_card and self._capacity.cards_required)
        # Scoring runs on a CPU, where it doesn't keep a card waiting.
        scores_a_pack = task.trial is None and self.jobs[task.position].configured.trains_in_packs
        return suits_a_card and not scores_a_pack and task.position not in self._off_cards

    def _open_next(self, on_card: bool) -> bool:
        kinds = [on_card] if on_card or self._capacity.cards_required else [False, True]
        queues = [self._unopened[kind] for kind in kinds if self._unopened[kind]]
        if not queues:
            return False
        position = min(queues, key=lambda queue: self._urgency(queue[0])).popleft()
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
        self.tasks_left[self.suits_a_card(position)] -= 1
        self._send(Scored(position, score))
