from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.tables import read_table
from intervalbench.datasets.keywords import dataset_spec
from intervalbench.errors import InputError
from support import shared

INF = np.inf
LEFT, RIGHT, EVENT = [0, 2, 3, 4], [2, INF, 5, INF], np.array([1, 0, 1, 0])
BOTH = {"left": "left", "right": "right"}


def cohort(table, **roles):
    table = pd.DataFrame(table) if isinstance(table, dict) else table
    return to_cohort(read_table(table), Roles(**roles))


def ends(table, **roles):
    y = cohort(table, **roles).y
    return y["left"].tolist(), y["right"].tolist()


@given(
    st.sampled_from([(0, 1), (1, 2), (False, True), ("No", "YES"), ("censored", "AD"), ("b", "a")]),
    st.sampled_from([(2, 4), (None, None), (INF, INF), (0, 0)]),
)
def test_any_usual_status_gives_the_same_intervals(codes, open_ends):
    table = {"left": LEFT, "right": [2, open_ends[0], 5, open_ends[1]]}
    assert ends(table | {"ill": [codes[j] for j in EVENT]}, **BOTH, event="ill") == (LEFT, RIGHT)


def test_a_later_right_end_is_a_last_contact_unless_it_is_a_code():
    table = {"left": LEFT, "ill": EVENT}
    assert ends(table | {"right": [2, 3, 5, 6]}, **BOTH, event="ill") == ([0, 3, 3, 6], RIGHT)
    assert ends(table | {"right": [2, 99, 5, 99]}, **BOTH, event="ill") == (LEFT, RIGHT)


@pytest.mark.parametrize("roles", [{"left": "t"}, {"right": "t"}, {"left": "t", "right": "T"}])
@pytest.mark.parametrize("event", ["state=2,3", "state>=2", {"state": [2, 3]}])
def test_one_time_with_a_status_is_exact_or_censored(roles, event):
    table = {"t": [1, 2, 3, 4], "state": [2, 0, 3, 1]}
    assert ends(table, event=event, **roles) == ([1, 2, 3, 4], [1, INF, 3, INF])


def test_current_status_events_come_before_the_examination():
    table, roles = {"t": [1, 2, 3, 4], "ill": EVENT}, {"left": "t", "event": "ill"}
    assert ends(table, **roles, current_status=True) == ([0, 2, 0, 4], [1, INF, 3, INF])
    notes = dataset_spec(pd.DataFrame(table), **roles).cohort(Path())[1]
    assert any("exactly at 't'" in note and "--current-status" in note for note in notes)
    with pytest.raises(InputError, match="needs one column of times"):
        cohort({"left": LEFT, "right": RIGHT}, **BOTH, current_status=True)


@pytest.mark.parametrize(
    "status", [{"s": [0, 1, 2, 0]}, {"s": list("abab")}, {"cnsr": EVENT}, {"alive": list("ynyn")}]
)
def test_a_status_whose_meaning_is_unclear_is_never_guessed(status):
    (name,) = status
    with pytest.raises(InputError, match=f"--event {name}=VALUE"):
        cohort({"t": [1, 2, 3, 4]} | status, left="t", event=name)


def test_a_status_that_contradicts_the_times_is_refused():
    table = {"left": LEFT, "right": RIGHT, "s": 2 - EVENT}
    with pytest.raises(InputError, match="--event s=VALUE"):
        cohort(table, **BOTH, event="s")
    with pytest.raises(InputError, match="status says that there was an event"):
        cohort(table, **BOTH, event="s=2")
    with pytest.raises(InputError, match="gives no status"):
        cohort(table | {"s": [1, 0, 1, None]}, **BOTH, event="s")


def test_paq1000_is_read_as_its_authors_ship_it():
    raw, roles = shared("data/raw/Paq1000.txt"), {"left": "l", "right": "r", "entry": "e"}
    with pytest.raises(InputError, match="--event dementia"):
        cohort(raw, **roles)
    read, clean = cohort(raw, **roles, event="dementia"), pd.read_csv(shared("data/paq1000.csv"))
    assert list(read.X) == ["certif", "gender"]
    for end in ("entry", "left", "right"):
        np.testing.assert_allclose(read.y[end], clean[end], rtol=1e-5)


@pytest.mark.parametrize(("folder", "code"), [("zero-right-end", 0), ("open-end-100", 100)])
def test_a_code_for_no_event_needs_declaring(folder, code):
    path = shared(f"faults/{folder}/in.csv")
    with pytest.raises(InputError, match=rf"--no-event {code}\)"):
        cohort(path, **BOTH)
    read = cohort(path, **BOTH, no_event=code)
    assert list(read.X) == ["x"] and np.isinf(read.y["right"]).sum() == 42


def test_a_real_last_visit_is_not_a_code():
    table = {"left": [0, 6, 12, 18] * 10, "right": [6, 12, 18, 24] * 10}
    assert ends(table, **BOTH) == (table["left"], table["right"])
    table["right"] = [6, 12, 18, 48] * 10
    assert ends(table, **BOTH, keep="right")[1] == table["right"]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%d%b%Y", None])
def test_dates_become_years_since_the_origin(spelling):
    born = pd.Series(pd.to_datetime(["1940-03-25", "1951-01-02"]))
    years = {"seen": [60, 64], "left": [64, 68], "right": [68, np.nan]}
    table = {k: born + pd.to_timedelta(365.25 * np.array(v), "D") for k, v in years.items()}
    table = {
        k: v.dt.strftime(spelling) if spelling else v for k, v in (table | {"born": born}).items()
    }
    with pytest.raises(InputError, match="--origin"):
        cohort(table, **BOTH)
    read = cohort(table, **BOTH, entry="seen", origin="born")
    assert read.y.tolist() == [(64, 68, 60), (68, INF, 64)] and not list(read.X)


def test_a_placeholder_date_needs_declaring():
    table = {"start": "2000-01-01", "left": "2004-01-01", "right": ["2008-01-01", "9999-12-31"]}
    with pytest.raises(InputError, match="--no-event 9999-12-31"):
        cohort(table, **BOTH, origin="start")
    assert ends(table, **BOTH, origin="start", no_event="9999-12-31") == ([4, 4], [8, INF])


def test_ages_can_be_counted_from_baseline_age_which_may_stay_a_predictor():
    table = {"age": [70, 60], "left": [71, 65], "right": [73, None]}
    assert ends(table, **BOTH, origin="age") == ([1, 5], [3, INF])
    assert list(cohort(table, **BOTH, origin="age", keep="age").X) == ["age"]


def test_a_surv_column_is_the_outcome_whether_or_not_it_is_named():
    table = read_table(shared("faults/r-files/surv.rds"))
    ((name, parts),) = table.surv.items()
    expected = to_cohort(table, Roles(**parts))
    for roles in ({}, {"surv": name}, {"left": name}):
        read = to_cohort(table, Roles(**roles))
        assert np.array_equal(read.y, expected.y) and "x" in read.X and read.X.equals(expected.X)


def test_roles_can_be_renamed_for_another_cohort():
    roles = Roles(left="t", event="status=2", origin="start").renamed(str.upper)
    assert roles.outcome_keys() == {"left": "T", "event": "STATUS=2", "origin": "START"}


def test_an_unnamed_status_is_noticed_although_a_few_right_ends_are_blank():
    ill = np.arange(100) % 2
    right = np.where(ill, 3.0, 2.0)
    right[:6:2] = np.nan
    table = {"left": 2.0, "right": right, "ill": ill}
    with pytest.raises(InputError, match=r"47 rows have right equal to left.*--event ill"):
        cohort(table, **BOTH)
    assert np.isfinite(cohort(table, **BOTH, event="ill").y["right"]).sum() == 50
    # Here one site has exact dates, and both sites have censored people.
    right[1:6:2] = np.nan
    assert list(cohort(table | {"right": right}, **BOTH).X) == ["ill"]


def test_an_event_on_the_first_day_gets_advice():
    with pytest.raises(InputError, match=r"very start of follow-up.*--where 't>0'"):
        cohort({"t": [0, 2, 3], "s": [1, 1, 0]}, left="t", event="s")


def test_a_left_end_of_zero_means_never_seen_whatever_the_origin():
    table = {"age": [70, 60], "left": [0, 65], "right": [73, None]}
    assert ends(table, **BOTH, origin="age") == ([0, 5], [3, INF])


def test_an_external_cohort_may_have_its_own_names_for_the_status_and_the_origin(tmp_path):
    frame = pd.DataFrame({"start": 10, "t": [11, 12, 13, 14], "s": [2, 0, 2, 1], "x": [1, 3, 2, 4]})
    names = {"start": "enrolled", "t": "seen", "s": "state"}
    frame.assign(t=frame["t"] + 0.5, x=[2, 2, 3, 3]).rename(columns=names).to_csv(tmp_path / "b")
    split = {"external": {"table": "b", "columns": names}}
    entry = dataset_spec(frame, left="t", event="s=2", origin="start", split=split)
    (dataset,) = entry.build(tmp_path, 0)
    assert dataset.load("b")[1].y["right"].tolist() == [1.5, INF, 3.5, INF]
