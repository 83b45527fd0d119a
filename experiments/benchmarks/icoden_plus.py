"""icoden-plus, with its defaults, against tuned baselines. Starts no cluster.

The baselines take about ten minutes. With --cache their scores are kept, and a later run takes a
few minutes. `--parts time` takes about two.
"""

import argparse
import json
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from generators import GENERATORS
from scipy.stats import gmean
from threadpoolctl import threadpool_limits
from timing import cpu_seconds, print_table

import intervalbench as ib
from intervalbench.analysis.leaderboard.published import TABLE_1
from intervalbench.data.cohort import Cohort
from intervalbench.data.folds import person_folds
from intervalbench.data.outcomes import has_delayed_entry
from intervalbench.fitting.configured import configure
from intervalbench.fitting.local_search import tune
from intervalbench.fitting.spec import ModelSpec
from intervalbench.models.registry import make_model

OURS = "icoden-plus"
TUNED = ("weibull", "xgboost", "rf-r", "rf-i")
NON_NEURAL = ("cox-i", "cox-ridge", "alasso", *TUNED)
REAL_SETS = ("areds", "cav", "diabetes", "paq1000", "paquid", "pbc_ascites")
ROWS = 1000
PREDICTORS = (20, 50, 300)

Split = tuple[Cohort, Cohort]
Row = tuple[object, ...]


@dataclass(frozen=True)
class Scorer:
    trials: int
    folder: Path | None
    tune_each: bool
    """Search anew on every split. Otherwise the first split's choice serves for all."""

    def mean(self, model: str, splits: dict[str, Split]) -> float:
        """The mean held-out mse where the truth is known, and otherwise nll."""
        if model == OURS:
            return float(np.mean([score(model, dict, *split) for split in splits.values()]))
        scores, first = [], next(iter(splits))
        search = cache(lambda name: self._search(model, splits[name][0]))
        for name, split in splits.items():
            tuned_on = name if self.tune_each or model not in TUNED else first
            key = f"{name} {model} v{make_model(model).version} {self.trials}"
            key += "" if tuned_on == name else " reused"
            scores.append(
                self._cached(key, partial(score, model, partial(search, tuned_on), *split))
            )
        return float(np.mean(scores))

    def best(self, models: tuple[str, ...], splits: dict[str, Split]) -> tuple[float, str]:
        return min((self.mean(model, splits), model) for model in models)

    def _search(self, model: str, train: Cohort) -> dict[str, Any]:
        if model not in TUNED:
            return {}
        return tune(configure(ModelSpec(model=model), np.inf, trials=self.trials), train, seed=0)

    def _cached(self, key: str, compute: Callable[[], float]) -> float:
        if self.folder is None:
            return compute()
        path = self.folder / f"{key}.json"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(compute()))
        return json.loads(path.read_text())


def score(name: str, settings: Callable[[], dict[str, Any]], train: Cohort, test: Cohort) -> float:
    model = make_model(name)
    if has_delayed_entry(train.y) and not model.takes_entry:
        return np.inf
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    model.set_params(**settings()).fit(train.X, train.y, groups=train.groups)
    metric = "mse" if test.truth else "nll"
    return ib.evaluate(model, test.X, test.y, test if test.truth else None, [metric])[metric]


def replicates(name: str, draw: Callable[..., Cohort], seeds: range) -> dict[str, Split]:
    return {f"{name} seed {seed}": halves(draw(n=2 * ROWS, seed=seed), ROWS) for seed in seeds}


def halves(cohort: Cohort, training_rows: int) -> Split:
    training = np.arange(len(cohort)) < training_rows
    return cohort.take(training), cohort.take(~training)


def flipped(split: Split) -> Split:
    """The same rows with a random half of the predictors negated: effects of both signs."""
    train, test = split
    signs = np.random.default_rng(0).choice([-1, 1], train.X.shape[1])
    return replace(train, X=train.X * signs), replace(test, X=test.X * signs)


def table_1(scorer: Scorer, seeds: range) -> Iterator[Row]:
    to_baseline, to_paper = [], []
    for scenario, p in product(("s1", "s2", "s3", "s4"), PREDICTORS):
        splits = replicates(f"{scenario} p{p}", partial(ib.simulate, scenario, p=p), seeds)
        best, name = scorer.best(NON_NEURAL, splits)
        ours = scorer.mean(OURS, splits)
        mixed = scorer.mean(OURS, {key: flipped(split) for key, split in splits.items()})
        to_baseline.append((ours / best, mixed / best))
        if scenario in ("s1", "s2"):
            paper = min(float(cell.split()[0]) for cell in TABLE_1[scenario, p] if cell)
            to_paper.append((ours / paper, mixed / paper))
        yield f"{scenario.upper()}, p = {p}", name, best, ours, ours / best, mixed, mixed / best
    for label, ratios in (("Geometric mean", to_baseline), ("S1 and S2, to the paper", to_paper)):
        printed, mixed = gmean(ratios)
        yield label, "", "", "", printed, "", mixed


def other_generators(scorer: Scorer, seeds: range) -> Iterator[Row]:
    for name, generator in GENERATORS.items():
        splits = replicates(name, generator.draw, seeds)
        cox, ours = scorer.mean("cox-i", splits), scorer.mean(OURS, splits)
        yield name, "yes" if generator.cox_is_true else "no", cox, ours, ours / cox


def real_splits(folder: Path, name: str) -> dict[str, Split]:
    table = pd.read_csv(folder / f"{name}.csv")
    X = table.drop(columns=["id", "left", "right", "entry"], errors="ignore")
    y = ib.intervals(table["left"], table["right"], table.get("entry"))
    cohort = Cohort(X, y, table["id"].to_numpy() if "id" in table else None)
    fold = person_folds(y, cohort.groups, 5, seed=0)
    return {f"{name} {k}": (cohort.take(fold != k), cohort.take(fold == k)) for k in range(5)}


def real_sets(scorer: Scorer, folder: Path) -> Iterator[Row]:
    for name in REAL_SETS:
        splits = real_splits(folder, name)
        rows = sum(len(test) for _, test in splits.values())
        best, model = scorer.best((*NON_NEURAL, "turnbull", "icoden", "bpnet"), splits)
        ours = scorer.mean(OURS, splits)
        yield name, rows, model, f"{best:.3f}", f"{ours:.3f}", f"{ours - best:+.3f}"


def time_and_memory(seed: int) -> Iterator[Row]:
    for n, p in ((1000, 20), (1000, 300), (1000, 1497), (7803, 20), (7803, 300), (7803, 1497)):
        train, test = halves(ib.simulate("s4", n + ROWS, p, seed, calibrated=p > 300), n)
        model = make_model(OURS)
        tracemalloc.start()
        seconds = cpu_seconds(partial(model.fit, train.X, train.y), repeats=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield n, p, seconds, peak / 1e6, ib.evaluate(model, test.X, test.y, test, ["mse"])["mse"]


def main() -> None:
    parts = ("time", "table1", "generators", "real")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--cache", type=Path, help="a folder for the baselines' scores")
    parser.add_argument("--data", type=Path, help=f"a folder of CSV files: {', '.join(REAL_SETS)}")
    parser.add_argument("--replicates", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--trials", type=int, default=8, help="for each tuned baseline")
    parser.add_argument("--tune-each", action="store_true", help="on every replicate of a cell")
    options = parser.parse_args()
    scorer = Scorer(options.trials, options.cache, options.tune_each)
    seeds = range(options.first_seed, options.first_seed + options.replicates)
    # Cox-I has no maximum at p = 300, and says so. It is scored all the same.
    warnings.simplefilter("ignore", UserWarning)

    if "time" in options.parts:
        with threadpool_limits(1):
            print_table(("n", "p", "CPU seconds", "Peak MB", "MSE"), time_and_memory(seeds[0]))
    if "table1" in options.parts:
        header = ("Cell", "Best baseline", "Its MSE", OURS, "Ratio", "Signs flipped", "Ratio")
        print()
        print_table(header, table_1(scorer, seeds))
    if "generators" in options.parts:
        print()
        print_table(
            ("Generator", "Cox-I true", "Cox-I", OURS, "Ratio"), other_generators(scorer, seeds)
        )
    if "real" in options.parts and options.data:
        columns = ("Data", "Rows", "Best other model", "Its nll", OURS, "Difference")
        print()
        print_table(columns, real_sets(replace(scorer, tune_each=True), options.data))


if __name__ == "__main__":
    main()
