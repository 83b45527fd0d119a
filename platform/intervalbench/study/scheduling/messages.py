"""What the dispatcher sends to workers and to the driver, and what workers send back."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from intervalbench.fitting.trial import TrialRecord
from intervalbench.study.plan import Job
from intervalbench.study.scoring import Score


class Task(NamedTuple):
    """A trial of the job at this position or, where ``trial`` is None, its fit and scoring."""

    position: int
    trial: int | None


@dataclass(frozen=True)
class Fitted:
    """A finished trial's model, which can be scored with no refit if the trial wins."""

    pickled: bytes
    """It stays pickled on its way, so that the dispatcher needs none of the model's libraries."""
    seconds: float
    columns: dict[str, Any]
    """Where it was trained."""


@dataclass(frozen=True)
class Turn:
    """A task, and how far to take it. A worker that doesn't hold the trial starts it afresh."""

    task: Task
    job: Job
    params: dict[str, Any]
    goal: float = math.inf
    fitted: Fitted | None = None


@dataclass(frozen=True)
class Order:
    """What a worker does before it next reports."""

    turns: list[Turn]
    keep: frozenset[Task]
    """The trials to go on holding. The worker drops any others."""
    patience: float = math.inf
    """The seconds after which a single step counts as hung, whatever the time limit."""


@dataclass(frozen=True)
class Outcome:
    """What came of a turn, and how many seconds and steps the worker put into it."""

    result: TrialRecord | Score
    seconds: float = 0.0
    steps: int = 0
    fitted: Fitted | None = None


@dataclass(frozen=True)
class Report:
    """A worker's answer to an order. It also sends an empty one when it starts."""

    outcomes: dict[Task, Outcome] = field(default_factory=dict)
    out_of_memory: list[Task] = field(default_factory=list)
    """The trials of packs that were too large, which the worker has dropped."""
    card_bytes: int = 0
    """The GPU memory that the worker may use, or 0 if it has no card that torch can use."""


@dataclass(frozen=True)
class Scored:
    """A message to the driver: the job at this position has ended."""

    position: int
    score: Score


@dataclass(frozen=True)
class Tried:
    """A message to the driver: a trial of the job at this position has ended."""

    position: int
    columns: dict[str, Any]
