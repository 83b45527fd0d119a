import copy
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

import intervalbench as ib
from death_cases import ConstantHazards, every_kind_of_row, paq1000
from intervalbench.data.death_simulations import LOG_HAZARD_RATIOS
from intervalbench.data.outcomes import bracket, has_event, without_death
from intervalbench.errors import InputError, NotIdentifiedWarning, UnsupportedDataError
from intervalbench.metrics.illness_death import log_likelihoods, row_paths
from intervalbench.models import IllnessDeath, IntervalCox, NoPredictors, WeibullAFT
from intervalbench.models.illness_death import newton
from intervalbench.models.illness_death.baseline import TransitionBaselines, spline_scale
from intervalbench.models.illness_death.likelihood import TransitionLikelihood
from intervalbench.models.training import fit_to
from intervalbench.testing import check_model
from support import reference

COHORT = ib.simulate("death-linear", n=500, p=6)
X, Y = COHORT.X, COHORT.y
BASELINES = ["spline", "weibull"]


@cache
def fitted(baseline="spline"):
    return IllnessDeath(baseline).fit(X, Y)


def with_ends(end, died):
    return ib.intervals(Y["left"], Y["right"], Y["entry"], end, died)


def test_weibull_agrees_with_smoothhazard_on_paq1000():
    X, y = paq1000()
    r = reference("paq1000_illness_death")["weibull"]
    model = IllnessDeath("weibull").fit(X, y)
    assert model.log_likelihood_ == pytest.approx(r["log_likelihood"], abs=1e-4)
    assert model.summary()["coef"].tolist() == pytest.approx(r["coef"], abs=1e-4)
    assert model.summary()["se"].tolist() == pytest.approx(r["se"], abs=1e-3)
    assert model.shape_ == pytest.approx(r["shape"], rel=1e-4)
    assert 1 / model.scale_ == pytest.approx(r["scale"], rel=1e-4)
    man, states = r["certif_1_gender_1_from_70_to_90"], model.predict_states([[1, 1]], [90], 70)
    expected = [man["risk"], man["healthy"], man["alive_and_ill"]]
    assert np.ravel([states.risk, states.healthy, states.ill]) == pytest.approx(expected, abs=1e-4)
    null = IllnessDeath("weibull").fit(X[[]], y)
    assert null.log_likelihood_ == pytest.approx(r["log_likelihood_no_predictors"], abs=1e-4)
    assert model.score(X, y) == pytest.approx(model.log_likelihood_ / len(y), abs=1e-4)


def test_splines_are_close_to_smoothhazards_on_paq1000():
    r = reference("paq1000_illness_death")["splines_with_its_defaults"]
    found = IllnessDeath().fit(*paq1000()).summary()
    assert found["coef"].tolist() == pytest.approx(r["coef"], abs=0.04)
    assert found["se"].tolist() == pytest.approx(r["se"], abs=0.005)


@pytest.mark.parametrize("weibull", [False, True])
@pytest.mark.parametrize("links", [np.eye(3), np.array([[1.0, 0], [0, 1], [0, 1]])])
def test_the_weighted_derivatives_match_differences(weibull, links):
    y, rng = every_kind_of_row(), np.random.default_rng(0)
    baselines = TransitionBaselines(spline_scale(y, weibull))
    likelihood, sets = TransitionLikelihood(y, baselines, links), links.shape[1]
    theta = rng.normal(0, 0.2, (sets, baselines.size)) + np.eye(baselines.size)[1]
    eta, weights = rng.normal(size=(sets, len(y))), rng.uniform(0, 3, len(y))
    found = likelihood.derivatives(theta, eta, weights)
    for j, step in enumerate(1e-6 * np.eye(theta.size).reshape(-1, *theta.shape)):
        up, down = (likelihood.row_values(theta + s, eta) for s in (step, -step))
        assert found.scores[j] == pytest.approx(weights * (up - down) / 2e-6, abs=1e-5)
        up, down = (likelihood.derivatives(theta + s, eta, weights).scores for s in (step, -step))
        bend = (down - up) / 2e-6
        assert found.information[j] == pytest.approx(bend.sum(axis=1), abs=1e-4)
        assert found.cross[:, j] == pytest.approx(bend[:: baselines.size], abs=1e-4)


@pytest.mark.parametrize("baseline", BASELINES)
def test_it_finds_the_true_effects_and_risks(baseline):
    model = fitted(baseline)
    assert np.abs((model.coef_ - LOG_HAZARD_RATIOS) / model.standard_error_).max() < 3.5
    true = COHORT.true_risk([90], 70).mean()
    assert model.predict_risk(X, [90], 70).mean() == pytest.approx(true, abs=0.05)


def test_splines_follow_a_hazard_that_weibull_cannot():
    # Bending time makes every hazard rise and fall in waves, and leaves the risks as they were.
    train, test = (ib.simulate("death-linear", 2000, 6, seed) for seed in (0, 1))

    def bend(y):
        times = [y[name].clip(max=1e9) for name in ("left", "right", "entry", "end")]
        left, right, entry, end = (t + 2.4 * np.sin(t / 3) for t in times)
        return ib.intervals(left, np.where(has_event(y), right, np.inf), entry, end, y["died"])

    spline, weibull = (
        IllnessDeath(each).fit(train.X, bend(train.y)).score(test.X, bend(test.y))
        for each in BASELINES
    )
    assert spline > weibull + 0.05


def test_the_covariance_is_that_of_the_parameters_that_predict():
    model = fitted("weibull")
    step = 0.1 * np.linalg.cholesky(model.covariance_) @ np.random.default_rng(0).normal(size=24)
    scores = []
    for sign in (-1, 0, 1):
        moved = copy.copy(model)
        moved.parameters_ = model.parameters_ + sign * step.reshape(3, -1)
        scores.append(moved.score(X, Y) * len(Y))
    expected = step @ np.linalg.solve(model.covariance_, step)
    assert -np.diff(scores, 2)[0] == pytest.approx(expected, rel=0.01)


def test_repeating_a_person_does_not_shrink_the_errors():
    rows = np.tile(np.arange(len(Y)), 3)
    model = IllnessDeath("weibull").fit(X.iloc[rows], Y[rows], groups=rows)
    assert model.coef_ == pytest.approx(fitted("weibull").coef_, abs=1e-5)
    assert np.mean(model.standard_error_ / fitted("weibull").standard_error_) > 0.93


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sampled_from(BASELINES), st.floats(1e-3, 1e3), st.floats(-1e6, 1e6))
def test_units_change_nothing(baseline, unit, offset):
    y = ib.intervals(*(unit * Y[name] for name in ("left", "right", "entry", "end")), Y["died"])
    model = IllnessDeath(baseline).fit(X * unit + offset, y)
    risk = model.predict_risk(X[:5] * unit + offset, [85 * unit], 70 * unit)
    assert risk == pytest.approx(fitted(baseline).predict_risk(X[:5], [85], 70), abs=1e-4)


def test_the_predictions_agree_with_each_other():
    model, times = fitted(), [60, 75, 90, 110, 500]
    hazards, states = model.predict_transition_hazards(X, times), model.predict_states(X, times)
    assert model.predict_survival(X, times) == pytest.approx(np.exp(-hazards[0] - hazards[1]))
    assert states.healthy == pytest.approx(model.predict_survival(X, times))
    assert (np.diff(states.risk) >= 0).all()
    assert (states.risk <= 1 - np.exp(-hazards[0]) + 1e-12).all()
    assert model.predict_survival(X, model.predict_median(X)[:, None]) == pytest.approx(0.5, 1e-5)
    start = np.array([70.0, 80, 95])
    alone = [model.predict_risk(X[j : j + 1], [90], start[j])[0] for j in range(3)]
    assert model.predict_risk(X[:3], times, start)[:, 2] == pytest.approx(np.ravel(alone), abs=1e-5)
    tail = model.predict_transition_hazards(X[:1], model.horizon_ + np.arange(3) * 10)
    assert np.diff(tail, 2) == pytest.approx(0, abs=1e-9)


def test_a_two_state_model_gives_the_risk_if_nobody_died():
    model = IntervalCox().fit(X, without_death(Y))
    survival = model.predict_survival(X, [70, 90])
    risk = model.predict_risk(X, [66, 90], start=70)
    assert risk[:, 0] == pytest.approx(0)
    assert risk[:, 1] == pytest.approx(1 - survival[:, 1] / survival[:, 0])
    with pytest.raises(UnsupportedDataError, match="fitted without deaths"):
        model.predict_states(X, [90])
    with pytest.raises(InputError, match="start must"):
        model.predict_risk(X, [90], start=[70, 80])


def test_other_models_decline_deaths():
    class Outside:
        def fit(self, X, y):
            return self

    with pytest.raises(UnsupportedDataError, match="IntervalCox can't allow for death"):
        IntervalCox().fit(X, Y)
    with pytest.raises(UnsupportedDataError, match="Outside can't allow for death"):
        fit_to(Outside(), COHORT)


@pytest.mark.parametrize("model", [NoPredictors(), IllnessDeath(penalty="lasso", strength=5.0)])
def test_a_saved_model_gives_the_same_states(model, tmp_path):
    ib.save_model(model.fit(X, Y), tmp_path / "model")
    again = ib.load_model(tmp_path / "model").predict_states(X[:3], [80, 90], 70)
    assert np.array_equal(again, model.predict_states(X[:3], [80, 90], 70))


def test_without_deaths_it_is_the_model_of_onset_alone():
    expected = WeibullAFT().fit(X, without_death(Y))
    for y in (without_death(Y), with_ends(Y["end"], np.zeros(len(Y)))):
        model = IllnessDeath("weibull").fit(X, y)
        assert model.log_likelihood_ == pytest.approx(expected.log_likelihood_, abs=1e-6)
        assert model.predict_risk(X, [90], 70) == pytest.approx(expected.predict_risk(X, [90], 70))
        assert set(model.summary().index.get_level_values("transition")) == {"onset"}


def test_if_follow_up_ends_at_diagnosis_the_ill_die_as_the_healthy_do():
    ill = has_event(Y)
    y = with_ends(np.where(ill, Y["right"], Y["end"]), Y["died"] & ~ill)
    with pytest.warns(NotIdentifiedWarning, match="same rate as the healthy"):
        model = IllnessDeath("weibull").fit(X, y)
    assert np.array_equal(model.parameters_[1], model.parameters_[2])
    # Death then says nothing about onset, so censoring at the last visit estimates its hazard.
    two_state = IllnessDeath("weibull").fit(X, without_death(Y))
    assert model.coef_[0] == pytest.approx(two_state.coef_[0], abs=1e-4)


@pytest.mark.parametrize("transition", [1, 2])
def test_a_transition_that_never_happens_has_no_hazard(transition):
    model = IllnessDeath().fit(
        X, with_ends(Y["end"], Y["died"] & (has_event(Y) == (transition == 1)))
    )
    hazards = model.predict_transition_hazards(X[:1], [90]).ravel()
    assert (hazards == 0).tolist() == [j == transition for j in range(3)]
    assert model.converged_


def test_it_adds_nodes_when_the_ill_die_much_faster_than_visits_come():
    rng, truth = np.random.default_rng(0), ConstantHazards(0.3, 0.1, 40.0)
    onset, death, after = rng.exponential(1 / truth.rates[:, None], (3, 1500))
    onset, death = np.where(onset < death, [onset, onset + after], [onset + np.inf, death])
    # Frequent visits stop at time 1, and deaths are reported for ever.
    visits = np.tile(np.linspace(0.01, 1, 100), (1500, 1))
    y = ib.intervals(*bracket(onset, visits, visits < death[:, None]), None, death, death > 0)
    model = IllnessDeath("weibull").fit(np.empty((1500, 0)), y)
    times, log_weights, died = row_paths(y, 400)
    times, shape = times.clip(1e-30), model.shape_[:, None, None]
    hazards = (times / model.scale_[:, None, None]) ** shape
    exact, _ = log_likelihoods(np, np.log(shape * hazards / times), hazards, log_weights, died)
    assert model.log_likelihood_ == pytest.approx(exact.sum(), abs=0.05)
    assert model.converged_


@pytest.mark.parametrize("survivors_only", [True, False])
def test_a_separating_predictor_is_named_and_a_ridge_takes_over(survivors_only):
    # The marked are never diagnosed. If some die, the fit tends to an onset that kills at once.
    cohort = ib.simulate("death-linear", n=500, p=6, seed=1)
    X, Y = cohort.X, cohort.y
    never = ~has_event(Y) & ~(Y["died"] & survivors_only)
    marked = X.assign(marker=never & (np.arange(len(Y)) % 4 == 0))
    with pytest.warns(ConvergenceWarning, match="'marker' in"):
        model = IllnessDeath().fit(marked, Y)
    assert not model.converged_
    assert model.covariance_ is None
    assert (model.strength_ > 0).all()


def test_penalised_fits_meet_their_optimality_conditions():
    strength = [8.0, 30.0, None]
    model = IllnessDeath("weibull", ["lasso", "ridge", None], strength).fit(X, Y)
    assert model.strength_.tolist() == [8, 30, 0]
    spread, slopes = X.std(ddof=0).to_numpy(), np.zeros((3, 6))
    for place in np.ndindex(3, 6):
        for sign in (-1, 1):
            moved = copy.deepcopy(model)
            moved.coef_[place] += sign * 1e-4 / spread[place[1]]
            slopes[place] += sign * moved.score(X, Y) * len(Y) / 2e-4
    kept = model.coef_[0] != 0
    assert 0 < kept.sum() < 6
    assert slopes[0, kept] == pytest.approx(8 * np.sign(model.coef_[0, kept]), abs=0.02)
    assert (np.abs(slopes[0, ~kept]) < 8).all()
    assert slopes[1] == pytest.approx(30 * model.coef_[1] * spread, abs=0.02)
    assert slopes[2] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_conjugate_gradients_reach_the_same_fit(penalty, monkeypatch):
    dense = IllnessDeath("weibull", penalty, 5.0).fit(X, Y)
    monkeypatch.setattr(newton, "MOST_DENSE", 0)
    monkeypatch.setattr(newton, "MOST_DENSE_FOR_RIDGE", 0)
    implicit = IllnessDeath("weibull", penalty, 5.0).fit(X, Y)
    assert implicit.coef_ == pytest.approx(dense.coef_, abs=1e-4)


def test_tuning_finds_the_signal_among_more_predictors_than_rows():
    train, test = (ib.simulate("death-linear", 400, 450, seed) for seed in (0, 1))
    yardstick = NoPredictors().fit(None, train.y).score(test.X, test.y)
    lasso = IllnessDeath(penalty="lasso").fit(train.X, train.y)
    assert lasso.converged_
    assert lasso.score(test.X, test.y) > yardstick + 0.02
    assert np.count_nonzero(lasso.coef_) < 100
    with pytest.warns(ConvergenceWarning, match="450 predictors for"):
        plain = IllnessDeath().fit(train.X, train.y)
    assert plain.score(test.X, test.y) > yardstick - 0.01


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"baseline": "splines"}, "Did you mean 'spline'"),
        ({"penalty": "l1"}, "Unknown penalty"),
        ({"penalty": ["lasso"] * 2}, "one for each"),
        ({"strength": 1.0}, "needs a penalty"),
        ({"penalty": "ridge", "strength": -1}, "strength must"),
    ],
)
def test_bad_settings_are_refused(params, message):
    with pytest.raises(InputError, match=message):
        IllnessDeath(**params).fit(X, Y)


def test_the_weibull_model_keeps_the_contract():
    check_model(IllnessDeath("weibull"))
