import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.optimize import approx_fprime

import intervalbench as ib
from intervalbench.analysis.prediction import predict
from intervalbench.data.outcomes import has_follow_up
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import InputError, NotIdentifiedWarning
from intervalbench.models import IntervalCox, NoPredictors, Turnbull
from intervalbench.models.registry import make_model
from intervalbench.models.smooth_baseline import _SplineLikelihood
from npmle_support import INF, draw, outcomes, small_outcomes
from support import shared

SMOOTH = ["cox-i", "cox-ridge", "alasso", "rf-i", "rf-r"]
LAWS = {
    "Weibull": (lambda rng, n: rng.weibull(2, n)),
    "falling hazard": (lambda rng, n: rng.weibull(0.6, n)),
    "two peaks": (lambda rng, n: rng.lognormal(rng.choice([-0.7, 0.6], n), 0.2)),
    "cure": (lambda rng, n: np.where(rng.random(n) < 0.4, 1e9, rng.lognormal(-0.7, 0.5, n))),
}


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("origin", [0, 2000])
def test_the_yardstick_finds_the_true_curve(law, entry, origin):
    rng = np.random.default_rng(0)
    time, start = LAWS[law](rng, 8000), entry * rng.uniform(-0.5, 1, 8000).clip(0)
    seen = time > start
    y = observe_at_visits((time - start)[seen], np.full(seen.sum(), 12), 0.25, rng)
    start = origin + start[seen]
    y = ib.intervals(start + y["left"], start + y["right"], start if entry else None)
    times = np.linspace(0.2, 2.4, 12)
    survival = NoPredictors().fit(None, y).predict_survival(None, origin + times)[0]
    assert survival == pytest.approx((time[:, None] > times).mean(axis=0), abs=0.03)


@pytest.mark.parametrize(("origin", "width"), [(0, 0), (2000, 0), (0, 1 / 365)])
def test_exact_times_rounded_to_whole_years_give_no_spikes(origin, width):
    years = origin + np.ceil(18 * np.random.default_rng(0).weibull(3, 700))
    model = NoPredictors().fit(None, ib.intervals(years - width, years))
    times = np.arange(5, 28, 0.25)
    hazard = np.diff(model.predict_cumulative_hazard(None, origin + times)[0]) / 0.25
    assert hazard == pytest.approx(3 / 18 * ((times[1:] - 0.125) / 18) ** 2, rel=0.3)


def test_the_likelihood_and_its_derivatives_are_those_of_the_curve():
    rng = np.random.default_rng(0)
    y = outcomes(
        (0, 1, 0), (0.4, 0.45, 0), (1, 3.5, 0.5), (2, 2, 1.2), (2.5, INF, 0.1), (4, INF, 0)
    )
    edges, ratio = np.linspace(0, 4, 8), rng.lognormal(size=6)
    design = np.column_stack([np.ones(7), rng.normal(size=(7, 2))])
    likelihood, theta = _SplineLikelihood(y, ratio, edges, design), np.array([-0.5, 0.2, 0.1])
    hazard = likelihood.rate * np.exp(design @ theta)
    total = np.append(0, np.cumsum(hazard * np.diff(edges)))
    entry, left, right = (
        np.exp(-ratio * np.interp(y[end], edges, total, right=INF))
        for end in ("entry", "left", "right")
    )
    chance = np.where(y["left"] == y["right"], left * hazard[3], left - right) / entry
    assert likelihood.value(theta) == pytest.approx(np.log(chance).sum())
    gradient, information = likelihood.derivatives(theta)
    assert gradient == pytest.approx(approx_fprime(theta, likelihood.value), abs=1e-5)
    hessian = approx_fprime(theta, lambda at: likelihood.derivatives(at)[0])
    assert information == pytest.approx(-hessian, abs=1e-5)


@given(y=small_outcomes(entry=True))
def test_any_small_cohort_gives_a_falling_curve_in_any_unit(y):
    times = np.linspace(0, 12, 25)
    with warnings.catch_warnings(action="error"):
        survival = NoPredictors().fit(None, y).predict_survival(None, times)[0]
    assert survival[0] == 1 and (np.diff(survival) <= 0).all() and survival[-1] < 1
    days = ib.intervals(*(365 * y[end] for end in ("left", "right", "entry")))
    again = NoPredictors().fit(None, days).predict_survival(None, 365 * times)[0]
    assert again == pytest.approx(survival, abs=1e-4)


@pytest.mark.parametrize("name", SMOOTH)
def test_curves_are_gradual_and_go_on_at_their_last_hazard(name):
    cohort = draw("irregular visits", 200)
    model = make_model(name).fit(cohort.X, cohort.y)
    times = np.linspace(0, model.horizon_, 500)
    assert 0 < -np.diff(model.predict_survival(cohort.X[:5], times)).min() < 0.03
    later = model.predict_cumulative_hazard(cohort.X[:5], model.horizon_ * np.array([1, 2, 3]))
    first, second = np.diff(later).T
    assert (first > 0).all() and second == pytest.approx(first)


@pytest.mark.parametrize("name", SMOOTH[:3])
def test_the_baseline_changes_no_coefficient_or_likelihood(name):
    cohort = draw("irregular visits", 200)
    smooth, step = (
        make_model(name, baseline=b).fit(cohort.X, cohort.y) for b in ("smooth", "step")
    )
    assert np.array_equal(smooth.coef_, step.coef_)
    assert smooth.log_likelihood_ == step.log_likelihood_


@pytest.mark.parametrize("name", SMOOTH)
def test_an_unknown_baseline_is_named(name):
    cohort = draw("irregular visits", 60)
    with pytest.raises(InputError, match="Did you mean 'step'"):
        make_model(name, baseline="steps").fit(cohort.X, cohort.y)


def test_a_curve_on_paquid_has_no_jump():
    table = pd.read_csv(shared("data/paquid.csv"))
    X, y = table.drop(columns=["id", "left", "right"]), ib.intervals(table["left"], table["right"])
    model = IntervalCox().fit(X, y)
    survival = model.predict_survival(X[has_follow_up(y)], np.arange(0, 22, 0.1))
    assert np.quantile(-np.diff(survival).min(axis=1), 0.95) < 0.03


def early_entrants():
    """A cohort that enters from 65, and the same with three people from 60, two with events."""
    rng = np.random.default_rng(0)
    X, entry = rng.normal(size=(400, 1)), rng.uniform(65, 66, 400)
    y = observe_at_visits(rng.exponential(5 * np.exp(-X[:, 0] / 2)), np.full(400, 6), 1.2, rng)
    without = ib.intervals(entry + y["left"], entry + y["right"], entry)
    early = without.copy()
    early[:3] = outcomes((60, 66, 60), (60, 64, 60), (67, INF, 60))
    return X, without, early


@pytest.mark.parametrize("name", ["cox-i", "alasso", "rf-i", "no-predictors"])
def test_a_few_early_entrants_do_not_lower_everybody_s_curve(name):
    X, without, early = early_entrants()
    expected = make_model(name).fit(X, without).predict_survival([[0.0]], [68])
    with pytest.warns(NotIdentifiedWarning, match=r"Only 10 row\(s\) enter before time 65"):
        model = make_model(name).fit(X, early)
    assert model.predict_survival([[0.0]], [68]) == pytest.approx(expected, abs=0.04)
    assert "before follow-up in training began" in predict(model, [[0.0]], [62])["flag"].item()


@pytest.mark.parametrize("model", [IntervalCox(baseline="step"), Turnbull()])
def test_a_step_curve_that_a_few_early_entrants_decide_says_so(model):
    X, _, early = early_entrants()
    with pytest.warns(NotIdentifiedWarning, match="The step curve falls by"):
        model.fit(X, early)
