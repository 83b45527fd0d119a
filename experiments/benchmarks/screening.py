"""Misses and false alarms of the checks on a table's columns, and their speed on a wide table.

python experiments/benchmarks/screening.py [planted] [honest] [cohorts] [wide] [--draws 5]
"""

import argparse
import re
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.data.outcomes import bracket
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.tables import read_table
from intervalbench.errors import InputError

SHARED = Path(__file__).parents[3] / "shared" / "data"
SIZES = (40, 100, 600, 3000)
DESIGNS = ("dropout", "fixed follow-up", "rare events", "one visit")
COHORTS = {
    "areds.csv": {"group": "id"},
    "cav.csv": {},
    "cosmesis.csv": {},
    "diabetes.csv": {},
    "ex_ic.csv": {},
    "ex_iclt.csv": {"entry": "entry"},
    "paq1000.csv": {"entry": "entry"},
    "paquid.csv": {},
    "pbc_ascites.csv": {},
    "raw/AREDS.RData": {"group": "id"},
    "raw/bcos.rda": {},
    "raw/IR_diabetes.RData": {},
    "raw/Paq1000.txt": {"left": "l", "right": "r", "entry": "e", "event": "dementia"},
    "raw/paquid.rda": {"left": "agedem", "right": None, "event": "dem", "group": "ID"},
    "pbc_visits.csv": {"left": "futime", "right": None, "event": "status=2", "group": "id"},
}


def outcome(risk, design, rng):
    """Weibull onsets with these log hazard ratios, seen at visits, on a scale of about 10 years."""
    n = len(risk)
    onset = (rng.exponential(size=n) * np.exp(-risk)) ** (1 / max(1.5, risk.std()))
    onset *= 10 / np.quantile(onset, 0.1 if design == "rare events" else 0.55)
    visits = np.arange(1.0, 11) + np.zeros((n, 1))
    if design == "one visit":
        visits = rng.uniform(6, 10, (n, 1))
    elif design != "fixed follow-up":
        visits += rng.uniform(-0.3, 0.3, visits.shape)
    last = rng.uniform(2, 25, (n, 1)) if design == "dropout" else np.inf
    left, right = bracket(onset, visits.round(3), visits <= last)
    return pd.DataFrame({"left": left, "right": right}), onset


def flagged(frame, **roles):
    """The columns that are left out or stopped for. "(rows)" stands for copied rows."""
    roles, found = {"left": "left", "right": "right"} | roles, set()
    while True:
        table = read_table(frame)
        try:
            cohort = to_cohort(table, Roles(**roles, drop=list(found)))
        except InputError as error:
            column = re.search(r"--keep (\S+)\)", str(error))
            if not column or column[1] in found:
                return found | {"(rows)" if "repeats" in str(error) else str(error)}
            found.add(column[1])
            continue
        found |= {m[1] for note in table.notes if (m := re.match("Column '(.*?)'.*left out", note))}
        return found | ({"(rows)"} if cohort.groups is not None and "group" not in roles else set())


def leaks(y, onset, rng):
    """Each kind of leak, as the columns to add."""
    n, event = len(y), np.isfinite(y["right"]).to_numpy()
    last = np.where(event, y["right"], y["left"])
    kind, age = rng.integers(4, size=n), rng.uniform(55, 85, n)
    diagnosis = np.where(event, 3 + kind, kind % 3)

    def wrong(share):
        return event ^ (rng.permutation(n) < max(1, round(share * n)))

    return {
        "status, exact": {"a": event * 1},
        "status, 1% wrong": {"a": wrong(0.01) * 1},
        "status, 3% wrong": {"a": np.where(wrong(0.03), "yes", "no")},
        "status, 8% wrong": {"a": wrong(0.08) * 1},
        "status, 30% blank": {"a": np.where(rng.random(n) < 0.3, np.nan, event)},
        "7 diagnoses, as labels": {"a": np.array(list("abcdefg"))[diagnosis]},
        "7 diagnoses, as mixed codes": {"a": np.array([2, 4, 6, 1, 3, 5, 7])[diagnosis]},
        "blank without the event": {"a": np.where(wrong(0.01), rng.normal(size=n), np.nan)},
        "a score at diagnosis": {"a": 6 * event + rng.normal(size=n)},
        "a drug for 70% of cases": {"a": (event & (rng.random(n) < 0.7)) * 1},
        "3 indicators of kind": {f"a{j}": (event & (kind % 3 == j)) * 1 for j in range(3)},
        "last contact, in days": {"a": np.round(last * 365.25)},
        "last contact, with 2% noise": {"a": last * rng.normal(1, 0.02, n)},
        "log of the midpoint": {"a": np.log((y["left"] + last) / 2)},
        "age at diagnosis": {"age": age, "a": age + np.where(event, onset, y["left"])},
        "row numbers, shuffled": {"a": rng.permutation(n) + 1},
        "serial numbers with gaps": {"a": 83732 + rng.permutation(int(1.15 * n))[:n]},
    }


def repeated_people(frame, rng):
    """Each way of listing a person more than once, as a table and the column that should stop."""
    n = len(frame)
    usual = np.repeat(np.arange(n), 1 + (rng.random(n) < 0.8))
    varied = np.repeat(np.arange(n), 1 + rng.poisson(1, n))
    few = np.append(np.arange(n), np.arange(max(5, n // 20)))
    sparse = rng.choice(10**7, n, replace=False)
    tables = {
        "an id, twice for most": frame.iloc[usual].assign(a=1001 + usual),
        "a long id, 1 to 5 times": frame.iloc[varied].assign(a=sparse[varied]),
        "a long id, twice for 5%": frame.iloc[few].assign(a=sparse[few]),
        "an id in text": frame.iloc[varied].assign(a=[f"H{j}" for j in sparse[varied]]),
        "an id, with nothing else alike": frame.assign(a=sparse[np.arange(n) // 2]),
        "every row twice": frame.iloc[np.arange(2 * n) // 2],
        "5% of rows twice": frame.iloc[few],
    }
    for name, table in tables.items():
        yield name, table.sample(frac=1, random_state=rng), "a" if "a" in table else "(rows)"


def honest(n, rng):
    """Each kind of honest predictor, as its columns and the log hazard ratio that they give."""
    z, carrier = rng.normal(size=n), rng.random(n) < 0.04
    site, score = rng.integers(max(4, n // 25), size=n), np.digitize(z, np.linspace(-2, 2, 9))
    labs = {
        "platelets": rng.normal(250, 60, n).round(),
        "count": 1000 * rng.normal(250, 60, n).round(),
        "age": (age := rng.integers(40, 90, n)),
        "decade": age // 10,
        "born": 2010 - age,
        "income": rng.lognormal(10.5, 0.6, n).round(),
        "pressure": 2 * rng.normal(65, 9, n).round(),
    }
    return {
        "concordance 0.8": ({"z": z}, 1.7 * z),
        "concordance 0.9": ({"z": z, "positive": np.exp(1 - z)}, 4.2 * z),
        "a 10-point score, concordance 0.88": ({"score": score}, 2 * score),
        "two values, hazard ratio 5": ({"b": (z > 0) * 1}, np.log(5) * (z > 0)),
        "two values, hazard ratio 20": ({"b": (z > 0) * 1}, np.log(20) * (z > 0)),
        "a rare variant, hazard ratio 30": ({"v": carrier * 1}, np.log(30) * carrier),
        "site codes": (
            {"site_id": 100 + site, "centre": [f"c{j}" for j in site], "urban": site % 2},
            rng.normal(size=n)[site],
        ),
        "whole-number measurements": (labs, 0.08 * age),
    }


def rates(counts):
    frame = pd.DataFrame(
        {kind: pd.DataFrame(each).groupby(0)[1].mean() for kind, each in counts.items()}
    )
    print(frame.T.map("{:.0%}".format).rename_axis(columns="n").to_string(), end="\n\n")


def cases(draws):
    for n in SIZES:
        for j, design in enumerate(DESIGNS):
            for draw in range(draws):
                if design != "rare events" or n >= 600:
                    yield n, design, np.random.default_rng([n, j, draw])


def planted(draws):
    missed = defaultdict(list)
    for n, design, rng in cases(draws):
        X = pd.DataFrame({"x": rng.normal(size=n), "sex": rng.integers(2, size=n)})
        y, onset = outcome(0.7 * X["x"].to_numpy(), design, rng)
        frame = pd.concat([y, X], axis=1).assign(bmi=rng.normal(26, 4, n).round(1))
        for kind, columns in leaks(y, onset, rng).items():
            if kind != "age at diagnosis" or design != "one visit":
                wanted = set(columns) - {"age"}
                missed[kind].append((n, not wanted <= flagged(frame.assign(**columns))))
        for kind, table, wanted in repeated_people(frame, rng):
            missed[kind].append((n, wanted not in flagged(table)))
    print("Planted leaks that are missed")
    rates(missed)


def false_alarms(draws):
    alarms = defaultdict(list)
    for n, design, rng in cases(draws):
        for kind, (columns, risk) in honest(n, rng).items():
            frame = outcome(1.0 * risk, design, rng)[0].assign(**columns)
            alarms[kind].append((n, bool(flagged(frame))))
    print("Tables of honest predictors with any false alarm")
    rates(alarms)


def cohorts():
    for name, roles in COHORTS.items():
        print(f"{name}: {', '.join(sorted(flagged(SHARED / name, **roles))) or 'nothing'}")
    mice = pd.read_csv(SHARED / "genotypes_mice.csv").drop(columns="id")
    y = outcome(2.0 * mice.iloc[:, 7].to_numpy(), "fixed follow-up", np.random.default_rng(0))[0]
    found = flagged(pd.concat([y, mice], axis=1))
    print(f"genotypes_mice.csv, with synthetic onsets: {found or 'nothing'}")


def wide(n=1000, p=15_000):
    rng = np.random.default_rng(0)
    snps = pd.DataFrame(rng.binomial(2, rng.uniform(0.002, 0.5, p), (n, p))).add_prefix("rs")
    y, onset = outcome(snps.iloc[:, :10].sum(axis=1).to_numpy(float), "dropout", rng)
    frame = pd.concat([y, snps], axis=1)
    start = time.process_time()
    alarms = flagged(frame)
    print(f"{n:,} x {p:,}: {len(alarms)} false alarms, {time.process_time() - start:.1f} s CPU")
    added = {
        f"{name}_{j}": values
        for j, columns in enumerate(leaks(y, onset, rng).values())
        for name, values in columns.items()
    }
    missed = set(added) - flagged(frame.assign(**added)) - {k for k in added if "age" in k}
    print(f"With {len(added) - 1} leaking columns among them, missed: {missed or 'none'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["planted", "honest", "cohorts", "wide"])
    parser.add_argument("--draws", type=int, default=5)
    options = parser.parse_args()
    parts = {"planted": lambda: planted(options.draws), "cohorts": cohorts, "wide": wide}
    parts["honest"] = lambda: false_alarms(options.draws)
    for part in options.parts:
        parts[part]()
