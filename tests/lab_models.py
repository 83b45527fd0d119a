"""Models written as an outsider would write them: quick, and some of them badly behaved."""

import json
import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator


class Exponential(BaseEstimator):
    """A constant hazard, wrong by ``factor``."""

    def __init__(
        self, factor=1.0, pause=0.0, log=None, mishap=None, wait_for_workers=0, random_state=None
    ):
        self.factor = factor
        self.pause = pause
        self.log = log
        self.mishap = mishap
        self.wait_for_workers = wait_for_workers
        self.random_state = random_state

    def fit(self, X, y, groups=None):
        if self.log:
            self._write_log(X, groups)
        while self.wait_for_workers and count_workers(self.log) < self.wait_for_workers:
            time.sleep(0.1)
        time.sleep(self.pause)
        self._misbehave()
        event = np.isfinite(y["right"])
        times = np.where(event, (y["left"] + y["right"]) / 2, y["left"]) - y["entry"]
        self.rate_ = self.factor * event.sum() / times.sum()
        return self

    def predict_survival(self, X, times):
        return np.exp(-self.rate_ * np.asarray(times)) * np.ones((len(X), 1))

    def _write_log(self, X, groups):
        import ray

        seen = {
            "pid": os.getpid(),
            "node": ray.get_runtime_context().get_node_id(),
            "gpus": [str(card) for card in ray.get_gpu_ids()],
            "visible": os.environ.get("CUDA_VISIBLE_DEVICES"),
            "home": str(Path.home()),
            "columns": list(X.columns),
            "finite": bool(np.isfinite(X.to_numpy()).all()),
            "groups": None if groups is None else sorted(set(map(str, groups))),
        }
        with Path(self.log).open("a") as log:
            log.write(json.dumps(seen) + "\n")

    def _misbehave(self):
        if self.mishap == "raise":
            raise RuntimeError("[bold]no luck[/bold]")
        if self.mishap == "hang":
            sum(range(10**15))  # Native code that never lets go of the GIL.
        if self.mishap == "memory":
            np.ones(2**55)
        if self.mishap == "die" or (self.mishap == "die once" and len(read_log(self.log)) == 3):
            os.kill(os.getpid(), signal.SIGKILL)


class Learner(Exponential):
    """Trains in epochs, with noisy curves that cross, so that the order of ASHA's cuts matters."""

    uses_gpu = True
    max_epochs = 40

    def fit_epochs(self, X, y, groups=None):
        self.fit(X, y, groups)
        rng = np.random.default_rng([self.random_state, int(self.factor * 1e6)])
        speed = rng.uniform(0.05, 1)
        for epoch in range(self.max_epochs):
            loss = np.log(self.factor) ** 2 + np.exp(-speed * epoch)
            yield np.nan if self.mishap == "diverge" else loss


class NoEntry(Exponential):
    takes_entry = False


def count_workers(log):
    return len({fit["pid"] for fit in read_log(log)})


def read_log(path):
    lines = Path(path).read_text().splitlines() if Path(path).exists() else []
    return [json.loads(line) for line in lines]
