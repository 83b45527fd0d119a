"""`check`, from the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from intervalbench.cli.app import app
from intervalbench.errors import InputError
from known_onsets import known_onsets, true_scores
from support import shared

ROLES = "--left left --right right"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def command(line):
        app(line.split(), standalone_mode=False)
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return command


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("intervalbench.charts.drawing.FORMATS", ())


def write(name, cohort, **columns):
    table = cohort.X.assign(left=cohort.y["left"], right=cohort.y["right"], **columns)
    table.to_csv(name, index=False)


def brier_and_auc():
    return pd.read_csv("checks/performance.csv").set_index("measure")["estimate"][["brier", "auc"]]


def test_check_cross_validates_a_named_model(run):
    cohort = known_onsets(400)
    write("cohort.csv", cohort, person=np.arange(len(cohort)) // 2)
    printed = run(f"check cohort.csv {ROLES} --group person --model weibull --repeats 2").out
    assert all(word in printed for word in ("no-predictors", "scaled_brier", "calibration_slope"))
    importance = pd.read_csv("checks/importance.csv").set_index("predictor")
    assert importance.loc["a", "low"] > importance.loc["noise", "high"]
    table, by_risk = pd.read_csv("checks/performance.csv"), pd.read_csv("checks/calibration.csv")
    assert list(table.columns) == ["time", "measure", "estimate", "lower", "upper"]
    assert table.shape == table.dropna().shape == (15, 5)
    assert set(table["time"]) == set(by_risk["time"])
    assert by_risk["rows"].sum() == 3 * len(cohort)
    curves = pd.read_csv("checks/brier.csv").groupby("model")
    assert set(curves.groups) == {"weibull", "no-predictors"}
    own, scores = curves.get_group("weibull"), table.query("measure == 'brier'")
    on_curve = np.interp(scores["time"], own["time"], own["brier"])
    np.testing.assert_allclose(on_curve, scores["estimate"], atol=0.003)
    assert len(list(Path("checks").iterdir())) == 3 * 4 + 2


def test_drop_out_may_depend_on_a_column_that_the_model_lacks(run, no_figures):
    cohort = known_onsets(20_000)
    write("train.csv", known_onsets(2000, seed=1))
    # `fit` would refuse this column, whose 999 looks like a code.
    write("cohort.csv", cohort, weight=np.where(np.arange(len(cohort)) < 3, 999, cohort.X["noise"]))
    run(f"fit train.csv {ROLES} --model weibull --columns a --out a.model")
    expected = true_scores(ib.load_model("a.model"), cohort, 15)
    quick = "--times 15 --repeats 0 --n-groups 1"
    assert "also use b, noise." in run(f"check cohort.csv --saved a.model {quick}").err
    np.testing.assert_allclose(brier_and_auc(), expected, atol=0.01)
    run(f"check cohort.csv {ROLES} --drop weight --model weibull --columns a {quick}")
    np.testing.assert_allclose(brier_and_auc(), expected, atol=0.01)


def test_a_column_dropped_from_a_saved_fit_stays_out_of_the_reference(run, no_figures):
    write("train.csv", known_onsets(100, seed=1))
    write("cohort.csv", known_onsets(100))
    run(f"fit train.csv {ROLES} --model weibull --columns a --drop b --out a.model")
    assert "also use noise." in run("check cohort.csv --saved a.model --repeats 0 --n-groups 1").err


def test_a_time_outside_follow_up_is_left_blank(run, no_figures):
    write("cohort.csv", known_onsets(100))
    line = f"check cohort.csv {ROLES} --model no-predictors --repeats 0 --times"
    assert "at 99 is blank" in run(f"{line} 5,99").err
    table = pd.read_csv("checks/performance.csv").set_index(["time", "measure"])["estimate"]
    assert table[99].isna().all()
    assert table[5, "auc"] == pytest.approx(0.5)
    with pytest.raises(InputError, match="end of follow-up"):
        run(f"{line} 99")


@pytest.mark.parametrize(
    ("name", "options"), [("cosmesis", ""), ("diabetes", ""), ("paq1000", "--entry entry")]
)
def test_small_exact_and_delayed_real_cohorts(run, no_figures, name, options):
    path = shared(f"data/{name}.csv")
    run(f"check {path} {ROLES} {options} --model weibull --repeats 0 --n-groups 1")
    table = pd.read_csv("checks/performance.csv")
    assert len(table) == 15
    assert ((table["lower"] < table["estimate"]) & (table["estimate"] < table["upper"])).all()
