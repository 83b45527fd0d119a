"""Reaching Ray, and finding its size: a private one on this machine, or a running cluster.

Ray is imported only inside these functions, because a study with nothing left to do needs none.
"""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from intervalbench.errors import InputError
from intervalbench.study.plan import Plan
from intervalbench.study.provenance import hardware
from intervalbench.study.ray.model_code import as_py_modules, model_files
from intervalbench.study.ray.private_ray import private_ray
from intervalbench.study.scheduling.capacity import ClusterSize

SECONDS_TO_ANSWER = 10


def cluster_address(address: str | None) -> str | None:
    """The address given or else RAY_ADDRESS, which every Ray job has. None means this machine."""
    address = address or os.environ.get("RAY_ADDRESS")
    return None if address == "local" else address or None


def local_workers() -> int:
    """The number of CPUs that this process may use, allowing for a container's limit."""
    import joblib

    return joblib.cpu_count()


@contextmanager
def connected(
    address: str | None = None, workers: int | None = None, plan: Plan | None = None
) -> Iterator[None]:
    """Use the Ray that the caller has started, or the one at an address, or else start one.

    A cluster at an address is sent the source of the ``plan``'s outside models.
    """
    import ray

    if ray.is_initialized():
        _require_the_same_cluster(address)
        yield
    elif address := cluster_address(address):
        with as_py_modules(model_files(plan) if plan else {}) as modules:
            _join(address, modules)
        try:
            yield
        finally:
            ray.shutdown()
    else:
        with private_ray(workers or local_workers()):
            yield


def size() -> ClusterSize:
    """The CPUs and GPUs that the connected cluster has now, and whether it may get more."""
    import ray

    from intervalbench.study.ray import internals

    resources, can_grow = ray.cluster_resources(), not internals.was_started_here()
    cpus, gpus = resources.get("CPU", 0), resources.get("GPU", 0)
    return ClusterSize(cpus, gpus, can_grow, can_grow and internals.may_autoscale())


def description() -> str:
    """The connected cluster's nodes, CPUs and GPUs in words, with this machine's hardware."""
    import ray

    resources, nodes = ray.cluster_resources(), sum(node["Alive"] for node in ray.nodes())
    gpus = f", {resources['GPU']:g} GPUs" if "GPU" in resources else ""
    size = f"{nodes} node{'s' * (nodes > 1)}, {resources.get('CPU', 0):g} CPUs{gpus}"
    return f"{size} ({hardware()})"


def _require_the_same_cluster(address: str | None) -> None:
    """A process can use only one Ray, so a study for another must not go to the one in use."""
    import ray

    from intervalbench.study.ray import internals

    if address in (None, "", "auto") or (address == "local" and internals.was_started_here()):
        return
    in_use = ray.get_runtime_context().gcs_address
    if address != in_use and (address == "local" or _resolved(str(address)) != in_use):
        raise InputError(
            f"This program is already connected to the Ray cluster at {in_use}, so it can't use "
            f"'{address}'. Call ray.shutdown() first, or give no address."
        )


def _join(address: str, modules: list[str]) -> None:
    import ray

    resolved = _resolved(address)
    host, _, port = resolved.rpartition(":")
    # Ray itself would go on trying a dead address for many minutes, in silence.
    try:
        socket.create_connection((host.strip("[]"), int(port)), SECONDS_TO_ANSWER).close()
    except OSError, ValueError, OverflowError:
        # Ray takes 127.0.0.1 to mean this machine's outside address, unless it is kept to loopback.
        advice = " For a head on loopback only, set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 here too."
        reason = f"nothing answers at {resolved}.{advice * (resolved != address)}"
        raise _cannot_join(address, reason) from None
    try:
        shipped = {"py_modules": modules} if modules else None
        ray.init(resolved, log_to_driver=False, logging_level=logging.ERROR, runtime_env=shipped)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        # This is the cause that Ray gives when it finds none of the cluster's nodes here.
        if isinstance(error.__cause__, RuntimeError):
            reason = "none of its nodes is on this machine. From here, use `intervalbench submit`."
            raise _cannot_join(address, reason) from None
        raise _cannot_join(address, error) from None


def _resolved(address: str) -> str:
    """The HOST:PORT that an address stands for. To Ray, ``auto`` means RAY_ADDRESS if it is set."""
    from intervalbench.study.ray import internals

    named = (address == "auto" and os.environ.get("RAY_ADDRESS")) or address
    if "://" in named:
        raise InputError(
            f"'{named}' isn't a cluster's own address (HOST:6379, or auto). To reach a cluster "
            "from outside, use `intervalbench submit` with its http:// address."
        )
    try:
        return internals.resolved_address(named)
    except (OSError, ValueError) as error:
        raise _cannot_join(address, error) from None


def _cannot_join(address: str, reason: object) -> InputError:
    return InputError(f"Can't join the Ray cluster at '{address}': {reason}")
