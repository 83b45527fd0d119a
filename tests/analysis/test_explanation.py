"""`explain`: shares of the log hazard, and effect curves."""

import sys
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import intervalbench as ib
from intervalbench.cli.app import app
from intervalbench.errors import InputError
from intervalbench.models import IllnessDeath, IntervalCox, IntervalModel, WeibullAFT
from intervalbench.models.registry import make_model

COHORT = ib.simulate("s1", n=200)
X = COHORT.X[["x1", "x2"]].assign(site=np.resize(["a", "a", "b", "c"], 200))
NEW = pd.DataFrame({"x1": [0.5, -0.7], "x2": [-0.5, None], "site": ["b", "c"]}, ["Ann", "Bo"])
COX = IntervalCox(splines="x1").fit(X, COHORT.y)


def log_hazard(model, rows, start=0.0, time=1.0):
    return np.log(np.diff(model.predict_cumulative_hazard(rows, [start, time])))[:, 0]


class Interacting(IntervalModel):
    def _fit(self, X, y, groups):
        self.rate_ = 1.0

    def _cumulative_hazard(self, X):
        effect = X[:, 0] * X[:, 1] + np.abs(X[:, 0]) * X[:, 2] + X[:, 3]
        return lambda times: times ** np.exp(X[:, [1]]) * np.exp(effect)[:, None]


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("cox-i", {"splines": "x1"}),
        ("cox-i", {"strata": "site"}),
        ("weibull", {"splines": "x1"}),
        ("cox-ridge", {"l2": 5}),
    ],
)
def test_a_linear_models_share_is_the_effect_of_changing_that_predictor_alone(name, params):
    model = make_model(name).set_params(**params).fit(X, COHORT.y)
    why = ib.explain(model, NEW, 1, 0.7, quiet=True)
    typical = pd.DataFrame([why.typical] * 2, NEW.index).infer_objects()
    usual = log_hazard(model, typical, 0.7)
    assert list(why.shares) == ["x1", "x2", "site"] and why.typical["site"] == "a"
    for column in X:
        alone = log_hazard(model, typical.assign(**{column: NEW[column]}), 0.7)
        np.testing.assert_allclose(why.shares[column], alone - usual, atol=1e-9)
    total = log_hazard(model, NEW, 0.7) - usual
    np.testing.assert_allclose(why.people["log_hazard_ratio"], total, atol=1e-9)


def test_other_models_get_shapley_values_and_leave_the_callers_random_numbers_alone():
    model, person = Interacting().fit(X, COHORT.y), NEW[:1]
    np.random.seed(1)
    why = ib.explain(model, person, 1.5, quiet=True)
    assert np.random.random() == np.random.RandomState(1).random()
    expected = pd.Series(0.0, list(X))
    for order in permutations(X):
        own = [{name: person[name].item() for name in order[:k]} for k in range(4)]
        steps = pd.DataFrame([why.typical.to_dict() | each for each in own])
        expected[list(order)] += np.diff(log_hazard(model, steps, time=1.5)) / 6
    np.testing.assert_allclose(why.shares.iloc[0], expected, atol=1e-8)
    assert why.effects["lower"].isna().all() and "Shapley" in repr(why)


def test_without_shap_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(InputError, match=r"intervalbench\[explain\]"):
        ib.explain(Interacting().fit(X, COHORT.y), NEW, quiet=True)


def test_effect_curves_are_the_predictions_for_a_typical_person():
    why = ib.explain(COX, time=1, quiet=True)
    for name, curve in why.effects.groupby("predictor"):
        rows = pd.DataFrame([why.typical.to_dict() | {name: value} for value in curve["value"]])
        found = ib.predict(COX, rows, [1], quiet=True)
        expected = 1 - found[["survival_1", "survival_1_upper", "survival_1_lower"]]
        np.testing.assert_allclose(curve[["risk", "lower", "upper"]], expected, atol=1e-9)
    spline = why.effects.query("predictor == 'x1'")
    ratios = COX.spline_ratios("x1", spline["value"])["hazard_ratio"]
    np.testing.assert_allclose(spline["hazard_ratio"], ratios)
    assert spline["value"].min() <= X["x1"].min() and spline["value"].max() >= X["x1"].max()


def test_with_death_shares_are_of_onset_and_risks_are_absolute():
    cohort = ib.simulate("death-linear", n=200, p=6)
    rows = cohort.X.iloc[:, :2]
    model = IllnessDeath("weibull").fit(rows, cohort.y)
    why = ib.explain(model, rows[:2], 85, 70, quiet=True)
    np.testing.assert_allclose(why.shares, (rows[:2] - rows.median()) * model.coef_[0])
    np.testing.assert_allclose(why.people["risk"], model.predict_risk(rows[:2], [85], 70)[:, 0])


def test_the_result_shows_as_tables_and_plots_on_given_axes():
    why = ib.explain(COX, NEW, 1.2, time_unit="years", quiet=True)
    assert "<table" in why._repr_html_() and "x2 (missing)" in repr(why)
    shares, effects = Figure().subplots(2)
    assert why.plot(shares) is shares and "site = b" in str(shares.get_yticklabels())
    assert why.plot(effects, "effects").get_ylabel() == "Risk by 1.2 years (%)"


def test_the_command_adds_the_shares_that_the_function_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ib.save_model(COX, "m")
    NEW.to_csv("people.csv", index_label="id")
    line = "predict m people.csv --times 1 --explain --out p.csv"
    app(line.split(), standalone_mode=False)
    shares = pd.read_csv("p.csv").filter(like="share_")
    np.testing.assert_allclose(shares, ib.explain(COX, NEW, 1, quiet=True).shares)
    with pytest.raises(InputError, match="one of the inputs"):
        app(f"{line} --details .".split(), standalone_mode=False)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"time": -1}, "positive number"),
        ({"time": 1, "event_free_at": 2}, "later than"),
        ({"predictors": ["x9"]}, "x9"),
    ],
)
def test_a_wrong_keyword_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        ib.explain(WeibullAFT().fit(X, COHORT.y), NEW, quiet=True, **keywords)


def test_a_predictor_coded_0_or_1_has_no_values_between_and_titles_keep_their_lines():
    cohort = ib.simulate("s1", n=100)
    X = pd.DataFrame({"male": np.resize([0, 1], 100), "share": np.linspace(0, 1, 100)})
    why = ib.explain(ib.fit(ib.Cohort(X, cohort.y), "weibull", quiet=True), X[:1], 1, quiet=True)
    values = why.effects.groupby("predictor")["value"].agg(list)
    assert values["male"] == [0, 1] and len(values["share"]) > 2
    assert why.plot(name="shares").get_title("left").splitlines()[1] == "Risk by time 1:"
