"""How far a running study has got, and how long the rest will take."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from intervalbench.study.estimate import rough_seconds
from intervalbench.study.plan import Job, Plan
from intervalbench.terminal import Show, note, progress_display, silent


class StudyProgress:
    """Counts a run's finished work, and shows it unless the run is quiet.

    Jobs are weighted by their likely cost, since a search can outlast a thousand Cox fits.
    """

    def __init__(self, plan: Plan, quiet: bool = False) -> None:
        self._plan, self._quiet = plan, quiet
        self._show: Show = silent
        self._trials_done: Counter[str] = Counter()
        self._jobs = self._scored = self._failed = self._trials = 0
        self._total = self._done = 0.0
        self._unpaced = 0.0
        self._paced_from: float | None = None
        self._started_at = time.monotonic()

    def say(self, message: str) -> None:
        """Print a note, unless the run is quiet."""
        if not self._quiet:
            note(message)

    @contextmanager
    def showing(self, jobs: list[Job]) -> Iterator[None]:
        """Show progress on these jobs during the block, and a summary after it."""
        self._jobs, self._total = len(jobs), sum(map(self._cost, jobs))
        self._started_at = time.monotonic()
        with nullcontext(silent) if self._quiet else progress_display() as self._show:
            yield
        self.say(self._summary())

    def set_done(self, job: Job, trials: int) -> None:
        """Count trials that an earlier run finished. They say nothing of this run's pace."""
        cost = self._step_cost(job) * (trials - self._trials_done[job.key])
        self._trials_done[job.key] = trials
        self._done += cost
        self._unpaced += cost

    def trial_ended(self, job: Job) -> None:
        """Count one more trial of a job's search."""
        self._trials += 1
        self._trials_done[job.key] += 1
        self._done += self._step_cost(job)

    def job_ended(self, job: Job, failed: bool) -> None:
        """Count a job that has ended, and whether it or any of its trials failed."""
        self._scored += 1
        self._failed += failed
        self._done += self._cost(job) - self._step_cost(job) * self._trials_done.pop(job.key, 0)

    def tick(self) -> None:
        """Update the display."""
        if self._paced_from is None and (self._trials or self._scored):
            # The first result includes starting Ray's workers, which won't happen again.
            self._paced_from, self._unpaced = time.monotonic(), self._done
        self._show(self._summary(), self._done, self._total)

    def _summary(self) -> str:
        elapsed = time.monotonic() - self._started_at
        parts = [f"{self._scored}/{self._jobs} scores"]
        parts += [f"{self._trials} trials"] if self._trials else []
        parts += [f"{self._failed} failed"] if self._failed else []
        parts.append(f"{clock(elapsed)} elapsed")
        if self._paced_from and self._done > self._unpaced and self._scored < self._jobs:
            pace = (time.monotonic() - self._paced_from) / (self._done - self._unpaced)
            parts.append(f"about {clock(max(self._total - self._done, 0) * pace)} left")
        return ", ".join(parts)

    def _cost(self, job: Job) -> float:
        return rough_seconds(job.configured, self._plan.datasets[job.dataset])

    def _step_cost(self, job: Job) -> float:
        return self._cost(job) / (job.configured.trials + 1)


def clock(seconds: float) -> str:
    """A duration as hours, minutes and seconds, such as 1:05:09."""
    return str(timedelta(seconds=round(seconds)))


def last_report(log: str) -> str:
    """The latest line of progress in a run's log, if there is one."""
    return ["", *re.findall(r"^\d+/\d+ scores, .*$", log, re.MULTILINE)][-1]
