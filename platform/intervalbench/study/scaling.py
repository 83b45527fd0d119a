"""Measuring how a study scales on a cluster, and projecting it onto larger ones."""

import itertools
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.leaderboard.projection import (
    Overheads,
    projected_seconds,
    recorded_work,
    with_speed_up,
)
from intervalbench.errors import InputError
from intervalbench.store.files import Store
from intervalbench.store.results import Location, load_table
from intervalbench.store.schema import RUNS, SCALING, SCORED, SCORES, TRIALS
from intervalbench.store.writer import Writer
from intervalbench.study.plan import Plan, make_plan
from intervalbench.study.ray import cluster
from intervalbench.study.ray.janitor import temporary_folder
from intervalbench.study.run import run_plan
from intervalbench.study.scheduling.capacity import MOST_WORKERS, check_workers
from intervalbench.study.spec import StudySpec
from intervalbench.study.study_file import amended, load_study, validate_study
from intervalbench.terminal import note, silent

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
    """The time from the start of the first fit to the end of the last."""
    work: list[list[float]]
    """For each job, the seconds of each of its tasks."""
    results: pd.DataFrame

    @property
    def busy_share(self) -> float:
        """How much of the workers' time went into trials and fits, after start-up."""
        return sum(map(sum, self.work)) / (self.workers * self.working_seconds)

    @property
    def overheads(self) -> Overheads:
        """The time spent on starting up, and the workers' idle time for each task."""
        idle = max(1 - self.busy_share, 0) * self.workers * self.working_seconds
        return Overheads(self.seconds - self.working_seconds, idle / sum(map(len, self.work)))


def default_study(workers: int) -> StudySpec:
    """The study that is timed by default: two ICODEN searches for each worker."""
    dataset = {"simulate": {"scenario": "s4", "p": 20, "n": 1000}}
    return validate_study(
        {
            "datasets": [dataset | {"split": {"replicates": 2 * workers}}],
            "models": [{"model": "icoden", "search": {"trials": 16}}],
        }
    )


def time_plan(plan: Plan, workers: int, address: str | None = None) -> Timing:
    """Run a plan into a scratch store on this many workers, and time it."""
    if cluster.cluster_address(address):
        from intervalbench.study.ray.nodes import grow_to

        # The time that new nodes take to start isn't the study's.
        with cluster.connected(address):
            grow_to(workers)
    with temporary_folder() as store:
        start = time.perf_counter()
        results = run_plan(plan, store, workers, address, quiet=True)
        seconds = time.perf_counter() - start
        trials, run = load_table(store, TRIALS), load_table(store, RUNS).iloc[0]
    if run["workers"] < workers:
        raise InputError(f"The cluster has room for {run['workers']} workers, not {workers}.")
    steps = pd.concat([trials, results])
    started = steps["written"] - pd.to_timedelta(steps["seconds"], "s")
    work = recorded_work(results, trials)
    # Results arrive in batches, so the first task may have begun earlier than it seems.
    seen = (steps["written"].max() - started.min()).total_seconds()
    working = max(seen, sum(map(sum, work)) / workers)
    return Timing(run["cluster"], workers, seconds, working, work, results)


def measure_scaling(
    study: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    store: str | os.PathLike[str] = "results",
    *,
    workers: Sequence[int] | None = None,
    n: Sequence[int] = (1000, 4000, 8000),
    p: Sequence[int] = (20, 300, 1497),
    replicates: int | None = None,
    address: str | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Time a study on several numbers of workers, and project it onto 8 to 1,024 of them.

    The study runs into scratch stores. Only the table that is returned is added to ``store``, for
    the dashboard to show.

    Parameters
    ----------
    study : str, path-like or dict, default=None
        The path of a study file, or the same content as a dict. By default, a few ICODEN searches.
    store : str or path-like, default="results"
        A folder or URI. The work that it already holds is projected too.
    workers : list of int, default=None
        The numbers of workers to time. By default, all the CPUs, halved up to three times.
    n : list of int, default=(1000, 4000, 8000)
        The numbers of rows at which one fit of each model is timed, with the first ``p``.
    p : list of int, default=(20, 300, 1497)
        The numbers of predictors at which one fit of each model is timed, with the first ``n``.
    replicates : int, default=None
        Run at most this many splits of each data set.
    address : str, default=None
        A running Ray cluster, as ``"HOST:6379"`` or ``"auto"``. By default, this machine.
    quiet : bool, default=False
        Whether to print no progress.

    Returns
    -------
    DataFrame
        A row for each timing, with its ``workers``, ``seconds``, ``speed_up`` and ``efficiency``.
        ``kind`` is "strong" for the whole study, "weak" for a share of it in proportion to the
        workers, "cost" for one fit at ``n`` and ``p``, and "store" for the work in the store.
        ``projected`` is true where the time was computed from recorded times, and not measured.

    Examples
    --------
    >>> import intervalbench as ib
    >>> table = ib.measure_scaling("study.yaml", workers=[1, 2, 4])  # doctest: +SKIP
    >>> table.query("kind == 'strong' and not projected")["speed_up"]  # doctest: +SKIP
    """
    counts = _whole_numbers("workers", () if workers is None else workers)
    rows, columns = _whole_numbers("n", n), _whole_numbers("p", p)
    sizes = [*itertools.product(rows, columns[:1]), *itertools.product(rows[:1], columns)]
    spec, folder = (None, Path()) if study is None else load_study(study)
    opened = Store.for_writing(store)
    counts = _worker_counts(counts, address)
    spec = amended(spec or default_study(max(counts)), replicates=replicates)
    opened.filesystem.create_dir(opened.root)

    table = _scaling_table(spec, folder, counts, sizes, address, opened, silent if quiet else note)
    with Writer(opened) as writer:
        writer.add(SCALING, table.astype(object).where(table.notna(), None).to_dict("records"))
    return table


def _whole_numbers(name: str, values: Sequence[int]) -> list[int]:
    listed = np.ravel(values).tolist()
    if not all(isinstance(each, int) and each > 0 for each in listed):
        raise InputError(f"{name} must list whole numbers above 0, not {values!r}.")
    return listed


def _worker_counts(counts: list[int], address: str | None) -> list[int]:
    """The counts that were given, checked before any is timed, or else the default ones."""
    check_workers(max(counts, default=None))
    cpus = cluster.local_workers()
    if cluster.cluster_address(address):
        from intervalbench.study.ray.nodes import require_room

        with cluster.connected(address):
            require_room(max(counts, default=1))
            cpus = min(int(cluster.size().cpus), MOST_WORKERS)
    if not (counts or cpus):
        raise InputError(
            "The cluster has no CPUs yet. Give --workers, and it will be asked for them."
        )
    return counts or [max(cpus >> halvings, 1) for halvings in range(4)]


def _scaling_table(
    spec: StudySpec,
    folder: Path,
    workers: Sequence[int],
    sizes: Sequence[tuple[int, int]],
    address: str | None,
    store: Location,
    say: Callable[[str], object],
) -> pd.DataFrame:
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
    if work := _stored_work(store):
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
