"""Deaths as tables record them: in one row for each person, or among the visits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intervalbench as ib
from death_cases import paq1000
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.tables import read_table
from intervalbench.errors import InputError
from support import shared

INF, NAN = np.inf, np.nan
PEOPLE = pd.DataFrame(
    {"l": [1, 2, 0, 3], "r": [2, NAN, NAN, NAN], "t": [4.5, 2.5, 1.5, 5], "d": [1, 0, 1, 0]}
)
EXPECTED = ib.intervals(PEOPLE["l"], PEOPLE["r"], None, PEOPLE["t"], PEOPLE["d"])


def read(frame, **roles):
    table = read_table(frame)
    roles = {"left": "l", "right": "r", "end": "t", "died": "d"} | roles
    return to_cohort(table, Roles(**roles)), table.notes


@pytest.mark.parametrize(
    ("dead", "alive", "role"),
    [
        (1, 0, "d"),
        (True, False, "D"),
        ("TRUE", "false", "d"),
        ("Yes", "no", "d"),
        ("Dead", "ALIVE", "d"),
        ("deceased", "lost to follow-up", "d"),
        (1, None, "d"),
        (2, 1, "d=2"),
        ("x", None, {"d": "x"}),
    ],
)
def test_deaths_are_read_however_they_are_coded(dead, alive, role):
    cohort, _ = read(PEOPLE.assign(d=[dead, alive] * 2), died=role)
    assert np.array_equal(cohort.y, EXPECTED)
    assert cohort.X.empty


def test_a_column_of_dates_of_death_needs_no_status():
    frame = pd.DataFrame(
        {
            "start": ["2000-01-01"] * 3,
            "l": ["2001-01-01", "2002-01-01", "2003-01-01"],
            "r": ["2002-01-01", None, None],
            "dod": ["2004-01-01", None, "2008-01-01"],
        }
    )
    cohort, notes = read(frame, origin="start", end=None, died="dod")
    assert cohort.y["died"].tolist() == [True, False, True]
    assert cohort.y["end"] == pytest.approx([4, 2, 8], abs=0.01)
    assert any("Only the dead are heard of" in note for note in notes)


def test_a_few_whole_ages_at_death_are_not_taken_for_statuses():
    frame = PEOPLE[["l", "r"]].assign(age_at_death=[4, NAN, 3, NAN])
    y = read(frame, end=None, died="age_at_death")[0].y
    assert y[["end", "died"]].tolist() == [(4, True), (2, False), (3, True), (3, False)]


def test_one_time_and_one_status_give_competing_risks():
    frame = pd.DataFrame({"time": [3, 4, 5], "status": [0, 1, 2]})
    roles = {"left": "time", "right": None, "event": "status=1", "end": "time", "died": "status=2"}
    y = read(frame, **roles)[0].y
    assert np.array_equal(y, ib.intervals([3, 4, 5], [INF, 4, INF], None, [3, 4, 5], [0, 0, 1]))


@pytest.mark.parametrize(
    ("change", "roles", "message"),
    [
        ({"t": [1.5, 2.5, 1.5, 5]}, {}, r"[Rr]ow .*the death is before a visit"),
        ({"t": [4.5, 2.5, NAN, 5]}, {}, r"[Rr]ow .*the death has no time"),
        ({"t": [4.5, 9999, 1.5, 5]}, {}, "far past the latest visit"),
        ({"d": [1, NAN, 1, 0]}, {}, r"[Rr]ow .*doesn't say whether it is a death"),
        ({"d": [2, 1, 2, 1]}, {}, "Say which of them mean death"),
        ({"alive": [0, 1, 0, 1]}, {"died": "alive"}, "Say which of them mean death"),
        ({}, {"died": "d=7"}, "No row has d=7"),
        ({}, {"died": None}, "needs `died`"),
        ({}, {"end": None}, "needs `end`"),
    ],
)
def test_bad_deaths_are_refused_with_the_cause(change, roles, message):
    with pytest.raises(InputError, match=message):
        read(PEOPLE.assign(**change), **roles)


def test_paq1000_keeps_those_who_are_known_only_to_have_died():
    table = read_table(shared("data/raw/Paq1000.txt"))
    roles = Roles(left="l", right="r", event="dementia", entry="e", end="t", died="death")
    cohort = to_cohort(table, roles)
    assert np.array_equal(cohort.y, paq1000()[1])
    assert list(cohort.X) == ["certif", "gender"]


def test_no_record_of_deaths_becomes_a_predictor():
    cohort = ib.simulate("death-linear", n=300, p=6)
    y, predictors = pd.DataFrame(cohort.y), list(cohort.X)
    frame = pd.concat([y, cohort.X], axis=1).assign(v1=y["end"])
    outcome = {"left": "left", "right": "right", "entry": "entry"}
    ignoring, notes = read(frame, **outcome, end=None, died=None)
    assert list(ignoring.X) == predictors
    assert any("count as censoring" in note for note in notes)

    frame["v2"] = np.where(y["died"], "cancer", "")
    frame["v3"] = 12 * (y["end"] - y["entry"])
    assert list(read(frame, **outcome, end="end", died="died")[0].X) == predictors


def prepared(rows, **keys):
    frame = pd.DataFrame(rows, columns=["id", "t", "dx", "when", "dead"][: len(rows[0])])
    return ib.prepare(frame, id="id", time="t", status="dx", event="ill", **keys)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 2), st.booleans()), max_size=4))
def test_a_death_in_its_own_row_equals_one_in_columns(stories):
    own_rows, in_columns, ends = [], [], []
    for who, (well, ill, died) in enumerate([(2, 1, True), *stories]):
        visits = list(enumerate(["well"] * well + ["ill"] * ill))
        ends.append(len(visits) - 1 + 0.5 * died)
        own_rows += [(who, *visit) for visit in visits] + [(who, ends[-1], "dead")] * died
        in_columns += [(who, *visit, ends[-1], died) for visit in visits]
    first = prepared(own_rows, died="dx=dead")
    second = prepared(in_columns, died="dead", end="when")
    assert first.table.equals(second.table)
    assert first.y["end"].tolist() == ends
    assert first.analysed.tolist() == [end > 0 for end in ends]


@pytest.mark.parametrize(
    ("when", "message"), [(0.5, "before one of the person's visits"), (NAN, "gives no time")]
)
def test_prepare_names_the_row_of_a_bad_death(when, message):
    rows = [("a", 0, "well", 3, 0), ("a", 1, "ill", 3, 0)]
    rows += [("b", 0, "well", when, 1), ("b", 1, "well", when, 1)]
    with pytest.raises(InputError, match=message) as error:
        prepared(rows, died="dead", end="when")
    assert "row" in str(error.value).lower()


def test_deaths_known_for_follows_the_living_as_long_as_the_dead():
    rows = [("a", 0, "well"), ("a", 1, "ill"), ("a", 1.5, "dead")]
    rows += [("b", 0, "well"), ("c", 0, "well"), ("c", 9, "dead")]
    y = prepared(rows, died="dx=dead", deaths_known_for=2).y
    assert y[["end", "died"]].tolist() == [(1.5, True), (2, False), (2, False)]


def test_the_nacc_preset_puts_a_death_in_the_middle_of_its_month():
    visits = pd.DataFrame(
        [
            ("A", 2010, 1, 1, 3, 1, 2013, 7),
            ("A", 2011, 1, 1, 4, 1, 2013, 7),
            ("B", 2010, 1, 1, 3, 0, 8888, 88),
            ("B", 2012, 1, 1, 3, 0, 8888, 88),
            ("C", 2010, 1, 1, 3, 1, 2011, 99),
            ("D", 2010, 1, 1, 3, 1, 9999, 99),
        ],
        columns=[
            *("NACCID", "VISITYR", "VISITMO", "VISITDAY", "NACCUDSD"),
            *("NACCDIED", "NACCYOD", "NACCMOD"),
        ],
    ).assign(NACCAGE=lambda rows: rows["VISITYR"] - 1940)
    cohort = ib.prepare(visits, preset="nacc-death")
    assert cohort.y["end"] == pytest.approx([3.54, 2, 1.5], abs=0.01)
    assert cohort.y["died"].tolist() == [True, False, True]
    assert cohort.excluded["reason"].tolist() == ["died at an unknown time"]
    assert "died" not in ib.prepare(visits, preset="nacc").outcomes
