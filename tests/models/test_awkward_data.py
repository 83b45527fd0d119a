"""The right values on awkward data. check_model holds every model to looser rules."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import weibull_min

import intervalbench as ib
from intervalbench.data.outcomes import bracket, has_event
from intervalbench.data.simulations import observe_at_visits
from intervalbench.models import Turnbull, WeibullAFT
from intervalbench.models.registry import make_model
from intervalbench.models.time_origin import find_shift, shifted_times
from support import shared

RNG = np.random.default_rng(1)
X = RNG.normal(size=(300, 2))
SCALE = 5 * np.exp(-X @ [0.5, -0.3])
TIME = RNG.weibull(1.5, 300) * SCALE
Y = observe_at_visits(TIME, np.full(300, 6), 1.5, RNG)
TIMES = np.array([1.5, 3, 5, 8])
FLEXIBLE = ["icoden", "icoden-plus", "bpnet", "xgboost"]


def model_named(name):
    if name == "xgboost":
        pytest.importorskip("xgboost")
    return make_model(name)


def error(model, origin=0.0):
    truth = weibull_min.sf(TIMES, 1.5, scale=SCALE[:, None])
    return np.sqrt(np.mean((model.predict_survival(X, origin + TIMES) - truth) ** 2))


def fault_table(name):
    table = pd.read_csv(shared(f"faults/{name}.csv"))
    return table.drop(columns=["left", "right"]), ib.intervals(table["left"], table["right"])


@pytest.mark.parametrize("name", FLEXIBLE)
def test_calendar_years_are_fitted_as_well_as_years_since_baseline(name):
    usual = error(model_named(name).fit(X, Y))
    # A left-censored row's left end may move with the rest, or stay at 0.
    for moved in (True, Y["left"] > 0):
        y = ib.intervals(Y["left"] + 2000 * moved, Y["right"] + 2000)
        model = model_named(name).fit(X, y)
        assert error(model, 2000) < usual + 0.015
        assert model.predict_survival(X[:5], [0, 1990]) == pytest.approx(1, abs=0.02)
        medians = model.predict_median(X[:5])[:, None]
        assert model.predict_survival(X[:5], medians) == pytest.approx(0.5, abs=1e-3)


def test_single_visits_in_calendar_years_are_fitted_as_well():
    visit = np.random.default_rng(0).uniform(0.5, 9, (300, 1))
    plain, dated = (ib.intervals(*bracket(TIME + start, visit + start)) for start in (0, 2000))
    usual = error(make_model("icoden-plus").fit(X, plain))
    assert error(make_model("icoden-plus").fit(X, dated), 2000) < usual + 0.015


@pytest.mark.parametrize("name", ["example", "s1", "s2", "s3", "s4"])
def test_times_that_start_near_zero_keep_their_origin(name):
    assert find_shift(ib.simulate(name, n=300).y) is None


@pytest.mark.parametrize("window", [0, 0.1])
def test_one_round_of_visits_is_not_taken_for_a_late_start(window):
    visit = 4 + np.random.default_rng(0).uniform(-window, window, (300, 1))
    assert find_shift(ib.intervals(*bracket(TIME, visit))) is None


def test_a_stray_early_row_does_not_set_the_start():
    y = ib.intervals(np.append(10, Y["left"] + 65), np.append(30, Y["right"] + 65))
    assert find_shift(y)["start"] == 65


@given(start=st.floats(1, 1e9), share=st.floats(1e-9, 1))
def test_the_shifted_scale_keeps_order_and_runs_at_the_true_pace(start, share):
    times = start * np.array([0, 0.01, 0.5, 0.99, 1, 2, 3, np.inf])
    shifted = shifted_times(times, {"start": start, "lead": share * start})
    assert shifted[0] == 0 and shifted[-1] == np.inf and (np.diff(shifted) > 0).all()
    assert shifted[4:7] == pytest.approx(start * (share + np.arange(3)))


def test_weibull_reaches_its_own_maximum_on_calendar_years():
    y = ib.intervals(Y["left"] + 2000, Y["right"] + 2000, np.full(300, 2000))

    def loss(theta):
        law = weibull_min(1000 * np.exp(theta[0]), scale=2000 + theta[1] + X @ theta[2:])
        return (law.logsf(2000) - np.log(law.sf(y["left"]) - law.sf(y["right"]))).sum()

    model = WeibullAFT().fit(X, y)
    assert model.converged_
    assert model.log_likelihood_ == pytest.approx(-minimize(loss, [-1, 5, 0, 0]).fun, abs=0.05)


@pytest.mark.parametrize("name", [*FLEXIBLE, "rf-i", "weibull"])
def test_a_column_that_is_constant_but_for_rounding_is_constant(name):
    leaky = np.column_stack([X, np.where(TIME > 4, 0.3, 0.1 + 0.2)])
    plain = np.column_stack([X, np.full(300, 0.3)])
    first, second = (model_named(name).fit(A, Y).predict_survival(A, TIMES) for A in (leaky, plain))
    assert first == pytest.approx(second, abs=1e-6)


@pytest.mark.parametrize("change", [lambda X: X + 1e9, lambda X: X * 1e60, lambda X: X * 1e-60])
def test_boosting_ignores_a_predictors_origin_and_unit(change):
    first, second = (
        model_named("xgboost").fit(A, Y).predict_survival(A, TIMES) for A in (X, change(X))
    )
    assert first == pytest.approx(second, abs=1e-3)


@pytest.mark.parametrize(("visit", "window"), [(1.5, 0), (4, 0), (12, 0), (12, 0.1)])
def test_boosting_learns_from_one_round_of_visits(visit, window):
    visits = visit + np.random.default_rng(0).uniform(-window, window, (300, 1))
    model = model_named("xgboost").fit(X, ib.intervals(*bracket(TIME, visits)))
    truth = weibull_min.sf(visit, 1.5, scale=SCALE)
    found = model.predict_survival(X, [visit])[:, 0]
    assert np.mean((found - truth) ** 2) < 0.5 * truth.var()


@pytest.mark.parametrize("name", ["cox-ridge", "alasso"])
def test_noise_far_wider_than_the_cohort_gives_the_curve_of_no_predictors(name):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(100, 3000))
    curves = make_model(name).fit(noise[:50], Y[:50]).predict_survival(noise[50:], TIMES)
    expected = make_model("no-predictors").fit(noise[:50], Y[:50]).predict_survival(X[:50], TIMES)
    assert curves == pytest.approx(expected, abs=0.03)


def test_alasso_finds_real_effects_among_more_columns_than_rows():
    wide = np.column_stack([X, np.random.default_rng(0).normal(size=(300, 400))])
    coef = make_model("alasso").fit(wide, Y).coef_
    assert np.argsort(-np.abs(coef))[:2].tolist() == [0, 1]


def test_weibull_gives_a_twins_effect_to_the_first():
    with pytest.warns(UserWarning, match="'arm=treated', are combinations"):
        summary = WeibullAFT().fit(*fault_table("weibull-collinear/in")).summary()
    assert summary["hazard_ratio"].tolist() == pytest.approx([2.95, 1], abs=0.005)


def test_turnbull_reads_a_sum_of_tenths_as_the_visit_that_it_is():
    rows = [(0, 0.1)] * 3 + [(0.1, 0.2), (0.2, 0.1 + 0.2), (0.2, 0.1 + 0.2), (0.3, 0.4), (0.3, 0.4)]
    y = np.array(rows, dtype=[("left", float), ("right", float)])
    curve = Turnbull().fit(None, y).predict_survival(None, [0.25, 0.35])
    assert curve[0] == pytest.approx([0.375, 0.125])


@pytest.mark.parametrize("name", ["weibull", "icoden-plus", "xgboost", "cox-i"])
@pytest.mark.parametrize("width", [2e-16, 1e-10, 1e-7])
def test_very_narrow_intervals_give_the_fit_and_score_of_exact_times(name, width):
    exact = ib.intervals(*(np.where(has_event(Y), TIME, Y[end]) for end in ("left", "right")))
    narrow = exact.copy()
    narrow["left"][has_event(Y)] *= 1 - width
    first, second = (model_named(name).fit(X, y) for y in (narrow, exact))
    assert first.predict_survival(X, TIMES) == pytest.approx(second.predict_survival(X, TIMES))
    assert first.score(X, narrow) == pytest.approx(second.score(X, exact))


@pytest.mark.parametrize("name", ["exact", "tiny", "ulp"])
def test_weibulls_shape_is_the_same_however_exact_times_are_written(name):
    model = WeibullAFT().fit(*fault_table(f"narrow-intervals/{name}"))
    assert model.converged_
    assert model.shape_ == pytest.approx(1.620, abs=5e-4)


def test_every_member_of_a_pack_keeps_the_shifted_origin():
    y = ib.intervals(Y["left"] + 2000, Y["right"] + 2000)
    alone, *members = (make_model("icoden", max_epochs=3, device="cpu") for _ in range(3))
    pack = type(alone).pack([(member, X, y, None) for member in members])
    while pack.live:
        pack.step()
    expected = alone.fit(X, y).predict_survival(X, 2000 + TIMES)
    for member in members:
        assert member.predict_survival(X, 2000 + TIMES) == pytest.approx(expected)
