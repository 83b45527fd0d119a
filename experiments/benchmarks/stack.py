"""The default stack against its rivals on random generators, and its members on real cohorts."""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from icoden_plus import REAL_SETS, Row, real_splits
from random_generators import RandomGenerator
from scipy.stats import gmean
from timing import cpu_seconds, print_table

import intervalbench as ib
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import has_delayed_entry, has_follow_up
from intervalbench.metrics.curves import given_survival_to
from intervalbench.metrics.squared_error import row_squared_error
from intervalbench.models import BoostedAFT, Stack

TEST_ROWS = 1000
RIVALS = ("icoden", "xgboost", "cox-ridge", "rf-i")


def squared_error(model: Any, test: Cohort, end: float) -> float:
    """The mean squared distance to the true curves, given entry, from entry to ``end``."""
    entry = test.y["entry"]
    curves = model.survival_curves(test.X), test.true_survival
    fitted, truth = (given_survival_to(each, entry) for each in curves)
    return float(row_squared_error(fitted, truth, entry, np.full(len(test), end)).mean())


def with_members(stack: Stack) -> dict[str, Any]:
    """The members are the models that would be fitted alone, so they serve as rivals too."""
    return dict(zip(stack.labels_, stack.members_, strict=True)) | {"stack": stack}


def generators(seeds: range, rows: int) -> Iterator[Row]:
    ratios = []
    for seed in seeds:
        generator = RandomGenerator.of(seed)
        train, test = generator.draw(rows, 0), generator.draw(TEST_ROWS, 1)
        models = with_members(Stack().fit(train.X, train.y))
        if not has_delayed_entry(train.y):
            models["xgboost"] = BoostedAFT().fit(train.X, train.y)
        seen = np.where(np.isfinite(train.y["right"]), train.y["right"], train.y["left"])
        end = float(np.quantile(seen, 0.99))
        errors = {name: squared_error(model, test, end) for name, model in models.items()}
        best = min(errors.keys() & RIVALS, key=errors.__getitem__)
        ratios.append([errors[name] / errors[best] for name in ("icoden-plus", "stack")])
        yield seed, generator.description, best, errors[best], *ratios[-1]
    yield "", "Geometric mean", "", "", *map(float, gmean(ratios))


def real_sets(folder: Path) -> Iterator[Row]:
    for name in sorted((*REAL_SETS, "cosmesis")):
        scores, sizes, weights = [], [], []
        for train, test in real_splits(folder, name).values():
            stack = Stack().fit(train.X, train.y, train.groups)
            models = with_members(stack)
            scores.append([-model.score(test.X, test.y) for model in models.values()])
            sizes.append(has_follow_up(test.y).sum())
            weights.append(stack.weights_)
        *members, ours = np.average(scores, axis=0, weights=sizes)
        best, shares = min(members), ", ".join(f"{w:.2f}" for w in np.mean(weights, axis=0))
        label = stack.labels_[members.index(best)]
        yield name, sum(sizes), label, f"{best:.3f}", f"{ours:.3f}", f"{ours - best:+.4f}", shares


def times() -> Iterator[Row]:
    warm_up = ib.simulate("s4", 200)
    Stack().fit(warm_up.X, warm_up.y)
    for n, p in ((100, 20), (1000, 20), (1000, 300), (1000, 1497)):
        cohort = ib.simulate("s4", n, p, calibrated=True)
        yield n, p, cpu_seconds(partial(Stack().fit, cohort.X, cohort.y), repeats=1)


def main() -> None:
    parts = ("generators", "real", "time")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--data", type=Path, help="a folder of the real cohorts' CSV files")
    parser.add_argument("--draws", type=int, default=15)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--rows", type=int, default=800, help="for training, in each draw")
    options = parser.parse_args()
    warnings.simplefilter("once", UserWarning)

    if "generators" in options.parts:
        seeds = range(options.first_seed, options.first_seed + options.draws)
        header = ("Seed", "Generator", "Best rival", "Its error", "icoden-plus", "stack")
        print_table(header, generators(seeds, options.rows))
    if "real" in options.parts and options.data:
        print()
        columns = ("Data", "Rows", "Best member", "Its nll", "stack", "Difference", "Mean weights")
        print_table(columns, real_sets(options.data))
    if "time" in options.parts:
        print()
        print_table(("n", "p", "CPU seconds"), times())


if __name__ == "__main__":
    main()
