"""Many searches in one Ray Tune run, on reused actors, with each winner refitted and scored.

A Tuner runs as a Ray task that streams its results to the driver. So its memory is freed when it
ends, and a large cluster can have several.
"""

import queue
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from intervalbench.study.dispatch import Dispatcher, Step
from intervalbench.study.fitting import MODEL_FAULTS, fault, prepared_split
from intervalbench.study.trial import Trial, TrialRecord
from intervalbench.study.worker import Scored, Shipment, Tried, final_fit, placement, time_limit


class SearchWorker(tune.Trainable):
    """Runs a trial rung by rung or, as the last step of a search, the winner's final fit."""

    def setup(self, config: dict[str, Any], shipment: Shipment) -> None:  # type: ignore[override]
        self._shipment = shipment
        self._prepared: tuple[str, Any] | None = None
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._step: Step = new_config["step"]
        self._trial: Trial | None = None
        return True

    def step(self) -> dict[str, Any]:
        job = self._shipment.jobs[self._step.position]
        if self._step.trial is None:
            return {"outcome": final_fit(job, self._shipment, self._step.params), "done": True}
        try:
            self._trial = self._trial or self._start(self._step.trial)
        except MODEL_FAULTS as error:
            return {"outcome": TrialRecord(self._step.trial, **fault(error)), "done": True}
        record = self._trial.record
        with time_limit(job.entrant.timeout - record.seconds):
            self._trial.run_to_next_rung()
        return {"outcome": record, "done": record.status != "stopped"}

    def _start(self, number: int) -> Trial:
        job, place = self._shipment.jobs[self._step.position], placement()
        model = job.entrant.make(job.seed, place["device"], self._step.params)
        if self._prepared is None or self._prepared[0] != job.key:
            with time_limit(job.entrant.timeout):
                self._prepared = job.key, prepared_split(job, self._shipment.dataset(job))[0]
        return Trial(TrialRecord(number, **place), job.entrant, model, self._prepared[1], job.seed)


class _Suggestions(Searcher):
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__(metric="done", mode="max")
        self._dispatcher = dispatcher

    def suggest(self, trial_id: str) -> Any:
        if self._dispatcher.is_over:
            return Searcher.FINISHED
        step = self._dispatcher.next_step()
        return step and {"step": step}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """`_Events` hears of this too, and is given the trial."""

    def save(self, checkpoint_path: str) -> None:
        """Studies resume from the store: Tune's own snapshots forget ASHA's rungs."""


class _AshaForEachSearch(FIFOScheduler):
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def on_trial_result(self, tune_controller: Any, trial: TuneTrial, result: Any) -> str:
        search = self._dispatcher.searches[trial.config["step"].position]
        return self.STOP if search.should_stop(result["outcome"]) else self.CONTINUE

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """Leave it to Tune, which then gives a freed actor to a trial that has none.

        The default picks the oldest waiting trial, and kills the actor that is starting for it. If
        trials are quicker than an actor's start, no further actor ever gets to work.
        """


class _Events(tune.Callback):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def on_trial_start(self, iteration: int, trials: Any, trial: TuneTrial, **info: Any) -> None:
        self._dispatcher.started(trial.config["step"])

    def on_trial_complete(self, iteration: int, trials: Any, trial: TuneTrial, **info: Any) -> None:
        self._dispatcher.ended(trial.config["step"], trial.last_result["outcome"])

    def on_trial_error(self, iteration: int, trials: Any, trial: TuneTrial, **info: Any) -> None:
        self._dispatcher.lost_worker(trial.config["step"])


class _WhenCancelled(tune.Stopper):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def __call__(self, trial_id: str, result: Any) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._dispatcher.cancelled


def run_searches(
    shipment: Shipment,
    stored: list[list[TrialRecord]],
    workers: int,
    gpus_per_trial: float,
    trials_at_once: int,
) -> Iterator[Tried | Scored]:
    """Finish each job's search, given its ``stored`` trials, and yield results as they come."""
    messages: queue.SimpleQueue[Tried | Scored | None] = queue.SimpleQueue()
    dispatcher = Dispatcher(shipment.jobs, stored, workers, trials_at_once, messages.put)
    name = f"searches-{ray.get_runtime_context().get_task_id()}"
    trainable = tune.with_parameters(SearchWorker, shipment=shipment)
    # Tune looks a trainable up by name, in a registry that all of a job's Tuners share. Under one
    # name, they would run each other's jobs.
    trainable.__name__ = name
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as background:
        tuner = tune.Tuner(
            tune.with_resources(trainable, {"cpu": 1, "gpu": gpus_per_trial}),
            tune_config=tune.TuneConfig(
                search_alg=_Suggestions(dispatcher),
                scheduler=_AshaForEachSearch(dispatcher),
                num_samples=-1,
                max_concurrent_trials=workers,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name=name,
                storage_path=scratch,
                callbacks=[_Events(dispatcher)],
                stop=_WhenCancelled(dispatcher),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        )
        fitted = background.submit(tuner.fit)
        fitted.add_done_callback(lambda _: messages.put(None))
        try:
            while (message := messages.get()) is not None:
                yield message
        finally:
            dispatcher.cancelled = True
        fitted.result()
