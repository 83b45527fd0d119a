"""Starting a Ray of our own on this machine, which talks to loopback only."""

import logging
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from intervalbench.study.ray.janitor import watching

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

UNUSED_FEATURES = {
    # Tune's actors have an environment of their own, so they can't use workers started in advance.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # Only Ray's dashboard reads these.
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
}
UNUSED_SERVICES = ("start_api_server", "start_monitor", "start_log_monitor")
"""The methods of Ray's node that start its dashboard, autoscaler and log forwarding."""
SECONDS_TO_POLL = 5


@contextmanager
def private_ray(workers: int) -> Iterator[None]:
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    private = LOOPBACK_ONLY | {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_worker_niceness": "0"}
    was_enabled = ray_constants.ENABLE_RAY_CLUSTER
    # Ray's socket paths must be short, which rules out some systems' own temporary folder.
    parent = "/tmp" if len(tempfile.gettempdir()) > 25 and os.name == "posix" else None
    with (
        tempfile.TemporaryDirectory(prefix="ib", dir=parent, ignore_cleanup_errors=True) as folder,
        _environment(private | UNUSED_FEATURES | WORKER_ENVIRONMENT),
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
            _stop()
            ray_constants.ENABLE_RAY_CLUSTER = was_enabled
            AuthenticationTokenLoader.instance().reset_cache()


def _start(workers: int, folder: str) -> None:
    import ray

    # With this file in its home, the head doesn't probe cloud metadata addresses.
    Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    real_home = {"HOME": str(Path.home())}
    try:
        with _environment({"HOME": folder}), _without_unused_services(), _polling_often():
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
def _without_unused_services() -> Iterator[None]:
    """`ray.init` has no options for these, which are over half of the time that it takes.

    A version of Ray that has renamed them starts them as usual, and is only slower.
    """
    from ray._private import node, utils

    with ExitStack() as patches:
        for name in UNUSED_SERVICES:
            patches.enter_context(patch.object(node.Node, name, create=True))
        # The node's agent can't be left out, but this starts its light version.
        missing = ImportError("A private Ray has no dashboard.")
        patches.enter_context(
            patch.object(utils, "get_dashboard_dependency_error", lambda: missing, create=True)
        )
        yield


@contextmanager
def _polling_often() -> Iterator[None]:
    """`ray.init` looks for its new node only once a second, so we wait for it first."""
    from ray._private.node import Node

    start = Node.start_ray_processes

    def start_and_wait(node: Node) -> None:
        start(node)
        give_up_at = time.monotonic() + SECONDS_TO_POLL
        while not node.get_gcs_client().get_all_node_info() and time.monotonic() < give_up_at:
            time.sleep(0.02)

    with patch.object(Node, "start_ray_processes", start_and_wait):
        yield


def _stop() -> None:
    """Disconnect, then kill Ray's processes, which would take a second to end in good order."""
    import ray
    from ray._private.node import Node

    kill_all = Node.kill_all_processes

    def kill_at_once(node: Node, **_: object) -> None:
        children = []
        for _name, process in node.live_processes():
            with suppress(psutil.NoSuchProcess):
                children += psutil.Process(process.pid).children(recursive=True)
        kill_all(node, check_alive=False, allow_graceful=False, wait=True)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()

    with patch.object(Node, "kill_all_processes", kill_at_once):
        ray.shutdown()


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
