"""How long a study would take on more workers, by replaying its recorded times."""

import heapq
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd


class Overheads(NamedTuple):
    """The time that a run spends on anything but fitting."""

    start_up: float
    """Seconds that a run spends before and after its work."""
    each_step: float
    """Seconds that a worker loses around each trial or fit."""
    shortest_step: float = 0.0
    """However quick a trial is, a busy scheduler hands them out no faster than this."""


def recorded_work(scores: pd.DataFrame, trials: pd.DataFrame) -> list[list[float]]:
    """For each score, the seconds of its trials in order, and last those of its final fit."""
    searches = trials.sort_values("trial").groupby("key")["seconds"].agg(list).to_dict()
    final = scores["seconds"] - scores["search_seconds"].fillna(0)
    once = dict(zip(scores["key"], final, strict=True))
    return [[*searches.get(key, []), seconds] for key, seconds in once.items()]


def projected_seconds(work: Sequence[Sequence[float]], workers: int, overheads: Overheads) -> float:
    """The seconds that `recorded_work` would take on this many workers.

    Any trial can run on any free worker, and a search's final fit waits for all of its trials. The
    short waits of trials at ASHA's rungs are left out.
    """
    trials_left = [len(job) - 1 for job in work]
    steps = [(at, step) for at, job in enumerate(work) for step in range(len(job) - 1 or 1)]
    # As many searches are under way at once as there are workers.
    ready = deque(sorted(steps, key=lambda each: (each[0] // workers, each[1])))
    running: list[tuple[float, int]] = []
    now = 0.0
    while ready or running:
        while ready and len(running) < workers:
            at, step = ready.popleft()
            seconds = max(work[at][step] + overheads.each_step, overheads.shortest_step)
            heapq.heappush(running, (now + seconds, at))
        now, at = heapq.heappop(running)
        trials_left[at] -= 1
        if trials_left[at] == 0:
            ready.appendleft((at, len(work[at]) - 1))
    return overheads.start_up + now


def with_speed_up(runs: pd.DataFrame) -> pd.DataFrame:
    """Add speed-up and efficiency to runs that have workers, seconds, scores and trials.

    They compare scores a second with the run on the fewest workers, which counts as fully
    efficient. That serves both strong scaling (fixed work) and weak (work grows with workers).
    """
    runs = runs.sort_values("workers", ignore_index=True)
    rate = runs["scores"] / runs["seconds"]
    speed_up = rate / rate[0] * runs["workers"][0]
    return runs.assign(
        speed_up=speed_up,
        efficiency=speed_up / runs["workers"],
        trials_per_second=runs["trials"] / runs["seconds"],
    )
