"""Reaching Ray: a private one on this machine, or a cluster that is already running."""

import logging
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from intervalbench.errors import InputError
from intervalbench.study.batches import Capacity
from intervalbench.study.janitor import watching

DEFAULT_GPU_SHARE = 0.25
MOST_WORKERS = 4096

# Ray's defaults listen on the outside address and post a usage report.
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

WORKER_ENVIRONMENT = {
    # One thread for each worker: faster overall, and the same sums on any number of cores.
    **dict.fromkeys(
        ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
    ),
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
}


def cluster_address(address: str | None) -> str | None:
    """The address given, or the one that a Ray job is started with. None means this machine."""
    address = address or os.environ.get("RAY_ADDRESS")
    return None if address == "local" else address


def local_workers() -> int:
    import joblib

    return joblib.cpu_count()


def available_workers(address: str | None) -> int:
    if not cluster_address(address):
        return local_workers()
    with connected(address):
        return capacity(None, None, needs_gpus=False).workers


@contextmanager
def connected(address: str | None = None, workers: int | None = None) -> Iterator[None]:
    """Use the Ray that the caller has started, or the one at an address, or else start one."""
    import ray

    if ray.is_initialized():
        yield
    elif address := cluster_address(address):
        _join(address)
        try:
            yield
        finally:
            ray.shutdown()
    else:
        with _private_ray(workers or local_workers()):
            yield


def capacity(workers: int | None, gpus_per_trial: float | None, needs_gpus: bool) -> Capacity:
    """What the study may use. An autoscaling cluster counts at the size that it can grow to."""
    import ray

    now = ray.cluster_resources()
    largest = ray._private.state.state.get_max_resources_from_cluster_config() or {}
    cpus, gpus = (max(now.get(name, 0), largest.get(name, 0)) for name in ("CPU", "GPU"))
    if cpus < 1:
        raise InputError("The cluster has no CPUs for workers, and no way to add any.")
    if gpus_per_trial and needs_gpus and not gpus:
        raise InputError(
            f"Each trial asks for {gpus_per_trial:g} of a GPU, but the cluster has none and can't "
            "add any. Use --gpus-per-trial 0."
        )
    usable = int(min(workers or cpus, cpus, MOST_WORKERS))
    share = DEFAULT_GPU_SHARE if gpus_per_trial is None else gpus_per_trial
    if not (gpus and share):
        return Capacity(usable)
    # A share can't span two cards.
    return Capacity(usable, share, min(usable, int(gpus) * int(1 / share + 1e-9)))


def description() -> str:
    import ray

    from intervalbench.study.provenance import hardware

    resources, nodes = ray.cluster_resources(), sum(node["Alive"] for node in ray.nodes())
    gpus = f", {resources['GPU']:g} GPUs" if "GPU" in resources else ""
    size = f"{nodes} node{'s' * (nodes > 1)}, {resources.get('CPU', 0):g} CPUs{gpus}"
    return f"{size} ({hardware()})"


def _join(address: str) -> None:
    import ray

    if address.startswith(("http://", "https://", "ray://")):
        raise InputError(
            f"'{address}' isn't a cluster's own address (HOST:6379, or auto). To reach a cluster "
            "from outside, use `intervalbench submit` with its http:// address."
        )
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(f"Can't join the Ray cluster at '{address}': {error}") from None


@contextmanager
def _private_ray(workers: int) -> Iterator[None]:
    import ray
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    private = LOOPBACK_ONLY | {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_worker_niceness": "0"}
    was_enabled = ray_constants.ENABLE_RAY_CLUSTER
    # Ray's socket paths must be short, which rules out some systems' own temporary folder.
    parent = "/tmp" if len(tempfile.gettempdir()) > 25 and os.name == "posix" else None
    with (
        tempfile.TemporaryDirectory(prefix="ib", dir=parent, ignore_cleanup_errors=True) as folder,
        _environment(private | WORKER_ENVIRONMENT),
    ):
        # Ray reads both of these settings once, which may have been before now.
        ray_constants.ENABLE_RAY_CLUSTER = False
        AuthenticationTokenLoader.instance().reset_cache()
        try:
            others = set(psutil.Process().children(recursive=True))
            _start(workers, folder)
            with watching(set(psutil.Process().children(recursive=True)) - others, folder):
                yield
        finally:
            ray.shutdown()
            ray_constants.ENABLE_RAY_CLUSTER = was_enabled
            AuthenticationTokenLoader.instance().reset_cache()


def _start(workers: int, folder: str) -> None:
    import ray

    # With this file in its home, the head doesn't probe cloud metadata addresses.
    Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    real_home = {"HOME": str(Path.home())}
    try:
        with _environment({"HOME": folder}):
            ray.init(
                address="local",
                num_cpus=workers,
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
                runtime_env={"env_vars": WORKER_ENVIRONMENT | real_home},
                _temp_dir=folder,
            )
    except Exception as error:  # Ray reports a slow start as a bare Exception.
        raise OSError(f"Ray didn't start, perhaps because the machine is busy: {error}") from None


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
