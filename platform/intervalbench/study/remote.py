"""Running a study on a cluster from outside it: submitting it, following it and stopping it."""

# These annotations stay text, so that `inspect.signature` works without the names that they use.
from __future__ import annotations

import os
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from intervalbench.errors import InputError
from intervalbench.study.ray.job_server import JobServerClient

if TYPE_CHECKING:
    import pandas as pd

FINAL_STATUSES = ("succeeded", "failed", "stopped")
SECONDS_BETWEEN_POLLS = 0.5


@dataclass(frozen=True)
class RemoteJob:
    """A study that has been submitted to a cluster.

    Parameters
    ----------
    id : str
        The id that the job server gave the job.
    address : str
        The job server's URL.

    Examples
    --------
    >>> import intervalbench as ib
    >>> job = ib.RemoteJob("raysubmit_4DfnMxUZ", "http://127.0.0.1:8265")
    >>> job.wait()  # doctest: +SKIP
    'succeeded'
    """

    id: str
    address: str

    def status(self) -> str:
        """Ask the job server how the job is doing.

        Returns
        -------
        str
            One of "pending", "running", "succeeded", "failed" and "stopped". A study in which any
            fit failed has the status "failed", and its other results are in the store.
        """
        return JobServerClient(self.address).job(self.id)["status"].lower()

    def log(self) -> str:
        """Fetch what the job has printed so far.

        Returns
        -------
        str
            The study's progress and, once it has ended, its leaderboard.
        """
        return JobServerClient(self.address).log(self.id)

    def wait(self, show: Callable[[str], object] | None = None) -> str:
        """Wait until the job ends. Interrupting this leaves the job running.

        Parameters
        ----------
        show : callable, default=None
            Called with each new piece of the job's log, such as ``sys.stdout.write``.

        Returns
        -------
        str
            How the job ended: "succeeded", "failed" or "stopped".
        """
        client, shown = JobServerClient(self.address), 0
        while True:
            details = client.job(self.id)
            if show and (text := client.log(self.id)[shown:]):
                shown += len(text)
                show(text)
            if (status := details["status"].lower()) in FINAL_STATUSES:
                break
            time.sleep(SECONDS_BETWEEN_POLLS)
        # A job that never started, or that was killed, has no reason in its log.
        if show and status == "failed" and details.get("driver_exit_code") not in (1, 2):
            reason = (details.get("message") or "").split(", last available logs")[0]
            show(f"{reason}\n")
        return status


def submit_study(
    study: str | os.PathLike[str] | Mapping[str, Any],
    address: str,
    store: str | os.PathLike[str],
    *,
    models: Sequence[str] | None = None,
    trials: int | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    timeout: float | None = None,
    workers: int | None = None,
    gpus_per_trial: float | None = None,
) -> RemoteJob:
    """Check a study here, then upload it to a Ray cluster and start it there.

    The upload holds intervalbench, the study, the data files that it names (up to 100 MiB) and the
    source of your own models. It goes to ``address`` and nowhere else: proxies, redirects and
    Ray's variables for addresses are not followed. If the server asks for a token, that is read
    from ``RAY_AUTH_TOKEN``, the file at ``RAY_AUTH_TOKEN_PATH``, or ``~/.ray/auth_token``.

    Parameters
    ----------
    study : str, path-like or dict
        The path of a study file, or the same content as a dict.
    address : str
        The URL of the cluster's job server, such as ``"http://127.0.0.1:8265"``.
    store : str or path-like
        Where results go: an absolute path on the cluster's head, or a URI such as
        ``"s3://bucket/results"``.
    models : list of str, default=None
        Run only these of the study's models.
    trials : int, default=None
        Tune each model that has a search space with this many trials. 0 turns tuning off.
    replicates : int, default=None
        Run at most this many splits of each data set.
    seed : int, default=None
        Replaces the study's seed.
    timeout : float, default=None
        Replaces the study's limit on the seconds that one fit may take.
    workers : int, default=None
        The most CPU cores to use. By default, as many as the cluster has or can add.
    gpus_per_trial : float, default=None
        Run neural fits on GPUs only, in workers that each have this share of one. 0 uses no GPU.
        By default the study says, or else CPUs and GPUs share the work.

    Returns
    -------
    RemoteJob
        The job, which goes on whether or not you wait for it.

    Examples
    --------
    >>> import intervalbench as ib
    >>> study = {"datasets": [{"simulate": {"scenario": "s1"}}], "models": ["cox-i"]}
    >>> job = ib.submit_study(study, "http://127.0.0.1:8265", "/shared/results")  # doctest: +SKIP
    >>> job.wait()  # doctest: +SKIP
    'succeeded'
    """
    # These are slow to import, and following or stopping a job doesn't need them.
    from intervalbench.store.files import is_uri
    from intervalbench.study.plan import make_plan
    from intervalbench.study.ray.job_package import STUDY_FILE, check_size, job_package
    from intervalbench.study.scheduling.capacity import check_workers
    from intervalbench.study.study_file import amended, load_study

    client, store = JobServerClient(address), os.fspath(store)
    if not (is_uri(store) or PurePosixPath(store).is_absolute()):
        raise InputError(
            f"The store '{store}' would lie in the job's temporary folder, and vanish with it. "
            "Give --store an absolute path on the cluster's head, or a URI such as s3://bucket/x."
        )
    check_workers(workers)
    spec, folder = load_study(study)
    spec = amended(
        spec,
        models=models,
        replicates=replicates,
        seed=seed,
        timeout=timeout,
        gpus_per_trial=gpus_per_trial,
    )
    check_size(spec, folder)
    package = job_package(spec, folder, make_plan(spec, folder, trials, dry_run=True))

    options = {"store": store, "trials": trials, "workers": workers}
    command = ["python", "-m", "intervalbench", "run", STUDY_FILE]
    command += [f"--{name}={value}" for name, value in options.items() if value is not None]
    return RemoteJob(client.start_job(shlex.join(command), package, {"study": spec.name}), address)


def stop_job(job: str | RemoteJob, address: str | None = None) -> bool:
    """Stop a submitted study, and wait until it has stopped.

    What the study has stored is kept, and submitting it again goes on from there.

    Parameters
    ----------
    job : str or RemoteJob
        The job, or its id.
    address : str, default=None
        The URL of the cluster's job server. It is needed if ``job`` is an id.

    Returns
    -------
    bool
        True if the job was running, and False if it had already ended.

    Examples
    --------
    >>> import intervalbench as ib
    >>> ib.stop_job("raysubmit_4DfnMxUZ", "http://127.0.0.1:8265")  # doctest: +SKIP
    True
    """
    job = _remote_job(job, address)
    was_running = JobServerClient(job.address).stop_job(job.id)
    job.wait()
    return was_running


def study_status(
    target: str | os.PathLike[str] | RemoteJob | None = None, address: str | None = None
) -> pd.DataFrame:
    """Find how far the studies in a store, or the jobs on a cluster, have got.

    Parameters
    ----------
    target : str, path-like or RemoteJob, default=None
        A store or a job. With ``address``, a string is a job's id, and None means every job.
    address : str, default=None
        The URL of a cluster's job server.

    Returns
    -------
    DataFrame
        For a store, a row for each ``dataset`` and ``model``, with the numbers of splits that are
        ``planned``, ``done``, ``failed`` and ``skipped``. For jobs, a row for each, oldest first,
        with the columns ``job``, ``status``, ``study`` and ``progress``.

    Examples
    --------
    >>> import intervalbench as ib
    >>> ib.study_status("results")  # doctest: +SKIP
    >>> ib.study_status(address="http://127.0.0.1:8265")  # doctest: +SKIP
    """
    if isinstance(target, RemoteJob) or (address and target):
        job = _remote_job(target, address)
        client = JobServerClient(job.address)
        return _job_table(client, [client.job(job.id)])
    if address:
        client = JobServerClient(address)
        return _job_table(client, client.jobs())
    if not target:
        raise InputError("Name a store, or give a job server's --address.")
    from intervalbench.analysis.leaderboard.progress import progress
    from intervalbench.store.results import load_plans, load_results

    return progress(load_results(target), load_plans(target))


def _remote_job(job: object, address: str | None) -> RemoteJob:
    if isinstance(job, RemoteJob):
        return RemoteJob(job.id, address or job.address)
    if not address:
        raise InputError(f"Give the address of the job server that has the job '{job}'.")
    return RemoteJob(str(job), address)


def _job_table(client: JobServerClient, jobs: list[dict[str, Any]]) -> pd.DataFrame:
    import pandas as pd

    from intervalbench.study.progress import last_report

    rows = []
    for job in jobs:
        # A program that joined the cluster directly is a job to Ray too, but has no such id.
        if job_id := job.get("submission_id"):
            study = (job.get("metadata") or {}).get("study", "")
            rows.append((job_id, job["status"].lower(), study, last_report(client.log(job_id))))
    return pd.DataFrame(rows, columns=["job", "status", "study", "progress"])
