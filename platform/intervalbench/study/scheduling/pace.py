"""How fast a run's own workers have been, which sizes orders and tells whether a card pays."""

import math
from collections import defaultdict

from intervalbench.study.scheduling.messages import Outcome, Turn

WEIGHT_OF_THE_LATEST = 0.3


class Pace:
    """Keeps times for each model on each data set."""

    def __init__(self) -> None:
        self._turns: dict[tuple[object, ...], float] = {}
        self._cpu_seconds: dict[tuple[object, ...], float] = defaultdict(float)
        self._cpu_steps: dict[tuple[object, ...], int] = defaultdict(int)

    def note(self, turn: Turn, outcome: Outcome, on_card: bool) -> None:
        """Learn from a turn that has been taken."""
        key, seconds = (*_kind(turn), turn.goal, on_card), outcome.seconds
        usual = self._turns.get(key, seconds)
        self._turns[key] = usual + WEIGHT_OF_THE_LATEST * (seconds - usual)
        if not on_card:
            self._cpu_seconds[_kind(turn)] += seconds
            self._cpu_steps[_kind(turn)] += outcome.steps

    def expected_seconds(self, turn: Turn, on_card: bool) -> float:
        """What such turns have taken of late, or infinity before the first."""
        return self._turns.get((*_kind(turn), turn.goal, on_card), math.inf)

    def seconds_on_a_cpu(self, turn: Turn, steps: int) -> float | None:
        """What a CPU worker would take for so many steps of this turn, if one has done the like."""
        done = self._cpu_steps.get(_kind(turn))
        return steps * self._cpu_seconds[_kind(turn)] / done if done else None


def _kind(turn: Turn) -> tuple[object, ...]:
    return turn.job.dataset, turn.job.configured.spec.name, turn.task.trial is None
