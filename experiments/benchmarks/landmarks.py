"""Landmarks: the gain on PAQUID, the intervals' coverage, false alarms, and time and memory.

python experiments/benchmarks/landmarks.py paquid
python experiments/benchmarks/landmarks.py coverage|alarms [REPLICATES]
python experiments/benchmarks/landmarks.py size

All but the first use synthetic visits, about two years apart, whose true onsets are known.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from timing import call_cost, print_table

import intervalbench as ib
from intervalbench.analysis.held_out import held_out
from intervalbench.datasets.keywords import dataset_spec
from intervalbench.results import Notes

SETTINGS = {"id": "id", "time": "year", "status": "ill", "event": 1, "landmarks": True}
AHEAD, FOLDS, STEP = 3.0, 3, 0.1


def synthetic_visits(
    people: int, seed: int, follows_marker: bool = True, effect: float = 0.8, most: int = 7
) -> tuple[pd.DataFrame, np.ndarray]:
    """Visits and true onsets. The marker wanders, and the hazard follows it or only its start."""
    rng, steps = np.random.default_rng(seed), round(3 * most / STEP)
    marker = rng.normal(size=(people, 1)) + rng.normal(0, 0.13, (people, steps)).cumsum(axis=1)
    hazard = STEP * np.exp(-3 + effect * (marker if follows_marker else marker[:, :1] + 0 * marker))
    onset = STEP * ((hazard.cumsum(axis=1) < rng.exponential(size=(people, 1))).sum(axis=1) + 0.5)
    step = np.cumsum(rng.integers(12, 28, (people, most)), axis=1)
    step -= step[:, :1]
    columns = {
        "id": np.arange(people)[:, None],
        "year": (step * STEP).round(1),
        "ill": (step * STEP > onset[:, None]).astype(int),
        "marker": np.take_along_axis(marker, step, axis=1).round(2),
        "count": rng.integers(100, 600, (people, 1)) + rng.integers(-30, 30, step.shape),
        "age": rng.uniform(60, 80, (people, 1)).round(1) + (step * STEP).round(1),
    }
    seen = np.arange(most) < rng.integers(2, most + 4, (people, 1))
    visits = pd.DataFrame({k: np.broadcast_to(v, seen.shape)[seen] for k, v in columns.items()})
    return visits, onset


def paquid() -> None:
    visits = ib.load_dataset("paquid", visits=True)
    visits["ill"] = 1 * ((visits["dem"] == 1) & (visits["age"] > visits["agedem"]))
    rows = ib.prepare(visits, **SETTINGS | {"time": "age"})
    for model in ("cox-i", "icoden-plus"):
        print(f"{model}\n\n{ib.check_landmarks(rows, model, times=[5], quiet=True)}\n")


def coverage(replicates: int = 40) -> None:
    def rows() -> Iterator[list[Any]]:
        for follows_marker in (True, False):
            visits, onset = synthetic_visits(5000, 10**6, follows_marker)
            others = ib.prepare(visits, **SETTINGS).table.query("landmark > 0")
            others = others[(others["left"] > 0) | np.isfinite(others["right"])]
            ill = onset[others["id"].astype(int)] <= others["landmark"] + AHEAD
            found = [_one_replicate(k, follows_marker, others, ill) for k in range(replicates)]
            for name, each in pd.concat(found).groupby("measure", sort=False):
                covers = each["true"].between(each["difference_lower"], each["difference_upper"])
                means = each[["true", "difference"]].mean()
                yield ["marker" if follows_marker else "first value", name, *means, covers.mean()]

    print_table(["Hazard follows", "Measure", "True difference", "Estimated", "Coverage"], rows())


def _one_replicate(seed: int, follows: bool, others: pd.DataFrame, ill: pd.Series) -> pd.DataFrame:
    """The differences at all later visits, and those of the same fits on 5,000 other people."""
    rows = ib.prepare(synthetic_visits(400, seed, follows)[0], **SETTINGS)
    found = ib.check_landmarks(rows, "weibull", times=[AHEAD], folds=FOLDS, quiet=True).scores
    y, true = ib.intervals(others["left"], others["right"]), []
    for drop in ([], list(rows.covariates.filter(regex="_latest|_slope"))):
        held = held_out(rows, "weibull", None, {"folds": FOLDS}, 0, Notes(True), [], {"drop": drop})
        scores = []
        for model in held.model.models:
            risk = model.predict_risk(others, [AHEAD])[:, 0]
            nll = ib.evaluate(model, others, y, metrics=["nll"])["nll"]
            scores.append([nll, roc_auc_score(ill, risk), np.mean((ill - risk) ** 2)])
        true.append(np.mean(scores, axis=0))
    return found[found["landmark"] == "all later"].assign(true=true[0] - true[1])


def alarms(replicates: int = 20) -> None:
    def rows() -> Iterator[list[Any]]:
        for people, effect in ((60, 0.8), (300, 0.8), (300, 2.5), (2000, 2.5)):
            lost = 0
            for seed in range(replicates):
                cohort = ib.prepare(synthetic_visits(people, seed, effect=effect)[0], **SETTINGS)
                kept = dataset_spec(cohort.table).training(Path())[0].X
                lost += bool(cohort.dropped) or list(kept) != list(cohort.covariates)
            yield [people, effect, f"{lost} of {replicates}"]

    print_table(["People", "Log hazard ratio", "Tables that lose a true column"], rows())


def size() -> None:
    def rows() -> Iterator[list[Any]]:
        for people, most in ((2000, 7), (20_000, 7), (2000, 70)):
            visits = synthetic_visits(people, 0, effect=0.1 if most > 7 else 0.8, most=most)[0]
            # With many visits, only a few people may fall ill, or few visits would be event-free.
            visits["ill"] *= visits["id"] % 10 == 0 if most > 7 else 1
            cohort = ib.prepare(visits, **SETTINGS)
            fitted = ib.fit(cohort, "weibull", quiet=True)
            jobs = [
                partial(ib.prepare, visits, **SETTINGS),
                partial(ib.predict, fitted, visits.drop(columns="ill"), [AHEAD], quiet=True),
                partial(ib.check_landmarks, cohort, "weibull", times=[AHEAD], quiet=True),
            ]
            yield [people, len(visits), *(each for job in jobs for each in call_cost(job))]

    names = [f"{job}, {unit}" for job in ("prepare", "predict", "check") for unit in ("s", "MB")]
    print_table(["People", "Visits", *names], rows())


if __name__ == "__main__":
    job, *given = sys.argv[1:]
    jobs: dict[str, Any] = {each.__name__: each for each in (paquid, coverage, alarms, size)}
    jobs[job](*map(int, given))
