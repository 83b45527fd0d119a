"""A landmark model predicts from people's visits so far."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import intervalbench as ib
from intervalbench.cli.app import app
from intervalbench.errors import InputError
from visit_cases import landmark_rows, marker_visits

VISITS = marker_visits()
ROWS = landmark_rows(VISITS)
ONE = {"who": "P", "year": [0, 1, 3], "marker": [0, 1, 1.5], "platelets": 200}
ONE |= {"smoker": "no", "age": [70, 71, 73], "sex": "F"}


@pytest.fixture(scope="module")
def fitted():
    return ib.fit(ROWS.table, "weibull", quiet=True)


def predict(model, visits, **options):
    return ib.predict(model, visits, [2], limits=False, quiet=True, **options)


def test_one_patients_visits_give_the_prediction_of_their_row(fitted):
    found = predict(fitted, ONE)
    row = {"landmark": 3, "age": 73, "sex": "F", "smoker_first": "no", "smoker_latest": "no"}
    row |= {"marker_first": 0, "marker_latest": 1.5, "marker_slope": 13 / 28}
    row |= {"platelets_first": 200, "platelets_latest": 200, "platelets_slope": 0}
    assert found["survival_2"].item() == pytest.approx(predict(fitted, row)["survival_2"].item())
    assert found.iloc[0, :3].to_dict() == {"who": "P", "visits": 3, "times_count_from": 3}
    assert any("count from each person's latest visit" in note for note in found.attrs["notes"])
    assert found.plot(Figure().add_subplot()).get_xlabel() == "Time (years after the visit)"


@settings(max_examples=4, phases=[Phase.generate])
@given(st.integers(0, 2**31), st.floats(0, 5))
def test_no_later_value_changes_an_earlier_prediction(fitted, seed, cut):
    rng = np.random.default_rng(seed)
    visits = VISITS.assign(marker=VISITS["marker"].mask(rng.random(len(VISITS)) < 0.2))
    so_far = predict(fitted, visits[visits["year"] <= cut].sample(frac=1, random_state=0)).dropna()
    visits.loc[visits["year"] > cut, ["marker", "platelets"]] += rng.integers(1, 4)
    rows = landmark_rows(visits).table
    whole = predict(fitted, rows).set_axis([rows["who"].astype(int), rows["landmark"]])
    earlier = whole.loc[list(zip(so_far["who"], so_far["times_count_from"], strict=True))]
    assert len(so_far) > 80
    assert so_far["survival_2"].to_numpy() == pytest.approx(earlier["survival_2"], rel=1e-12)


def test_people_who_are_not_at_risk_are_blank(fitted):
    visits = pd.concat([pd.DataFrame(ONE).assign(who=who) for who in "CABD"], ignore_index=True)
    visits["ill"] = [0, 0, 0, 0, 1, 0, 0, 0, None, 0, 0, 0]
    visits.loc[9:, "year"] = None
    found = predict(fitted, visits).set_index("who")
    assert list(found.index) == list("CABD")
    assert found["survival_2"].isna().tolist() == [False, True, False, True]
    assert found.loc["A", "flag"] == "no prediction: already had the event"
    assert found.loc["B", "survival_2"] == found.loc["C", "survival_2"]
    with pytest.raises(InputError, match=r"Nobody .* is at risk"):
        predict(fitted, ONE | {"ill": [0, 0, 1]})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"marker": [0, 99, 1]}, r"index 1 .*'marker' looks like a code"),
        ({"marker": [0, "high", 1]}, "'marker' is not a number"),
        ({"year": [0, 365, 1100]}, "'landmark' lies far outside"),
        ({"year": ["2020-01-01", "2021-01-01", "2022-01-01"]}, "must hold numbers"),
        ({"ill": [0, 0, "dead"]}, "is an unknown status"),
        ({"smoker": ["no", "no", "ex"]}, "is not one of no, yes"),
        ({"marker": None}, r"needs the column\(s\) marker,"),
        ({"who": None}, "has no column 'who'"),
    ],
)
def test_visits_that_are_unlike_trainings_are_refused(fitted, change, message):
    with pytest.raises(InputError, match=message):
        predict(fitted, {k: v for k, v in (ONE | change).items() if v is not None})


def test_a_steep_slope_is_flagged_and_a_declared_code_is_skipped(fitted):
    assert "marker_slope" in predict(fitted, ONE | {"year": [0, 0.01, 0.02]})["flag"].item()
    coded = predict(fitted, ONE | {"marker": [0, 99, 1]}, missing=[99])
    assert (
        coded["median"].item() == predict(fitted, ONE | {"marker": [0, None, 1]})["median"].item()
    )


def test_a_saved_model_reads_new_files_as_its_own_were_read(tmp_path, monkeypatch, capsys):
    def as_recorded(visits):
        days = pd.Timestamp("2010-02-01") + pd.to_timedelta((visits["year"] * 365.25).round(), "D")
        coded = {"date": days.dt.strftime("%d/%m/%Y"), "ill": visits["ill"].map({0: "a", 1: "b"})}
        return visits.drop(columns="year").assign(**coded)

    monkeypatch.chdir(tmp_path)
    as_recorded(VISITS).to_csv("visits.csv", index=False)
    (tmp_path / "smoking.csv").write_text("old,new\nno,0\nyes,1\n")
    (tmp_path / "recipe.yaml").write_text(
        "{id: who, time: date, status: ill, event: 1, landmarks: true, missing: {marker: 88},"
        " rename: {marker: tau}, recode: {smoker: {lookup: smoking.csv},"
        " ill: {lookup: {a: 0, b: 1}}}}"
    )
    for line in (
        "prepare visits.csv --recipe recipe.yaml --out rows.csv",
        "fit rows.csv --model weibull --out saved.model",
    ):
        app(line.split(), standalone_mode=False)
    (tmp_path / "smoking.csv").unlink()
    (tmp_path / "new.csv").write_text(
        "Clinic export\nWHO;Date;Marker;platelets;smoker;age;sex\n"
        "7;01/03/2021;88;210;No;71;f\n7;01/02/2020;0,5;200;yes;70;F\n"
    )
    capsys.readouterr()
    app(
        ["predict", "saved.model", "new.csv", "--times", "2", "--out", "risk.csv"],
        standalone_mode=False,
    )
    assert "count from each person's latest visit" in capsys.readouterr().err
    found, years = pd.read_csv("risk.csv").iloc[0], (366 + 28) / 365.25
    row = {"landmark": years, "tau_first": 0.5, "tau_latest": 0.5, "tau_slope": 0, "age": 71}
    row |= {"platelets_first": 200, "platelets_latest": 210, "platelets_slope": 10 / years}
    row |= {"smoker_first": 1, "smoker_latest": 0, "smoker_slope": -1 / years, "sex": "F"}
    assert found["survival_2"] == pytest.approx(predict("saved.model", row)["survival_2"].item())
    assert found["times_count_from"] == "01/03/2021"


def test_a_model_reads_no_file_that_its_table_names():
    record = ROWS.preparation[:-1] + ',"recode":{"sex":{"lookup":"sexes.csv"}}}'
    model = ib.fit(ROWS.table.assign(prepared_with=record), "weibull", quiet=True)
    with pytest.raises(InputError, match="may name no other file"):
        predict(model, ONE)


def test_a_model_that_was_not_told_how_its_rows_were_made_says_so():
    model = ib.fit(ROWS.table.drop(columns="prepared_with"), "weibull", group="who", quiet=True)
    with pytest.raises(InputError, match="can't read visits"):
        predict(model, ONE)
    assert "Times count from each row's own visit." in predict(model, ROWS.table).attrs["notes"]
