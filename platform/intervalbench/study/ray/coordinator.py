"""The Ray actor in which the Tuner runs. Workers ask it for work, and the driver for results.

Because Tune runs in a process of its own, it changes nothing in the caller's process, never waits
for the store, and can be ended at once.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass

import ray

from intervalbench.fitting.trial import TrialRecord
from intervalbench.startup import garbage_collector_paused
from intervalbench.study.plan import Job
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.messages import Assignment, JobEnded, TrialEnded

SECONDS_BETWEEN_RESULTS = 0.1


@dataclass(frozen=True)
class Workload:
    """The jobs that a run has left, and what it takes to do them."""

    jobs: list[Job]
    stored: Mapping[str, list[TrialRecord]]
    """The finished trials of interrupted searches, by the job's key."""
    datasets: Mapping[str, ray.ObjectRef]
    trial_bytes: Mapping[tuple[str, str], int]
    """The memory that one trial needs, by the names of its data set and model."""
    capacity: Capacity


@ray.remote(num_cpus=0)
class Coordinator:
    """Runs the Tuner and the dispatcher in a thread. Its other methods only pass messages."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._results: deque[TrialEnded | JobEnded] = deque()
        self._inboxes: dict[int, asyncio.Queue[Assignment | None]] = defaultdict(asyncio.Queue)

    async def run(self, name: str, scratch: str) -> None:
        """Do the work. This never returns: the driver ends the actor once it has every score."""
        # The driver imports this module too, and has no need of Tune.
        with garbage_collector_paused():
            from intervalbench.study.ray.tuner import run_tuner
            from intervalbench.study.scheduling.backlog import Backlog
            from intervalbench.study.scheduling.dispatch import Dispatcher

        work, loop = self._workload, asyncio.get_running_loop()

        def deliver(worker: int, assignment: Assignment | None) -> None:
            loop.call_soon_threadsafe(lambda: self._inboxes[worker].put_nowait(assignment))

        backlog = Backlog(work.jobs, work.stored, work.capacity, self._results.append)
        dispatcher = Dispatcher(backlog, work.capacity, work.trial_bytes)
        await asyncio.to_thread(run_tuner, dispatcher, work.capacity, deliver, name, scratch)

    async def next_assignment(self, worker: int) -> Assignment | None:
        """Wait until there is an assignment for this worker. None tells the worker to leave."""
        return await self._inboxes[worker].get()

    async def dataset(self, name: str) -> ray.ObjectRef:
        """A reference to a data set in Ray's object store."""
        return self._workload.datasets[name]

    async def new_results(self) -> list[TrialEnded | JobEnded]:
        """The results that have come since the last call."""
        await asyncio.sleep(SECONDS_BETWEEN_RESULTS)
        return [self._results.popleft() for _ in range(len(self._results))]
