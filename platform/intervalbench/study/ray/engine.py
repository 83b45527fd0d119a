"""The driver's loop: start the coordinator, and store what it reports until every job is scored."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from intervalbench.study.estimate import trial_bytes
from intervalbench.study.ledger import Ledger
from intervalbench.study.ray.coordinator import Coordinator, Workload
from intervalbench.study.ray.private_ray import WORKER_ENVIRONMENT
from intervalbench.study.scheduling.capacity import MOST_WORKERS, Capacity
from intervalbench.study.scheduling.messages import Scored
from intervalbench.study.scoring import Score

ATTEMPTS = 3
"""How often the Tuner may fail, with no score in between, before the jobs left are given up."""
POLL_SECONDS = 0.25


def run_jobs(ledger: Ledger, capacity: Capacity) -> None:
    """Do the ledger's remaining jobs on the Ray that this process is connected to."""
    plan, left = ledger.plan, dict(enumerate(ledger.jobs_left))
    names = dict.fromkeys(job.dataset for job in left.values())
    datasets = {name: ray.put(plan.datasets[name]) for name in names}
    sizes = {
        (name, configured.spec.name): trial_bytes(configured, plan.datasets[name])
        for name in names
        for configured in plan.configured_models
        if configured.trials
    }
    failures = 0
    while failures < ATTEMPTS:
        jobs = list(left.values())
        left = dict(enumerate(jobs))
        workload = Workload(jobs, ledger.trials_so_far(jobs), datasets, sizes, capacity)
        try:
            with _coordinating(workload) as (coordinator, running):
                while left:
                    for message in _news(coordinator, running, ledger):
                        if isinstance(message, Scored):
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


def _news(coordinator: Any, running: ray.ObjectRef, ledger: Ledger) -> list[Any]:
    """Wait for the next results, while the store and the display are kept up to date."""
    news = coordinator.news.remote()
    while True:
        ledger.tick()
        ready, _ = ray.wait([running, news], timeout=POLL_SECONDS)
        if ready:
            return ray.get(ready[0])


@contextmanager
def _coordinating(workload: Workload) -> Iterator[tuple[Any, ray.ObjectRef]]:
    """A coordinator and its run. At the end it is killed, and its workers die with it."""
    context, name = ray.get_runtime_context(), f"intervalbench-{uuid.uuid4().hex}"
    # Beside the driver, it outlives any worker node.
    here = NodeAffinitySchedulingStrategy(context.get_node_id(), soft=True)
    with tempfile.TemporaryDirectory(
        dir=context.get_temp_dir(), ignore_cleanup_errors=True
    ) as scratch:
        coordinator = Coordinator.options(  # type: ignore[attr-defined]
            name=name,
            # Every idle worker has a call waiting for its next order.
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
    """Ray would keep the workers' CPUs and GPUs reserved until the caller's program ends."""
    for group in ray.util.placement_group_table().values():
        if group["name"].startswith(name) and group["state"] != "REMOVED":
            with suppress(ValueError):  # Its worker had left, and it has just been removed.
                ray.util.remove_placement_group(ray.util.get_placement_group(group["name"]))
