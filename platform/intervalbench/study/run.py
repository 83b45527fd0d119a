"""Running a study: plan it, do what its store lacks, and return its results."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from intervalbench.fitting.configured import to_json
from intervalbench.store.files import Store
from intervalbench.store.results import load_results
from intervalbench.store.schema import PLANS, RUNS, SCORES
from intervalbench.study.ledger import Ledger
from intervalbench.study.plan import Plan, make_plan
from intervalbench.study.progress import StudyProgress
from intervalbench.study.provenance import hardware, versions
from intervalbench.study.ray import cluster
from intervalbench.study.scheduling.capacity import check_workers, plan_capacity
from intervalbench.study.study_file import amended, load_study


def run_study(
    study: str | os.PathLike[str] | Mapping[str, Any],
    store: str | os.PathLike[str] = "results",
    *,
    workers: int | None = None,
    gpus_per_trial: float | None = None,
    address: str | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Run a study, and add its results to a store.

    Only what the store lacks, or what failed there, is computed. Calling this again therefore
    resumes a study that was interrupted.

    Parameters
    ----------
    study : str, path-like or dict
        The path of a study file, or the same content as a dict.
    store : str or path-like, default="results"
        A folder, or a URI such as ``"s3://bucket/results"``.
    workers : int, default=None
        The most CPU cores to use. By default, as many as the machine or cluster has or can add.
    gpus_per_trial : float, default=None
        Run neural fits on GPUs only, in workers that each have this share of one. 0 uses no GPU.
        By default the study says, or else CPUs and GPUs share the work.
    address : str, default=None
        A running Ray cluster, as ``"HOST:6379"`` or ``"auto"``, or ``"local"`` for this machine.
        By default, the Ray that this program already uses, then the one that ``RAY_ADDRESS``
        names, and otherwise a private Ray on this machine.
    quiet : bool, default=False
        Whether to print no progress.

    Returns
    -------
    DataFrame
        This study's rows of `load_results`: one for each data set, model and split. A fit that
        failed is a row whose ``status`` and ``message`` say why.

    Examples
    --------
    >>> import intervalbench as ib
    >>> study = {"datasets": [{"simulate": {"scenario": "s1"}}], "models": ["cox-i", "weibull"]}
    >>> results = ib.run_study(study, "results")  # doctest: +SKIP
    >>> results.groupby("model")["nll"].mean()  # doctest: +SKIP
    """
    spec, folder = load_study(study)
    plan = make_plan(amended(spec, gpus_per_trial=gpus_per_trial), folder)
    return run_plan(plan, store, workers, address, quiet)


def run_plan(
    plan: Plan,
    location: str | os.PathLike[str],
    workers: int | None = None,
    address: str | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Do what `run_study` does, for a study that has already been read and planned."""
    check_workers(workers)
    store, progress = Store.for_writing(location), StudyProgress(plan, quiet)
    for dataset in plan.datasets.values():
        if dataset.notes:
            progress.say(f"{dataset.name}: {' '.join(dataset.notes)}")
    ledger = Ledger(plan, store, progress)
    with ledger.writer as writer:
        if done := len(plan.jobs) - len(ledger.jobs_left):
            progress.say(f"{done} of {len(plan.jobs)} scores are already in the store.")
        if ledger.jobs_left:
            with cluster.connected(address, workers, plan):
                _compute(ledger, workers)
        else:
            writer.add(PLANS, plan.rows())
    return _results_of(plan, store)


def _compute(ledger: Ledger, workers: int | None) -> None:
    from intervalbench.study.ray.engine import run_jobs

    spec = ledger.plan.spec
    capacity = plan_capacity(ledger.plan, ledger.jobs_left, workers, cluster.size())
    # The plan is written only now, so that a run which the cluster refuses leaves none.
    ledger.writer.add(PLANS, ledger.plan.rows())
    ledger.writer.flush()
    run = {
        "study": spec.name,
        "seed": spec.seed,
        "hardware": hardware(),
        "versions": to_json(versions()),
    }

    def record_size(workers: int) -> None:
        """Write the run's row. A later one, for a cluster that has grown, replaces it."""
        ledger.writer.add(RUNS, [run | {"workers": workers, "cluster": cluster.description()}])

    with ledger.progress.showing(ledger.jobs_left):
        try:
            run_jobs(ledger, capacity, record_size)
        finally:
            ledger.writer.flush()


def _results_of(plan: Plan, store: Store) -> pd.DataFrame:
    results = load_results(store)
    planned = [tuple(job.names[name] for name in SCORES.identity) for job in plan.jobs]
    return results[results.set_index(list(SCORES.identity)).index.isin(planned)].reset_index(
        drop=True
    )
