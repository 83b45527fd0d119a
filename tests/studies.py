"""Helpers for the tests that run studies."""

import time

import numpy as np
import pandas as pd
import psutil
import yaml

from intervalbench.fitting.local_search import run_search
from intervalbench.metrics.catalogue import METRICS
from intervalbench.models.registry import YARDSTICK
from intervalbench.store.results import load_results, load_table
from intervalbench.store.schema import TRIALS
from intervalbench.study.scoring import prepared_split
from support import ROOT

FACTORS = {"factor": {"loguniform": [0.3, 3]}}
SEARCHED = {}
"""The trials of each search that has been run one at a time, by its job's key."""


def lab(name="Exponential", label=None, trials=0, space=FACTORS, timeout=None, **params):
    """A study's entry for a model from lab_models.py."""
    search = {"trials": trials, "space": space} if trials else None
    entry = {"label": label or name, "params": params, "search": search, "timeout": timeout}
    return {"model": f"lab_models:{name}"} | {k: v for k, v in entry.items() if v}


def simulated(replicates=2):
    return {"simulate": {"scenario": "example", "n": 120}, "split": {"replicates": replicates}}


def write_study(folder, models, datasets=None, **settings):
    """A study file, with the lab's models beside it."""
    folder.mkdir(exist_ok=True)
    (folder / "lab_models.py").write_text((ROOT / "tests/lab_models.py").read_text())
    path = folder / "study.yaml"
    content = {"datasets": datasets or [simulated()], "models": models, **settings}
    path.write_text(yaml.safe_dump(content))
    return path


def write_eyes(path, people=60, seed=0, entry=False):
    """A synthetic table with two rows for each person, a category, and gaps."""
    rng = np.random.default_rng(seed)
    rows = 2 * people
    time_ = rng.exponential(3, rows)
    table = pd.DataFrame(
        {
            "person": np.repeat(np.arange(people), 2),
            "left": np.floor(time_).clip(max=5) + entry,
            "right": np.where(time_ < 5, np.ceil(time_), np.inf) + entry,
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(70, 5, rows).round(1)),
            "smoking": rng.choice(["never", "former", "current"], rows),
        }
    )
    (table.assign(entry=1.0) if entry else table).to_csv(path, index=False)
    dataset = {"table": str(path), "left": "left", "right": "right", "group": "person"}
    return dataset | {"split": {"folds": 3}} | ({"entry": "entry"} if entry else {})


def without_yardstick(results):
    return results[results["model"] != YARDSTICK].reset_index(drop=True)


def assert_same_results(store, expected_store):
    """The same scores, winners and trials. Only timings may differ."""
    scores = ["dataset", "model", "split", "status", "chosen", *METRICS]
    pd.testing.assert_frame_equal(load_results(store)[scores], load_results(expected_store)[scores])
    trials = ["key", "trial", "params", "status", "steps", "loss"]
    got, expected = (
        load_table(each, TRIALS, trials).sort_values(trials[:2], ignore_index=True)
        for each in (store, expected_store)
    )
    pd.testing.assert_frame_equal(got, expected)


def assert_as_if_one_at_a_time(plan, trials):
    """Each search's trials, given as rows of the store, are those of a search in this process."""
    got = sorted((t["key"], t["trial"], t["status"], list(t["curve"])) for t in trials)
    expected = []
    for job in (job for job in plan.jobs if job.configured.trials):
        if job.key not in SEARCHED:
            train, _ = prepared_split(job, plan.datasets[job.dataset])
            SEARCHED[job.key] = run_search(job.configured, train, job.seed).records.values()
        expected += [(job.key, each.trial, each.status, each.curve) for each in SEARCHED[job.key]]
    assert got == sorted(expected)


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.1)
    return result


def still_running(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if runs(process)]
