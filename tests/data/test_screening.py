from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intervalbench.data.identifiers import copied_rows
from intervalbench.data.outcomes import intervals
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.simulations import simulate
from intervalbench.data.tables import read_table
from intervalbench.data.tables.files import from_frame
from intervalbench.datasets.keywords import dataset_spec
from intervalbench.errors import InputError
from support import shared

N = 200
COHORT = simulate("s1", N)
LEFT, RIGHT = COHORT.y["left"], COHORT.y["right"]
EVENT = np.isfinite(RIGHT)
RNG = np.random.default_rng(0)


def read(columns, **roles):
    table = from_frame(COHORT.X.assign(left=LEFT, right=RIGHT).assign(**columns), "t")
    return to_cohort(table, Roles(left="left", right="right", **roles)), table.notes


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("PatientID", RNG.random(N)),
        ("nr", RNG.permutation(N) + 1),
        ("code", [f"P{j}" for j in range(N)]),
        ("barcode", RNG.choice(90_000, N, replace=False) + 100_000),
        ("amd", EVENT.astype(int)),
        ("kind", np.where(EVENT, "interval", "right")),
        ("diagnosed", np.where(EVENT, RNG.random(N), np.nan)),
        ("status", RNG.integers(3, size=N)),
        ("l", LEFT),
        ("r", RIGHT),
        ("months", np.round(12 * np.where(EVENT, RIGHT, LEFT), 1)),
        ("truth", COHORT.event_time),
        ("seen", ["2010-03-04", "2011-01-01"] * (N // 2)),
    ],
)
def test_an_identifier_or_outcome_is_left_out_with_a_note(name, values):
    cohort, notes = read({name: values})
    assert list(cohort.X) == list(COHORT.X)
    assert f"'{name}'" in notes[0]


def test_ordinary_predictors_stay():
    columns = {
        "lipid": RNG.random(N),
        "age": np.sort(RNG.integers(50, 90, N)),
        "platelets": RNG.integers(100, 600, N),
        "age_at_entry": RNG.uniform(50, 90, N),
        "marital_status": RNG.choice(["single", "married"], N),
        "marker": COHORT.event_time + RNG.normal(0, 0.1, N),
    }
    cohort, notes = read(columns)
    assert set(columns) < set(cohort.X) and not notes


def test_keep_overrides():
    assert "status" in read({"status": RNG.integers(3, size=N)}, keep="STATUS")[0].X


@pytest.mark.parametrize("name", ["id", "who"])
def test_repeated_ids_need_a_decision(name):
    ids = {name: np.arange(N) // 2}
    with pytest.raises(InputError, match=f"--group {name}"):
        read(ids)
    assert pd.unique(read(ids, group=name)[0].groups).size == N // 2


def test_an_unnamed_entry_column_needs_a_decision():
    with pytest.raises(InputError, match="--entry entry"):
        read({"entry": LEFT / 2})
    assert read({"entry": LEFT / 2}, entry="entry")[0].y["entry"].any()


def test_a_status_column_with_no_open_right_end_is_refused():
    with pytest.raises(InputError, match="every row counts as an event"):
        read({"right": np.where(EVENT, RIGHT, LEFT + 0.1), "event": EVENT})


AGE = RNG.uniform(55, 90, N)
ONSET = np.where(EVENT, COHORT.event_time, LEFT)


@pytest.mark.parametrize("per_year", [1, 12, 365.25])
def test_age_at_onset_beside_baseline_age_is_left_out(per_year):
    columns = {"age": AGE, "later": AGE + ONSET, "left": LEFT * per_year, "right": RIGHT * per_year}
    cohort, notes = read(columns)
    assert list(cohort.X) == [*COHORT.X, "age"]
    assert "'later' gives the time of onset, less 'age'" in notes[0]
    assert "later" in read(columns, keep="later")[0].X


def test_ages_in_whole_years_give_the_onset_away_too():
    ages = {"age": np.floor(AGE), "later": np.floor(AGE + 20 * ONSET)}
    assert list(read(ages | {"left": 20 * LEFT, "right": 20 * RIGHT})[0].X) == [*COHORT.X, "age"]


def test_wide_intervals_hold_any_column_by_chance():
    columns = {f"m{j}": RNG.uniform(2, 9, N) for j in range(30)}
    assert not read(columns | {"left": LEFT / 100, "right": RIGHT + 8})[1]


@pytest.mark.parametrize("code", [9999, 999, -9, -99, -999])
def test_an_undeclared_missing_code_needs_a_decision(code):
    columns = {"chol": np.where(np.arange(N) % 20, RNG.uniform(120, 600, N), code)}
    with pytest.raises(InputError, match=f"Row 1 .*--missing {code}.*--keep chol"):
        read(columns)
    assert read(columns, missing=str(code))[0].X["chol"].isna().sum() == N / 20
    assert read(columns, keep="chol")[0].X["chol"][0] == code


def test_nines_at_the_end_of_a_range_are_values():
    columns = {"age": np.resize(np.arange(70, 100), N), "change": np.resize(np.arange(-9, 4), N)}
    assert set(columns) < set(read(columns)[0].X)


def test_r_row_numbers_are_left_out_in_any_order():
    assert "X" not in read({"X": RNG.choice(300, N, replace=False) + 1})[0].X
    assert "X" in read({"X": RNG.integers(300, size=N)})[0].X


@pytest.mark.parametrize(
    ("usual", "code", "times"), [(np.arange(55, 82), 999, 1), ([3.5, 7], -9, 1), ([0, 1, 2], 9, 2)]
)
def test_a_lone_far_code_and_nines_in_a_genotype_are_refused(usual, code, times):
    values = np.append(RNG.choice(usual, N - times), [code] * times)
    with pytest.raises(InputError, match=f"--missing {code}"):
        read({"score": values})
    assert read({"score": values}, missing=str(code))[0].X["score"].isna().sum() == times


def test_a_lone_value_that_could_be_real_is_kept():
    columns = {"age": [*RNG.integers(40, 60, N - 1), 99], "count": np.resize(np.arange(10), N)}
    assert {"age", "count"} <= set(read(columns)[0].X)


def left_out(columns, **roles):
    return set(columns) - set(read(columns, **roles)[0].X)


@settings(max_examples=10, derandomize=True)
@given(st.integers(0, 10**6), st.integers(0, 4), st.booleans())
def test_a_status_is_found_despite_a_few_errors_however_it_is_coded(seed, errors, labelled):
    rng = np.random.default_rng(seed)
    status = EVENT ^ (rng.permutation(N) < errors)
    codes = rng.permutation(7)[np.where(status, rng.integers(4, size=N), rng.integers(4, 7, N))]
    columns = {"two": status * 1, "seven": np.array(list("abcdefg"))[codes] if labelled else codes}
    assert left_out(columns) == set(columns)


def test_indicators_that_give_the_status_together_are_all_left_out():
    kind = np.arange(N) % 3
    columns = {f"d{j}": (EVENT & (kind == j)) * 1 for j in range(3)}
    assert left_out(columns | {"sex": kind % 2}) == set(columns)


def test_leaks_are_found_among_thousands_of_variants_and_the_variants_stay():
    rng = np.random.default_rng(1)
    snps = pd.DataFrame(rng.binomial(2, rng.uniform(0.005, 0.4, 2000), (N, 2000))).add_prefix("rs")
    leaks = {"a": EVENT * 2, "b": np.sqrt(LEFT), "c": rng.permutation(N)}
    leaks |= {f"d{j}": EVENT & (np.arange(N) % 2 == j) for j in range(2)}
    table = from_frame(snps.assign(left=LEFT, right=RIGHT, **leaks), "t")
    assert list(to_cohort(table, Roles(left="left", right="right")).X) == list(snps)


@pytest.mark.parametrize("n", [40, 600])
def test_strong_true_predictors_stay(n):
    rng = np.random.default_rng(n)
    z, carrier = rng.normal(size=n), np.arange(n) % 25 == 0
    onset = 8 * (rng.exponential(size=n) * np.exp(-4.2 * z - 3 * carrier)) ** (1 / 4)
    left = np.floor(onset).clip(max=8)
    X = pd.DataFrame({"z": z, "score": (2 * z).round(), "carrier": carrier * 1})
    X = X.assign(site_id=np.arange(n) % 8, packs=np.maximum(rng.normal(-30, 60, n).round(), 0))
    X = X.assign(smoker=X["packs"] > 0, left=left, right=np.where(onset < 8, left + 1, np.inf))
    cohort = to_cohort(from_frame(X, "t"), Roles(left="left", right="right"))
    assert list(cohort.X) == list(X)[:-2] and cohort.groups is None


def repeated(rows, **columns):
    frame = COHORT.X.assign(left=LEFT, right=RIGHT).iloc[rows].assign(**columns)
    return from_frame(frame.sample(frac=1, random_state=0), "t")


@pytest.mark.parametrize("copies", [RNG.integers(1, 5, N), 1 + (np.arange(N) < 8)])
@pytest.mark.parametrize("numbers", [1001 + np.arange(N), RNG.choice(10**8, N, replace=False)])
def test_a_repeated_id_is_found_by_its_values(copies, numbers):
    rows = np.arange(N).repeat(copies)
    table, roles = repeated(rows, seqn=numbers[rows]), Roles(left="left", right="right")
    with pytest.raises(InputError, match="--group seqn"):
        to_cohort(table, roles)
    # A model that doesn't use the column needs no decision, but its folds still need the person.
    assert pd.unique(to_cohort(table, roles.needing(COHORT.X.columns)).groups).size == N


def test_copied_rows_stay_together_if_they_are_few_and_stop_the_run_if_they_are_many():
    roles = Roles(left="left", right="right")
    assert pd.unique(to_cohort(repeated(np.arange(N + 8) % N), roles).groups).size == N
    with pytest.raises(InputError, match=r"200 of 400 rows.*--group"):
        to_cohort(repeated(np.arange(2 * N) % N), roles)


def test_a_fault_in_a_column_that_no_model_uses_stops_nothing():
    faulty = {"entry": LEFT / 2, "chol": np.where(np.arange(N) % 20, 200, -99), "x": RNG.random(N)}
    faulty["weight"] = ["heavy", *map(str, range(N - 1))]
    frame = pd.DataFrame({"left": LEFT, "right": RIGHT, "leak": EVENT} | faulty)
    entry = dataset_spec(frame, left="left", right="right")
    cohort, notes, _ = entry.training(Path(), ["X"])
    assert list(cohort.X) == ["x"] and notes[-1] == "Predictors (1): x."
    assert entry.needing(["x"]).build(Path(), 0)[0].notes[-1] == "Predictors (1): x."
    with pytest.raises(InputError, match="--missing -99"):
        entry.training(Path(), ["x", "chol"])


def test_a_leak_that_a_model_asks_for_by_name_is_refused_with_the_reason():
    table = from_frame(COHORT.X.assign(left=LEFT, right=RIGHT, ill=EVENT), "t")
    with pytest.raises(InputError, match=r"'ill' tells who had the event.*--keep ill"):
        to_cohort(table, Roles(left="left", right="right").needing(["ill"]))


@pytest.mark.parametrize("seed", range(5))
def test_timing_tells_a_noisy_status_from_a_risk_factor_of_the_same_strength(seed):
    rng, n = np.random.default_rng(seed), 1000
    carrier = np.arange(n) % 2
    onset = 8 * rng.exponential(size=n) / np.where(carrier, 2.4, 0.1)
    left, ill = np.floor(onset).clip(max=8), onset < 8
    frame = pd.DataFrame({"left": left, "right": np.where(ill, left + 1, np.inf)})
    frame = frame.assign(carrier=carrier, record=ill ^ (rng.random(n) < 0.09))
    assert list(to_cohort(from_frame(frame, "t"), Roles(left="left", right="right")).X) == [
        "carrier"
    ]


def test_a_predictor_of_who_is_censored_stays_if_nearly_everyone_has_the_event():
    rng, n = np.random.default_rng(0), 900
    age, time = rng.integers(15, 29, n), rng.integers(1, 50, n)
    frame = pd.DataFrame({"t": time, "s": (age < 24) | (rng.random(n) > 0.12), "age": age})
    assert list(to_cohort(from_frame(frame, "t"), Roles(left="t", event="s")).X) == ["age"]


@pytest.mark.parametrize(
    ("folder", "roles", "predictors"),
    [
        ("status-leak", {}, "v0 v1 v2 v3 v4 site"),
        ("repeated-id", {"group": "hospital_number"}, "v0 v1 v2 v3 v4 site"),
        ("columns-screen", {"predictors": "x"}, "x"),
    ],
)
def test_files_with_a_leak_keep_their_true_predictors(folder, roles, predictors):
    table = read_table(shared(f"faults/{folder}/in.csv"))
    assert (
        list(to_cohort(table, Roles(left="left", right="right", **roles)).X) == predictors.split()
    )
    if "group" in roles:
        with pytest.raises(InputError, match="--group hospital_number"):
            to_cohort(table, Roles(left="left", right="right"))


def test_rows_that_are_equal_by_chance_are_not_taken_for_copies():
    # A site fixes both predictors and each person has one visit, so chance repeats a row or two.
    rng = np.random.default_rng(0)
    for _ in range(100):
        site, visit = rng.integers(4, size=100), rng.uniform(6, 10, 100).round(2)
        ill = rng.random(100) < (site + 1) / 5
        y = intervals(np.where(ill, 0, visit), np.where(ill, visit, np.inf))
        assert copied_rows([1.0 * site, 100.0 + site, site % 2 * 1.0], y) is None
