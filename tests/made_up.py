"""Made-up results, for tests of what reads a store."""

import json

import numpy as np
import pandas as pd

from intervalbench.store.files import Store
from intervalbench.store.schema import CURVES, LANDMARKS, PLANS, SCALING, SCORES, TRIALS
from intervalbench.store.writer import Writer

FAILED = "failed"
NOISE = np.array([0.0, 0.01, -0.01, 0.02, -0.02])


def score_rows(nll, dataset="cohort", **facts):
    """Rows from ``{model: nll on each split}``. None is a split not run, and text is a status."""
    rows = []
    for model, values in nll.items():
        for split, value in enumerate(values, 1):
            if value is None:
                continue
            row = {"dataset": dataset, "model": model, "split": f"split {split}"}
            row |= {"key": json.dumps([*row.values(), facts.get("model_id")])}
            row |= {"dataset_id": dataset, "model_id": model, "estimator": model}
            row |= {"design": "replicates", "n_train": 80, "n_test": 20, "seconds": 2.0}
            if isinstance(value, str):
                row |= {"status": value, "message": "It broke."}
            else:
                row |= {"status": "ok", "nll": value, "concordance": value / 4}
            rows.append(row | facts)
    return rows


def as_scores(rows):
    return pd.DataFrame(rows).reindex(columns=SCORES.schema.names)


def scores(nll, **facts):
    return as_scores(score_rows(nll, **facts))


def write(folder, table, rows):
    with Writer(Store(folder)) as writer:
        writer.add(table, rows)
    return Store(folder)


def plan(folder, dataset, model, splits):
    names = [f"split {number + 1}" for number in range(splits)]
    row = {"dataset": dataset, "model": model, "dataset_id": dataset, "model_id": model}
    return write(folder, PLANS, [row | {"splits": names}])


def full_store(folder, searched="icoden"):
    """Something for every view. ``searched`` wins on s1, and ties with cox-i on the cohort."""
    rows = []
    for p in (20, 300):
        nll = {searched: 1 + NOISE, "cox-i": 1.2 - NOISE, "turnbull": 1.5 + NOISE}
        facts = {"family": "s1", "scenario": "s1", "p": p, "synthetic": True, "n_train": 1000}
        rows += score_rows(nll, f"s1 p={p}", mse=p / 1e4, **facts)
    for threshold, p in ((1e-5, 71), (1e-4, 371)):
        nll = {searched: 1 + NOISE, "cox-i": 1.001 - NOISE, "rf-r": [FAILED, 0.9, 0.9, 0.9, 0.9]}
        facts = {"family": "cohort", "threshold": threshold, "p": p, "design": "folds"}
        rows += score_rows(nll, f"cohort P<{threshold}", **facts)
    tuned = [row for row in rows if row["model"] == searched]
    for row in tuned:
        row |= {"chosen": json.dumps({"l1": 0.01, "hidden": [8, 8]}), "chosen_trial": 1}
    write(folder, TRIALS, [trial for row in tuned for trial in _trials(row["key"])])
    write(folder, CURVES, [point for row in rows for point in _curves(row["key"])])
    write(folder, SCALING, _scaling("laptop", 0.8))
    write(folder, SCALING, _scaling("ten nodes", 0.9))
    for row, share in zip(tuned[-10:-5], [0, 0.5, 0.5, 0.75, 0.75], strict=True):
        row["member_weights"] = json.dumps({"cox-i": 1 - share, "a forest": share})
    visits = [row for row in rows if row["dataset"] == "cohort P<0.0001" and "nll" in row]
    for row in visits:
        row["has_landmarks"] = True
    write(folder, LANDMARKS, [band for row in visits for band in _bands(row)])
    return write(folder, SCORES, rows)


def _bands(score):
    """Only cox-i does worse at later visits than at the first, by 0.5."""
    rng = np.random.default_rng(list(score["key"].encode()))
    for band, until in enumerate([0.0, np.inf]):
        value = score["nll"] + 0.5 * band * (score["model"] == "cox-i")
        row = {"key": score["key"], "band": band, "after": 0.0, "until": until, "people": 20}
        yield row | {"metric": "nll", "value": value, "draws": rng.normal(0, 0.03, 512).tolist()}


def _trials(key):
    for trial, (status, steps) in enumerate([("completed", 8), ("completed", 10), ("stopped", 4)]):
        params = {"l1": 0.01**trial, "hidden": [8 * trial] * 2} if trial else {"l1": None}
        curve = [1 + abs(trial - 1) + 1 / step for step in range(1, steps + 1)]
        curve[-1] += 0.1  # The best epoch is the one before the last.
        row = {"key": key, "trial": trial, "status": status, "params": json.dumps(params)}
        yield row | {
            "curve": curve,
            "loss": min(curve),
            "step": "epoch",
            "steps": steps,
            "max_steps": 10,
        }


def _curves(key):
    for step, value in enumerate([0.9, 0.6, 0.3], 1):
        row = {
            "key": key,
            "rows": 20,
            "predicted": value,
            "observed": value - 0.05,
            "reference": "truth",
        }
        yield row | {"kind": "survival", "group": 0, "time": float(step)}
        yield row | {"kind": "calibration", "group": step, "time": 2.0}


def _scaling(cluster, power):
    for kind, workers in [("strong", 1), ("strong", 2), ("strong", 64), ("store", 64)]:
        row = {"cluster": cluster, "kind": kind, "projected": workers > 2, "workers": workers}
        yield row | {"speed_up": workers**power, "efficiency": workers ** (power - 1)}
    for n, p in ((1000, 20), (4000, 20), (1000, 300)):
        row = {"cluster": cluster, "kind": "cost", "projected": False, "workers": 1}
        yield row | {"n": n, "p": p, "seconds": n * p / 1e4}
