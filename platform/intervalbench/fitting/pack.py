"""Trials that train side by side in one process, a step at a time.

A step is an epoch or, for a model that has none, an inner fold. The built-in neural models train a
pack for themselves, which on a GPU stacks the trials into one tensor. Other models take turns.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.data.folds import person_folds
from intervalbench.fitting.configured import INNER_FOLDS, ConfiguredModel
from intervalbench.fitting.faults import MODEL_FAULTS, fault
from intervalbench.fitting.scoring import fit_and_score
from intervalbench.fitting.trial import TrialRecord, timed_out
from intervalbench.metrics.evaluation import likelihood_metric
from intervalbench.models.training import fit_to

SECONDS_A_WATCH = 0.5

Watchdog = Callable[[float], AbstractContextManager[object]]
"""Takes a number of seconds, and gives a context that ends its block after that long."""


@dataclass(eq=False)
class Trial:
    """An unfitted model with one candidate's settings, its training rows, and its record."""

    record: TrialRecord
    configured: ConfiguredModel
    model: Any
    train: Cohort
    seed: int

    def __post_init__(self) -> None:
        from intervalbench.fitting.estimators import cut_down_for_trial

        self._is_cut_down = cut_down_for_trial(self.model)
        epochs = getattr(self.model, "max_epochs", None)
        self.record.max_steps = epochs if self.configured.trains_in_epochs else INNER_FOLDS

    @property
    def is_fitted(self) -> bool:
        """Whether the model is what `fit` would make of these rows, so that it needs no refit."""
        is_whole = self.configured.trains_in_packs and not self._is_cut_down
        return is_whole and self.record.status == "completed"


class TrialPack:
    """Trials of one model class, which may differ in settings, rows and seed.

    A trial that ends, fails or is dropped leaves the pack, and changes nothing for the others.
    """

    def __init__(self, trials: Sequence[Trial]) -> None:
        self._size = len(trials)
        self._positions = {trial: position for position, trial in enumerate(trials)}
        if trials[0].configured.trains_in_packs:
            members = [(t.model, t.train.X, t.train.y, t.train.groups) for t in trials]
            self._members = type(trials[0].model).pack(members)
        else:
            self._members = _InTurn(trials)

    def train(self, goals: Mapping[Trial, float], watchdog: Watchdog | None = None) -> None:
        """Train each of these trials until it has its goal's number of steps, or ends.

        Parameters
        ----------
        goals : dict of Trial to float
            The number of steps for each trial to reach. Trials that aren't named wait.
        watchdog : callable, default=None
            Ends a step that hangs. Without it, the trials have no time limit.

        Raises
        ------
        MemoryError
            If several trials together need more memory than there is. The pack is then unusable.
        """
        due = _short_of(goals, goals)
        while due:
            time_left = sum(trial.configured.timeout - trial.record.seconds for trial in due)
            # Setting the watchdog starts a thread, which is too slow to do for each quick epoch.
            set_again_at = time.monotonic() + SECONDS_A_WATCH
            with watchdog(time_left) if watchdog else nullcontext():
                while due and time.monotonic() < set_again_at:
                    self._step(due, has_time_limit=watchdog is not None)
                    due = _short_of(goals, due)

    def drop(self, trial: Trial) -> None:
        """Free the memory of a trial that will train no further."""
        self._members.drop(self._positions.pop(trial))

    def _step(self, trials: list[Trial], has_time_limit: bool) -> None:
        positions = [self._positions[trial] for trial in trials]
        try:
            results = self._members.step(positions)
        except MODEL_FAULTS as error:
            if isinstance(error, MemoryError) and self._size > 1:
                raise
            results = dict.fromkeys(positions, error)
        for trial, position in zip(trials, positions, strict=True):
            record = trial.record
            record.seconds = float(self._members.seconds[position])
            _note(record, results[position])
            if has_time_limit and record.can_go_on and record.seconds > trial.configured.timeout:
                record.status, record.message = timed_out(trial.configured).values()


def _short_of(goals: Mapping[Trial, float], trials: Iterable[Trial]) -> list[Trial]:
    return [t for t in trials if t.record.can_go_on and len(t.record.curve) < goals[t]]


def _note(record: TrialRecord, result: float | BaseException | None) -> None:
    """Record what a step gave: a validation loss, an error, or None at the end of training."""
    if result is None and not record.curve:
        result = ValueError("the model trained for no epochs")
    elif isinstance(result, float) and not math.isfinite(result):
        # ASHA never stops a trial that reports NaN.
        result = FloatingPointError(f"the validation loss became {result}")
    if result is None:
        record.status = "completed"
    elif isinstance(result, BaseException):
        record.status, record.message = fault(result).values()
    else:
        record.curve.append(float(result))


class _InTurn:
    """Does what a neural model's own pack does, for any model, with one member after another."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self.seconds = [0.0] * len(trials)
        self._losses = dict(enumerate(map(_validation_losses, trials)))

    def step(self, positions: list[int]) -> dict[int, float | BaseException | None]:
        results: dict[int, float | BaseException | None] = {}
        for position in positions:
            start = time.perf_counter()
            try:
                results[position] = next(self._losses[position], None)
            except MODEL_FAULTS as error:
                results[position] = error
            self.seconds[position] += time.perf_counter() - start
        return results

    def drop(self, position: int) -> None:
        del self._losses[position]


def _validation_losses(trial: Trial) -> Iterator[float]:
    """The loss after each step: an epoch's own, or the mean over the inner folds so far."""
    model, train = trial.model, trial.train
    if trial.configured.trains_in_epochs:
        yield from map(float, fit_to(model, train, "fit_epochs"))
        return
    folds, total = person_folds(train.y, train.groups, INNER_FOLDS, trial.seed), 0.0
    for fold in range(INNER_FOLDS):
        total += _held_out_loss(model, train.take(folds != fold), train.take(folds == fold))
        yield total / (fold + 1)


def _held_out_loss(model: Any, train: Cohort, held_out: Cohort) -> float:
    from sklearn.base import clone

    metric = likelihood_metric(train.y)
    return fit_and_score(clone(model), train, held_out, [metric]).rows.scores[metric]
