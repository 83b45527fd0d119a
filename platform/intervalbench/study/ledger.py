"""A run's account with its store: what is already done, and each result as it arrives."""

from collections import defaultdict
from dataclasses import fields
from typing import Any

import pandas as pd

from intervalbench.store.files import Store
from intervalbench.store.results import load_table, without_repeats
from intervalbench.store.schema import CURVES, SCORES, SETTLED, TRIALS
from intervalbench.store.writer import Writer
from intervalbench.study.fitting import Score
from intervalbench.study.plan import Job, Plan
from intervalbench.study.progress import Progress
from intervalbench.study.trial import TrialRecord


class Ledger:
    def __init__(self, plan: Plan, store: Store, progress: Progress) -> None:
        self.plan, self.writer, self.progress = plan, Writer(store), progress
        scores = without_repeats(SCORES, store.read(SCORES))
        known = scores.select(["key", "dataset", "model", "status"]).to_pandas()
        settled = known[known["status"].isin(SETTLED)]
        position = dict(zip(settled["key"], settled.index, strict=True))
        named = set(zip(settled["key"], settled["dataset"], settled["model"], strict=True))

        self.jobs_left = [job for job in plan.jobs if job.key not in position]
        self._unscored = {job.key for job in self.jobs_left} - set(known["key"])
        # Work that was done under another name is stored again under this one, not repeated.
        for job in plan.jobs:
            if job.key in position and (job.key, job.dataset, job.entrant.spec.name) not in named:
                (row,) = scores.slice(position[job.key], 1).to_pylist()
                self.writer.add(SCORES, [row | plan.describe(job)])

    def stored_trials(self, jobs: list[Job]) -> list[list[TrialRecord]]:
        """The trials of each interrupted search. One that ended in failure starts afresh."""
        self.writer.flush()
        store, names = self.writer.store, [field.name for field in fields(TrialRecord)]
        keys = [job.key for job in jobs if job.key in self._unscored]
        found = defaultdict(list)
        trials = load_table(store, TRIALS, ["key", *names], keys)
        for row in trials.astype(object).where(pd.notna(trials), None).to_dict("records"):
            key = row.pop("key")
            found[key].append(TrialRecord(**row | {"curve": list(row["curve"])}))
        for job in jobs:
            self.progress.set_done(job, len(found[job.key]))
        return [found[job.key] for job in jobs]

    def add_trial(self, job: Job, columns: dict[str, Any]) -> None:
        self.writer.add(TRIALS, [job.names | columns])
        self.progress.trial_ended(job)

    def add_score(self, job: Job, score: Score) -> None:
        self.writer.add(CURVES, [{"key": job.key} | row for row in score.curves])
        self.writer.add(SCORES, [self.plan.describe(job) | {"seconds": 0.0} | score.columns])
        self.progress.job_ended(job, score.columns["status"])

    def tick(self) -> None:
        self.writer.flush_if_due()
        self.progress.tick()
