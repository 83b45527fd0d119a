"""How long tasks have taken in this run. That sizes assignments, and shows whether a GPU helps."""

import math
from collections import defaultdict

from intervalbench.study.scheduling.messages import TaskResult, TaskRun

WEIGHT_OF_THE_LATEST = 0.3
"""The weight of the newest time in a moving average."""


class TaskTimes:
    """Keeps the times of trials, and of final fits, for each model on each data set."""

    def __init__(self) -> None:
        self._averages: dict[tuple[object, ...], float] = {}
        self._cpu_seconds: dict[tuple[object, ...], float] = defaultdict(float)
        self._cpu_steps: dict[tuple[object, ...], int] = defaultdict(int)

    def add(self, run: TaskRun, result: TaskResult, on_gpu: bool) -> None:
        """Record the time of a run that has ended."""
        key, seconds = (*_kind(run), run.goal, on_gpu), result.seconds
        average = self._averages.get(key, seconds)
        self._averages[key] = average + WEIGHT_OF_THE_LATEST * (seconds - average)
        if not on_gpu:
            self._cpu_seconds[_kind(run)] += seconds
            self._cpu_steps[_kind(run)] += result.steps

    def expected_seconds(self, run: TaskRun, on_gpu: bool) -> float:
        """The recent average time of runs like this one, or infinity if none has ended yet."""
        return self._averages.get((*_kind(run), run.goal, on_gpu), math.inf)

    def seconds_on_a_cpu(self, run: TaskRun, steps: int) -> float | None:
        """The time that a CPU would need for this many steps, or None if no CPU has run any."""
        done = self._cpu_steps.get(_kind(run))
        return steps * self._cpu_seconds[_kind(run)] / done if done else None


def _kind(run: TaskRun) -> tuple[object, ...]:
    return run.job.dataset, run.job.configured.spec.name, run.task.trial is None
