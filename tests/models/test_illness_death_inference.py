"""The illness-death model with weights, splines, strata, two eyes a person and missing values."""

import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from death_cases import every_kind_of_row
from intervalbench.analysis.report.linear import regressions
from intervalbench.data.outcomes import without_death
from intervalbench.data.weights import with_weights
from intervalbench.errors import UnsupportedDataError
from intervalbench.models import ICODEN, IllnessDeath, NoPredictors, WeibullAFT, base
from intervalbench.models.illness_death.baseline import TransitionBaselines
from intervalbench.models.illness_death.likelihood import TransitionLikelihood
from intervalbench.models.illness_death.transitions import shifted_likelihood

COHORT = ib.simulate("death-linear", n=500, p=6)
X, Y = COHORT.X[["x1", "x2"]], COHORT.y
COPIES = np.random.default_rng(0).integers(1, 9, len(Y))
REPEATED = np.repeat(np.arange(len(Y)), COPIES)


def weibull(**settings):
    return IllnessDeath("weibull", **settings)


def test_weighing_by_counts_equals_repeating_rows(monkeypatch):
    repeated = weibull().fit(X.iloc[REPEATED], Y[REPEATED])
    monkeypatch.setattr(base, "MOST_REPEATED_CELLS", 0)
    weighed = weibull().fit(X, with_weights(Y, COPIES, "counts"))
    assert weighed.log_likelihood_ == pytest.approx(repeated.log_likelihood_)
    pd.testing.assert_frame_equal(weighed.summary(), repeated.summary(), atol=1e-5)


def test_sampling_weights_have_the_errors_of_people_whose_rows_are_repeated():
    repeated = weibull().fit(X.iloc[REPEATED], Y[REPEATED], groups=REPEATED)
    y = with_weights(Y, COPIES * 0.37, "sampling")
    pd.testing.assert_frame_equal(weibull().fit(X, y).summary(), repeated.summary(), atol=1e-4)
    with pytest.raises(UnsupportedDataError, match="ICODEN can't take sampling weights"):
        ICODEN().fit(X, y)


def test_the_yardstick_takes_sampling_weights():
    weights = np.where(X["x1"] > 0, 9.5, 0.5)
    model = NoPredictors().fit(None, with_weights(Y, weights, "sampling"))
    true = COHORT.true_risk([90], 70).ravel()
    found = model.predict_risk(None, [90], 70).item()
    assert abs(found - np.average(true, weights=weights)) < abs(found - true.mean())


def test_without_deaths_its_tests_and_spline_ratios_are_the_weibull_models():
    ours, theirs = (
        model.fit(X, without_death(Y))
        for model in (weibull(splines="x1"), WeibullAFT(splines="x1"))
    )
    ratios = ours.spline_ratios("x1", [-1, 2])
    pd.testing.assert_frame_equal(
        ratios.loc["onset"], theirs.spline_ratios("x1", [-1, 2]), rtol=1e-4
    )
    tests = ours.joint_tests().loc["onset"]
    assert tests["df"].equals(theirs.joint_tests()["df"])
    assert tests["chi2"].iloc[-1] == pytest.approx(ours.summary()["z"].iloc[-1] ** 2)


def test_each_transition_has_its_own_spline_and_tests():
    cohort = ib.simulate("death-nonlinear", n=1000, p=6)
    model = weibull(splines=["x1", "x4"]).fit(cohort.X, cohort.y)
    bent = model.joint_tests()["p_value"].xs("nonlinear", level="test") < 1e-3
    assert bent["onset"].to_dict() == {"x1": True, "x4": False}
    assert bent["death_healthy", "x4"]
    people = cohort.X.iloc[[0, 0]].assign(x4=[2.0, 0.0])
    hazards = model.predict_transition_hazards(people, [90])[..., 0]
    ratios = model.spline_ratios("x4", [2], reference=0)["hazard_ratio"]
    assert ratios.to_numpy() == pytest.approx(hazards[:, 0] / hazards[:, 1])


def test_fit_reports_splines_and_takes_strata_as_a_category():
    rows = X.assign(site=np.arange(len(Y)) % 3, **{name: Y[name] for name in Y.dtype.names})
    roles = {name: name for name in ("left", "right", "entry", "end", "died")}
    found = ib.fit(rows, weibull(), splines=["x1"], strata="site", quiet=True, **roles)
    assert found.joint_tests().loc[("death_ill", "site", "overall"), "df"] == 2
    assert found.tables()["splines"]["transition"].nunique() == 3
    assert len(found.charts()["splines"].panels) == 3


def test_imputation_uses_the_likelihood_of_the_fit():
    model, y = weibull().fit(X, Y), every_kind_of_row()
    y = ib.intervals(*(60 + 9 * y[name] for name in ("left", "right", "entry", "end")), y["died"])
    fitted, (eta, shifts) = model._baselines(), np.random.default_rng(0).normal(size=(2, 3, len(y)))
    whole = TransitionLikelihood(y, TransitionBaselines(fitted["scale"]), np.eye(3))
    rows = np.arange(1, len(y))
    found = shifted_likelihood(fitted, eta, y)(rows, shifts[:, rows, None])[:, 0]
    assert found == pytest.approx(whole.row_values(fitted["theta"], eta + shifts)[rows])


def test_imputation_removes_the_confounding_that_a_filled_in_median_leaves(tmp_path):
    rng = np.random.default_rng(7)
    full = X[["x1"]].assign(bystander=X["x1"] + 0.5 * rng.normal(size=len(Y)))
    gaps = full.assign(x1=full["x1"].mask(rng.random(len(Y)) < 0.3))
    complete = weibull().fit(full, Y).summary().loc["onset"]
    model = weibull(imputations=5).fit(gaps, Y)
    pooled = model.summary().loc["onset"]
    assert (abs(pooled["coef"] - complete["coef"]) < abs(model.coef_[0] - complete["coef"])).all()
    assert (pooled["se"] > model.standard_error_[0]).all()
    assert model._twin().fit(full, Y).predict_risk(full, [90], 70) == pytest.approx(
        weibull().fit(full, Y).predict_risk(full, [90], 70), abs=1e-5
    )
    pd.testing.assert_frame_equal(regressions(model)["onset"].summary(), pooled)
    ib.save_model(model, tmp_path / "model")
    pd.testing.assert_frame_equal(ib.load_model(tmp_path / "model").summary(), model.summary())
