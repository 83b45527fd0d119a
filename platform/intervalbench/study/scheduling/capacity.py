"""How many workers a study may have, and what it uses the cluster's GPUs for."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from intervalbench.errors import InputError
from intervalbench.fitting.configured import ConfiguredModel
from intervalbench.study.estimate import rough_seconds
from intervalbench.study.plan import Job, Plan

MOST_WORKERS = 4096
SHARE_FOR_A_NAMED_DEVICE = 0.25
"""The share of a GPU for fits whose own ``device`` asks for one, where the study gives no share."""
SECONDS_TO_START_A_GPU = 5
"""A study that the CPUs would finish in this time leaves the cluster's GPUs alone."""
SECONDS_TO_START_A_NODE = 120
"""A study that the CPUs would finish in this time doesn't ask for a first GPU node."""


class ClusterSize(NamedTuple):
    """The CPUs and GPUs that a cluster has now, and whether it may get more."""

    cpus: float
    gpus: float
    can_grow: bool = False
    """Whether other nodes can join. They can't join a Ray that this process started."""
    autoscales: bool = False
    """Whether an autoscaler may add nodes when workers are waiting for room."""


@dataclass(frozen=True)
class Capacity:
    """The most workers that a study may have.

    By default GPUs are optional: each has one worker, in addition to ``workers``, and the CPU
    workers can do anything that it does. Where ``gpus_required`` is true, neural fits run on GPUs
    only, and their workers count among ``workers``.
    """

    workers: int
    gpu_workers: int = 0
    gpus_each: float = 0.0
    gpus_required: bool = False
    growing_from: ClusterSize | None = None
    """The cluster's size at the start if it can grow, in which case the limits may never be met."""

    def suits_a_gpu(self, configured: ConfiguredModel) -> bool:
        """Whether this model's jobs are offered to the workers that have a GPU."""
        if not (self.gpu_workers and configured.uses_gpu):
            return False
        # A single built-in network trains faster on a core, so only their searches gain.
        return self.gpus_required or configured.trials > 0 or not configured.trains_in_packs

    def room_at_start(self, on_gpu: bool) -> int:
        """How many GPU workers, or CPU workers, the cluster had room for when the study began."""
        most, size = self.gpu_workers if on_gpu else self.workers, self.growing_from
        if size is None or not most:
            return most
        return min(most, _workers_on(size.gpus, self.gpus_each) if on_gpu else int(size.cpus))


def check_workers(workers: int | None) -> None:
    """Refuse a number of workers that no study can have."""
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"workers must be from 1 to {MOST_WORKERS}, not {workers}.")


def plan_capacity(plan: Plan, jobs: list[Job], workers: int | None, size: ClusterSize) -> Capacity:
    """Decide how these jobs use a cluster, or refuse a study that could never run on it."""
    if size.cpus < 1 and not size.can_grow:
        raise InputError("The cluster has no CPUs for workers, and no way to add any.")
    # No autoscaler says how large its cluster can become, so a study sets no limit of its own.
    cpus, gpus = (MOST_WORKERS, MOST_WORKERS) if size.can_grow else (size.cpus, size.gpus)
    most = int(min(workers or cpus, cpus, MOST_WORKERS))
    on_cpus = Capacity(most, growing_from=size if size.can_grow else None)

    share = plan.spec.resources.gpus_per_trial
    neural = [job for job in jobs if job.configured.uses_gpu]
    if share == 0 or not neural:
        return on_cpus
    # A head with no CPUs either is evidently still waiting for its other nodes.
    has_or_expects_gpus = size.gpus >= 1 or size.autoscales or size.cpus < 1
    if share and not has_or_expects_gpus:
        raise InputError(
            f"Each trial asks for {share:g} of a GPU, but the cluster has none and can't "
            "add any. Use --gpus-per-trial 0."
        )
    names_a_gpu = any("cuda" in str(job.configured.spec.params.get("device")) for job in neural)
    if (share or names_a_gpu) and has_or_expects_gpus:
        share = share or SHARE_FOR_A_NAMED_DEVICE
        gpu_workers = min(most, _workers_on(gpus, share))
        return replace(on_cpus, gpu_workers=gpu_workers, gpus_each=share, gpus_required=True)
    with_gpus = replace(on_cpus, gpu_workers=min(most, int(gpus)), gpus_each=1.0)
    return with_gpus if _gains_from_gpus(plan, neural, with_gpus) else on_cpus


def _gains_from_gpus(plan: Plan, jobs: list[Job], capacity: Capacity) -> bool:
    """Whether these jobs are long enough to repay the time that an optional GPU takes to start."""
    suited = [job for job in jobs if capacity.suits_a_gpu(job.configured)]
    # Nothing is known of an outside model's cost, and it may be one that needs a GPU badly.
    if any(job.configured.is_outside for job in suited):
        return True
    seconds = sum(rough_seconds(job.configured, plan.datasets[job.dataset]) for job in suited)
    delay = SECONDS_TO_START_A_GPU if capacity.room_at_start(True) else SECONDS_TO_START_A_NODE
    return seconds > max(capacity.room_at_start(False), 1) * delay


def _workers_on(gpus: float, share: float) -> int:
    # A worker's share can't span two GPUs.
    return int(gpus) * int(1 / share + 1e-9)
