"""The Ray actor in which the Tuner runs. Workers ask it for orders, and the driver for results.

In a process of its own, Tune changes nothing in the caller's, never waits for the store, and can
be ended at once.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass

import ray

from intervalbench.fitting.trial import TrialRecord
from intervalbench.startup import without_sweeping
from intervalbench.study.plan import Job
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.messages import Order, Scored, Tried

SECONDS_BETWEEN_NEWS = 0.1


@dataclass(frozen=True)
class Workload:
    """The jobs that a run has left, and what it takes to do them."""

    jobs: list[Job]
    stored: Mapping[str, list[TrialRecord]]
    """The finished trials of interrupted searches, by the job's key."""
    datasets: Mapping[str, ray.ObjectRef]
    trial_bytes: Mapping[tuple[str, str], int]
    capacity: Capacity


@ray.remote(num_cpus=0)
class Coordinator:
    """The dispatcher lives in the Tuner's thread. These methods only pass messages."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._news: deque[Tried | Scored] = deque()
        self._orders: dict[int, asyncio.Queue[Order | None]] = defaultdict(asyncio.Queue)

    async def run(self, name: str, scratch: str) -> None:
        """Do the work. This never returns: the driver ends the actor once it has every score."""
        # The driver imports this module too, and has no need of Tune.
        with without_sweeping():
            from intervalbench.study.ray.tuner import run_tuner
            from intervalbench.study.scheduling.backlog import Backlog
            from intervalbench.study.scheduling.dispatch import Dispatcher

        work, loop = self._workload, asyncio.get_running_loop()

        def deliver(worker: int, order: Order | None) -> None:
            loop.call_soon_threadsafe(lambda: self._orders[worker].put_nowait(order))

        backlog = Backlog(work.jobs, work.stored, work.capacity, self._news.append)
        dispatcher = Dispatcher(backlog, work.capacity, work.trial_bytes)
        await asyncio.to_thread(run_tuner, dispatcher, work.capacity, deliver, name, scratch)

    async def next_order(self, worker: int) -> Order | None:
        """Wait until there is an order for this worker. None tells it to leave."""
        return await self._orders[worker].get()

    async def dataset(self, name: str) -> ray.ObjectRef:
        return self._workload.datasets[name]

    async def news(self) -> list[Tried | Scored]:
        """The results that have come since the last call."""
        await asyncio.sleep(SECONDS_BETWEEN_NEWS)
        return [self._news.popleft() for _ in range(len(self._news))]
