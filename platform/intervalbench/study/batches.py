"""Cutting a study's jobs into the batches that become Ray tasks."""

import math
from dataclasses import dataclass

from intervalbench.study.plan import Job

TRIALS_A_TUNER = 1000
TUNER_SECONDS_A_TRIAL = 1 / 60
WORKERS_A_TUNER = 16
"""At that pace, one Tuner keeps this many workers busy on trials of a second."""
MOST_FITS_A_TASK = 32


@dataclass(frozen=True)
class Capacity:
    workers: int
    gpus_per_trial: float = 0.0
    gpu_workers: int = 0
    """How many of the workers can have a share of a GPU at once."""


@dataclass(frozen=True)
class Batch:
    """Plain fits for one worker, or searches for one Tuner and its workers."""

    jobs: list[Job]
    workers: int = 1
    gpus_per_trial: float = 0.0

    @property
    def is_search(self) -> bool:
        return self.jobs[0].entrant.trials > 0


def trials_at_once(planned_searches: int, workers: int) -> int:
    """Decided from the whole plan, never from the work left, so that resuming changes nothing."""
    return math.ceil(workers / max(planned_searches, 1))


def make_batches(jobs: list[Job], capacity: Capacity, at_once: int) -> list[Batch]:
    """Plain fits come first: they are quick, and give an early leaderboard."""
    fits: list[Batch] = []
    searches: list[Batch] = []
    for on_gpu in (True, False):
        here = [j for j in jobs if (j.entrant.uses_gpu and capacity.gpu_workers > 0) == on_gpu]
        workers = capacity.gpu_workers if on_gpu else capacity.workers
        gpus = capacity.gpus_per_trial if on_gpu else 0.0
        if plain := [job for job in here if not job.entrant.trials]:
            size = min(math.ceil(len(plain) / (16 * workers)), MOST_FITS_A_TASK)
            fits += [Batch(plain[at : at + size], 1, gpus) for at in range(0, len(plain), size)]
        if searched := [job for job in here if job.entrant.trials]:
            searches += _tuner_batches(searched, min(workers, at_once * len(searched)), gpus)
    return fits + searches


def _tuner_batches(jobs: list[Job], workers: int, gpus: float) -> list[Batch]:
    """Rounds of Tuners that run side by side, each with a like share of the work."""
    tuners = min(math.ceil(workers / WORKERS_A_TUNER), len(jobs))
    trials = sum(job.entrant.trials for job in jobs)
    # Starting a Tuner costs seconds, so each of its workers should get two searches or more.
    rounds = max(min(round(trials / (tuners * TRIALS_A_TUNER)), len(jobs) // (2 * workers)), 1)
    return [
        Batch(share[tuner::tuners], len(range(tuner, workers, tuners)), gpus)
        for at in range(rounds)
        for share in [jobs[at * len(jobs) // rounds : (at + 1) * len(jobs) // rounds]]
        for tuner in range(tuners)
    ]
