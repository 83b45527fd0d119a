"""ICODEN's fast path against torchdiffeq's two recipes. Add --device cuda to time a GPU."""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from statistics import fmean, geometric_mean

import numpy as np
import torch
from timing import cpu_seconds, print_table
from torch import Tensor
from torchdiffeq import odeint_adjoint

import intervalbench as ib
from intervalbench.data.cohort import Cohort
from intervalbench.models import ICODEN
from intervalbench.models.neural.likelihood import finite_ends
from intervalbench.models.neural.ode.fast import FastObjective
from intervalbench.models.neural.ode.reference import TRAINING_TOLERANCES, Field, ReferenceObjective
from intervalbench.models.neural.training import Trainer

WIDTH = 64
TRAINED_EPOCHS = 4
ROWS_CHECKED = 32


class AdjointObjective(ReferenceObjective):
    """SODEN's recipe. It is spared carrying x in the ODE's state, which SODEN's own code does."""

    def integrate(self, field: Field, start: Tensor, named: dict[str, Tensor]) -> Tensor:
        times, weights = start.new_tensor([0, 1]), tuple(named.values())
        return odeint_adjoint(field, start, times, adjoint_params=weights, **TRAINING_TOLERANCES)[1]


@dataclass
class Epoch:
    seconds: float
    loss: float
    steps: int
    before: Tensor
    after: Tensor


def seconds(job: Callable[[], object], device: str) -> float:
    """CPU time, or on a GPU the wall time until it has finished."""
    if device == "cpu":
        return cpu_seconds(job, repeats=1)
    torch.cuda.synchronize(device)
    start = time.perf_counter()
    job()
    torch.cuda.synchronize(device)
    return time.perf_counter() - start


class Fit:
    """A default fit, with every epoch's time: its batches, any repeat of them, and validation."""

    def __init__(self, cohort: Cohort, device: str, n_folds: int = 1) -> None:
        self.cohort, self.device = cohort, device
        self.model = ICODEN(hidden=(WIDTH, WIDTH), device=device, n_folds=n_folds)
        self.trainer = self._trainer(self.model)
        assert isinstance(self.trainer.objective, FastObjective)
        self.fast = self.trainer.objective
        self.epochs: list[Epoch] = []
        while len(self.epochs) < self._best() + TRAINED_EPOCHS:
            self._train_epoch()

    def stages(self) -> dict[str, list[Epoch]]:
        """The first epoch, and the best one with the few after it, where hazards are steepest."""
        return {"fresh": self.epochs[:1], "trained": self.epochs[-TRAINED_EPOCHS:]}

    def recipe_seconds(self, epochs: list[Epoch], kind: type[ReferenceObjective]) -> float:
        """A recipe's epoch, scaled up from batches at the weights that these epochs reached."""
        trainer = self._trainer(ICODEN(hidden=(WIDTH, WIDTH), device=self.device, solver="dopri5"))
        trainer.objective.__class__ = kind
        batches = trainer.folds.batches(trainer.batch_size, trainer.rng)
        visited = [epochs[0].before, *(epoch.after for epoch in epochs)]
        validations, steps = [], []
        for weights, rows in zip(visited, batches, strict=False):
            trainer.objective.weights.flat.copy_(weights[:1])
            validations.append(seconds(trainer.validation_loss, self.device))
            steps.append(seconds(partial(trainer.step, rows), self.device))
        return len(batches) * fmean(steps) + fmean(validations)

    def error(self, epoch: Epoch) -> float:
        """The largest distance in S from tight dopri5, at any training row's left or right."""
        self.fast.weights.flat.copy_(epoch.after)
        rows = self.trainer.folds.training[0]
        finer, used = (self._survival(rows, k * epoch.steps) for k in (4, 1))
        # A tight solve of every row would take minutes, so a finer sweep picks out the worst.
        worst = np.abs(used - finer).max(axis=1).argsort()[-ROWS_CHECKED:]
        self.model.weights_ = self.fast.weights.arrays()
        cohort = self.cohort.take(rows[worst])
        tight = self.model.set_params(solver="dopri5")
        exact = tight.predict_survival(cohort.X, finite_ends(cohort.y)[1:].T)
        return float(np.abs(used[worst] - exact).max())

    def flops(self, epoch: Epoch) -> float:
        """In an epoch's matrix products: four evaluations a step, and three backward passes."""
        first, hidden = 2 * self.model.n_features_in_ * WIDTH, 2 * WIDTH * (WIDTH + 3)
        forward = first + (4 * epoch.steps + 1) * hidden
        backward = first + (3 * epoch.steps + 1) * 2 * hidden
        return len(self.cohort) * forward + len(self.trainer.folds.training[0]) * backward

    def _trainer(self, model: ICODEN) -> Trainer:
        return model._trainer(*model._training_rows(self.cohort.X, self.cohort.y, None))

    def _best(self) -> int:
        return int(np.argmin([epoch.loss for epoch in self.epochs])) if self.epochs else 0

    def _train_epoch(self) -> None:
        flat, losses = self.fast.weights.flat, []
        before = flat.clone()
        taken = seconds(self.trainer.train_epoch, self.device)
        taken += seconds(lambda: losses.append(self.trainer.validation_loss()), self.device)
        self.epochs.append(Epoch(taken, losses[0], self.fast.step_counts[-1], before, flat.clone()))

    def _survival(self, rows: np.ndarray, steps: int) -> np.ndarray:
        self.fast.use_steps(steps)
        index = torch.as_tensor(rows[None], device=self.device)
        sweep = self.fast.sweep(self.fast.weights.named, index)
        hazards = torch.cat([sweep.before, sweep.before + sweep.within], dim=2)
        return torch.exp(-hazards)[0].cpu().numpy()


def peak_flops(device: str) -> float:
    square = torch.ones((1024, 1024) if device == "cpu" else (8192, 8192), device=device)
    return 2 * len(square) ** 3 / min(seconds(lambda: square @ square, device) for _ in range(5))


def epoch_rows(scenario: str, device: str) -> Iterator[list[object]]:
    peak = peak_flops(device)
    ratios: dict[str, list[tuple[float, float]]] = {"fresh": [], "trained": []}
    for n, p in product((1000, 7803), (20, 300, 1497)):
        fit = Fit(ib.simulate(scenario, n=n, p=p, calibrated=True), device)
        for stage, epochs in fit.stages().items():
            ours = fmean(epoch.seconds for epoch in epochs)
            adjoint = fit.recipe_seconds(epochs, AdjointObjective) / ours
            plain = fit.recipe_seconds(epochs, ReferenceObjective) / ours
            limit = fmean(map(fit.flops, epochs)) / peak / ours
            ratios[stage].append((adjoint, plain))
            last = epochs[-1]
            error = f"{fit.error(last):.1e}"
            yield [n, p, stage, last.steps, 1000 * ours, adjoint, plain, error, f"{limit:.0%}"]
    for stage, pairs in (ratios | {"both": ratios["fresh"] + ratios["trained"]}).items():
        means = map(geometric_mean, zip(*pairs, strict=True))
        yield ["Geometric mean", "", stage, "", "", *means, "", ""]


def fold_rows(scenario: str, device: str) -> Iterator[list[object]]:
    cohort, new = ib.simulate(scenario), ib.simulate(scenario, n=10_000, seed=1)
    fits = {k: Fit(cohort, device, k) for k in (1, 5)}
    each = {k: fmean(epoch.seconds for epoch in fit.epochs) for k, fit in fits.items()}
    adjoint = fits[1].recipe_seconds(fits[1].epochs[::4], AdjointObjective)
    for k in fits:
        model = ICODEN(n_folds=k, device=device).fit(cohort.X, cohort.y)
        times = np.linspace(0, model.horizon_, 100)
        predict = cpu_seconds(partial(model.predict_survival, new.X, times), 2)
        yield [k, 1000 * each[k], each[k] / each[1], k / each[k], k * adjoint / each[k], predict]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--scenario", default="s1", choices=["s1", "s2", "s3", "s4"])
    parser.add_argument("--atol", type=float, default=TRAINING_TOLERANCES["atol"])
    options = parser.parse_args()
    TRAINING_TOLERANCES["atol"] = options.atol
    torch.set_num_threads(1)
    warm_up = Fit(ib.simulate("example", n=200), options.device)
    warm_up.recipe_seconds(warm_up.epochs[:1], AdjointObjective)

    ratios = ["vs adjoint", "vs plain dopri5", "Error in S", "Of the matrix limit"]
    header = ["n", "p", "Network", "Steps", "Epoch (ms)", *ratios]
    print_table(header, epoch_rows(options.scenario, options.device))
    print()
    rates = ["Model-epochs a second", "vs adjoint", "10,000 curves at 100 times (s)"]
    header = ["Folds", "Epoch (ms)", "vs one fold", *rates]
    print_table(header, fold_rows(options.scenario, options.device))


if __name__ == "__main__":
    main()
