"""ICODEN's standard recipe against the paper's, and what each of its parts gives.

It takes about ten minutes, and starts no cluster.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd
from random_generators import RandomGenerator
from splits import REAL_SETS, Split, flipped, halves, real_splits
from timing import print_table

import intervalbench as ib
from intervalbench.fitting.configured import configure
from intervalbench.fitting.procedure import fit_model
from intervalbench.fitting.spec import ModelSpec

TEST_ROWS = 1000
TRIALS = 16
WIDEST = 1497
PAPER = {"recipe": "paper"}
ENTRANTS = {
    "Paper": ("icoden", PAPER, 0),
    "Paper, five folds": ("icoden", PAPER | {"n_folds": 5}, 0),
    "Paper, searched": ("icoden", PAPER, TRIALS),
    "One fold, no sparsity": ("icoden", {"n_folds": 1, "sparsity": 0.0}, 0),
    "One fold": ("icoden", {"n_folds": 1}, 0),
    "Standard": ("icoden", {}, 0),
    "Standard, searched": ("icoden", {}, TRIALS),
    "Cox ridge": ("cox-ridge", {}, 0),
}


def random_splits(seed: int, sets: int, n: int, p: int | None) -> Iterator[Split]:
    """The first generators from this seed that have p predictors, or any number for None."""
    drawn = ((own, RandomGenerator.of(own)) for own in count(seed))
    for own, each in islice((d for d in drawn if p in (None, d[1].generator.p)), sets):
        yield halves(each.draw(n + TEST_ROWS, own), n)


def widened(split: Split) -> Split:
    """The same rows with columns of noise added, up to ``WIDEST``."""
    rng = np.random.default_rng(0)
    noise = (rng.normal(size=(len(each), WIDEST - each.X.shape[1])) for each in split)
    train, test = (
        replace(each, X=each.X.join(pd.DataFrame(own, each.X.index).add_prefix("noise")))
        for each, own in zip(split, noise, strict=True)
    )
    return train, test


def scenarios(seed: int, p: int) -> Iterator[Split]:
    for name in ("s1", "s2", "s3", "s4"):
        yield flipped(halves(ib.simulate(name, 1000 + TEST_ROWS, p, seed, calibrated=True), 1000))


def panel(seed: int, data: Path | None) -> dict[str, Iterator[Split]]:
    groups = {
        "Random, p = 20": random_splits(seed, 10, 1000, 20),
        "Random, p = 300": random_splits(seed, 10, 1000, 300),
        f"Random, p = {WIDEST}": map(widened, random_splits(seed + 500, 5, 1000, 300)),
        "Random, n = 110": random_splits(seed + 1000, 20, 110, None),
        **{f"S1 to S4, p = {p}": scenarios(seed, p) for p in (20, 300, WIDEST)},
    }
    if data:
        # The first two folds of each cohort served to choose the recipe.
        folds = (list(real_splits(data, name).values())[2:] for name in REAL_SETS)
        groups["Real cohorts"] = (split for each in folds for split in each)
    return groups


def nll_and_seconds(
    split: Split, model: str, params: dict[str, object], trials: int
) -> list[float]:
    train, test = split
    configured = configure(ModelSpec(model=model, params=params), np.inf, trials=trials)
    start = time.process_time()
    return [-fit_model(configured, train).score(test.X, test.y), time.process_time() - start]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=5000)
    parser.add_argument("--data", type=Path, help="the folder of the real cohorts' CSV files")
    options = parser.parse_args()
    nll_and_seconds(halves(ib.simulate("example", 200), 100), "icoden", {}, 2)  # Compiles.
    results = {}

    def losses() -> Iterator[list[object]]:
        for name, splits in panel(options.seed, options.data).items():
            measures = [partial(nll_and_seconds, split) for split in splits]
            results[name] = np.array([[f(*each) for each in ENTRANTS.values()] for f in measures])
            nll = results[name][..., 0]
            gaps, ours = nll[:, 1:] - nll[:, :1], list(ENTRANTS).index("Standard") - 1
            means = [f"{gap:+.3f}" for gap in gaps.mean(axis=0)]
            error, wins = gaps[:, ours].std(ddof=1) / len(nll) ** 0.5, (gaps[:, ours] < 0).sum()
            yield [name, f"{nll[:, 0].mean():.3f}", *means, f"{error:.3f}", f"{wins} of {len(nll)}"]

    print_table(["Data", *ENTRANTS, "SE", "Wins"], losses())
    print()
    seconds = ([name, *each[..., 1].mean(axis=0)] for name, each in results.items())
    print_table(["Data", *ENTRANTS], seconds)


if __name__ == "__main__":
    main()
