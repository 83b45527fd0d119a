"""How often the comparison calls equal models different, for each split design.

Five Weibull models are fitted to each split of a synthetic cohort. Each has three predictors of its
own, drawn alike and with like effects, so the models are equal by symmetry.
"""

import argparse
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
import pandas as pd
from timing import print_table

from intervalbench import evaluate
from intervalbench.analysis.comparison import differences
from intervalbench.analysis.pairs import head_to_head
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import intervals
from intervalbench.data.splits import Folds, MonteCarlo
from intervalbench.models import WeibullAFT

ROWS, MODELS, PREDICTORS = 200, 5, 3
VISITS = np.array([0, 0.25, 0.5, 1, 1.5, 2, np.inf])
METRICS = ["nll", "concordance"]
EFFECTS = {"Useful": 0.25, "Noise": 0.0}
DESIGNS = {
    "5 replicates": ("replicates", 5),
    "5 folds": ("folds", 5),
    "3 x 5 folds": ("folds", 15),
    "Monte Carlo, 20 x 10%": ("monte_carlo", 20),
}


def draw(effect: float, rng: np.random.Generator) -> Cohort:
    X = rng.standard_normal((ROWS, MODELS * PREDICTORS))
    after = np.searchsorted(VISITS, rng.exponential(np.exp(-effect * X.sum(axis=1))))
    return Cohort(pd.DataFrame(X), intervals(VISITS[after - 1], VISITS[after]))


def splits(effect: float, seed: int) -> Iterator[tuple[str, int, Cohort, Cohort]]:
    rng, counts = np.random.default_rng(seed), dict(DESIGNS.values())
    for index in range(counts["replicates"]):
        yield "replicates", index, draw(effect, rng), draw(effect, rng)
    cohort = draw(effect, rng)
    for splitter in (Folds(5, seed), MonteCarlo(0.1, seed)):
        for index in range(counts[splitter.design]):
            train, test = splitter.rows(cohort, index)
            yield splitter.design, index, cohort.take(train), cohort.take(test)


def scores(effect: float, cohorts: int) -> pd.DataFrame:
    rows = []
    for seed in range(cohorts):
        for design, index, train, test in splits(effect, seed):
            blocks = (np.hsplit(part.X.to_numpy(), MODELS) for part in (train, test))
            for model, (X, X_test) in enumerate(zip(*blocks, strict=True)):
                found = evaluate(WeibullAFT().fit(X, train.y), X_test, test.y, metrics=METRICS)
                rows.append(
                    (str(seed), model, index, design, len(train), len(test), *found.values())
                )
    columns = ["dataset", "model", "split", "design", "n_train", "n_test", *METRICS]
    return pd.DataFrame(rows, columns=columns).assign(status="ok")


def called_worse(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """For each model but the best, whether the comparison calls it worse."""
    found = differences(table, head_to_head(table, [metric]))
    return found[found["verdict"] != "best"].assign(worse=found["verdict"] == "worse")


def rates(table: pd.DataFrame, metric: str) -> list[str]:
    """Each with its standard error, taking cohorts as the independent units."""
    duels = [table[table["model"].isin(two)] for two in combinations(range(MODELS), 2)]
    two = pd.concat(called_worse(duel, metric) for duel in duels)
    naive = pd.concat(called_worse(duel.assign(design="replicates"), metric) for duel in duels)
    five = called_worse(table, metric).groupby("dataset")["worse"]
    shares = [part.groupby("dataset")["worse"].mean() for part in (two, naive)]
    return [f"{s.mean():.1%} ({s.sem():.1%})" for s in (*shares, five.mean(), five.all())]


def results(cohorts: int) -> Iterator[list[str]]:
    for name, effect in EFFECTS.items():
        table = scores(effect, cohorts)
        for metric, (title, (design, count)) in product(METRICS, DESIGNS.items()):
            rows = table[(table["design"] == design) & (table["split"] < count)]
            yield [name, metric, title, *rates(rows, metric)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=50)
    header = [
        "Predictors",
        "Metric",
        "Design",
        "Two models",
        "Two, by a plain paired t",
        "Each of five",
        "A winner of five",
    ]
    print_table(header, results(parser.parse_args().cohorts))
