"""Sharing a Tuner's workers among its searches."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from intervalbench.study.fitting import Score
from intervalbench.study.plan import Job
from intervalbench.study.search import Search
from intervalbench.study.trial import TrialRecord
from intervalbench.study.worker import Scored, Tried, after_lost_worker


@dataclass(frozen=True)
class Step:
    """A trial of the search at this position or, where ``trial`` is None, its final fit."""

    position: int
    trial: int | None
    params: dict[str, Any] = field(compare=False, repr=False)


class Dispatcher:
    """ASHA depends on the order of results, so ``trials_at_once = 1`` makes searches repeatable."""

    def __init__(
        self,
        jobs: list[Job],
        stored: list[list[TrialRecord]],
        workers: int,
        trials_at_once: int,
        send: Callable[[Tried | Scored], object],
    ) -> None:
        self.searches = {
            position: Search(job.entrant, job.seed, trials)
            for position, (job, trials) in enumerate(zip(jobs, stored, strict=True))
        }
        """Those that have no score yet."""
        self.cancelled = False
        self._jobs, self._workers, self._send = jobs, workers, send
        self._trials_at_once = trials_at_once
        self._running: Counter[int] = Counter()
        self._attempts: Counter[Step] = Counter()
        self._started_at: dict[Step, float] = {}
        for position in list(self.searches):
            self._end_if_hopeless(position)

    def __getstate__(self) -> None:
        """Tune pickles its callbacks for a restore that we never ask for."""

    @property
    def is_over(self) -> bool:
        return self.cancelled or not self.searches

    def next_step(self) -> Step | None:
        ready = (position for position in self.searches if self._is_ready(position))
        if len(self.searches) > 2 * self._workers:
            position = next(ready, None)
        else:
            # Near the end, the longest search goes first, so that all of them finish together.
            position = max(ready, key=lambda at: len(self.searches[at].waiting), default=None)
        if position is None:
            return None
        search = self.searches[position]
        self._running[position] += 1
        if search.waiting:
            trial = search.waiting.popleft()
            return Step(position, trial, search.candidates[trial])
        winner = search.winner()
        assert winner is not None
        return Step(position, None, search.candidates[winner.trial])

    def started(self, step: Step) -> None:
        self._started_at[step] = time.monotonic()

    def ended(self, step: Step, outcome: TrialRecord | Score) -> None:
        self._running[step.position] -= 1
        self._started_at.pop(step, None)
        if isinstance(outcome, Score):
            self._send_score(step.position, outcome)
            return
        search = self.searches[step.position]
        search.finish(outcome)
        self._send(Tried(step.position, search.trial_columns(outcome)))
        self._end_if_hopeless(step.position)

    def lost_worker(self, step: Step) -> None:
        now = time.monotonic()
        self._attempts[step] += 1
        verdict = after_lost_worker(
            self._jobs[step.position], now - self._started_at.pop(step, now), self._attempts[step]
        )
        if verdict:
            self.ended(
                step, Score(verdict) if step.trial is None else TrialRecord(step.trial, **verdict)
            )
            return
        self._running[step.position] -= 1
        if step.trial is not None:
            self.searches[step.position].waiting.appendleft(step.trial)

    def _is_ready(self, position: int) -> bool:
        room = self._trials_at_once if self.searches[position].waiting else 1
        return self._running[position] < room

    def _end_if_hopeless(self, position: int) -> None:
        search = self.searches[position]
        if search.is_over and search.winner() is None:
            self._send_score(position, Score(search.why_no_winner()))

    def _send_score(self, position: int, score: Score) -> None:
        score.columns |= self.searches.pop(position).score_columns(score.columns.get("seconds", 0))
        score.columns["overlapped"] = self._trials_at_once > 1
        self._send(Scored(position, score))
