"""The illness-death model: its speed against SmoothHazard, its cost when tuned, and its accuracy.

illness_death.py peer Paq1000.txt    # needs Rscript with SmoothHazard
illness_death.py tuned
illness_death.py bias
illness_death.py coverage
illness_death.py designs
illness_death.py icoden
illness_death.py held-out Paq1000.txt

All cohorts but Paq1000 are synthetic.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from death_generators import EFFECTS, GENERATORS, oversampled, two_eyes, with_gaps
from r_peer import require_r, time_r
from sklearn.model_selection import KFold
from timing import call_cost, cpu_seconds, print_table

import intervalbench as ib
from intervalbench.data.cohort import Cohort
from intervalbench.data.death_simulations import LOG_HAZARD_RATIOS
from intervalbench.data.outcomes import without_death
from intervalbench.data.states import TRANSITIONS
from intervalbench.models import ICODEN, IllnessDeath, IntervalCox, NoPredictors

IDM = """{{
    rows$ill <- 1 * is.finite(rows$right)
    rows$right <- ifelse(rows$ill == 1, rows$right, rows$left)
    idm(Hist(time = list(left, right), event = ill, entry = entry) ~ {terms},
        Hist(time = end, event = died, entry = entry) ~ {terms}, ~ {terms},
        data = rows, method = "{method}")
}}"""
METHODS = {"weibull": "Weib", "spline": "Splines"}
AGES = (70, 90)


def read_paq1000(path: Path) -> Cohort:
    rows = pd.read_csv(path, sep=" ")
    right = rows["r"].where(rows["dementia"] == 1)
    y = ib.intervals(rows["l"], right, rows["e"], rows["t"], rows["death"])
    return Cohort(rows[["certif", "gender"]], y)


def fit_with_null(baseline: str, cohort: Cohort) -> IllnessDeath:
    """SmoothHazard also fits the model with no predictors, so we do too."""
    IllnessDeath(baseline).fit(cohort.X[[]], cohort.y)
    return IllnessDeath(baseline).fit(cohort.X, cohort.y)


def peer(paq1000: Path) -> Iterator[list[object]]:
    require_r("SmoothHazard")
    yield ["Cohort", "Baseline", "Ours (s)", "SmoothHazard (s)", "Ratio", "Largest gap in coef"]
    cohorts = {
        "Paq1000": read_paq1000(paq1000),
        "n = 500, p = 6": ib.simulate("death-linear", 500, 6),
    }
    for name, cohort in cohorts.items():
        for baseline, method in METHODS.items():
            job = IDM.format(terms=" + ".join(cohort.X.columns), method=method)
            theirs = time_r(["SmoothHazard"], job, "result$coef", rows=cohort)
            ours = cpu_seconds(partial(fit_with_null, baseline, cohort))
            gap = np.abs(fit_with_null(baseline, cohort).coef_.ravel() - theirs.values).max()
            yield [name, baseline, ours, theirs.seconds, theirs.seconds / ours, gap]


def tuned() -> Iterator[list[object]]:
    yield ["Penalty", "n", "p", "Seconds", "Memory (MB)", "Coefficients kept", "risk_mse"]
    for n, p in [(1000, 52), (7803, 1497)]:
        train, test = ib.simulate("death-linear", n, p), ib.simulate("death-linear", 1000, p, 1)
        for penalty in ("lasso", "ridge"):
            model = IllnessDeath(penalty=penalty)
            cost = call_cost(partial(model.fit, train.X, train.y))
            error = ib.evaluate(model, test.X, test.y, test)["risk_mse"]
            yield [penalty, n, p, *cost, np.count_nonzero(model.coef_), error]


def bias(replicates: int = 20) -> Iterator[list[object]]:
    """The risk from 70 to 90, over new people, with deaths counted as censoring and allowed for."""
    yield ["Scenario", "Model", "Deaths", "Mean risk", "True", "Root mean square error"]
    for scenario in ("death-linear", "death-nonlinear"):
        test = ib.simulate(scenario, 2000, 6, seed=replicates)
        true = test.true_risk([AGES[1]], AGES[0])
        cohorts = [ib.simulate(scenario, 2000, 6, seed) for seed in range(replicates)]
        for name, model, deaths in [
            ("cox-i", IntervalCox(), "censored"),
            ("no-predictors", NoPredictors(), "allowed for"),
            ("illness-death", IllnessDeath(), "allowed for"),
        ]:
            risks = np.array(
                [
                    model.fit(
                        each.X, without_death(each.y) if deaths == "censored" else each.y
                    ).predict_risk(test.X, [AGES[1]], AGES[0])
                    for each in cohorts
                ]
            )
            error = np.sqrt(np.mean((risks - true) ** 2))
            yield [scenario, name, deaths, risks.mean(), true.mean(), error]


def coverage(replicates: int = 100) -> Iterator[list[object]]:
    """How often the 95% intervals of the six coefficients hold the truth, at n = 1,000."""
    yield ["Baseline", *TRANSITIONS]
    for baseline in METHODS:
        cohorts = (ib.simulate("death-linear", 1000, 6, seed) for seed in range(replicates))
        fits = (IllnessDeath(baseline).fit(each.X, each.y) for each in cohorts)
        inside = [np.abs(f.coef_ - LOG_HAZARD_RATIOS) < 1.96 * f.standard_error_ for f in fits]
        yield [baseline, *np.mean(inside, axis=(0, 2))]


def designs(replicates: int = 30) -> Iterator[list[object]]:
    """Coverage of the nine coefficients of three predictors, where rows aren't a plain sample."""
    yield ["Design", "Coverage", "If it is ignored"]
    for design in (two_eyes, oversampled, with_gaps):
        inside = []
        for seed in range(replicates):
            models = [IllnessDeath("weibull", imputations=m) for m in (10, 0)]
            right, naive = design(np.random.default_rng(seed))
            tables = models[0].fit(*right).summary(), models[1].fit(*naive).summary()
            inside.append([abs(t["coef"] - EFFECTS.ravel()) < 1.96 * t["se"] for t in tables])
        yield [design.__name__, *np.mean(inside, axis=(0, 2))]


def icoden(replicates: int = 3) -> Iterator[list[object]]:
    """``risk_mse`` on 500 new people, for cohorts with ten predictors."""
    yield ["Effects", "n", "illness-death", "ICODEN", "Share", "Seconds"]
    for name, draw in GENERATORS.items():
        test = draw(500, 10, 999)
        for n in (1000, 4000):
            errors, seconds = np.zeros(2), 0.0
            for train in (draw(n, 10, 100 + seed) for seed in range(replicates)):
                models = IllnessDeath().fit(train.X, train.y), ICODEN(recipe="paper")
                seconds += cpu_seconds(partial(models[1].fit, train.X, train.y), 1)
                errors += [ib.evaluate(m, test.X, test.y, test)["risk_mse"] for m in models]
            yield [name, n, *errors / replicates, errors[1] / errors[0], seconds / replicates]


def held_out(paq1000: Path) -> Iterator[list[object]]:
    """``death_nll`` on Paq1000, by five-fold cross-validation."""
    cohort = read_paq1000(paq1000)
    folds = KFold(shuffle=True, random_state=0).split(cohort.X)
    pairs = [(cohort.take(train), cohort.take(test)) for train, test in folds]
    yield ["Model", "death_nll"]
    for model in (NoPredictors(), IllnessDeath(), IllnessDeath("weibull"), ICODEN()):
        scores = [model.fit(train.X, train.y).score(test.X, test.y) for train, test in pairs]
        yield [model, f"{-np.mean(scores):.4f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument(
        "table", choices=["peer", "tuned", "bias", "coverage", "designs", "icoden", "held-out"]
    )
    parser.add_argument("paq1000", nargs="?", type=Path, default=Path("Paq1000.txt"))
    given = parser.parse_args()
    tables = {"peer": peer(given.paq1000), "tuned": tuned(), "bias": bias(), "coverage": coverage()}
    tables |= {"designs": designs(), "icoden": icoden(), "held-out": held_out(given.paq1000)}
    print_table(list(map(str, next(tables[given.table]))), tables[given.table])
