"""`check` on an outcome that records death, against the onsets that the simulation drew."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import intervalbench as ib
from death_cases import ConstantHazards
from intervalbench.analysis.calibration import calibration
from intervalbench.analysis.risk_calibration import risk_calibration, risk_summary
from intervalbench.analysis.subgroups import find_subgroups
from intervalbench.analysis.validation.death_status import OnsetsWithDeath
from intervalbench.analysis.validation.performance import performance
from intervalbench.analysis.validation.reference import Reference, fit_reference
from intervalbench.cli.app import app
from intervalbench.data.outcomes import has_follow_up, without_death
from intervalbench.errors import InputError
from intervalbench.models import IllnessDeath, WeibullAFT

AGE = 88.0


@pytest.fixture(scope="module")
def train():
    return ib.simulate("death-linear", n=400, p=6, seed=1)


def test_right_and_wrong_models_get_the_measures_of_the_true_onsets(train):
    test = ib.simulate("death-linear", n=3000, p=6, seed=2)
    X, y, onset = test.X, test.y, test.event_time <= AGE
    assert has_follow_up(y).all()
    reference, ratios = fit_reference(X, y), []
    right = IllnessDeath("weibull").fit(train.X, train.y)
    for model in (right, WeibullAFT().fit(train.X, without_death(train.y))):
        found = performance(model, X, y, [AGE], reference=reference).set_index("measure")
        found, risk = found["estimate"], model.predict_risk(X, [AGE], y["entry"])[:, 0]
        assert found["brier"] == pytest.approx(np.mean((onset - risk) ** 2), abs=0.015)
        assert found["auc"] == pytest.approx(roc_auc_score(onset, risk), abs=0.015)
        assert found["observed_expected"] * risk.mean() == pytest.approx(onset.mean(), abs=0.015)
        ratios.append(found["observed_expected"])
    assert ratios[1] < ratios[0] - 0.05

    groups = risk_calibration(right, X, y, [AGE], n_groups=2, reference=reference)
    order = right.predict_risk(X, [AGE], y["entry"])[:, 0].argsort()
    truth = onset[order].reshape(2, -1).mean(axis=1)
    assert ((groups["low"] < truth) & (truth < groups["high"])).all()


def test_a_study_estimates_the_true_curve_of_risk_without_the_truth(train):
    model = IllnessDeath("weibull").fit(train.X, train.y)
    test = ib.simulate("death-linear", n=600, p=6, seed=4)
    true, estimated = (risk_summary(model, each) for each in (test, ib.Cohort(test.X, test.y)))
    early = true["time"] <= 90
    assert np.abs(estimated["observed"] - true["observed"])[early].mean() < 0.03


def test_survival_with_deaths_is_never_taken_for_that_of_onset(train):
    model = IllnessDeath("weibull").fit(train.X, train.y)
    X, y = train.X, without_death(train.y)
    with pytest.raises(InputError, match="allows for death"):
        calibration(model, X, y)
    with pytest.raises(InputError, match="allows for death"):
        find_subgroups(model, ib.Cohort(X, y), time=85)


def test_the_chance_of_an_unseen_onset_before_a_death_is_the_closed_form(monkeypatch):
    monkeypatch.setattr("intervalbench.analysis.validation.death_status.TOLERANCE", np.inf)
    model, X = ConstantHazards(), np.zeros((3, 1))
    y = ib.intervals([1, 1, 1], [np.inf, np.inf, 2], None, [3, 3, 3], [1, 0, 0])
    curves = [lambda times: model.predict_transition_hazards(X, times)]
    onsets = OnsetsWithDeath(Reference(y, np.arange(3), np.zeros(3, int), curves), model, X, y)
    diagnosed = ib.intervals([1, 1], [3, 3], None, [3, 3], [1, 0])
    ill = np.exp(model.log_likelihoods(diagnosed) - model.log_likelihoods(y[:2]))
    assert onsets.chance(3.0) == pytest.approx([*ill, 1], abs=1e-3)


def test_the_command_checks_the_absolute_risk(train, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("intervalbench.charts.drawing.FORMATS", ())
    pd.concat([pd.DataFrame(train.y), train.X], axis=1).to_csv("cohort.csv", index=False)
    roles = "--left left --right right --entry entry --end end --died died"
    options = "--model illness-death --times 90 --folds 2 --repeats 1"
    app(f"check cohort.csv {roles} {options}".split(), standalone_mode=False)
    printed = capsys.readouterr().out
    assert "death_nll" in printed
    assert "Absolute risk of onset" in printed
    assert pd.read_csv("checks/performance.csv")["estimate"].notna().all()
    assert sorted(pd.read_csv("checks/importance.csv")["predictor"]) == list(train.X)


def test_a_saved_model_remembers_the_columns_of_deaths(train, tmp_path):
    old, new = (
        pd.concat([pd.DataFrame(each.y), each.X], axis=1).rename(columns={"end": "t"})
        for each in (train, ib.simulate("death-linear", n=150, p=6, seed=3))
    )
    roles = {"left": "left", "right": "right", "entry": "entry", "quiet": True}
    ib.fit(old, "illness-death", **roles, end="t", died="died=TRUE", out=tmp_path / "model.npz")
    found = ib.check(new, saved=tmp_path / "model.npz", folds=2, repeats=0, quiet=True)
    assert found.overall["death_nll"].notna().all()
    with pytest.raises(InputError, match="needs end and died"):
        ib.check(new, saved=tmp_path / "model.npz", **roles)

    censoring = ib.fit(old, "weibull", **roles)
    found = ib.check(new, censoring, end="t", died="died", folds=2, repeats=1, quiet=True)
    assert found.overall["death_nll"].isna().tolist() == [True, False]
    assert any("suppose that nobody dies" in note for note in found.notes)
