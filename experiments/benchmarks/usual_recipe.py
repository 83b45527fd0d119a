"""One search as it is usually written: a default Tuner with ASHA, and adjoint training."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import intervalbench as ib
from intervalbench.data.dataset import Dataset
from intervalbench.study.plan import Job
from intervalbench.study.ray import cluster
from intervalbench.study.scoring import prepared_split


def run_search(job: Job, dataset: Dataset) -> tuple[float, float]:
    """The seconds that the job's own trials take this way, and the winner's held-out nll.

    Starting Ray isn't counted, and a trial keeps its fitted model, so nothing is refitted.
    """
    from ray import tune
    from ray.tune.schedulers import ASHAScheduler

    train, test = prepared_split(job, dataset)
    here = str(Path(__file__).parent)

    def trial(config: dict[str, Any]) -> None:
        import sys

        sys.path.append(here)
        from icoden import AdjointICODEN

        params = {"recipe": "paper", "solver": "dopri5", "random_state": job.seed}
        model, best = AdjointICODEN(**params, **config["params"]), np.inf
        for loss in model.fit_epochs(train.X, train.y):
            best = min(best, loss)
            tune.report({"loss": best})
        tune.report({"loss": best, "nll": ib.evaluate(model, test.X, test.y)["nll"]})

    with cluster.connected(workers=2), tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        results = tune.Tuner(
            trial,
            param_space={"params": tune.grid_search(job.configured.candidates(job.seed))},
            tune_config=tune.TuneConfig(
                metric="loss", mode="min", scheduler=ASHAScheduler(max_t=201)
            ),
            run_config=tune.RunConfig(storage_path=scratch, verbose=0),
        ).fit()
        seconds = time.perf_counter() - start
        finished = [r.metrics for r in results if r.metrics and "nll" in r.metrics]
    return seconds, min(finished, key=lambda metrics: metrics["loss"])["nll"]
