"""Waiting for a cluster's nodes to arrive, and giving up on those that never do."""

import time
from collections.abc import Callable

import ray

from intervalbench.errors import InputError
from intervalbench.study.ray import cluster
from intervalbench.study.scheduling.capacity import ClusterSize

SECONDS_BETWEEN_CHECKS = 1
MINUTES_TO_WAIT = 30
"""A cloud can take a quarter of an hour to start a GPU machine and fetch its image."""
MINUTES_TO_WAIT_FOR_A_GPU_WITHOUT_AN_AUTOSCALER = 1


class NodeWatch:
    """Follows a cluster's size during a study, and ends a study that lacks the nodes to go on.

    Parameters
    ----------
    say
        Shows a message to the user.
    on_growth
        Called with the cluster's size whenever that is larger than ever before, and so also at the
        first check.
    """

    def __init__(
        self, say: Callable[[str], object], on_growth: Callable[[ClusterSize], object]
    ) -> None:
        self._say, self._on_growth = say, on_growth
        self._largest, self._next_check = -1.0, 0.0
        self._lacking: str | None = None
        self._lacking_since = 0.0

    def check(self, needs_gpus: Callable[[], bool]) -> None:
        """Look at the cluster, unless that has just been done. Raises InputError to give up."""
        if (now := time.monotonic()) < self._next_check:
            return
        self._next_check, size = now + SECONDS_BETWEEN_CHECKS, cluster.size()
        if size.cpus + size.gpus > self._largest:
            self._largest = size.cpus + size.gpus
            self._on_growth(size)
        lacking = "CPU" if size.cpus < 1 else "GPU" if size.gpus < 1 and needs_gpus() else None
        minutes = MINUTES_TO_WAIT
        if lacking == "GPU" and not size.autoscales:
            minutes = MINUTES_TO_WAIT_FOR_A_GPU_WITHOUT_AN_AUTOSCALER
        if lacking != self._lacking:
            self._lacking, self._lacking_since = lacking, now
            if lacking:
                self._say(f"Waiting up to {minutes} min for a node with {lacking}s to join.")
        if lacking and now - self._lacking_since > 60 * minutes:
            remedy = (
                "add a GPU node or use --gpus-per-trial 0" if lacking == "GPU" else "add a node"
            )
            raise InputError(
                f"No node with {lacking}s joined the cluster in {minutes} min. Finished work is in "
                f"the store: {remedy}, and run the study again."
            )


def require_room(workers: int) -> None:
    """Refuse a number of workers that the connected cluster is known never to have room for."""
    size = cluster.size()
    if size.cpus < workers and not size.autoscales:
        raise InputError(f"The cluster has room for {size.cpus:g} workers, not {workers}.")


def grow_to(workers: int) -> None:
    """Wait until the connected cluster has this many CPUs, asking its autoscaler for them."""
    require_room(workers)
    if cluster.size().cpus >= workers:
        return
    # Unlike `request_resources`, a placement group can't outlive a driver that is killed.
    request = ray.util.placement_group([{"CPU": 1}] * workers)
    give_up_at = time.monotonic() + 60 * MINUTES_TO_WAIT
    try:
        while not request.wait(SECONDS_BETWEEN_CHECKS):
            require_room(workers)
            if time.monotonic() > give_up_at:
                raise InputError(
                    f"The cluster didn't grow to {workers} CPUs in {MINUTES_TO_WAIT} min."
                )
    finally:
        ray.util.remove_placement_group(request)
