"""Running a study: plan it, do what its store lacks, and return its results."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from intervalbench.errors import InputError
from intervalbench.fitting.configured import to_json
from intervalbench.store.files import Store, is_uri
from intervalbench.store.results import load_results
from intervalbench.store.schema import PLANS, RUNS, SCORES, TABLES, TRIALS
from intervalbench.study.ledger import Ledger
from intervalbench.study.plan import Plan, make_plan
from intervalbench.study.progress import StudyProgress
from intervalbench.study.provenance import hardware, versions
from intervalbench.study.ray import cluster
from intervalbench.study.scheduling.capacity import MOST_WORKERS, plan_capacity
from intervalbench.study.study_file import amended, read_study, validate_study


def run_study(
    study: str | os.PathLike[str] | Mapping[str, Any],
    store: str | os.PathLike[str] = "results",
    *,
    workers: int | None = None,
    gpus_per_trial: float | None = None,
    address: str | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Run whatever of a study is missing from the store, or failed there.

    Parameters
    ----------
    study
        The path of a study file, or the same content as a dict.
    store
        A folder, or a URI such as ``s3://bucket/results``.
    workers
        How many CPU cores to use. By default, all of them.
    gpus_per_trial
        Run neural fits on GPUs only, in workers that each have this share of one; 0 uses no GPU.
        By default the study file says, or else CPUs and GPUs share the work.
    address
        A running Ray cluster. By default a private Ray is started, unless Ray is already in use.

    Returns
    -------
    This study's rows of `load_results`. A model that failed is a row with its reason.
    """
    if isinstance(study, Mapping):
        spec, folder = validate_study(study), Path()
    else:
        spec, folder = read_study(Path(study)), Path(study).parent
    plan = make_plan(amended(spec, gpus_per_trial=gpus_per_trial), folder)
    return run_plan(plan, store, workers, address, quiet)


def run_plan(
    plan: Plan,
    location: str | os.PathLike[str],
    workers: int | None = None,
    address: str | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"workers must be from 1 to {MOST_WORKERS}, not {workers}.")
    store, progress = open_store(location), StudyProgress(plan, quiet)
    for dataset in plan.datasets.values():
        if dataset.notes:
            progress.say(f"{dataset.name}: {' '.join(dataset.notes)}")
    ledger = Ledger(plan, store, progress)
    # Reading a table finds its damaged files. The ledger has read the other two.
    for table in (table for table in TABLES if table not in (SCORES, TRIALS)):
        store.read(table, table.identity)
    for path in store.set_aside_damaged():
        progress.say(f"Set aside the damaged file {path}. Its scores will be computed again.")

    with ledger.writer as writer:
        writer.add(PLANS, plan.rows())
        writer.flush()
        if done := len(plan.jobs) - len(ledger.jobs_left):
            progress.say(f"{done} of {len(plan.jobs)} scores are already in the store.")
        if ledger.jobs_left:
            with cluster.connected(address, workers):
                _compute(ledger, workers)
    return _results_of(plan, store)


def open_store(location: str | os.PathLike[str]) -> Store:
    """The store, unless it is somewhere that results couldn't stay."""
    store = Store(location)
    if not is_uri(location):
        if "runtime_resources" in Path(store.root).parts:
            raise InputError(
                f"The store '{location}' lies in this Ray job's temporary folder, and would vanish "
                "with it. Give an absolute path, or a URI such as s3://bucket/results."
            )
        if Path(store.root).is_file():
            raise InputError(f"The store '{location}' is a file. It must be a folder.")
    return store


def _compute(ledger: Ledger, workers: int | None) -> None:
    from intervalbench.study.ray.engine import run_jobs

    spec = ledger.plan.spec
    capacity = plan_capacity(ledger.plan, ledger.jobs_left, workers, *cluster.size())
    run = {
        "study": spec.name,
        "seed": spec.seed,
        "workers": capacity.workers,
        "cluster": cluster.description(),
        "hardware": hardware(),
        "versions": to_json(versions()),
    }
    ledger.writer.add(RUNS, [run])
    with ledger.progress.showing(ledger.jobs_left):
        try:
            run_jobs(ledger, capacity)
        finally:
            ledger.writer.flush()


def _results_of(plan: Plan, store: Store) -> pd.DataFrame:
    results = load_results(store)
    planned = [tuple(job.names[name] for name in SCORES.identity) for job in plan.jobs]
    return results[results.set_index(list(SCORES.identity)).index.isin(planned)].reset_index(
        drop=True
    )
