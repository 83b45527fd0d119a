"""One trial of a search, run a rung at a time."""

import time
from dataclasses import dataclass, field
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.study.entrants import INNER_FOLDS, Entrant
from intervalbench.study.fitting import MODEL_FAULTS, fault, validation_losses

FIRST_CUT_EPOCH = 4
REDUCTION = 3
"""ASHA keeps one trial in this many at each rung, and rungs are this many times apart."""


def rungs(entrant: Entrant) -> list[int]:
    """The steps after which ASHA may stop a trial."""
    if entrant.spec.search and not entrant.spec.search.asha:
        return []
    if not entrant.trains_in_epochs:
        return [1]
    return [FIRST_CUT_EPOCH * REDUCTION**rung for rung in range(6)]


@dataclass
class TrialRecord:
    """A trial's own columns in the store."""

    trial: int
    status: str = "stopped"
    """What it would be if nothing more were run."""
    message: str | None = None
    curve: list[float] = field(default_factory=list)
    max_steps: int | None = None
    seconds: float = 0.0
    device: str | None = None
    gpus: float | None = None

    def loss(self, entrant: Entrant, steps: int | None = None) -> float:
        """After this many steps: the best epoch's loss, or the mean over folds."""
        curve = self.curve[:steps]
        return min(curve) if entrant.trains_in_epochs else curve[-1]


class Trial:
    def __init__(self, record: TrialRecord, entrant: Entrant, model: Any, train: Cohort, seed: int):
        self.record = record
        record.max_steps = (
            getattr(model, "max_epochs", None) if entrant.trains_in_epochs else INNER_FOLDS
        )
        self._rungs = rungs(entrant)
        self._losses = validation_losses(entrant, model, train, seed)

    def run_to_next_rung(self) -> None:
        start, record = time.perf_counter(), self.record
        try:
            for loss in self._losses:
                record.curve.append(loss)
                if len(record.curve) in self._rungs:
                    break
            else:
                if not record.curve:
                    raise ValueError("the model trained for no epochs")
                record.status = "completed"
        except MODEL_FAULTS as error:
            record.status, record.message = fault(error).values()
        record.seconds += time.perf_counter() - start
