"""What a run finds already done in its store, and the writing of each new result."""

from collections import defaultdict
from dataclasses import fields
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intervalbench.fitting.trial import TrialRecord
from intervalbench.store.files import Store
from intervalbench.store.results import has_key, is_final, without_repeats
from intervalbench.store.schema import (
    BOOTSTRAP,
    CURVES,
    FAILED,
    LANDMARKS,
    SCORE_DETAILS,
    SCORES,
    TABLES,
    TRIALS,
)
from intervalbench.store.writer import Writer
from intervalbench.study.plan import Job, Plan
from intervalbench.study.progress import StudyProgress
from intervalbench.study.scoring import Score

NOT_PROVISIONAL = pc.field("provisional").is_null() | ~pc.field("provisional")


class Ledger:
    """Works out which of a plan's jobs are left, and stores their trials and scores.

    A failed trial changes what ASHA decides about the trials after it. Those are stored as
    ``provisional``, as is the failed trial itself, and a later run keeps only the others. The
    curves and draws of the score that such a search leads to are provisional too.
    """

    def __init__(self, plan: Plan, store: Store, progress: StudyProgress) -> None:
        self.plan, self.writer, self.progress = plan, Writer(store), progress
        for path in _set_aside_damaged(store):
            progress.say(f"Set aside the damaged file {path}. Scores that need it will be redone.")
        finished = finished_scores(store)
        keys = set(finished["key"].to_pylist())
        self.jobs_left = [job for job in plan.jobs if job.key not in keys]
        searches = [job for job in self.jobs_left if job.configured.trials]
        stored = _final_trials(store, {job.key for job in searches})
        # Two jobs have one key if the study lists the same thing under two names.
        self._trials = {_names(job): list(stored[job.key]) for job in searches}
        self._store_under_new_names(finished)

    def trials_so_far(self, jobs: list[Job]) -> dict[str, list[TrialRecord]]:
        """The finished trials of those jobs that have any, by key."""
        begun = {job.key: found for job in jobs if (found := self._trials.get(_names(job)))}
        for job in (job for job in jobs if job.key in begun):
            self._trials[_names(job)] = list(begun[job.key])
            self.progress.set_done(job, len(begun[job.key]))
        return begun

    def add_trial(self, job: Job, columns: dict[str, Any]) -> None:
        """Store a trial that has ended."""
        record, trials = _record(columns), self._trials[_names(job)]
        trials.append(record)
        provisional = any(each.status in FAILED and each.trial <= record.trial for each in trials)
        self.writer.add(TRIALS, [job.names | columns | {"provisional": provisional}])
        self.progress.trial_ended(job)

    def add_score(self, job: Job, score: Score) -> None:
        """Store a job's score, or the reason that it has none."""
        row = self.plan.describe(job) | {"seconds": 0.0} | score.columns
        row |= {"has_curves": bool(score.curves), "has_bootstrap": bool(score.bootstrap)}
        row["has_landmarks"] = bool(score.landmarks)
        if (trials := self._trials.pop(_names(job), None)) is not None:
            row |= _failures(trials, score.columns.get("message"))
        attempt = {"key": job.key, "provisional": bool(row.get("failed_trials"))}
        self.writer.add(CURVES, [attempt | each for each in score.curves])
        self.writer.add(BOOTSTRAP, [attempt | each for each in score.bootstrap])
        self.writer.add(LANDMARKS, [attempt | each for each in score.landmarks])
        self.writer.add(SCORES, [row])
        self.progress.job_ended(job, row["status"] in FAILED or bool(attempt["provisional"]))

    def tick(self) -> None:
        """Write any rows that are due, and update the progress display."""
        self.writer.flush_if_due()
        self.progress.tick()

    def _store_under_new_names(self, finished: pa.Table) -> None:
        """Copy each score that was computed under other names, so that renaming repeats no fit."""
        names = list(zip(*(finished[name].to_pylist() for name in SCORES.identity), strict=True))
        position, named = {key: at for at, (key, *_) in enumerate(names)}, set(names)
        for job in self.plan.jobs:
            if job.key in position and _names(job) not in named:
                (row,) = finished.slice(position[job.key], 1).to_pylist()
                self.writer.add(SCORES, [row | self.plan.describe(job)])


def finished_scores(store: Store) -> pa.Table:
    """The scores that need no more work: nothing failed, and their curves and draws are there."""
    scores = without_repeats(SCORES, store.read(SCORES))
    found = scores.select(["key", "status", "failed_trials"]).to_pandas()
    finished = is_final(found)
    for table in SCORE_DETAILS:
        expected = pd.Series(scores[f"has_{table.name}"].fill_null(False).to_numpy())
        if expected.any():
            final = store.read(table, ["key", "provisional"], NOT_PROVISIONAL)
            finished &= ~expected | found["key"].isin(final["key"].unique().to_pandas())
    return scores.filter(finished.to_numpy(bool))


def _set_aside_damaged(store: Store) -> list[str]:
    for table in TABLES:
        # Damage shows only in the columns that are read, so this reads all and keeps no row.
        store.read(table, where=pc.scalar(False))
    return store.set_aside_damaged()


def _final_trials(store: Store, keys: set[str]) -> defaultdict[str, list[TrialRecord]]:
    wanted = has_key(keys) & NOT_PROVISIONAL
    found = defaultdict(list)
    for row in without_repeats(TRIALS, store.read(TRIALS, where=wanted)).to_pylist():
        if row["status"] not in FAILED:
            found[row["key"]].append(_record(row))
    return found


def _failures(trials: list[TrialRecord], message: str | None) -> dict[str, Any]:
    """The columns of a score that say whether any of its search's trials failed, and why."""
    failed = sorted((each for each in trials if each.status in FAILED), key=lambda each: each.trial)
    if failed and not message:
        count = f"{len(failed)} of {len(trials)} trials"
        message = f"{count} failed or timed out. The first: {failed[0].message}"
    return {"failed_trials": len(failed), "message": message}


def _names(job: Job) -> tuple[str, ...]:
    return tuple(job.names[name] for name in SCORES.identity)


def _record(columns: dict[str, Any]) -> TrialRecord:
    return TrialRecord(**{field.name: columns[field.name] for field in fields(TrialRecord)})
