"""Measuring how a study scales on a cluster, and projecting it onto larger ones."""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from intervalbench.analysis.leaderboard.projection import (
    Overheads,
    projected_seconds,
    recorded_work,
    with_speed_up,
)
from intervalbench.errors import InputError
from intervalbench.store.results import Location, load_table
from intervalbench.store.schema import RUNS, SCORED, SCORES, TRIALS
from intervalbench.study.plan import Plan, make_plan
from intervalbench.study.run import run_plan
from intervalbench.study.spec import StudySpec
from intervalbench.study.study_file import amended, validate_study
from intervalbench.terminal import silent

PROJECTED_WORKERS = (8, 16, 32, 64, 128, 256, 512, 1024)
TASKS_A_SECOND = 2000
"""About the most trials and fits that the dispatcher can hand out, however quick they are."""


@dataclass(frozen=True)
class Timing:
    """One run of a study into an empty store."""

    cluster: str
    workers: int
    seconds: float
    working_seconds: float
    """From the start of the first fit to the end of the last."""
    work: list[list[float]]
    results: pd.DataFrame

    @property
    def busy_share(self) -> float:
        """How much of the workers' time went into trials and fits, after start-up."""
        return sum(map(sum, self.work)) / (self.workers * self.working_seconds)

    @property
    def overheads(self) -> Overheads:
        idle = max(1 - self.busy_share, 0) * self.workers * self.working_seconds
        return Overheads(self.seconds - self.working_seconds, idle / sum(map(len, self.work)))


def usual_workload(workers: int) -> StudySpec:
    """ICODEN searches, two for each of these workers."""
    dataset = {"simulate": {"scenario": "s4", "p": 20, "n": 1000}}
    return validate_study(
        {
            "datasets": [dataset | {"split": {"replicates": 2 * workers}}],
            "models": [{"model": "icoden", "search": {"trials": 16}}],
        }
    )


def time_plan(plan: Plan, workers: int, address: str | None = None) -> Timing:
    with tempfile.TemporaryDirectory() as store:
        start = time.perf_counter()
        results = run_plan(plan, store, workers, address, quiet=True)
        seconds = time.perf_counter() - start
        trials, run = load_table(store, TRIALS), load_table(store, RUNS).iloc[0]
    if run["workers"] < workers:
        raise InputError(f"The cluster has room for {run['workers']} workers, not {workers}.")
    steps = pd.concat([trials, results])
    started = steps["written"] - pd.to_timedelta(steps["seconds"], "s")
    work = recorded_work(results, trials)
    # Results arrive an order at a time, so the first task may have begun earlier than it seems.
    seen = (steps["written"].max() - started.min()).total_seconds()
    working = max(seen, sum(map(sum, work)) / workers)
    return Timing(run["cluster"], workers, seconds, working, work, results)


def measure_scaling(
    spec: StudySpec,
    folder: Path,
    workers: Sequence[int],
    sizes: Sequence[tuple[int, int]],
    address: str | None = None,
    replayed: Location | None = None,
    say: Callable[[str], object] = silent,
) -> pd.DataFrame:
    """Rows for the store's scaling table.

    ``sizes`` are the (n, p) at which to cost the study's models. Everything in the store
    ``replayed`` is projected too.
    """
    workers, plan = sorted(set(workers)), make_plan(spec, folder)
    costed = _cost_plan(spec, folder, sizes) if sizes else None
    strong, weak = [], []
    for count in workers:
        say(f"Timing the whole study on {count} worker(s).")
        strong.append(time_plan(plan, count, address))
    splits = max(len(dataset.splits) for dataset in plan.datasets.values())
    for count in workers[:-1]:
        say(f"Timing {count}/{workers[-1]} of the study on {count} worker(s).")
        share = amended(spec, replicates=math.ceil(splits * count / workers[-1]))
        weak.append(time_plan(make_plan(share, folder), count, address))

    # Only the smallest run informs the projection, so that the other measured sizes can check it.
    counts, overheads = sorted({*workers, *PROJECTED_WORKERS}), strong[0].overheads
    parts = [
        _measured("strong", strong),
        _measured("weak", [*weak, strong[-1]]),
        _projected("strong", strong[0].work, counts, overheads),
    ]
    if replayed is not None and (work := _stored_work(replayed)):
        parts.append(_projected("store", work, counts, overheads))
    if costed:
        say("Timing one fit of each model at each size.")
        parts.append(_costs(costed, time_plan(costed, workers[0], address)))
    return pd.concat(parts, ignore_index=True).assign(cluster=strong[-1].cluster)


def _row(work: list[list[float]], workers: int, seconds: float) -> dict[str, Any]:
    return {
        "workers": workers,
        "seconds": seconds,
        "scores": len(work),
        "trials": sum(map(len, work)) - len(work),
        "scheduling_seconds": seconds - sum(map(sum, work)) / workers,
    }


def _measured(kind: str, timings: list[Timing]) -> pd.DataFrame:
    rows = [_row(timing.work, timing.workers, timing.seconds) for timing in timings]
    return with_speed_up(pd.DataFrame(rows)).assign(kind=kind, projected=False)


def _projected(
    kind: str, work: list[list[float]], counts: Sequence[int], overheads: Overheads
) -> pd.DataFrame:
    rows = []
    for count in counts:
        shortest = count / TASKS_A_SECOND
        seconds = projected_seconds(work, count, overheads._replace(shortest_step=shortest))
        rows.append(_row(work, count, seconds))
    return with_speed_up(pd.DataFrame(rows)).assign(kind=kind, projected=True)


def _stored_work(store: Location) -> list[list[float]]:
    scores = load_table(store, SCORES, ["key", "seconds", "search_seconds"])
    return recorded_work(scores, load_table(store, TRIALS, ["key", "trial", "seconds"]))


def _cost_plan(spec: StudySpec, folder: Path, sizes: Sequence[tuple[int, int]]) -> Plan:
    datasets = [
        {
            "name": f"n={n} p={p}",
            "simulate": {"scenario": "s4", "n": n, "p": p, "calibrated": True},
            "split": {"replicates": 1},
        }
        for n, p in dict.fromkeys(sizes)
    ]
    models = [model.model_copy(update={"columns": None}) for model in spec.models]
    return make_plan(
        validate_study(dict(spec) | {"datasets": datasets, "models": models}), folder, 0
    )


def _costs(plan: Plan, timing: Timing) -> pd.DataFrame:
    scored = timing.results[timing.results["status"].isin(SCORED)]
    seconds = scored.groupby("dataset")["seconds"].sum()
    rows = [
        {"n": dataset.n, "p": dataset.p, "seconds": seconds.get(name)}
        for name, dataset in plan.datasets.items()
    ]
    return pd.DataFrame(rows).assign(kind="cost", projected=False, workers=1)
