"""Reaching Ray: a private one on this machine, or a cluster that is already running."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from intervalbench.errors import InputError
from intervalbench.study.ray.private_ray import private_ray
from intervalbench.study.scheduling.capacity import usable_workers

SECONDS_TO_ANSWER = 10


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
        return usable_workers(None, size()[0])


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
        with private_ray(workers or local_workers()):
            yield


def size() -> tuple[float, float]:
    """The cluster's CPUs and GPUs. One that autoscales counts at the size that it can grow to."""
    import ray

    now = ray.cluster_resources()
    largest = ray._private.state.state.get_max_resources_from_cluster_config() or {}
    cpus, gpus = (max(now.get(name, 0), largest.get(name, 0)) for name in ("CPU", "GPU"))
    return cpus, gpus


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
        _require_an_answer(address)
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(f"Can't join the Ray cluster at '{address}': {error}") from None


def _require_an_answer(address: str) -> None:
    """Ray itself goes on trying a dead address for many minutes, in silence."""
    from ray._private.services import canonicalize_bootstrap_address

    # Ray takes 127.0.0.1 to mean this machine's outside address, unless it is kept to loopback.
    resolved = str(canonicalize_bootstrap_address(address))
    host, _, port = resolved.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), SECONDS_TO_ANSWER).close()
    except OSError:
        advice = " For a head on loopback only, set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 here too."
        raise ConnectionError(
            f"nothing answers at {resolved}.{advice * (resolved != address)}"
        ) from None
