"""The driver's loop: keep the workers busy with batches, and pass on what they report."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from intervalbench.study.batches import Batch, Capacity, make_batches, trials_at_once
from intervalbench.study.fitting import Score
from intervalbench.study.ledger import Ledger
from intervalbench.study.private_ray import WORKER_ENVIRONMENT
from intervalbench.study.worker import (
    ATTEMPTS,
    Scored,
    Shipment,
    Tried,
    after_lost_worker,
    final_fit,
)

STARTING = "starting"
POLL_SECONDS = 0.25
RUNTIME = {"env_vars": WORKER_ENVIRONMENT}


@ray.remote(num_cpus=1, max_retries=0, max_calls=0, runtime_env=RUNTIME)
def _fit_each(shipment: Shipment) -> Iterator[str | Scored]:
    for position, job in enumerate(shipment.jobs):
        yield STARTING
        yield Scored(position, final_fit(job, shipment, {}))


@ray.remote(num_cpus=0, max_retries=0, max_calls=1, runtime_env=RUNTIME)
def _search_each(*arguments: Any) -> Iterator[Tried | Scored]:
    from intervalbench.study.tuner import run_searches

    yield from run_searches(*arguments)


@dataclass
class _Task:
    batch: Batch
    scored: set[int] = field(default_factory=set)
    fit_started_at: float | None = None


class Engine:
    def __init__(self, ledger: Ledger, capacity: Capacity) -> None:
        self._ledger, self._capacity = ledger, capacity
        self._at_once = trials_at_once(ledger.plan.n_searches, capacity.workers)
        self._waiting = deque(make_batches(ledger.jobs_left, capacity, self._at_once))
        self._running: dict[Any, _Task] = {}
        self._datasets: dict[str, ray.ObjectRef] = {}
        self._attempts: Counter[str] = Counter()

    def run(self) -> None:
        try:
            while self._waiting or self._running:
                while self._waiting and self._has_room(self._waiting[0]):
                    self._launch(self._waiting.popleft())
                ready, _ = ray.wait(list(self._running), timeout=POLL_SECONDS)
                for stream in ready:
                    self._receive(stream)
                self._ledger.tick()
        finally:
            for stream in self._running:
                ray.cancel(stream)

    def _has_room(self, batch: Batch) -> bool:
        batches = [batch, *(task.batch for task in self._running.values())]
        return (
            sum(each.workers for each in batches) <= self._capacity.workers
            and sum(each.workers for each in batches if each.gpus_per_trial)
            <= self._capacity.gpu_workers
        )

    def _launch(self, batch: Batch) -> None:
        names = {job.dataset for job in batch.jobs}
        for name in names - self._datasets.keys():
            self._datasets[name] = ray.put(self._ledger.plan.datasets[name])
        shipment = Shipment(batch.jobs, {name: self._datasets[name] for name in names})
        if batch.is_search:
            # Beside the driver, a Tuner outlives any worker node.
            here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), True)
            stored = self._ledger.trials_so_far(batch.jobs)
            stream = _search_each.options(scheduling_strategy=here).remote(
                shipment, stored, batch.workers, batch.gpus_per_trial, self._at_once
            )
        else:
            stream = _fit_each.options(num_gpus=batch.gpus_per_trial).remote(shipment)
        self._running[stream] = _Task(batch)

    def _receive(self, stream: Any) -> None:
        task = self._running[stream]
        try:
            message = ray.get(next(stream))
        except StopIteration:
            del self._running[stream]
            return
        except RayError as error:
            self._recover(self._running.pop(stream), error)
            return
        if isinstance(message, Scored):
            task.scored.add(message.position)
            task.fit_started_at = None
            self._ledger.add_score(task.batch.jobs[message.position], message.score)
        elif isinstance(message, Tried):
            self._ledger.add_trial(task.batch.jobs[message.position], message.columns)
        else:
            task.fit_started_at = time.monotonic()

    def _recover(self, task: _Task, error: RayError) -> None:
        """Queue a dead task's unfinished jobs again, and give up on one that keeps killing it."""
        batch = task.batch
        left = [job for position, job in enumerate(batch.jobs) if position not in task.scored]
        if not left:
            return
        self._attempts[left[0].key] += 1
        attempts = self._attempts[left[0].key]
        if batch.is_search:
            if attempts >= ATTEMPTS:
                cause = getattr(error, "cause", error)
                verdict = {"status": "failed", "message": f"Ray Tune failed: {cause!r}"[:2000]}
                while left:
                    self._ledger.add_score(left.pop(), Score(verdict))
        else:
            seconds = time.monotonic() - task.fit_started_at if task.fit_started_at else 0.0
            if blame := after_lost_worker(left[0], seconds, attempts):
                self._ledger.add_score(left.pop(0), Score(blame))
        if left:
            self._waiting.appendleft(Batch(left, batch.workers, batch.gpus_per_trial))
