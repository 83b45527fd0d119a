import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import weibull_min

import intervalbench as ib
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import InputError
from intervalbench.models import BoostedAFT, WeibullAFT
from support import reference, shared


@pytest.mark.parametrize(
    "name", ["areds", "paquid", "cav", "pbc_ascites", "diabetes", "cosmesis", "ex_ic"]
)
def test_weibull_gives_icenregs_answer(name):
    found = reference(name)
    table = pd.read_csv(shared(f"data/{name}.csv")).drop(index=found["dropped_rows"])
    X = pd.DataFrame({k: table.eval(code) * 1.0 for k, code in found["covariate_coding"].items()})
    model = WeibullAFT().fit(X, ib.intervals(table["left"], table["right"]))
    expected = found["ic_par_weibull"]
    assert model.converged_
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], abs=1e-4)
    assert np.log(model.shape_) == pytest.approx(expected["coef"]["log_shape"], abs=1e-3)
    coef = [expected["coef"][column] for column in X]
    np.testing.assert_allclose(-model.shape_ * model.coef_, coef, atol=1e-3)
    asked = expected["predictions"]
    ours = model.predict_survival(X.loc[asked["rows"]], asked["times"])
    np.testing.assert_allclose(ours, asked["survival"], atol=1e-4)


def test_weibull_with_entry_and_exact_times_matches_direct_optimisation():
    rng = np.random.default_rng(0)
    x, entry = rng.normal(size=600), rng.uniform(0, 1, 600)
    time = rng.weibull(1.5, 600) * np.exp(0.5 * x)
    x, entry, time = (each[time > entry] for each in (x, entry, time))
    exact, left = np.arange(len(x)) % 3 == 0, entry + (time - entry) // 0.5 * 0.5
    y = ib.intervals(
        np.where(exact, time, left),
        np.where(exact, time, np.where(left > 2, np.inf, left + 0.5)),
        entry,
    )

    def loss(theta):
        law = weibull_min(np.exp(theta[0]), scale=np.exp(theta[1] + theta[2] * x))
        each = np.where(exact, law.pdf(y["left"]), law.sf(y["left"]) - law.sf(y["right"]))
        return -np.log(each / law.sf(entry)).sum()

    best = minimize(loss, np.zeros(3), method="Nelder-Mead", tol=1e-7)
    model = WeibullAFT().fit(x[:, None], y)
    assert model.log_likelihood_ == pytest.approx(-best.fun, abs=1e-6)
    ours = [np.log(model.shape_), model.intercept_, *model.coef_]
    np.testing.assert_allclose(ours, best.x, atol=1e-4)


@given(unit=st.floats(1e-6, 1e6), stretch=st.floats(1e-6, 1e6))
def test_weibull_ignores_units_and_redundant_columns(unit, stretch):
    cohort = ib.simulate("example", n=100)
    x, y = cohort.X.to_numpy(), cohort.y
    expected = WeibullAFT().fit(x, y).predict_survival(x, [0.5])
    X = np.hstack([x * stretch + 7, x, np.ones_like(x)])
    with pytest.warns(UserWarning, match="combinations of earlier ones"):
        model = WeibullAFT().fit(X, ib.intervals(y["left"] * unit, y["right"] * unit))
    assert model.converged_
    np.testing.assert_allclose(model.predict_survival(X, [0.5 * unit]), expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:The Weibull likelihood has no maximum")
def test_weibull_is_flagged_without_a_maximum_and_a_penalty_restores_one():
    cohort = ib.simulate("s1", n=60, p=80, calibrated=True)
    assert not WeibullAFT().fit(cohort.X, cohort.y).converged_
    assert WeibullAFT(l2=10).fit(cohort.X, cohort.y).converged_
    no_events_when_exposed = ib.intervals([0, 1, 2, 3, 3, 3], [1, 2, 3, np.inf, np.inf, np.inf])
    assert not WeibullAFT().fit([[0], [0], [0], [0], [1], [1]], no_events_when_exposed).converged_


@pytest.mark.parametrize(
    ("distribution", "draw"),
    [
        ("normal", lambda rng: rng.normal(size=1500)),
        ("logistic", lambda rng: rng.logistic(size=1500)),
        ("extreme", lambda rng: -rng.gumbel(size=1500)),
    ],
)
def test_boosting_finds_the_scale_and_a_step(distribution, draw):
    pytest.importorskip("xgboost")
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(1500, 2)) * 0.1
    time = 400 * np.exp((X[:, 0] > 0.15) + 0.3 * draw(rng))
    y = observe_at_visits(time, np.full(1500, 12), 150, rng)
    y["left"][:300] = y["right"][:300] = time[:300]
    model = BoostedAFT(distribution).fit(X, y)
    assert model.scale_ == pytest.approx(0.3, rel=0.08)
    low, high = model.predict_median([[0.1, 0.1], [0.2, 0.1]])
    assert low == pytest.approx(400, rel=0.15)
    assert high / low == pytest.approx(np.e, rel=0.2)


def test_copied_trees_give_xgboosts_own_margins():
    xgboost = pytest.importorskip("xgboost")
    cohort = ib.simulate("s2", n=300)
    X, model = cohort.X.to_numpy(), BoostedAFT(n_estimators=10, max_depth=4)
    model.fit(X, cohort.y)
    boosters, _, _ = next(model._boost(X, cohort.y, None))
    rows = xgboost.DMatrix(model._as_float32(X))
    margins = [booster.predict(rows, output_margin=True) for booster in boosters]
    expected = model.intercept_ + np.mean(margins, axis=0)
    np.testing.assert_allclose(np.log(model.predict_median(X)), expected, atol=1e-5)


def test_without_xgboost_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    cohort = ib.simulate("example", n=50)
    with pytest.raises(InputError, match=r"pip install 'intervalbench\[xgboost\]'"):
        BoostedAFT().fit(cohort.X, cohort.y)


def test_weibull_at_p_above_n_is_the_fit_on_all_columns():
    cohort = ib.simulate("s1", 40, 90, calibrated=True)
    model = WeibullAFT(l2=5.0).fit(cohort.X, cohort.y)
    # Three copies of each row, under three times the penalty, have the same optimum with p < n.
    tall = cohort.take(np.arange(120) % 40)
    assert model.coef_ == pytest.approx(WeibullAFT(l2=15.0).fit(tall.X, tall.y).coef_, abs=1e-6)
