"""Starting a Ray of our own on this machine, which talks to loopback only."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from intervalbench.study.ray.janitor import OWNER_VARIABLE, temporary_folder

# By default Ray listens on the machine's outside address, and posts a usage report.
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

WORKER_ENVIRONMENT = {
    # One thread for each worker is faster overall, and gives the same sums on any number of cores.
    **dict.fromkeys(
        ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
    ),
    # Results go to the store, so Tune needs no folders, logs or checkpoints of its own.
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

SETTINGS_FOR_OTHER_CLUSTERS = dict.fromkeys(
    ["RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "RAY_REDIS_ADDRESS", "RAY_AUTH_TOKEN_PATH"]
)
"""A user may have set these for some cluster. They are unset while a private Ray runs."""
LONGEST_PARENT_FOLDER = 20
"""The paths of Ray's sockets have a limit, which leaves this many characters for their parent."""


@contextmanager
def private_ray(workers: int) -> Iterator[None]:
    """Run a Ray with this many CPUs and a random token. Nothing of it outlasts the block."""
    import ray

    from intervalbench.study.ray import internals

    own = {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_worker_niceness": "0",
    }
    settings = own | LOOPBACK_ONLY | UNUSED_FEATURES | WORKER_ENVIRONMENT
    is_too_long = len(tempfile.gettempdir()) > LONGEST_PARENT_FOLDER and os.name == "posix"
    with ExitStack() as stack:
        folder = stack.enter_context(temporary_folder("/tmp" if is_too_long else None))
        stack.callback(internals.reread_settings)
        stack.enter_context(_environment({**SETTINGS_FOR_OTHER_CLUSTERS, **settings}))
        stack.enter_context(internals.loopback_only())
        internals.reread_settings()
        stack.callback(ray.shutdown)
        _start(workers, folder)
        yield


def _start(workers: int, folder: str) -> None:
    import ray

    from intervalbench.study.ray import internals

    # Ray's head probes cloud metadata addresses unless it finds this file in its home folder.
    Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    for_the_head = {
        "HOME": folder,
        # Python looks for the packages of `pip install --user` under HOME, unless this is set.
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_TMPDIR": folder,
        OWNER_VARIABLE: folder,
        # Otherwise a process that sets its title overwrites the environment that the janitor reads.
        "SPT_NOENV": "1",
    }
    for_workers = WORKER_ENVIRONMENT | {"HOME": str(Path.home())}
    try:
        with _environment(for_the_head), internals.quick_start():
            ray.init(
                address="local",
                num_cpus=workers,
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
                runtime_env={"env_vars": for_workers},
            )
    except Exception as error:  # Ray reports a slow start as a bare Exception.
        raise OSError(f"Ray didn't start, perhaps because the machine is busy: {error}") from None


@contextmanager
def _environment(settings: Mapping[str, str | None]) -> Iterator[None]:
    """Set these variables for the length of the block. None unsets one."""
    before = {name: os.environ.get(name) for name in settings}
    _set_variables(settings)
    try:
        yield
    finally:
        _set_variables(before)


def _set_variables(settings: Mapping[str, str | None]) -> None:
    for name, value in settings.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
