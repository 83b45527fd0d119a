"""The study engine against its targets. Each part prints a table, and takes minutes.

python experiments/benchmarks/engine.py [usual] [asha] [workers] [busy] [rate] [memory]
"""

import argparse
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from timing import print_table

from intervalbench.analysis.leaderboard.projection import projected_seconds
from intervalbench.store.results import load_table
from intervalbench.store.schema import TRIALS
from intervalbench.study.plan import Plan, make_plan
from intervalbench.study.run import run_plan
from intervalbench.study.scaling import time_plan
from intervalbench.study.study_file import validate_study

SEARCHES, TRIALS_A_SEARCH = 10, 32


def icoden_plan(searches: int = SEARCHES, asha: bool = True) -> Plan:
    dataset = {"simulate": {"scenario": "s2", "p": 20}, "split": {"replicates": searches}}
    search = {"trials": TRIALS_A_SEARCH, "asha": asha}
    model = {"model": "icoden", "params": {"recipe": "paper"}, "search": search}
    return make_plan(validate_study({"datasets": [dataset], "models": [model]}))


def sleeper_plan(searches: int, trials: int, seconds: float, epochs: int = 1) -> Plan:
    dataset = {"simulate": {"scenario": "example", "n": 50}, "split": {"replicates": searches}}
    search = {"trials": trials, "space": {"loss": {"uniform": [0, 1]}}}
    params = {"seconds": seconds, "epochs": epochs}
    model: dict[str, Any] = {"model": "sleeper:Sleeper", "params": params}
    study = {"datasets": [dataset], "models": [model | {"search": search}]}
    return make_plan(validate_study(study), Path(__file__).parent)


def usual() -> None:
    """The usual recipe is timed on the first search, and counted ten times."""
    from usual_recipe import run_search

    plan = icoden_plan()
    ours = time_plan(plan, 2)
    job = plan.jobs[0]
    seconds, nll = run_search(job, plan.datasets[job.dataset])
    our_nll = ours.results.set_index("key")["nll"][job.key]
    print_table(
        ["Usual recipe, 10 searches (s)", "Ours (s)", "Ratio", "Its nll", "Our nll"],
        [[SEARCHES * seconds, ours.seconds, SEARCHES * seconds / ours.seconds, nll, our_nll]],
    )


def asha(searches: int = 3) -> None:
    rows = []
    for uses_asha in (True, False):
        with tempfile.TemporaryDirectory() as store:
            scores = run_plan(icoden_plan(searches, uses_asha), store, quiet=True)
            nll = scores.query("model == 'icoden'")["nll"].mean()
            rows.append((int(load_table(store, TRIALS)["steps"].sum()), nll))
    (epochs, nll), (all_epochs, best_nll) = rows
    print_table(
        ["Epochs with ASHA", "Without", "Share", "nll lost"],
        [[epochs, all_epochs, epochs / all_epochs, nll - best_nll]],
    )


def workers(searches: int = 40) -> None:
    one, two = (time_plan(icoden_plan(searches), count) for count in (1, 2))
    pd.testing.assert_series_equal(one.results["nll"], two.results["nll"])
    projected = projected_seconds(one.work, 2, one.overheads)
    after_start = one.working_seconds / two.working_seconds
    print_table(
        ["1 worker (s)", "2 workers (s)", "Speed-up", "After start-up", "Projected for 2 (s)"],
        [[one.seconds, two.seconds, one.seconds / two.seconds, after_start, projected]],
    )


def busy(count: int = 32) -> None:
    """From when the last worker has started until the first runs out of searches."""
    with tempfile.TemporaryDirectory() as store:
        run_plan(sleeper_plan(count, 100, 1.0), store, count, quiet=True)
        trials = load_table(store, TRIALS)
    start = trials.groupby("key")["written"].min().max()
    end = trials.groupby("key")["written"].max().min()
    span = (end - start).total_seconds()
    within = trials[trials["written"].between(start, end)]
    share = within["seconds"].sum() / (count * span)
    print_table(["Workers", "Seconds watched", "Busy"], [[count, span, share]])


def rate(searches: int = 100, trials: int = 100) -> None:
    """Trials that take no time and meet three rungs, from the first stored to the last."""
    with tempfile.TemporaryDirectory() as store:
        run_plan(sleeper_plan(searches, trials, 0.0, epochs=40), store, 2, quiet=True)
        written = load_table(store, TRIALS)["written"]
    seconds = (written.max() - written.min()).total_seconds()
    print_table(
        ["Trials", "Seconds", "Trials a second"], [[len(written), seconds, len(written) / seconds]]
    )


def memory(trials: int = 100_000) -> None:
    samples: list[list[float]] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            with suppress(psutil.NoSuchProcess):
                driver = psutil.Process()
                # Linux cuts a process's name to 15 characters.
                found = [p for p in driver.children(True) if p.name().startswith("ray::Coordinat")]
                samples.extend([p.memory_info().rss / 2**20 for p in (driver, c)] for c in found)

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as store:
        run_plan(sleeper_plan(trials // 100, 100, 0.0), store, 2, quiet=True)
    done.set()
    quarters = np.array([np.median(part, axis=0) for part in np.array_split(samples, 4)])
    print_table(
        [f"MB over {trials:,} trials", *(f"Quarter {i}" for i in (1, 2, 3, 4))],
        [["Driver", *quarters[:, 0].tolist()], ["Coordinator", *quarters[:, 1].tolist()]],
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (usual, asha, workers, busy, rate, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()
        print()
