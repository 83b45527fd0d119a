"""Cohorts for the tests of the NPMLE models, and a likelihood written independently of theirs."""

import runpy

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy.optimize import minimize

import intervalbench as ib
from support import ROOT, reference, shared

_shapes = runpy.run_path(str(ROOT / "experiments/benchmarks/shapes.py"))
COEF, SHAPES, draw = _shapes["COEF"], list(_shapes["SHAPES"]), _shapes["draw"]
ICENREG_FILES = ["areds", "cav", "cosmesis", "diabetes", "ex_ic", "paquid", "pbc_ascites"]
INF = np.inf


def as_r_saw_it(name):
    """X, y and R's results for one of the public data sets."""
    results = reference(name)
    table = pd.read_csv(shared(f"data/{name}.csv")).drop(index=results["dropped_rows"])
    X = pd.DataFrame({k: table.eval(code) for k, code in results["covariate_coding"].items()})
    return X.astype(float), ib.intervals(table.left, table.right, table.get("entry")), results


def outcomes(*rows):
    return ib.intervals(*zip(*rows, strict=True))


@st.composite
def small_outcomes(choose, entry=False):
    """Whole-number times, so that ties, exact times and shared ends are all common."""
    rows = [(0, 1, 0)]
    for _ in range(choose(st.integers(1, 14))):
        start = choose(st.integers(0, 2)) if entry else 0
        left = start + choose(st.integers(0, 4))
        width = choose(st.sampled_from([0, 1, 2, 3, INF] if left > start else [1, 2, 3]))
        rows.append((left, left + width, start))
    return outcomes(*rows)


def direct_maximum(X, y):
    """The coefficients and log-likelihood by L-BFGS-B, with a jump between every two times."""
    times = np.unique(np.concatenate([y["left"], y["right"], y["entry"]]))
    times = times[np.isfinite(times)]
    places = np.concatenate([times[1:], (times[1:] + times[:-1]) / 2])
    left, right, entry = (y[name][:, None] for name in ("left", "right", "entry"))
    inside = np.where(left == right, places == right, (left < places) & (places <= right))
    survived = (entry < places) & (places <= left) & ~inside
    X, event = np.asarray(X), np.isfinite(y["right"])

    def loss(values):
        coef, jumps = np.split(values, [X.shape[1]])
        ratio = np.exp(X @ coef)
        before, within = ratio * (survived @ jumps), ratio * (inside @ jumps) + 1e-12
        pull = event * np.exp(-within) / -np.expm1(-within)
        value = before.sum() - np.log(-np.expm1(-within[event])).sum()
        slopes = (before - pull * within) @ X, ratio @ survived - (ratio * pull) @ inside
        return value, np.concatenate(slopes)

    start = np.append(np.zeros(X.shape[1]), np.full(len(places), 2 / len(places)))
    bounds = [(-9, 9)] * X.shape[1] + [(1e-11, 1e4)] * len(places)
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 5000}
    found = minimize(loss, start, jac=True, bounds=bounds, options=options)
    return found.x[: X.shape[1]], -found.fun
