"""A worker, which carries out the dispatcher's assignments and holds trials between rungs."""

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
from intervalbench.study.scheduling.messages import (
    Assignment,
    Task,
    TaskResult,
    TaskRun,
    TrialModel,
    WorkerReport,
)
from intervalbench.study.scoring import Score, prepared_split, score

GRACE_SECONDS = 1.0
"""How long past its time limit a fit may run, so that it can stop by itself between steps."""


class Worker:
    """Trains, fits and scores on one core, or on the one GPU that its process was given.

    Parameters
    ----------
    dataset
        Finds a data set by its name.
    gpus
        The share of a GPU that Ray has set aside. A worker with none may still see the GPUs, but
        leaves them alone.
    """

    def __init__(self, dataset: Callable[[str], Dataset], gpus: float = 0.0) -> None:
        self._dataset = dataset
        self._gpu_bytes = _gpu_bytes(gpus) if gpus else 0
        self._device, self._gpus = "cuda" if self._gpu_bytes else "cpu", gpus
        self._held: dict[Task, tuple[TrialPack, Trial]] = {}
        self._prepared: tuple[str, Cohort] | None = None

    def first_report(self) -> WorkerReport:
        """The report that tells the dispatcher that this worker has started, and its GPU memory."""
        return WorkerReport(gpu_bytes=self._gpu_bytes)

    def carry_out(self, assignment: Assignment) -> WorkerReport:
        """Run each task. A model's error is a result, but a model that hangs ends this process."""

        def watchdog(seconds: float) -> AbstractContextManager[None]:
            return time_limit(min(seconds, assignment.step_time_limit))

        for task in self._held.keys() - assignment.keep:
            self._drop(task)
        report = self.first_report()
        trials = [run for run in assignment.runs if run.task.trial is not None]
        self._start([run for run in trials if run.task not in self._held], report)
        by_pack = defaultdict(list)
        for run in trials:
            if run.task in self._held:
                by_pack[self._held[run.task][0]].append(run)
        for pack, runs in by_pack.items():
            self._train(pack, runs, watchdog, report)
        for run in assignment.runs:
            if run.task.trial is None:
                result = self._score(run, watchdog)
                report.results[run.task] = TaskResult(result, result.columns.get("seconds", 0.0), 1)
        return report

    def _start(self, runs: list[TaskRun], report: WorkerReport) -> None:
        """Create the trials that this worker doesn't hold yet, in one pack for each model."""
        if runs and self._gpu_bytes:
            gc.collect()  # The last pack's tensors must be gone before the next fills the GPU.
        by_model: dict[str, dict[Task, Trial]] = defaultdict(dict)
        for run in runs:
            job, number = run.job, run.task.trial
            assert number is not None
            record = TrialRecord(number, device=self._device, gpus=self._gpus)
            try:
                model = job.configured.make(job.seed, self._device, run.params)
                trial = Trial(record, job.configured, model, self._training_rows(job), job.seed)
                by_model[job.configured.spec.model][run.task] = trial
            except MODEL_FAULTS as error:
                report.results[run.task] = TaskResult(replace(record, **fault(error)))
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
        self, pack: TrialPack, runs: list[TaskRun], watchdog: Watchdog, report: WorkerReport
    ) -> None:
        trials = {run.task: self._held[run.task][1] for run in runs}
        before = {task: (t.record.seconds, len(t.record.curve)) for task, t in trials.items()}
        try:
            pack.train({trials[run.task]: run.goal for run in runs}, watchdog)
        except MemoryError:
            for task in [task for task, (its_pack, _) in self._held.items() if its_pack is pack]:
                del self._held[task]
                report.out_of_memory.append(task)
            return
        for task, trial in trials.items():
            record = replace(trial.record, curve=trial.record.curve.copy())
            fitted = None
            if trial.is_fitted:
                fitted = TrialModel(pickle.dumps(trial.model), record.seconds, self._where())
            seconds, steps = record.seconds - before[task][0], len(record.curve) - before[task][1]
            report.results[task] = TaskResult(record, seconds, steps, fitted)

    def _score(self, run: TaskRun, watchdog: Watchdog) -> Score:
        job, fitted = run.job, run.fitted
        try:
            if fitted:
                model = pickle.loads(fitted.pickled)
            else:
                model = job.configured.make(job.seed, self._device, run.params)
        except MODEL_FAULTS as error:
            return Score(fault(error))
        dataset = self._dataset(job.dataset)
        with watchdog(job.configured.timeout):
            result = score(job, dataset, model, fitted.seconds if fitted else None)
        result.columns |= fitted.columns if fitted else self._where()
        return result

    def _where(self) -> dict[str, Any]:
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


def _gpu_bytes(share: float) -> int:
    # Importing torch takes a second, which a worker with no GPU never spends.
    from intervalbench.models.neural.devices import card_bytes

    return card_bytes(share)
