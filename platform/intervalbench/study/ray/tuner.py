"""The study as one Ray Tune run, in which each of Tune's trials is a worker with its pack.

Tune places the workers on the cluster, notices when they die, and brings their reports to the
scheduler, which passes each trial's loss on to its own search's ASHA. Tune spends milliseconds on
each report and far more on each of its trials, so packs keep both few.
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
from intervalbench.startup import import_sklearn_lightly, without_sweeping
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.dispatch import Dispatcher
from intervalbench.study.scheduling.messages import Order
from intervalbench.study.scheduling.worker import Worker

DATASETS_TO_KEEP = 4


class PackTrainable(tune.Trainable):
    """A worker as Tune sees it. Each step fetches an order and returns the report on it.

    Its process is never reused for another, because one that has started CUDA can't change cards.
    """

    def setup(self, config: dict[str, Any]) -> None:
        with without_sweeping():
            import_sklearn_lightly()
        self._coordinator = ray.get_actor(config["coordinator"])
        self._worker = Worker(lru_cache(DATASETS_TO_KEEP)(self._fetch), config["gpus"])

    def step(self) -> dict[str, Any]:
        if not self.iteration:
            return {"report": self._worker.greeting()}
        order: Any = ray.get(self._coordinator.next_order.remote(self.config["worker"]))
        return {"done": True} if order is None else {"report": self._worker.carry_out(order)}

    def _fetch(self, name: str) -> Dataset:
        reference: Any = ray.get(self._coordinator.dataset.remote(name))
        dataset: Any = ray.get(reference)
        return dataset


class _NotSaved:
    def __getstate__(self) -> None:
        """Tune pickles these for a restore that we never ask for: it would forget ASHA's rungs."""


class _Hiring(_NotSaved, Searcher):
    """Suggests a trial to Tune whenever the dispatcher wants another worker."""

    def __init__(self, dispatcher: Dispatcher, capacity: Capacity, name: str) -> None:
        Searcher.__init__(self, metric="done", mode="max")
        self._dispatcher, self._capacity, self._name = dispatcher, capacity, name

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if (hired := self._dispatcher.hire()) is None:
            return None
        number, on_card = hired
        return {
            "coordinator": self._name,
            "worker": number,
            "cpus": int(self._capacity.cards_required or not on_card),
            "gpus": self._capacity.gpus_each if on_card else 0.0,
        }

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The dispatcher hears of this from the scheduler."""

    def save(self, checkpoint_path: str) -> None:
        """Studies resume from the store."""


class _AshaForEachSearch(_NotSaved, FIFOScheduler):
    """Gives each report to the dispatcher, and sends out the orders that follow from it."""

    def __init__(self, dispatcher: Dispatcher, deliver: Callable[[int, Order | None], None]):
        FIFOScheduler.__init__(self)
        self._dispatcher, self._deliver = dispatcher, deliver

    def on_trial_result(self, tune_controller: Any, trial: TuneTrial, result: Any) -> str:
        self._dispatcher.reported(trial.config["worker"], result["report"])
        self._send_orders()
        return self.CONTINUE

    def on_trial_error(self, tune_controller: Any, trial: TuneTrial) -> None:
        try:
            self._dispatcher.lost(trial.config["worker"])
        except ChildProcessError as error:
            raise ChildProcessError(f"{error}: {str(trial.get_error())[-1000:]}") from None
        self._send_orders()

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """Tune starts every waiting trial without this, whose default scans them all each time."""

    def _send_orders(self) -> None:
        for number, order in self._dispatcher.orders():
            self._deliver(number, order)


def run_tuner(
    dispatcher: Dispatcher,
    capacity: Capacity,
    deliver: Callable[[int, Order | None], None],
    name: str,
    scratch: str,
) -> None:
    """Keep the dispatcher's workers going. This returns only by raising.

    Parameters
    ----------
    dispatcher, capacity
        Which workers to start, and the resources of each.
    deliver
        Takes an order to the worker with that number.
    name
        The name of the actor from which workers fetch their orders. It also starts the name of
        each worker's placement group.
    scratch
        A folder for Tune's own files.
    """

    def resources(config: dict[str, Any]) -> tune.PlacementGroupFactory:
        bundle = {"CPU": config["cpus"], "GPU": config["gpus"]}
        return tune.PlacementGroupFactory([bundle], name=f"{name}-{config['worker']}")

    trainable = tune.with_resources(PackTrainable, resources)
    # Tune looks a trainable up by name, in a registry that all of a Ray job's Tuners share.
    trainable.__name__ = name
    tune.Tuner(
        trainable,
        tune_config=tune.TuneConfig(
            search_alg=_Hiring(dispatcher, capacity, name),
            scheduler=_AshaForEachSearch(dispatcher, deliver),
            num_samples=-1,
            max_concurrent_trials=capacity.workers + capacity.card_workers,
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
