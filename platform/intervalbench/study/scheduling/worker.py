"""A worker: it holds trials between rungs, and carries out the dispatcher's orders."""

import faulthandler
import gc
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import Dataset
from intervalbench.fitting.faults import MODEL_FAULTS, fault
from intervalbench.fitting.pack import Trial, TrialPack, Watchdog
from intervalbench.fitting.trial import TrialRecord
from intervalbench.study.plan import Job
from intervalbench.study.provenance import hardware
from intervalbench.study.scheduling.messages import Fitted, Order, Outcome, Report, Task, Turn
from intervalbench.study.scoring import Score, prepared_split, score

GRACE_SECONDS = 1.0


class Worker:
    """Trains, fits and scores on one core, or on the one card that its process was given.

    Parameters
    ----------
    dataset
        Finds a data set by its name.
    gpus
        The share of a GPU that Ray has set aside. A worker with none may still see the cards, and
        leaves them alone.
    """

    def __init__(self, dataset: Callable[[str], Dataset], gpus: float = 0.0) -> None:
        self._dataset = dataset
        self._card_bytes = _card_bytes(gpus) if gpus else 0
        self._device, self._gpus = "cuda" if self._card_bytes else "cpu", gpus
        self._held: dict[Task, tuple[TrialPack, Trial]] = {}
        self._prepared: tuple[str, Cohort] | None = None

    def greeting(self) -> Report:
        """The first report, which tells the dispatcher what this worker has."""
        return Report(card_bytes=self._card_bytes)

    def carry_out(self, order: Order) -> Report:
        """Take every turn. A model's error is a result, but one that hangs ends this process."""

        def watchdog(seconds: float) -> AbstractContextManager[None]:
            return time_limit(min(seconds, order.patience))

        for task in self._held.keys() - order.keep:
            self._drop(task)
        report = self.greeting()
        trials = [turn for turn in order.turns if turn.task.trial is not None]
        self._start([turn for turn in trials if turn.task not in self._held], report)
        by_pack = defaultdict(list)
        for turn in trials:
            if turn.task in self._held:
                by_pack[self._held[turn.task][0]].append(turn)
        for pack, turns in by_pack.items():
            self._train(pack, turns, watchdog, report)
        for turn in order.turns:
            if turn.task.trial is None:
                result = self._score(turn, watchdog)
                report.outcomes[turn.task] = Outcome(result, result.columns.get("seconds", 0.0), 1)
        return report

    def _start(self, turns: list[Turn], report: Report) -> None:
        """Make a pack of each model's new trials."""
        if turns and self._card_bytes:
            gc.collect()  # The last pack's tensors must be gone before the next fills the card.
        by_model: dict[str, dict[Task, Trial]] = defaultdict(dict)
        for turn in turns:
            job, number = turn.job, turn.task.trial
            assert number is not None
            record = TrialRecord(number, device=self._device, gpus=self._gpus)
            try:
                model = job.configured.make(job.seed, self._device, turn.params)
                trial = Trial(record, job.configured, model, self._training_rows(job), job.seed)
                by_model[job.configured.spec.model][turn.task] = trial
            except MODEL_FAULTS as error:
                report.outcomes[turn.task] = Outcome(replace(record, **fault(error)))
        for trials in by_model.values():
            pack = TrialPack(list(trials.values()))
            self._held |= {task: (pack, trial) for task, trial in trials.items()}

    def _training_rows(self, job: Job) -> Cohort:
        if self._prepared is None or self._prepared[0] != job.key:
            dataset = self._dataset(job.dataset)
            with time_limit(job.configured.timeout):
                self._prepared = job.key, prepared_split(job, dataset)[0]
        return self._prepared[1]

    def _train(
        self, pack: TrialPack, turns: list[Turn], watchdog: Watchdog, report: Report
    ) -> None:
        trials = {turn.task: self._held[turn.task][1] for turn in turns}
        before = {task: (t.record.seconds, len(t.record.curve)) for task, t in trials.items()}
        try:
            pack.train({trials[turn.task]: turn.goal for turn in turns}, watchdog)
        except MemoryError:
            for task in [task for task, (its_pack, _) in self._held.items() if its_pack is pack]:
                del self._held[task]
                report.out_of_memory.append(task)
            return
        for task, trial in trials.items():
            record = replace(trial.record, curve=trial.record.curve.copy())
            fitted = None
            if trial.is_fitted:
                fitted = Fitted(pickle.dumps(trial.model), record.seconds, self._place())
            seconds, steps = record.seconds - before[task][0], len(record.curve) - before[task][1]
            report.outcomes[task] = Outcome(record, seconds, steps, fitted)

    def _score(self, turn: Turn, watchdog: Watchdog) -> Score:
        job, fitted = turn.job, turn.fitted
        try:
            if fitted:
                model = pickle.loads(fitted.pickled)
            else:
                model = job.configured.make(job.seed, self._device, turn.params)
        except MODEL_FAULTS as error:
            return Score(fault(error))
        dataset = self._dataset(job.dataset)
        with watchdog(job.configured.timeout):
            result = score(job, dataset, model, fitted.seconds if fitted else None)
        result.columns |= fitted.columns if fitted else self._place()
        return result

    def _place(self) -> dict[str, Any]:
        return {"device": self._device, "gpus": self._gpus, "hardware": hardware(self._device)}

    def _drop(self, task: Task) -> None:
        pack, trial = self._held.pop(task)
        pack.drop(trial)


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


def _card_bytes(share: float) -> int:
    # Importing torch takes a second, which a worker with no card never spends.
    from intervalbench.models.neural.devices import card_bytes

    return card_bytes(share)
