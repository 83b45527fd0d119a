"""A job inside a Ray worker: its data, its device, and its time limit."""

import faulthandler
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import ray

from intervalbench.data.dataset import Dataset
from intervalbench.study.fitting import MODEL_FAULTS, Score, fault, score
from intervalbench.study.plan import Job
from intervalbench.study.provenance import hardware

ATTEMPTS = 3
"""How often a fit may lose its worker before it is blamed for that."""
GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class Shipment:
    """Jobs, with references to the data sets that they need."""

    jobs: list[Job]
    datasets: dict[str, ray.ObjectRef]

    def dataset(self, job: Job) -> Dataset:
        return _fetch(self.datasets[job.dataset])


@dataclass(frozen=True)
class Scored:
    """A message to the driver: the job at this position in the shipment has ended."""

    position: int
    score: Score


@dataclass(frozen=True)
class Tried:
    """A message to the driver: a trial of the job at this position has ended."""

    position: int
    columns: dict[str, Any]


def placement() -> dict[str, Any]:
    """Where a model should compute. A worker with no share of a GPU can still see the cards."""
    if not ray.get_gpu_ids():
        return {"device": "cpu", "gpus": 0.0}
    import torch

    assigned = ray.get_runtime_context().get_assigned_resources()
    return {
        "device": "cuda" if torch.cuda.is_available() else "cpu",
        "gpus": max(share for name, share in assigned.items() if name.startswith("GPU")),
    }


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """End this process if the block overruns. That stops even native code which holds the GIL."""
    assert sys.__stderr__ is not None
    faulthandler.dump_traceback_later(
        max(seconds, 0) + GRACE_SECONDS, exit=True, file=sys.__stderr__
    )
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def final_fit(job: Job, shipment: Shipment, chosen: dict[str, Any]) -> Score:
    place = placement()
    try:
        model = job.entrant.make(job.seed, place["device"], chosen)
    except MODEL_FAULTS as error:
        return Score(fault(error))
    dataset = shipment.dataset(job)
    with time_limit(job.entrant.timeout):
        result = score(job, dataset, model)
    result.columns |= place | {"hardware": hardware(place["device"])}
    return result


def after_lost_worker(job: Job, seconds: float, attempts: int) -> dict[str, Any] | None:
    """The status of a fit whose worker died after this long, or None if it should run again."""
    if seconds >= job.entrant.timeout:
        message = f"Stopped at the time limit of {job.entrant.timeout:g} s."
        return {"status": "timeout", "message": message, "seconds": seconds}
    if attempts >= ATTEMPTS:
        message = f"Its worker died {attempts} times: it crashed, or ran out of memory."
        return {"status": "failed", "message": message, "seconds": seconds}
    return None


@lru_cache(maxsize=4)
def _fetch(reference: ray.ObjectRef) -> Dataset:
    return ray.get(reference)
