"""Synthetic NACC-like and ADNI-like MCI cohorts, after the MCI paper's Tables 1, 3 and 4."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from intervalbench.arrays import Floats
from intervalbench.data.synthetic import follow_up
from intervalbench.data.synthetic.follow_up import clipped_normal, shuffled_counts
from intervalbench.data.tables.writing import write_table
from intervalbench.data.visits.recipe import parse_recipe, preset_text

MEASURES = 195
# Each score has a mean, an SD, a lowest and a highest value, a rounding step, a loading on the
# person's latent impairment, and a log hazard ratio for one SD.
SCORES = {
    "CDRSUM": (1.5, 1.1, 0, 18, 0.5, 0.6, 0.40),
    "MEMUNITS": (6.5, 4.5, 0, 25, 1, -0.6, -0.38),
    "TRAILB": (140, 70, 20, 300, 1, 0.45, 0.20),
    "VEG": (11, 3.8, 0, 77, 1, -0.45, -0.15),
    "REMDATES": (0.8, 0.9, 0, 3, 1, 0.5, 0.18),
    "NACCMMSE": (27, 2.4, 0, 30, 1, -0.55, -0.14),
    "TAXES": (0.6, 0.9, 0, 3, 1, 0.5, 0.05),
    "NACCBMI": (26.8, 4.7, 15, 60, 0.125, -0.1, -0.04),
}
NOT_RECORDED = {"MEMUNITS": 96, "TRAILB": 996, "VEG": 96, "TAXES": 8, "NACCBMI": 888.8}


@dataclass(frozen=True)
class Margins:
    """A cohort's figures in the paper's tables. ``age`` and ``education`` are a mean and an SD."""

    people: int
    events: int
    months_followed: float
    age: tuple[float, float]
    men: int
    education: tuple[float, float]
    first_year: int


TRAINING = Margins(3529, 2076, 34.1, (74.7, 8.28), 1827, (15.2, 3.36), 2005)
VERSION_3 = Margins(1199, 500, 30.0, (72.5, 7.32), 639, (16.3, 2.87), 2015)
ADNI = Margins(350, 198, 41.7, (74.9, 7.23), 229, (15.6, 2.93), 2005)


def write(folder: Path, seed: int) -> None:
    """Write the NACC-like and ADNI-like visits, and their prepared tables, into a folder."""
    rng = np.random.default_rng([seed, 3])
    visits = pd.concat([_nacc_visits(TRAINING, rng), _nacc_visits(VERSION_3, rng)])
    visits = visits.assign(**_deaths(visits, np.random.default_rng([seed, 4])))
    named = parse_recipe(preset_text("nacc"), "nacc")["covariates"]
    covariates = [*named, *visits.filter(like="MEASURE")]
    follow_up.write_prepared(visits, folder / "synthetic_nacc.csv", "nacc", covariates=covariates)

    rows, facts = _visits(_people(ADNI, rng)[0], ADNI, rng)
    rows = rows.assign(RID=rows["person"], DX="MCI", SEX=rows["SEX"].map({1: "Male", 2: "Female"}))
    theirs = parse_recipe(preset_text("adnimerge"), "adnimerge")["rename"]
    rows = rows.rename(columns={nacc: adni for adni, nacc in theirs.items()})
    merged = follow_up.adnimerge(rows[["RID", "DX", *theirs]], facts)
    elsewhere, tests = ["CATVEGESC", "FAQREM"], "synthetic_nacc_adni_tests.csv"
    write_table(merged[["RID", "VISCODE", *elsewhere]], folder / tests)
    join = {"table": tests, "by": ["RID", "VISCODE"], "columns": elsewhere}
    path = folder / "synthetic_nacc_adni.csv"
    follow_up.write_prepared(merged.drop(columns=elsewhere), path, "adnimerge", join=join)


def _people(margins: Margins, rng: np.random.Generator) -> tuple[pd.DataFrame, Floats]:
    """The named measures, and the impairment that they reflect."""
    n = margins.people
    impairment = rng.standard_normal(n)
    people = {
        "person": np.arange(1, n + 1),
        "NACCAGE": clipped_normal(*margins.age, 40, 105, n, rng).round(),
        "SEX": shuffled_counts({1: margins.men, 2: n - margins.men}, rng),
        "EDUC": clipped_normal(*margins.education, 0, 30, n, rng).round(),
        "NACCNE4S": rng.binomial(2, 0.27, n),
    }
    for name, (mean, sd, low, high, step, loading, _) in SCORES.items():
        score = mean + sd * _reflecting(impairment, loading, rng)
        people[name] = (np.round(score / step) * step).clip(low, high)
    return pd.DataFrame(people), impairment


def _reflecting(impairment: Floats, loading: float, rng: np.random.Generator) -> Floats:
    return loading * impairment + np.sqrt(1 - loading**2) * rng.standard_normal(len(impairment))


def _visits(
    people: pd.DataFrame, margins: Margins, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Yearly visits until dementia, on the time scale that gives the table's mean follow-up."""
    risk = 0.3 * people["NACCNE4S"] + 0.01 * (people["NACCAGE"] - 74)
    for name, (mean, sd, *_, effect) in SCORES.items():
        risk += effect * (people[name] - mean) / sd
    times = follow_up.onset_times(risk.to_numpy(), 1.4, rng)
    visits, stay = follow_up.yearly_visits(len(people), rng), rng.gamma(2, size=len(people))

    def miss(scale: float) -> float:
        left, right, _ = follow_up.observe(scale * times, visits, stay, margins.events)
        return abs(12 * np.where(np.isinf(right), left, right).mean() - margins.months_followed)

    onset = min(np.geomspace(2, 7, 60), key=miss) * times
    _, right, attended = follow_up.observe(onset, visits, stay, margins.events)
    start = margins.first_year + rng.uniform(0.3, 3, len(people))
    return follow_up.visit_rows(people, visits, attended & (visits <= right[:, None]), onset, start)


def _deaths(visits: pd.DataFrame, rng: np.random.Generator) -> dict[str, NDArray[np.int_]]:
    """NACC's columns of deaths, which come in the two years after some people's last visits.

    The paper gives no figures for these. The old, men and people with dementia die more often.
    """
    last = visits.drop_duplicates("NACCID", keep="last")
    risk = 0.09 * (last["NACCAGE"] + last["NACCFDYS"] / 365.25 - 78)
    risk += 0.4 * (last["SEX"] == 1) + 0.7 * (last["NACCUDSD"] == 4)
    wait = 5 * follow_up.onset_times(risk.to_numpy(), 1.0, rng)
    month = (12 * last["VISITYR"] + last["VISITMO"] + 12 * wait).to_numpy().astype(int)
    person, died = pd.factorize(visits["NACCID"])[0], wait < 2
    return {
        "NACCDIED": died.astype(int)[person],
        "NACCYOD": np.where(died, month // 12, 8888)[person],
        "NACCMOD": np.where(died, month % 12 + 1, 88)[person],
    }


def _nacc_visits(margins: Margins, rng: np.random.Generator) -> pd.DataFrame:
    people, impairment = _people(margins, rng)
    others = {
        f"MEASURE{j + 1:03}": (4 + 1.5 * _reflecting(impairment, 0.5 * 0.98**j, rng))
        .round()
        .clip(0)
        for j in range(MEASURES - people.shape[1] + 1)
    }
    rows, facts = _visits(
        pd.concat([people, pd.DataFrame(others).astype(int)], axis=1), margins, rng
    )
    person, recall = rows.pop("person"), rows["MEMUNITS"].copy()
    version_3 = margins is VERSION_3
    if version_3:
        rows["MEMUNITS"] = -4
    else:
        for name, code in NOT_RECORDED.items():
            rows.loc[rng.random(len(rows)) < 0.03, name] = code
    keys = {
        "NACCID": [f"SYNTHETIC{margins.first_year}{each:04}" for each in person],
        "NACCVNUM": facts["number"] + 1,
        "VISITYR": facts["date"].dt.year,
        "VISITMO": facts["date"].dt.month,
        "VISITDAY": facts["date"].dt.day,
        "NACCFDYS": facts["days"],
        "FORMVER": 3 if version_3 else 1 + person % 2,
        "NACCUDSD": 3 + facts["ill"].astype(int),
        "CRAFTDVR": (recall * 44 / 25).round() if version_3 else -4,
    }
    return pd.concat([pd.DataFrame(keys), rows], axis=1)
