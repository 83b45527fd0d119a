"""The study as one Ray Tune run, in which each of Tune's trials is one of our workers.

Tune places the workers on the cluster, notices when they die, and brings their reports to the
scheduler, which passes each trial's loss on to its own search's ASHA. Tune spends milliseconds on
each report and far more on each of its own trials, so a worker runs many of a search's trials and
reports on them together.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from intervalbench.data.dataset import Dataset
from intervalbench.startup import garbage_collector_paused
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.dispatch import Dispatcher
from intervalbench.study.scheduling.messages import Assignment

DATASETS_TO_KEEP = 4
"""How many data sets a worker keeps in memory."""


class WorkerTrainable(tune.Trainable):
    """A worker as Tune sees it. Each step fetches an assignment and returns the report on it.

    Its process is never reused for another, because one that has started CUDA can't change GPUs.
    """

    def setup(self, config: dict[str, Any]) -> None:
        self._coordinator = ray.get_actor(config["coordinator"])
        with garbage_collector_paused():
            from intervalbench.study.scheduling.worker import Worker

            self._worker = Worker(lru_cache(DATASETS_TO_KEEP)(self._fetch), config["gpus"])

    def step(self) -> dict[str, Any]:
        if not self.iteration:
            return {"report": self._worker.first_report()}
        assignment: Any = ray.get(self._coordinator.next_assignment.remote(self.config["worker"]))
        if assignment is None:
            return {"done": True}
        return {"report": self._worker.carry_out(assignment)}

    def _fetch(self, name: str) -> Dataset:
        reference: Any = ray.get(self._coordinator.dataset.remote(name))
        dataset: Any = ray.get(reference)
        return dataset


class _NotSaved:
    """Keeps an object out of the state that Tune saves for `Tuner.restore`.

    A study resumes from the store instead, because a restored Tuner forgets ASHA's rungs.
    """

    def __getstate__(self) -> None:
        return None


class _WorkerRequests(_NotSaved, Searcher):
    """Suggests a trial to Tune whenever the dispatcher wants another worker."""

    def __init__(self, dispatcher: Dispatcher, capacity: Capacity, name: str) -> None:
        Searcher.__init__(self, metric="done", mode="max")
        self._dispatcher, self._capacity, self._name = dispatcher, capacity, name

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if (requested := self._dispatcher.request_worker()) is None:
            return None
        number, on_gpu = requested
        return {
            "coordinator": self._name,
            "worker": number,
            "cpus": int(self._capacity.gpus_required or not on_gpu),
            "gpus": self._capacity.gpus_each if on_gpu else 0.0,
        }

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Do nothing, because the scheduler tells the dispatcher when a worker ends."""

    def save(self, checkpoint_path: str) -> None:
        """Save nothing, because a study resumes from the store."""


class _AshaForEachSearch(_NotSaved, FIFOScheduler):
    """Gives each report to the dispatcher, and sends out the assignments that follow from it."""

    def __init__(self, dispatcher: Dispatcher, deliver: Callable[[int, Assignment | None], None]):
        FIFOScheduler.__init__(self)
        self._dispatcher, self._deliver = dispatcher, deliver

    def on_trial_result(self, tune_controller: Any, trial: TuneTrial, result: Any) -> str:
        self._dispatcher.worker_reported(trial.config["worker"], result["report"])
        self._act(tune_controller)
        return self.CONTINUE

    def on_trial_error(self, tune_controller: Any, trial: TuneTrial) -> None:
        try:
            self._dispatcher.worker_died(trial.config["worker"])
        except ChildProcessError as error:
            raise ChildProcessError(f"{error}: {str(trial.get_error())[-1000:]}") from None
        self._act(tune_controller)

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """Choose none. Tune starts every waiting trial anyway, and the default scans them all."""

    def _act(self, tune_controller: Any) -> None:
        # A request that was left waiting would make an autoscaler start a node for nothing.
        if withdrawn := self._dispatcher.withdraw_requests():
            for trial in list(tune_controller.get_live_trials()):
                if trial.config["worker"] in withdrawn:
                    tune_controller.stop_trial(trial)
        for number, assignment in self._dispatcher.assignments():
            self._deliver(number, assignment)


def run_tuner(
    dispatcher: Dispatcher,
    capacity: Capacity,
    deliver: Callable[[int, Assignment | None], None],
    name: str,
    scratch: str,
) -> None:
    """Keep the dispatcher's workers going. This returns only by raising.

    Parameters
    ----------
    dispatcher, capacity
        Which workers to start, and the resources of each.
    deliver
        Takes an assignment to the worker with that number.
    name
        The name of the actor from which workers fetch their assignments. It also starts the name
        of each worker's placement group.
    scratch
        A folder for Tune's own files.
    """

    def resources(config: dict[str, Any]) -> tune.PlacementGroupFactory:
        bundle = {"CPU": config["cpus"], "GPU": config["gpus"]}
        return tune.PlacementGroupFactory([bundle], name=f"{name}-{config['worker']}")

    trainable = tune.with_resources(WorkerTrainable, resources)
    # Tune looks a trainable up by name, in a registry that all of a Ray job's Tuners share.
    trainable.__name__ = name
    tune.Tuner(
        trainable,
        tune_config=tune.TuneConfig(
            search_alg=_WorkerRequests(dispatcher, capacity, name),
            scheduler=_AshaForEachSearch(dispatcher, deliver),
            num_samples=-1,
            max_concurrent_trials=capacity.workers + capacity.gpu_workers,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name=name,
            storage_path=scratch,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        ),
    ).fit()
    raise RuntimeError("the Tuner ended before the study did")
