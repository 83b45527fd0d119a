from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intervalbench.data.outcomes import intervals
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.screening import outcome_times, reason_to_leave_out
from intervalbench.data.simulations import simulate
from intervalbench.data.suspects import columns_to_leave_out
from intervalbench.data.tables.files import from_frame
from intervalbench.errors import InputError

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


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([6, 30, 120]), st.sampled_from([0, 0.1, 0.6]))
def test_the_first_look_clears_no_column_that_a_rule_would_catch(seed, n, blank):
    rng = np.random.default_rng(seed)
    left = rng.uniform(0, 9, n).round(rng.integers(3)) * (rng.random(n) < 0.9)
    event, rows = rng.random(n) < 0.6, np.arange(n, dtype=float)
    y = intervals(left, np.where(event, left + rng.uniform(0.1, 2, n), np.inf))
    noise = rng.normal(size=n)
    made = [
        *(-3 * times + spread * noise for times in outcome_times(y) for spread in (0, 0.05, 1)),
        *(rows, rows // 2, rng.permutation(rows) // 3, rng.permutation(rows) + 10**4, rows**2),
        *(1.0 * event, event + 2.0 * rng.integers(2, size=n), np.where(event, noise, np.nan)),
        *(left + 0.05, np.where(noise > 0.3, left, left / 2), noise, 0 * noise, np.nan * noise),
    ]

    def outcome(check):
        try:
            return check()
        except InputError as error:
            return str(error)

    for numbers in made:
        numbers = np.where(rng.random(n) < blank, np.nan, numbers)
        for values in (numbers, pd.Categorical(numbers).rename_categories(str)):
            alone = outcome(partial(reason_to_leave_out, "v", values, y, False))
            found = outcome(partial(columns_to_leave_out, {"v": values}, y, False))
            assert found in ([{"v": alone}, alone] if alone else [{}])
