"""How long a report takes, and how near its decision curve is to that of the true onset times.

    python experiments/benchmarks/report.py speed areds.csv
    python experiments/benchmarks/report.py net-benefit [REPLICATES]

The cohorts for net benefit are synthetic, and those at high risk drop out sooner.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import intervalbench as ib
from intervalbench.analysis.validation.decision_curve import decision_curve
from intervalbench.data.outcomes import bracket, has_follow_up

ROWS, TIME = 1000, 85.0
THRESHOLDS = np.array([0.1, 0.2, 0.3, 0.4])


def speed(table: str) -> None:
    options = "--left left --right right --group id --model cox-i --time-unit years"
    with TemporaryDirectory() as folder:
        out, start = str(Path(folder, "report.html")), time.perf_counter()
        command = [sys.executable, "-m", "intervalbench", "report", table, "--out", out]
        subprocess.run(command + options.split(), check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{time.perf_counter() - start:.1f} s, and {used.ru_utime + used.ru_stime:.1f} s of CPU")


def draw(n: int, seed: int, with_death: bool) -> ib.Cohort:
    """People who enter between 65 and 80, and are seen every three years until they stop coming."""
    rng = np.random.default_rng(seed)
    X, entry = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"]), rng.uniform(65, 80, n)
    onset = entry + 22 * (rng.exponential(size=n) / np.exp(X.to_numpy() @ [0.8, 0.5])) ** (1 / 1.5)
    death = entry + rng.exponential(20 if with_death else 1e9, n)
    onset = np.where(onset < death, onset, np.inf)
    death = np.where(
        np.isfinite(onset), onset + rng.exponential(8 if with_death else 1e9, n), death
    )
    end, stay = np.minimum(death, entry + 24), rng.exponential(20 * np.exp(-0.8 * X["a"]))
    visits = entry[:, None] + rng.uniform(2, 4, (n, 8)).cumsum(axis=1)
    left, right = bracket(onset, visits, visits < np.minimum(end, entry + stay)[:, None])
    y = ib.intervals(left, right, entry, *([end, death == end] if with_death else []))
    return ib.Cohort(X, y, event_time=onset).take(has_follow_up(y))


def net_benefit(status: np.ndarray, risk: np.ndarray) -> np.ndarray:
    gain = (status[:, None] - THRESHOLDS) / (1 - THRESHOLDS)
    return (gain * (risk[:, None] >= THRESHOLDS)).mean(axis=0)


def accuracy(replicates: int) -> None:
    for with_death in (False, True):
        train = draw(ROWS, 10**6, with_death)
        model = ib.models.IllnessDeath().fit(train.X, train.y)

        def known(cohort: ib.Cohort, status: np.ndarray, model=model) -> np.ndarray:
            return net_benefit(
                status, model.predict_risk(cohort.X, [TIME], cohort.y["entry"])[:, 0]
            )

        everyone = draw(50 * ROWS, 10**6 + 1, with_death)
        population, errors, seen_only, covered = (
            known(everyone, everyone.event_time <= TIME),
            [],
            [],
            [],
        )
        for seed in range(replicates):
            cohort = draw(ROWS, seed, with_death)
            found = decision_curve(model, cohort.X, cohort.y, [TIME], thresholds=THRESHOLDS)
            truth = known(cohort, cohort.event_time <= TIME)
            errors.append(found["net_benefit"] - truth)
            seen_only.append(known(cohort, cohort.y["right"] <= TIME) - truth)
            covered.append((found["lower"] < population) & (population < found["upper"]))
        columns = {
            "net benefit": population,
            "bias": np.mean(errors, axis=0),
            "rms error": np.sqrt(np.mean(np.square(errors), axis=0)),
            "coverage": np.mean(covered, axis=0),
            "bias of seen onsets": np.mean(seen_only, axis=0),
        }
        print("With deaths" if with_death else "Without deaths")
        print(pd.DataFrame(columns, pd.Index(THRESHOLDS, name="threshold")).round(3))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["speed", table]:
            speed(table)
        case ["net-benefit", *count]:
            accuracy(int(count[0]) if count else 200)
        case _:
            sys.exit(__doc__)
