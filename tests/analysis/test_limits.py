"""The 95% limits of `predict`. Their coverage is measured by experiments/benchmarks/limits.py."""

import copy
import json
import pickle
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import intervalbench as ib
from intervalbench.charts import Band
from intervalbench.cli.app import app
from intervalbench.data.cohort import Cohort
from intervalbench.errors import InputError
from intervalbench.models import ICODENPlus, IllnessDeath, IntervalCox, WeibullAFT
from intervalbench.models.limits import cox_baseline
from intervalbench.models.limits.sensitivity import small_sample_factor
from saved_models import FOLDER, NEW_ROWS

Z = 1.959964
COHORT = ib.simulate("s1", n=200)
X, Y = COHORT.X[["x1", "x2"]], COHORT.y
NEW = pd.DataFrame({"x1": [0.0, 0.5, -0.7], "x2": [0.0, -0.5, 0.3]})


def limits(model, rows, name, times=(), start=0.0):
    """The lower limit, the estimate and the upper limit of one column."""
    found = ib.predict(model, rows, times, start, quiet=True)
    return found[[f"{name}_lower", name, f"{name}_upper"]].to_numpy().T


def standard_error(model, rows=NEW, time=1):
    """That of the log cumulative hazard, read back from the limits."""
    low, _, high = limits(model, rows, f"survival_{time}", [time])
    return np.log(np.log(low) / np.log(high)) / (2 * Z)


@pytest.fixture(scope="module")
def models():
    made = {"cox-i": IntervalCox(), "step": IntervalCox(baseline="step"), "weibull": WeibullAFT()}
    made |= {"icoden-plus": ICODENPlus(max_rounds=1), "illness-death": IllnessDeath()}
    return {name: model.fit(X, Y) for name, model in made.items()}


def test_weibull_limits_are_the_delta_method_by_hand(models):
    model, design = models["weibull"], NEW.assign(one=1).to_numpy()
    log_hazard = model.shape_ * (np.log(1.1) - design @ [*model.coef_, model.intercept_])
    gradient = np.column_stack([-model.shape_ * design, log_hazard])
    error = np.sqrt((gradient @ model.full_covariance_ * gradient).sum(axis=1))
    error *= 1 + 2 / np.isfinite(Y["right"]).sum()
    expected = np.exp(-np.exp(log_hazard + Z * np.outer([1, 0, -1], error)))
    np.testing.assert_allclose(limits(model, NEW, "survival_1.1", [1.1]), expected, rtol=1e-5)


@pytest.mark.parametrize("name", ["cox-i", "step", "icoden-plus", "illness-death"])
def test_flexible_models_are_about_as_sure_as_the_true_parametric_one(models, name):
    ratio = standard_error(models[name]) / standard_error(models["weibull"])
    assert ((ratio > 0.85) & (ratio < (2.5 if name == "icoden-plus" else 1.6))).all()


def test_the_baseline_is_uncertain_at_the_mean_of_the_predictors():
    # With exact exponential times, the log hazard has a standard error of about 1 / sqrt(events).
    rng = np.random.default_rng(0)
    time, x = rng.exponential(size=400), rng.normal(size=(400, 1))
    model = IntervalCox().fit(x, ib.intervals(np.minimum(time, 1), np.where(time < 1, time, None)))
    error = standard_error(model, x.mean(keepdims=True))
    assert error == pytest.approx((time < 1).sum() ** -0.5, rel=0.1)


def test_the_limits_of_absolute_risk_follow_its_numerical_gradient():
    cohort = ib.simulate("death-linear", n=300, p=6)
    rows = cohort.X.iloc[:, :2]
    model = IllnessDeath("weibull").fit(rows, cohort.y)

    def transformed(parameters):
        moved = copy.copy(model)
        moved.parameters_ = parameters
        return np.log(-np.log1p(-moved.predict_risk(rows[:3], [85], 72)[:, 0]))

    at, steps = model.parameters_, 1e-5 * np.eye(12).reshape(12, 3, 4)
    gradient = np.array([transformed(at + step) - transformed(at) for step in steps]).T / 1e-5
    gradient *= small_sample_factor(2, model.n_people_by_transition_).repeat(4)
    low, _, high = np.log(-np.log1p(-limits(model, rows[:3], "risk_85", [85], 72)))
    expected = np.sqrt((gradient @ model.covariance_ * gradient).sum(axis=1))
    np.testing.assert_allclose((high - low) / (2 * Z), expected, rtol=0.02)


@pytest.mark.parametrize("name", ["cox-i", "weibull", "icoden-plus"])
def test_the_limits_of_the_median_are_where_those_of_survival_reach_a_half(models, name):
    low, _, high = limits(models[name], NEW[:1], "median", start=0.8)[:, 0]
    found = ib.predict(models[name], NEW[:1], [low, high], 0.8, quiet=True)
    reached = found.filter(like="_lower").iloc[0, 0], found.filter(like="_upper").iloc[0, 1]
    assert reached == pytest.approx((0.5, 0.5), abs=1e-3)


@pytest.mark.parametrize("name", ["cox-i", "weibull", "icoden-plus", "illness-death"])
def test_a_second_eye_that_says_nothing_new_does_not_narrow_the_limits(models, name):
    person = np.arange(len(Y)).repeat(2)
    both = copy.deepcopy(models[name]).fit(X.iloc[person], Y[person], groups=person)
    np.testing.assert_allclose(standard_error(both), standard_error(models[name]), rtol=0.2)


def test_counts_act_as_rows_and_the_unit_of_sampling_weights_does_not_matter(models):
    counted = IntervalCox().fit(X, ib.intervals(Y["left"], Y["right"], count=np.full(len(Y), 4)))
    np.testing.assert_allclose(standard_error(counted), standard_error(models["cox-i"]) / 2, 0.1)
    survey = ib.intervals(Y["left"], Y["right"], sampling_weight=np.full(len(Y), 1000.0))
    sampled = IntervalCox().fit(X, survey)
    np.testing.assert_allclose(standard_error(sampled), standard_error(models["cox-i"]), 0.2)


def test_icoden_plus_declines_limits_with_sampling_weights():
    survey = ib.intervals(Y["left"], Y["right"], sampling_weight=np.linspace(1, 5, len(Y)))
    found = ib.predict(ICODENPlus(max_rounds=0).fit(X, survey), NEW, quiet=True)
    assert "median_lower" not in found and "weighted sample" in found.attrs["notes"][-1]


def test_missing_training_values_widen_the_limits():
    gaps = X.assign(x1=X["x1"].mask(np.arange(len(X)) % 2 == 0))
    pooled, filled = (WeibullAFT(imputations=count).fit(gaps, Y) for count in (5, 0))
    assert standard_error(pooled)[2] > standard_error(filled)[2]


def test_a_stratum_with_few_events_has_no_limits_and_a_small_one_has_wide_limits():
    site = np.repeat(["large", "small", "tiny"], [166, 30, 4])
    model = IntervalCox(strata="site").fit(X.assign(site=site), Y)
    rows = pd.DataFrame({"x1": 0, "x2": 0, "site": ["large", "small", "tiny"]})
    large, small, tiny = standard_error(model, rows)
    assert small > 1.5 * large and np.isnan(tiny)
    assert "too few events" in ib.predict(model, rows, quiet=True).attrs["notes"][-1]


def test_a_hazard_fitted_as_zero_before_the_first_event_is_not_certain():
    onset = 60 + np.random.default_rng(0).exponential(10, len(X))
    ages = ib.intervals(onset, onset + 0.5)
    low, estimate, _ = limits(IntervalCox().fit(X, ages), NEW, "survival_40", [40])
    assert (estimate == 1).all() and ((low > 0.8) & (low < 0.999)).all()


def test_survival_may_be_one_until_the_first_event_has_been_seen(models):
    times = Y["right"].min() * np.array([0.99, 1.01])
    found = ib.predict(models["cox-i"], NEW, times, quiet=True).filter(regex="survival.*upper")
    assert (found == 1).to_numpy().tolist() == [[True, False]] * 3


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), n=st.integers(4, 60), kind=st.sampled_from(range(3)))
def test_limits_are_probabilities_around_the_estimate_on_any_small_cohort(seed, n, kind):
    rng = np.random.default_rng(seed)
    entry, x = rng.uniform(0, 1, n) * (seed % 2), rng.normal(size=(n, 1))
    left = entry + rng.exponential(size=n).round(1) + 0.1
    y = ib.intervals(left, left + np.resize([0.5, np.inf, 0, 1], n), entry)
    model = [IntervalCox(), IntervalCox(baseline="step"), WeibullAFT()][kind]
    with warnings.catch_warnings(action="ignore"):
        model.fit(x, y)
    found = ib.predict(model, x, [0, 0.2, 1, 3, 1e4], seed % 3 / 2, quiet=True).dropna()
    assert ("median_lower" in found) == model.converged_
    for lower in found.filter(like="_lower"):
        name = lower.removesuffix("_lower")
        assert found[name].between(found[lower], found[f"{name}_upper"]).all()
    assert found.filter(like="survival").stack().between(0, 1).all()


def test_a_fit_does_no_work_for_limits_until_they_are_asked_for(monkeypatch):
    calls, fit_spline = [], cox_baseline.fit_spline
    monkeypatch.setattr(cox_baseline, "fit_spline", lambda *a: calls.append(a) or fit_spline(*a))
    model = IntervalCox().fit(X, Y)
    model.score(X, Y)
    assert "median_lower" not in ib.predict(model, NEW, limits=False, quiet=True) and not calls
    standard_error(model), standard_error(model)
    assert len(calls) == 1


@pytest.mark.parametrize("name", ["cox-i", "step", "weibull", "icoden-plus", "illness-death"])
def test_limits_survive_saving_and_the_file_has_no_row(models, name, tmp_path):
    ib.save_model(models[name], tmp_path / "m")
    expected = ib.predict(models[name], NEW, [1], quiet=True)
    for loaded in (tmp_path / "m", pickle.loads(pickle.dumps(models[name]))):
        pd.testing.assert_frame_equal(ib.predict(loaded, NEW, [1], quiet=True), expected)
    with zipfile.ZipFile(tmp_path / "m") as file:
        assert not {"_rows", "_incomplete"} & set(
            json.loads(file.read("model.json"))["fitted"]["dict"]
        )
        arrays = [np.load(file.open(each)) for each in file.namelist() if each.endswith(".npy")]
    assert not any(len(Y) in each.shape or np.isin(X, each).any() for each in arrays)


@pytest.mark.parametrize("name", ["cox-i", "weibull", "icoden-plus"])
def test_a_model_saved_by_the_first_release_predicts_and_says_why_it_has_no_limits(name):
    found = ib.predict(FOLDER / f"format-1-{name}-1.model", NEW_ROWS, [0.8], quiet=True)
    assert list(found) == ["survival_0.8", "median", "flag"]
    assert any("saved by an earlier release" in note for note in found.attrs["notes"])


def test_a_pipeline_has_the_limits_of_its_last_step(models):
    fitted = ib.fit(Cohort(X, Y), make_pipeline(StandardScaler(), WeibullAFT()), quiet=True)
    np.testing.assert_allclose(standard_error(fitted), standard_error(models["weibull"]), 1e-4)


def test_a_penalised_model_gets_limits_from_a_bootstrap_of_people(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = X.assign(L=Y["left"], R=Y["right"], person=[f"p{k}" for k in range(len(Y))])
    pd.concat([table] * 4).to_csv("eyes.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    fit = "fit eyes.csv --left L --right R --group person --model weibull --param l2=0.01 --out m"
    for line in (fit, "predict m new.csv --times 1 --out p.csv"):
        app(line.split(), standalone_mode=False)
    assert "penalised" in capsys.readouterr().err and "median_lower" not in pd.read_csv("p.csv")

    app(f"{fit} --bootstrap 59".split(), standalone_mode=False)
    # A bootstrap of the rows would give half of this.
    ratio = standard_error("m") / standard_error(WeibullAFT().fit(X, Y))
    assert 0.75 < ratio.mean() < 1.35
    refitted = ib.load_model("m").fit(X[:100], Y[:100])
    assert "median_lower" not in ib.predict(refitted, NEW, quiet=True)


def test_a_bootstrap_that_is_too_small_is_refused():
    with pytest.raises(InputError, match="from 39 to"):
        ib.fit(Cohort(X, Y), "weibull", bootstrap=10, quiet=True)


def test_the_plot_has_each_persons_band(models):
    model = models["cox-i"]
    found = ib.predict(model, NEW, [model.horizon_], 0.5, time_unit="years", quiet=True)
    (panel,) = found._chart().panels
    ends = [[mark.low[-1], mark.high[-1]] for mark in panel.marks if isinstance(mark, Band)]
    np.testing.assert_allclose(ends, found.filter(regex="survival.*er"), atol=1e-9)
    assert panel.x_title == "Time (years)"
