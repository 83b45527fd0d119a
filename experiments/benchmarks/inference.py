"""How often the intervals cover the truth, and the tests reject, in synthetic cohorts.

python experiments/benchmarks/inference.py PART [COHORTS [SEED]]

PART is proportional, weights, imputation, joint or check.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import intervalbench as ib
from intervalbench.analysis.validation.measures import MEASURES, RowsAtRisk
from intervalbench.analysis.validation.performance import performance
from intervalbench.data.outcomes import bracket
from intervalbench.models import IntervalCox, WeibullAFT

TRUTH = pd.Series({"x": 0.7, "z": -0.5})


def draw(rng, n=300, delayed=False, visits="irregular", shape=None, level=0.6, noise=0):
    """Weibull onsets with the log hazard ratios `TRUTH`, seen at six visits."""
    X = pd.DataFrame({"x": rng.normal(size=n), "site": rng.choice(["a", "b", "c"], n)})
    X["z"] = 1.0 * (0.6 * X["x"] + rng.normal(size=n) > 0)
    for j in range(noise):
        X[f"snp{j}"] = rng.binomial(2, 0.05 + 0.03 * j, n)
    entry = rng.uniform(0, 0.8, n) * delayed
    power = 1.5 if shape is None else shape(X).to_numpy()
    wait = rng.exponential(size=n) / (level * np.exp(X[TRUTH.index] @ TRUTH).to_numpy())
    time = (entry**power + wait) ** (1 / power)
    gaps = np.full((n, 6), 0.3) if visits == "fixed" else rng.uniform(0.1, 0.5, (n, 6))
    left, right = bracket(time, entry[:, None] + gaps.cumsum(axis=1))
    if visits == "exact":
        left, right = (np.where(np.isfinite(right), time, end) for end in (left, right))
    return X, ib.intervals(left, right, entry)


def case_cohort(rng):
    """Every case, and a fifth of the others."""
    X, y = draw(rng, 1200, level=0.07)
    weight = np.where(np.isfinite(y["right"]), 1.0, 5.0)
    kept = rng.random(len(y)) < 1 / weight
    y = ib.intervals(y["left"], y["right"], sampling_weight=weight)
    return X[kept], y[kept]


def with_gaps(rng, **design):
    """Each of x and z is missing for 45% of the people with an early onset, and 15% of the rest."""
    X, y = draw(rng, **design)
    for name in TRUTH.index:
        X.loc[rng.random(len(y)) < np.where(y["right"] < 1, 0.45, 0.15), name] = np.nan
    return X, y


def own_shapes(X):
    return X["site"].map({"a": 0.8, "b": 1.5, "c": 2.5})


def proportional():
    def rejects(make):
        def once(rng):
            X, y = make(rng)
            tests = ib.check_proportional_hazards(WeibullAFT().fit(X, y), X, y).tests
            return tests.set_index("predictor")["p_value"][["x", "site", "z", "(all)"]] < 0.05

        return once

    def rising(X):
        return 1.2 + 0.6 * X["z"]

    return {
        "irregular visits": rejects(draw),
        "the same visits for all": rejects(lambda rng: draw(rng, visits="fixed")),
        "exact times": rejects(lambda rng: draw(rng, 200, visits="exact")),
        "entry times": rejects(lambda rng: draw(rng, delayed=True)),
        "entry times, n = 100": rejects(lambda rng: draw(rng, 100, delayed=True)),
        "ten more SNPs": rejects(lambda rng: draw(rng, noise=10)),
        "case-cohort": rejects(case_cohort),
        "missing values": rejects(with_gaps),
        "POWER": rejects(lambda rng: draw(rng, shape=rising)),
        "POWER, entry times": rejects(lambda rng: draw(rng, delayed=True, shape=rising)),
    }


def covers(make, model):
    def once(rng):
        table = model.fit(*make(rng)).summary().loc[TRUTH.index]
        inside = np.exp(TRUTH).between(table["lower"], table["upper"])
        return pd.concat({"covers": inside, "bias": np.log(table["hazard_ratio"]) - TRUTH})

    return once


def weights():
    def as_counts(rng):
        X, y = case_cohort(rng)
        return X, ib.intervals(y["left"], y["right"], count=y["sampling_weight"])

    cox = IntervalCox(baseline="step")
    return {
        "Weibull, entry times": covers(lambda rng: draw(rng, delayed=True), WeibullAFT()),
        "Cox-I, case-cohort": covers(case_cohort, cox),
        "Weibull, case-cohort": covers(case_cohort, WeibullAFT()),
        "Weibull, case-cohort taken for counts": covers(as_counts, WeibullAFT()),
        "Cox-I, three strata": covers(
            lambda rng: draw(rng, shape=own_shapes), IntervalCox(baseline="step", strata="site")
        ),
    }


def imputation():
    return {
        "Cox-I, medians": covers(with_gaps, IntervalCox(baseline="step", imputations=0)),
        "Cox-I, 10 imputations": covers(with_gaps, IntervalCox(baseline="step", imputations=10)),
        "Weibull, entry times, 10 imputations": covers(
            lambda rng: with_gaps(rng, delayed=True), WeibullAFT(imputations=10)
        ),
    }


def joint():
    def rejects(model):
        tested = [("x", "nonlinear"), ("site", "overall")]
        return lambda rng: model.fit(*draw(rng)).joint_tests()["p_value"][tested] < 0.05

    return {
        "Cox-I": rejects(IntervalCox(baseline="step", splines="x")),
        "Weibull": rejects(WeibullAFT(splines="x")),
    }


def check():
    """Whether the intervals from a case-cohort sample hold the population's measures at time 1."""
    X, y = draw(np.random.default_rng(1), 200_000, visits="exact", level=0.07)
    model = WeibullAFT().fit(X[:5000], y[:5000])
    risk, chance = (
        1 - model.predict_survival(X, [1])[:, 0],
        -np.expm1(-0.07 * np.exp(X[TRUTH.index] @ TRUTH)).to_numpy(),
    )
    ones = np.ones(len(y))
    population = RowsAtRisk(chance, risk, ones, 0 * ones, ones)
    truth = pd.Series({name: each.estimate(population).value for name, each in MEASURES.items()})

    def once(rng):
        table = performance(model, *case_cohort(rng), [1]).set_index("measure")
        return truth.between(table["lower"], table["upper"])

    return {"case-cohort": once}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {each.__name__: each for each in (proportional, weights, imputation, joint, check)}
    cohorts = int(sys.argv[2]) if len(sys.argv) > 2 else 400
    for name, once in parts[sys.argv[1]]().items():
        rng = np.random.default_rng(int(sys.argv[3]) if len(sys.argv) > 3 else 0)
        means = pd.DataFrame([once(rng) for _ in range(cohorts)]).astype(float).mean()
        print(name, means.round(3).to_dict(), flush=True)
