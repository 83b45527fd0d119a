"""Whole ICODEN fits on the compiled kernel, against torchdiffeq's two recipes, on one thread."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean, geometric_mean

import numpy as np
import torch
from sklearn.base import clone
from timing import cpu_seconds, print_table
from torch import Tensor
from torchdiffeq import odeint_adjoint

import intervalbench as ib
from intervalbench.data.cohort import Cohort
from intervalbench.models import ICODEN
from intervalbench.models.neural.objective import Tensors
from intervalbench.models.neural.ode.kernel.curves import adaptive_curves
from intervalbench.models.neural.ode.reference import (
    TRAINING_TOLERANCES,
    Field,
    ReferenceObjective,
    reference_curves,
)
from intervalbench.models.neural.stack import NetworkStack
from intervalbench.models.neural.training import TrainingTask

SIZES = [*product([1000], (20, 300, 1497), (16, 32, 64, 128)), (7803, 20, 64), (7803, 1497, 64)]
SAMPLES = 4
ROWS_CHECKED = 16
PAPER = {"recipe": "paper", "device": "cpu"}


class AdjointObjective(ReferenceObjective):
    """SODEN's recipe. It is spared carrying x in the ODE's state, which SODEN's own code does."""

    def integrate(self, field: Field, start: Tensor, named: Tensors) -> Tensor:
        times, weights = start.new_tensor([0, 1]), tuple(named.values())
        return odeint_adjoint(field, start, times, adjoint_params=weights, **TRAINING_TOLERANCES)[1]


class AdjointICODEN(ICODEN):
    """With ``solver="dopri5"``, it trains by the adjoint recipe."""

    def _objective(self) -> type[AdjointObjective]:
        return AdjointObjective


class Fit:
    """A fit on the kernel, with the weights that it had after each epoch."""

    def __init__(self, cohort: Cohort, width: int) -> None:
        self.cohort, self.model = cohort, ICODEN((width, width), **PAPER)
        self.seconds = cpu_seconds(partial(self.model.fit, cohort.X, cohort.y))
        self.task = self._task()
        self.trainer = self.model._trainer([self.task])
        self.visited = []
        while not self.task.history.ended:
            self.trainer.advance()
            self.visited.append(self.trainer.weights.copy())

    def recipe_seconds(self, objective: type[ReferenceObjective]) -> float:
        """A recipe's time for as many epochs, scaled up from batches spread over this fit."""
        epochs = []
        for sample in range(SAMPLES):
            weights = self.visited[int((sample + 0.5) / SAMPLES * len(self.visited))]
            task = replace(self._task(), initial=self.trainer.named(weights))
            stack = NetworkStack([task], objective, torch.device("cpu"))
            batches = stack.batches()
            validation = cpu_seconds(stack.validation_losses, 1)
            step = cpu_seconds(partial(stack.step, batches[sample]), 1)
            epochs.append(len(batches) * step + validation)
        return cpu_seconds(self._task, 1) + len(self.visited) * fmean(epochs)

    def error(self) -> float:
        """The largest distance in S from tight dopri5, at any row's left or right, at the end."""
        X, origin = self.task.X.astype(float), self.model.time_origin_
        times = self.task.outcomes["ends"][:, 1:]
        weights = {
            name: w[0].astype(float) for name, w in self.trainer.named(self.visited[-1]).items()
        }
        trained = np.exp(-self.trainer.solve(0, np.arange(len(X)))[:2].cumsum(axis=0).T)
        predicted = np.exp(-adaptive_curves(X, weights, origin)(times))
        # A tight solve of every row would take minutes, so prediction's finer one finds the worst.
        worst = np.abs(trained - predicted).max(axis=1).argsort()[-ROWS_CHECKED:]
        exact = np.exp(-reference_curves(X[worst], weights, origin)(times[worst]))
        return float(np.abs(np.array([trained[worst], predicted[worst]]) - exact).max())

    def _task(self) -> TrainingTask:
        model = clone(self.model)
        rows = model._training_rows(self.cohort.X, self.cohort.y, None)
        return model._task(model._standardised(*rows))


def size_rows(scenario: str) -> Iterator[list[object]]:
    ratios = []
    for n, p, width in SIZES:
        fit = Fit(ib.simulate(scenario, n=n, p=p, calibrated=True), width)
        recipes = ReferenceObjective, AdjointObjective
        ratios.append([fit.recipe_seconds(recipe) / fit.seconds for recipe in recipes])
        yield [n, p, width, len(fit.visited), 1000 * fit.seconds, *ratios[-1], f"{fit.error():.1e}"]
    for name, summary in (("Geometric mean", geometric_mean), ("Least", min)):
        yield [name, "", "", "", "", *map(summary, zip(*ratios, strict=True)), ""]


def path_rows(scenario: str) -> Iterator[list[object]]:
    """Every path's whole fit, with nothing scaled up."""
    cohort = ib.simulate(scenario, calibrated=True)
    new = ib.simulate(scenario, n=10_000, seed=1, calibrated=True)
    models = {
        "Kernel": ICODEN(**PAPER),
        "Kernel, five folds": ICODEN(**PAPER, n_folds=5),
        "Tensors": ICODEN(**PAPER, solver="tensor"),
        "Plain dopri5": ICODEN(**PAPER, solver="dopri5"),
        "Adjoint": AdjointICODEN(**PAPER, solver="dopri5"),
    }
    kernel = None
    for name, model in models.items():
        fast = model.solver == "fast"
        seconds = cpu_seconds(partial(model.fit, cohort.X, cohort.y), 3 if fast else 1)
        kernel = kernel or seconds
        times = np.linspace(0, model.horizon_, 100)
        predict = cpu_seconds(partial(model.predict_survival, new.X, times)) if fast else ""
        nll = -model.set_params(solver="fast").score(new.X, new.y)
        yield [
            name,
            len(model.validation_losses_),
            seconds,
            seconds / kernel,
            f"{nll:.4f}",
            predict,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", default="s1", choices=["s1", "s2", "s3", "s4"])
    parser.add_argument("--atol", type=float, default=TRAINING_TOLERANCES["atol"])
    options = parser.parse_args()
    TRAINING_TOLERANCES["atol"] = options.atol
    torch.set_num_threads(1)
    warm_up = ib.simulate("example", n=50)
    AdjointICODEN(**PAPER, solver="dopri5", max_epochs=1).fit(warm_up.X, warm_up.y)

    ratios = ["vs plain dopri5", "vs adjoint", "Error in S"]
    print_table(["n", "p", "Width", "Epochs", "Fit (ms)", *ratios], size_rows(options.scenario))
    print()
    scores = ["Held-out nll", "10,000 curves at 100 times (s)"]
    print_table(["Path", "Epochs", "Fit (s)", "vs kernel", *scores], path_rows(options.scenario))


if __name__ == "__main__":
    main()
