"""How often the leaderboard calls equal models different, and how often it finds a real gain.

Models are fitted to each split of a synthetic cohort. In four cases they are equal by symmetry.
In the others, each has more of the true predictors than the one before.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import combinations, pairwise, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from timing import print_table

from intervalbench.analysis.leaderboard.comparison import differences
from intervalbench.analysis.leaderboard.pairs import head_to_head
from intervalbench.arrays import Floats, Integers
from intervalbench.data.cohort import Cohort
from intervalbench.data.simulations import observe_at_visits
from intervalbench.data.splits import Folds, MonteCarlo, people
from intervalbench.metrics.bootstrap import bootstrap_scores
from intervalbench.metrics.evaluation import score_rows
from intervalbench.models import ICODEN, IntervalCox, NoPredictors, Turnbull, WeibullAFT
from intervalbench.store.bootstrap import Bootstrap, by_metric

PEOPLE = 200
METRICS = ["nll", "ibs", "concordance", "p_out"]
DESIGNS = {
    "5 replicates": ("replicates", 5),
    "5 folds": ("folds", 5),
    "3 x 5 folds": ("folds", 15),
    "Monte Carlo, 20 x 10%": ("monte_carlo", 20),
    "External": ("external", 1),
}


class Case(NamedTuple):
    effects: Floats
    columns: list[slice]
    """The predictors of each model."""
    equal: bool = True
    share_of_rows: float = 1.0
    """Each fit draws this much of its training rows at random."""
    with_predictors: Callable[[], Any] = WeibullAFT
    without: Callable[[], Any] = NoPredictors


OWN_THREE = [slice(k, k + 3) for k in range(0, 18, 3)]
EQUALS = {
    "Useful predictors": Case(np.full(18, 0.22), OWN_THREE),
    "Noise": Case(np.zeros(18), OWN_THREE),
    "ICODEN's seeds": Case(
        np.full(3, 0.4), [slice(3)] * 3, with_predictors=partial(ICODEN, recipe="paper")
    ),
    "Fits to 30% of rows": Case(np.full(3, 0.4), [slice(3)] * 4, share_of_rows=0.3),
}
GAINS = Case(np.full(6, 0.3), [slice(0), slice(3), slice(6)], False, with_predictors=IntervalCox)
STEPS = GAINS._replace(with_predictors=partial(IntervalCox, baseline="step"), without=Turnbull)


class Results(NamedTuple):
    scores: pd.DataFrame
    bootstrap: Mapping[str, Bootstrap]


def draw(effects: Floats, eyes: int, rng: np.random.Generator) -> Cohort:
    """A person's eyes share their predictors, and most of their luck."""
    person = np.arange(PEOPLE).repeat(eyes)
    X = rng.standard_normal((PEOPLE, len(effects)))[person]
    luck = rng.exponential(size=PEOPLE)[person] * rng.lognormal(0, 0.3, len(person))
    y = observe_at_visits(luck * np.exp(-X @ effects), np.full(len(person), 5), 0.35, rng)
    return Cohort(pd.DataFrame(X), y, person)


def splits(
    effects: Floats, eyes: int, seed: int, counts: Mapping[str, int]
) -> Iterator[tuple[str, int, Cohort, Cohort, Integers | None]]:
    rng = np.random.default_rng(seed)
    cohort, abroad = draw(effects, eyes, rng), draw(effects, eyes, rng)
    for index in range(counts.get("external", 0)):
        yield "external", index, cohort, abroad, people(abroad)
    for index in range(counts.get("replicates", 0)):
        yield "replicates", index, draw(effects, eyes, rng), draw(effects, eyes, rng), None
    for splitter in (Folds(5, seed), MonteCarlo(0.1, seed)):
        for index in range(counts.get(splitter.design, 0)):
            train, test = splitter.rows(cohort, index)
            tested = people(cohort)[test]
            yield splitter.design, index, cohort.take(train), cohort.take(test), tested


def simulate(
    case: Case, eyes: int, cohorts: int, counts: Mapping[str, int], metrics: list[str]
) -> Results:
    """What a store would hold, with each cohort as a data set."""
    scores: list[dict[str, Any]] = []
    draws, rng = [], np.random.default_rng(0)
    for seed in range(cohorts):
        for design, index, train, test, tested in splits(case.effects, eyes, seed, counts):
            for name, own in enumerate(case.columns):
                used = rng.random(len(train)) < case.share_of_rows
                X = train.X.to_numpy()[used, own]
                model = (case.with_predictors if X.size else case.without)()
                if hasattr(model, "random_state"):
                    model.set_params(random_state=len(scores))
                model.fit(X, train.y[used], people(train)[used])
                rows = score_rows(model, test.X.to_numpy()[:, own], test.y, metrics=metrics)
                key = {"key": str(len(scores))}
                names = {"dataset": str(seed), "model": str(name), "split": index, "design": design}
                sizes = {"n_train": len(train), "n_test": len(test)}
                scores.append(key | names | sizes | rows.scores | {"status": "ok"})
                if tested is not None:
                    draws += [key | each for each in bootstrap_scores(rows, tested, seed)]
    return Results(pd.DataFrame(scores), by_metric(pa.Table.from_pylist(draws)))


def share_called(case: Case, results: Results, metric: str) -> pd.Series:
    """For each cohort, the share of duels that end in a false difference, or in a real gain."""
    names, called = results.scores["model"].unique(), []
    for first, second in combinations(names, 2) if case.equal else pairwise(names):
        both = results.scores[results.scores["model"].isin([first, second])]
        references = pd.Series(first, both["dataset"].unique())
        found = differences(both, head_to_head(both, [metric]), results.bootstrap, references)
        verdict = found[found["model"] == second].set_index("dataset")["verdict"]
        called.append(verdict.isin(["better", "worse"] if case.equal else ["better"]))
    return pd.concat(called).groupby("dataset", observed=True).mean()


def of_design(results: Results, title: str) -> Results:
    (design, count), scores = DESIGNS[title], results.scores
    return results._replace(scores=scores[(scores["design"] == design) & (scores["split"] < count)])


def table(cohorts: int) -> Iterator[list[str]]:
    counts, cases = dict(DESIGNS.values()), [*EQUALS.values(), GAINS, STEPS]
    for eyes in (1, 2):
        *nulls, gains, steps = (simulate(case, eyes, cohorts, counts, METRICS) for case in cases)
        found = [*nulls, gains, gains._replace(bootstrap={}), steps._replace(bootstrap={})]
        for metric, title in product(METRICS, DESIGNS):
            shares = (
                share_called(case, of_design(results, title), metric).mean()
                for case, results in zip([*cases, GAINS], found, strict=True)
            )
            yield [metric, str(eyes), title, *map("{:.1%}".format, shares)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=100)
    gains = ["Gains found", "Over splits", "Over splits, with steps"]
    print_table(["Metric", "Eyes", "Design", *EQUALS, *gains], table(parser.parse_args().cohorts))
