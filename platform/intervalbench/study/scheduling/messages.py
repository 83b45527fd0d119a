"""What the dispatcher sends to workers and to the driver, and what workers send back."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from intervalbench.fitting.trial import TrialRecord
from intervalbench.study.plan import Job
from intervalbench.study.scoring import Score


class Task(NamedTuple):
    """One trial of a job's search or, where ``trial`` is None, the job's final fit and scoring."""

    position: int
    """The job's position in the list of jobs that the run has to do."""
    trial: int | None


@dataclass(frozen=True)
class TrialModel:
    """The fitted model of a finished trial. If the trial wins, it is scored without a refit."""

    pickled: bytes
    """The model stays pickled on its way, so that the dispatcher needs none of its libraries."""
    seconds: float
    columns: dict[str, Any]
    """The store's columns that say on which device and hardware it was trained."""


@dataclass(frozen=True)
class TaskRun:
    """A request to run a task, with all that a worker needs in order to start it from nothing."""

    task: Task
    job: Job
    params: dict[str, Any]
    goal: float = math.inf
    """The step at which a trial pauses, which is its next rung."""
    fitted: TrialModel | None = None
    """The winning trial's model, for a scoring task that needs no refit."""


@dataclass(frozen=True)
class Assignment:
    """Everything that a worker does before it next reports."""

    runs: list[TaskRun]
    keep: frozenset[Task]
    """The paused trials that the worker must keep in memory. It drops any others."""
    step_time_limit: float = math.inf
    """The seconds after which one step counts as hung, even if the model's timeout is longer."""


@dataclass(frozen=True)
class TaskResult:
    """What came of a `TaskRun`, and how many seconds and steps the worker spent on it."""

    result: TrialRecord | Score
    seconds: float = 0.0
    steps: int = 0
    fitted: TrialModel | None = None


@dataclass(frozen=True)
class WorkerReport:
    """A worker's answer to an assignment. A worker also sends an empty one when it starts."""

    results: dict[Task, TaskResult] = field(default_factory=dict)
    out_of_memory: list[Task] = field(default_factory=list)
    """The trials that the worker has dropped because their pack didn't fit in its memory."""
    gpu_bytes: int = 0
    """The GPU memory that the worker may use, or 0 if it has no GPU that torch can use."""


@dataclass(frozen=True)
class JobEnded:
    """Tells the driver that the job at this position has ended, with this score."""

    position: int
    score: Score


@dataclass(frozen=True)
class TrialEnded:
    """Tells the driver that a trial of the job at this position has ended, with this row."""

    position: int
    columns: dict[str, Any]
