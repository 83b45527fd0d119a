"""The driver's loop: start the coordinator, and store what it reports until every job is scored."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from intervalbench.study.estimate import trial_bytes
from intervalbench.study.ledger import Ledger
from intervalbench.study.ray.coordinator import Coordinator, Workload
from intervalbench.study.ray.janitor import temporary_folder
from intervalbench.study.ray.nodes import NodeWatch
from intervalbench.study.ray.private_ray import WORKER_ENVIRONMENT
from intervalbench.study.scheduling.capacity import MOST_WORKERS, Capacity
from intervalbench.study.scheduling.messages import JobEnded
from intervalbench.study.scoring import Score

ATTEMPTS = 3
"""How often the Tuner may fail, with no score in between, before the jobs left are given up."""
POLL_SECONDS = 0.25


def run_jobs(ledger: Ledger, capacity: Capacity, record_size: Callable[[int], object]) -> None:
    """Do the ledger's remaining jobs on the Ray that this process is connected to.

    ``record_size`` is called with the number of workers that there is room for: at the start, and
    again whenever the cluster is larger than before.
    """
    plan, left = ledger.plan, dict(enumerate(ledger.jobs_left))
    names = dict.fromkeys(job.dataset for job in left.values())
    datasets = {name: ray.put(plan.datasets[name]) for name in names}
    sizes = {
        (name, configured.spec.name): trial_bytes(configured, plan.datasets[name])
        for name in names
        for configured in plan.configured_models
        if configured.trials
    }
    nodes = NodeWatch(
        ledger.progress.say, lambda size: record_size(min(capacity.workers, int(size.cpus)))
    )

    def needs_gpus() -> bool:
        return capacity.gpus_required and any(job.configured.uses_gpu for job in left.values())

    def keep_up_to_date() -> None:
        nodes.check(needs_gpus)
        ledger.tick()

    failures = 0
    while failures < ATTEMPTS:
        jobs = list(left.values())
        left = dict(enumerate(jobs))
        workload = Workload(jobs, ledger.trials_so_far(jobs), datasets, sizes, capacity)
        try:
            with _coordinating(workload) as (coordinator, running):
                while left:
                    for message in _next_results(coordinator, running, keep_up_to_date):
                        if isinstance(message, JobEnded):
                            ledger.add_score(left.pop(message.position), message.score)
                        else:
                            ledger.add_trial(jobs[message.position], message.columns)
            return
        except RayError as error:
            cause = getattr(error, "cause", error)
            failures = 1 if len(left) < len(jobs) else failures + 1
    for job in left.values():
        message = f"Ray Tune failed: {cause!r}"[:2000]
        ledger.add_score(job, Score({"status": "failed", "message": message}))


def _next_results(
    coordinator: Any, running: ray.ObjectRef, meanwhile: Callable[[], None]
) -> list[Any]:
    """Wait for the coordinator's next results, or raise the error that has ended its run."""
    results = coordinator.new_results.remote()
    while True:
        meanwhile()
        ready, _ = ray.wait([running, results], timeout=POLL_SECONDS)
        if ready:
            return ray.get(ready[0])


@contextmanager
def _coordinating(workload: Workload) -> Iterator[tuple[Any, ray.ObjectRef]]:
    """Start a coordinator and its run. At the end it is killed, and its workers die with it."""
    context, name = ray.get_runtime_context(), f"intervalbench-{uuid.uuid4().hex}"
    # On the driver's node, the coordinator outlives any worker node. The affinity must be hard,
    # because Ray ignores a soft one for an actor with no CPUs, and picks a node at random.
    here = NodeAffinitySchedulingStrategy(context.get_node_id(), soft=False)
    with temporary_folder(context.get_temp_dir()) as scratch:
        coordinator = Coordinator.options(  # type: ignore[attr-defined]
            name=name,
            # Every idle worker has a call that is waiting for its next assignment.
            max_concurrency=3 * MOST_WORKERS,
            scheduling_strategy=here,
            runtime_env={"env_vars": WORKER_ENVIRONMENT},
        ).remote(workload)
        running = coordinator.run.remote(name, scratch)
        try:
            yield coordinator, running
        finally:
            ray.kill(coordinator)
            ray.wait([running], timeout=10)
            _free_placement_groups(name)


def _free_placement_groups(name: str) -> None:
    """Free the workers' CPUs and GPUs, which Ray would keep until the caller's program ends."""
    for group in ray.util.placement_group_table().values():
        if group["name"].startswith(name) and group["state"] != "REMOVED":
            with suppress(ValueError):  # Its worker had left, and it has just been removed.
                ray.util.remove_placement_group(ray.util.get_placement_group(group["name"]))
