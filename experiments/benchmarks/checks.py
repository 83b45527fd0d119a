"""Errors and coverage of `performance`, on synthetic cohorts whose onset times are known."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits
from timing import print_table

import intervalbench as ib
from intervalbench.analysis.cross_fitting import CrossFitted, cross_fit
from intervalbench.analysis.validation.measures import MEASURES
from intervalbench.analysis.validation.performance import performance
from intervalbench.analysis.validation.reference import fit_reference
from intervalbench.arrays import Floats
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import bracket, has_follow_up
from intervalbench.models import WeibullAFT

TIMES = np.array([5.0, 10.0, 15.0])
POPULATION = 100_000


def linear(X: pd.DataFrame) -> Floats:
    return (0.8 * X["x0"] + 0.6 * X["x1"] - 0.4 * X["x2"]).to_numpy()


def nonlinear(X: pd.DataFrame) -> Floats:
    return (0.6 * X["x0"] + 0.6 * X["x1"] * X["x2"] + np.abs(X["x1"]) - 0.8).to_numpy()


@dataclass(frozen=True)
class Weibull:
    """A fixed model, with ``score`` as its log hazard ratio."""

    score: Callable[[pd.DataFrame], Floats]

    def predict_survival(self, X: pd.DataFrame, times: Floats) -> Floats:
        return np.exp(-np.exp(self.score(X))[:, None] * (times / 18) ** 1.5)


@dataclass(frozen=True)
class Design:
    """Visits about every 2.5 years for 20 years, until a drop-out after 15 years on average."""

    score: Callable[[pd.DataFrame], Floats] = linear
    drop_out: float = 0.7
    """The log hazard ratio of drop-out for each of x0 and x1."""
    delayed: bool = False
    eyes: int = 1
    p: int = 5
    visits: Floats | None = None
    """Real people's visit times, padded with inf, to draw from instead."""

    def draw(self, n: int, seed: int) -> Cohort:
        rng = np.random.default_rng(seed)
        person = np.arange(n * (2 if self.delayed else 1)) // self.eyes
        people = person[-1] + 1
        X = pd.DataFrame(rng.normal(size=(people, self.p))[person]).add_prefix("x")
        # A person's second eye has the first one's onset time in half of the people.
        luck = rng.exponential(size=len(person))
        luck = np.where(rng.random(people)[person] < 0.5, luck[person * self.eyes], luck)
        onset = 18 * (luck / np.exp(self.score(X))) ** (1 / 1.5)
        entry = rng.uniform(0, 8, people)[person] * self.delayed
        if self.visits is None:
            visits = rng.uniform(1.5, 3.5, (people, 8)).cumsum(axis=1)[person]
            stay = 15 * rng.exponential(size=people)[person]
        else:
            visits = self.visits[rng.integers(len(self.visits), size=people)][person]
            stay = (40 if self.drop_out else np.inf) * rng.exponential(size=people)[person]
        stay = stay / np.exp(self.drop_out * (X["x0"] + X["x1"]).to_numpy())
        left, right = bracket(onset, entry[:, None] + visits, visits < stay[:, None])
        rows = np.flatnonzero(onset > entry)[:n]
        y = ib.intervals(left[rows], right[rows], entry[rows])
        cohort = Cohort(X.iloc[rows], y, person[rows], onset[rows])
        return cohort.take(has_follow_up(y))

    def models(self) -> dict[str, Weibull]:
        return {
            "right": Weibull(self.score),
            "miscalibrated": Weibull(lambda X: 1.8 * self.score(X) + 0.5),
            "one column": Weibull(lambda X: 0.7 * X["x0"].to_numpy()),
            "useless": Weibull(lambda X: 0.7 * X["x4"].to_numpy()),
        }


def designs(paquid: Path | None) -> dict[str, Design]:
    found = {
        "Random drop-out": Design(drop_out=0),
        "Drop-out by x": Design(),
        "Delayed entry": Design(delayed=True),
        "Two eyes": Design(eyes=2),
        "Nonlinear": Design(nonlinear),
        "p = 300": Design(p=300),
    }
    if paquid:
        table = pd.read_csv(paquid).sort_values(["id", "age"])
        by_person = table.groupby("id")["age"]
        table = table.assign(
            years=table["age"] - by_person.transform("min"), k=by_person.cumcount()
        )
        visits = table.pivot(index="id", columns="k", values="years").fillna(np.inf).to_numpy()
        found["PAQUID's visits"] = Design(drop_out=0, visits=visits[:, 1:])
        found["PAQUID's, drop-out by x"] = Design(visits=visits[:, 1:])
    return found


def regression(design: Floats, status: Floats) -> Floats:
    """Complementary log-log coefficients, by a general optimiser."""

    def loss(coef: Floats) -> tuple[float, Floats]:
        hazard = np.exp((design @ coef).clip(-30, 5))
        value = np.where(status, -np.log(-np.expm1(-hazard)), hazard).mean()
        return value, np.where(status, -hazard / np.expm1(hazard), hazard) @ design / len(status)

    return minimize(loss, np.zeros(design.shape[1]), jac=True).x


def from_onsets(model: Any, cohort: Cohort) -> Floats:
    """The measures by their textbook formulas, in the order of `performance`'s rows."""
    entry, values = cohort.y["entry"], []
    survival = model.predict_survival(cohort.X, TIMES)
    survival /= model.predict_survival(cohort.X, entry[:, None]).clip(1e-300)
    for time, risks in zip(TIMES, 1 - survival.T, strict=True):
        rows = entry < time
        status, risk = (np.asarray(cohort.event_time) <= time)[rows], risks[rows]
        brier, cases, ones = np.mean((status - risk) ** 2), status.sum(), np.ones(len(risk))
        band = pd.qcut(entry[rows], 20, labels=False) if entry.any() else ones
        null = np.mean((status - pd.Series(status).groupby(band).transform("mean")) ** 2)
        auc = (rankdata(risk)[status].sum() - cases * (cases + 1) / 2) / cases / (~status).sum()
        score = np.log(-np.log1p(-risk.clip(1e-6, 1 - 1e-6)))
        slope = regression(np.column_stack([ones, score]), status)[1]
        values += [brier, 1 - brier / null, auc, slope, cases / risk.sum()]
    return np.array(values)


def trials(design: Design, n: int, replicates: int, fitted: bool) -> Iterator[pd.DataFrame]:
    """Each estimate, with the value from the cohort's own onsets and from a large population."""
    population = design.draw(POPULATION // (4 if fitted else 1), 10**6)
    fixed = {} if fitted else design.models()
    truths = {name: from_onsets(model, population) for name, model in fixed.items()}
    for seed in range(replicates):
        cohort = design.draw(n, seed)
        reference = fit_reference(cohort.X, cohort.y, cohort.groups)
        models: dict[str, Weibull | CrossFitted] = dict(fixed)
        if fitted:
            models["fitted"] = crossed = cross_fit(WeibullAFT(l2=1), cohort)
            truths["fitted"] = np.mean([from_onsets(m, population) for m in crossed.models], axis=0)
        for name, model in models.items():
            table = performance(model, cohort.X, cohort.y, TIMES, reference=reference)
            yield table.assign(model=name, own=from_onsets(model, cohort), truth=truths[name])


def summary(name: str, table: pd.DataFrame) -> list[object]:
    table = table.assign(
        error=table["estimate"] - table["own"],
        covered=table["truth"].between(table["lower"], table["upper"]),
    ).dropna(subset="estimate")
    cells: list[object] = [name]
    for measure in ("brier", "auc"):
        errors = table[table["measure"] == measure].groupby(["model", "time"])["error"]
        cells += [f"{errors.mean().abs().max():.4f}", f"{np.sqrt((errors.obj**2).mean()):.4f}"]
    coverage = 100 * table.groupby("measure")["covered"].mean()
    return cells + [f"{coverage[measure]:.0f}" for measure in MEASURES]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=4000)
    parser.add_argument("--replicates", type=int, default=25)
    parser.add_argument("--fitted", action="store_true", help="Judge a cross-validated model.")
    parser.add_argument("--paquid", type=Path, help="PAQUID's visits, with columns id and age.")
    parser.add_argument("--only", nargs="*", help="The designs to run.")
    given = parser.parse_args()
    header = ["Design", "Brier: worst bias", "RMSE", "AUC: worst bias", "RMSE", *MEASURES]
    with threadpool_limits(1):
        rows = (
            summary(name, pd.concat(trials(design, given.n, given.replicates, given.fitted)))
            for name, design in designs(given.paquid).items()
            if not given.only or name in given.only
        )
        print_table(header, rows)
