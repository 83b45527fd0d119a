import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from scipy.optimize import minimize_scalar
from scipy.stats import chi2
from sklearn.exceptions import ConvergenceWarning

import intervalbench as ib
from inference_cases import cohort
from intervalbench.errors import InputError
from intervalbench.models import IntervalCox, WeibullAFT

TIMES = [0.4, 1.0, 1.6]


@pytest.fixture(scope="module")
def curved():
    return cohort(600, log_hazard=lambda X: 0.4 * X["x"] ** 2 + 0.6 * (X["site"] == "b") - 0.5)


def own_shapes(X):
    return X["site"].map({"a": 0.7, "b": 1.5, "c": 3.0})


@pytest.mark.parametrize("kind", [IntervalCox, WeibullAFT])
def test_a_spline_is_the_natural_cubic_spline_on_its_knots(curved, kind):
    X, y = curved
    model = kind(splines=["X"]).fit(X[["x"]], y)
    knots = model.encoding_["knots"]["x"]
    np.testing.assert_allclose(knots, X["x"].quantile([0.05, 0.35, 0.65, 0.95]), atol=0.005)
    formula = "cr(x, knots=inner, lower_bound=low, upper_bound=high) - 1"
    context = {"inner": knots[1:-1], "low": knots[0], "high": knots[-1]}
    basis = np.asarray(model_matrix(formula, X, context=context))[:, 1:]
    assert model.log_likelihood_ == pytest.approx(kind().fit(basis, y).log_likelihood_, abs=1e-5)
    # New rows are placed on the training knots, whatever their own spread.
    alone, among = (model.predict_survival(rows, TIMES)[0] for rows in (X[:1], X))
    np.testing.assert_allclose(alone, among)
    at_two = model.spline_ratios("x", [2], reference=0).iloc[0]
    assert at_two["lower"] < np.exp(0.4 * 4) < at_two["upper"] < 3 * at_two["lower"]


@pytest.mark.parametrize("kind", [IntervalCox, WeibullAFT])
def test_joint_tests_agree_with_likelihood_ratios(curved, kind):
    X, y = curved
    model = kind(splines="x").fit(X, y)
    tests = model.joint_tests()
    smaller = {
        ("x", "nonlinear"): kind().fit(X, y),
        ("site", "overall"): kind(splines="x").fit(X.drop(columns="site"), y),
    }
    for key, other in smaller.items():
        ratio = 2 * (model.log_likelihood_ - other.log_likelihood_)
        assert tests.loc[key, "chi2"] == pytest.approx(ratio, rel=0.3)
        assert tests.loc[key, "p_value"] == pytest.approx(chi2.sf(tests.loc[key, "chi2"], 2))
    assert tests.loc[("z", "overall"), "p_value"] == pytest.approx(model.summary()["p_value"]["z"])
    relevelled = X.assign(site=pd.Categorical(X["site"], ["c", "b", "a"]))
    np.testing.assert_allclose(kind(splines="x").fit(relevelled, y).joint_tests(), tests, 1e-3)


def test_exact_times_give_the_stratified_partial_likelihood_estimate():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=150), "centre": rng.integers(3, size=150)})
    time = (rng.exponential(size=150) * np.exp(-0.5 * X["x"])) ** (1 + X["centre"])

    def minus_log_partial(b):
        ordered = X.iloc[np.argsort(-time)]
        at_risk = np.exp(b * ordered["x"]).groupby(ordered["centre"]).cumsum()
        return (np.log(at_risk) - b * ordered["x"]).sum()

    model = IntervalCox(strata="centre").fit(X, ib.intervals(time, time))
    assert list(model.summary().index) == ["x"]
    assert model.coef_[0] == pytest.approx(minimize_scalar(minus_log_partial).x, abs=0.03)


@pytest.mark.parametrize("delayed", [False, True])
@pytest.mark.parametrize("l2", [0, 5])
def test_two_copies_of_a_cohort_on_different_clocks_give_its_own_fit(delayed, l2):
    X, y = cohort(200, delayed=delayed)
    slower = ib.intervals(*(y[name] ** 2 * 7 for name in ("left", "right", "entry")))
    both = pd.concat([X.assign(clock="fast"), X.assign(clock="slow")])
    one = IntervalCox(l2, "step").fit(X, y)
    two = IntervalCox(2 * l2, "step", strata="clock").fit(both, np.append(y, slower))
    assert two.converged_ and two.log_likelihood_ == pytest.approx(2 * one.log_likelihood_)
    np.testing.assert_allclose(two.coef_[:-1], one.coef_, atol=1e-4)
    np.testing.assert_allclose(two.standard_error_[:-1] * 2**0.5, one.standard_error_, rtol=1e-3)
    found = two.predict_survival(both[:200], TIMES)
    np.testing.assert_allclose(found, one.predict_survival(X, TIMES), atol=1e-3)


@pytest.mark.parametrize("params", [{}, {"baseline": "step"}, {"l2": "cv"}])
def test_each_stratum_gets_its_own_curve_and_keeps_it_when_saved(params, tmp_path):
    X, y = cohort(1200, shape=own_shapes)
    model = IntervalCox(strata="site", splines="x", **params).fit(X, y)
    new = pd.DataFrame({"x": 0.0, "z": 0.0, "site": ["c", "a", "b"]})
    truth = np.exp(-0.6 * np.power(TIMES, own_shapes(new).to_numpy()[:, None]))
    np.testing.assert_allclose(model.predict_survival(new, TIMES), truth, atol=0.09)
    ib.save_model(model, tmp_path / "cox.model")
    loaded = ib.load_model(tmp_path / "cox.model")
    np.testing.assert_array_equal(loaded.predict_median(new), model.predict_median(new))
    pd.testing.assert_frame_equal(loaded.joint_tests(), model.joint_tests())


def test_awkward_strata():
    X, y = cohort(200)
    quiet = np.flatnonzero(np.isinf(y["right"]))[:8]
    X.loc[quiet, "site"] = "no events"
    model = IntervalCox(strata="site").fit(X.assign(urban=1.0 * (X["site"] == "a")), y)
    assert model.converged_ and np.isnan(model.summary()["se"]["urban"])
    assert (model.predict_survival(X.assign(urban=0.0).iloc[quiet], [1]) > 0.8).all()
    with pytest.warns(ConvergenceWarning, match="'ill'"):
        IntervalCox(strata="site").fit(X.assign(ill=1.0 * np.isfinite(y["right"])), y)
    with pytest.raises(InputError, match=r"8 row.* no 'site'"):
        IntervalCox(strata="site").fit(X.replace("no events", None), y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"splines": "site"}, "is a category"),
        ({"splines": "z"}, "needs 3 different values"),
        ({"strata": "sight"}, "Unknown predictor 'sight'"),
        ({"splines": "x", "n_knots": 2}, "n_knots"),
    ],
)
def test_impossible_terms_are_refused(curved, params, message):
    with pytest.raises(InputError, match=message):
        IntervalCox(**params).fit(*curved)
