"""icoden-plus and the default stack against their rivals, on generators whose curves are known.

Each draw takes about half a minute of one core.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from random_generators import RandomGenerator
from scipy.stats import gmean
from splits import halves
from timing import call_cost, cpu_seconds, print_table, recorded
from unseen_generators import UNSEEN

import intervalbench as ib
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import has_delayed_entry
from intervalbench.metrics.curves import given_survival_to
from intervalbench.metrics.squared_error import row_squared_error
from intervalbench.models import ICODEN, BoostedAFT, ICODENPlus, Stack

type Row = tuple[object, ...]

ROWS, TEST_ROWS = 1000, 500
RIVALS = ("icoden", "icoden, paper's recipe", "xgboost", "cox-ridge", "rf-i")
OURS = ("icoden-plus", "stack")
HEADER = ("Family", "Generator", "Best rival", *RIVALS, *OURS, "Directions", "icoden-plus seconds")


def squared_error(model: Any, test: Cohort, end: float) -> float:
    """The mean squared distance to the true curves, given entry, from entry to ``end``."""
    entry = test.y["entry"]
    curves = model.survival_curves(test.X), test.true_survival
    fitted, truth = (given_survival_to(each, entry) for each in curves)
    return float(row_squared_error(fitted, truth, entry, np.full(len(test), end)).mean())


def draws(family: str, seeds: range) -> Iterator[tuple[str, Cohort, Cohort]]:
    """The name, training rows and test rows of each generator in a family."""
    generators: dict[str, Callable[[int, int], Cohort]] = UNSEEN
    if family == "random":
        drawn = {seed: RandomGenerator.of(seed) for seed in seeds}
        generators = {f"{seed}: {each.description}": each.draw for seed, each in drawn.items()}
    for name, draw in generators.items():
        yield name, *halves(draw(ROWS + TEST_ROWS, seeds[0]), ROWS)


def end_of_follow_up(train: Cohort) -> float:
    """The 99th percentile of the rows' last times."""
    seen = np.where(np.isfinite(train.y["right"]), train.y["right"], train.y["left"])
    return float(np.quantile(seen, 0.99))


def errors(family: str, seeds: range) -> Iterator[Row]:
    for name, train, test in draws(family, seeds):
        stack = Stack().fit(train.X, train.y)
        # The members are the models that would be fitted alone, so they serve as rivals too.
        models = dict(zip(stack.labels_, stack.members_, strict=True)) | {"stack": stack}
        models[RIVALS[1]] = ICODEN(recipe="paper", n_folds=5).fit(train.X, train.y)
        if not has_delayed_entry(train.y):
            models["xgboost"] = BoostedAFT().fit(train.X, train.y)
        seconds = cpu_seconds(partial(ICODENPlus().fit, train.X, train.y), repeats=1)
        found = {k: squared_error(m, test, end_of_follow_up(train)) for k, m in models.items()}
        best = min(found.keys() & RIVALS, key=found.__getitem__)
        cells = [found.get(model, "") for model in (*RIVALS, *OURS)]
        yield family, name, best, *cells, models[OURS[0]].directions().shape[1], seconds


def summary(rows: list[Row]) -> Iterator[Row]:
    table = [dict(zip(HEADER, row, strict=True)) for row in rows]
    for model, (label, rivals) in product(
        OURS, (("all", RIVALS), ("without the standard recipe", RIVALS[1:]))
    ):
        ratios = np.array([row[model] / min(row[k] for k in rivals if row[k]) for row in table])
        yield model, label, float(gmean(ratios)), float(ratios.max()), int((ratios < 1).sum())


def times() -> Iterator[Row]:
    for n, p in ((1000, 20), (1000, 300), (1000, 1497), (300, 15000), (10000, 20), (7803, 300)):
        cohort = ib.simulate("s4", n, p, calibrated=True)
        yield n, p, *call_cost(partial(ICODENPlus().fit, cohort.X, cohort.y))


def main() -> None:
    parts = ("unseen", "random", "time")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--draws", type=int, default=16, help="of the random generators")
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--record", type=Path, help="a CSV file that keeps each draw's errors")
    options = parser.parse_args()
    warnings.simplefilter("once", UserWarning)
    seeds = range(options.first_seed, options.first_seed + options.draws)
    if "time" in options.parts:
        print_table(("n", "p", "CPU seconds", "Peak MB"), times())
    for family in (part for part in options.parts if part != "time"):
        print()
        rows = list(recorded(options.record, HEADER, errors(family, seeds), keys=2))
        print_table((family, "Rivals", "Ratio", "Worst", f"Wins of {len(rows)}"), summary(rows))


if __name__ == "__main__":
    main()
