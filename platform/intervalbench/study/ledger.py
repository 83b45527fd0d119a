"""A run's account with its store: what is already done, and each result as it arrives."""

from collections import defaultdict
from dataclasses import fields
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from intervalbench.fitting.trial import TrialRecord
from intervalbench.store.files import Store
from intervalbench.store.results import without_repeats
from intervalbench.store.schema import BOOTSTRAP, CURVES, SCORES, SETTLED, TRIALS
from intervalbench.store.writer import Writer
from intervalbench.study.plan import Job, Plan
from intervalbench.study.progress import StudyProgress
from intervalbench.study.scoring import Score


class Ledger:
    def __init__(self, plan: Plan, store: Store, progress: StudyProgress) -> None:
        self.plan, self.writer, self.progress = plan, Writer(store), progress
        scores = without_repeats(SCORES, store.read(SCORES))
        known = scores.select(["key", "dataset", "model", "status"]).to_pandas()
        settled = known[known["status"].isin(SETTLED)]
        position = dict(zip(settled["key"], settled.index, strict=True))
        named = set(zip(settled["key"], settled["dataset"], settled["model"], strict=True))

        self.jobs_left = [job for job in plan.jobs if job.key not in position]
        # An interrupted search goes on from its trials. One that ended in failure starts afresh.
        unscored = {job.key for job in self.jobs_left if job.configured.trials} - set(known["key"])
        self._trials = _stored_trials(store, unscored)
        # Work that was done under another name is stored again under this one, not repeated.
        for job in plan.jobs:
            if (
                job.key in position
                and (job.key, job.dataset, job.configured.spec.name) not in named
            ):
                (row,) = scores.slice(position[job.key], 1).to_pylist()
                self.writer.add(SCORES, [row | plan.describe(job)])

    def trials_so_far(self, jobs: list[Job]) -> dict[str, list[TrialRecord]]:
        """The finished trials of those jobs that have any, by key."""
        begun = [job for job in jobs if job.key in self._trials]
        for job in begun:
            self.progress.set_done(job, len(self._trials[job.key]))
        return {job.key: self._trials[job.key] for job in begun}

    def add_trial(self, job: Job, columns: dict[str, Any]) -> None:
        self.writer.add(TRIALS, [job.names | columns])
        self._trials[job.key].append(_record(columns))
        self.progress.trial_ended(job)

    def add_score(self, job: Job, score: Score) -> None:
        self.writer.add(CURVES, [{"key": job.key} | row for row in score.curves])
        self.writer.add(BOOTSTRAP, [{"key": job.key} | row for row in score.bootstrap])
        self.writer.add(SCORES, [self.plan.describe(job) | {"seconds": 0.0} | score.columns])
        self._trials.pop(job.key, None)
        self.progress.job_ended(job, score.columns["status"])

    def tick(self) -> None:
        self.writer.flush_if_due()
        self.progress.tick()


def _stored_trials(store: Store, keys: set[str]) -> defaultdict[str, list[TrialRecord]]:
    wanted = pc.field("key").isin(pa.array(keys, pa.string()))
    found = defaultdict(list)
    for row in without_repeats(TRIALS, store.read(TRIALS, where=wanted)).to_pylist():
        found[row["key"]].append(_record(row))
    return found


def _record(columns: dict[str, Any]) -> TrialRecord:
    return TrialRecord(**{field.name: columns[field.name] for field in fields(TrialRecord)})
