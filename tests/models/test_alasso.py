import numpy as np
import pytest

import intervalbench as ib
from intervalbench.errors import InputError
from intervalbench.models import AdaptiveLassoCox, IntervalCox, Turnbull
from intervalbench.models.npmle.likelihood import Likelihood
from intervalbench.models.npmle.support import find_support
from npmle_support import COEF, as_r_saw_it, draw

COHORT = draw("irregular visits", 600)


@pytest.mark.parametrize("name", ["areds", "ex_ic"])
def test_a_given_theta_matches_r(name):
    X, y, results = as_r_saw_it(name)
    expected = results["alacoxIC_fixed_theta_tight"]
    model = AdaptiveLassoCox(expected["theta"]).fit(X, y)
    assert model.coef_ == pytest.approx(list(expected["coef"].values()), abs=1e-4)
    assert model.bic_ == pytest.approx(expected["bic"], abs=1e-2)


@pytest.mark.parametrize("name", ["areds", "ex_ic", "ex_iclt", "paq1000", "pbc_ascites"])
def test_bic_keeps_the_predictors_that_r_keeps(name):
    X, y, results = as_r_saw_it(name)
    expected = [coef != 0 for coef in results["alacoxIC"]["coef"].values()]
    assert list(AdaptiveLassoCox().fit(X, y).coef_ != 0) == expected


def test_with_entry_times_the_optimality_conditions_hold():
    X, y, results = as_r_saw_it("ex_iclt")
    theta = results["alacoxIC_fixed_theta_tight"]["theta"]
    model, support = AdaptiveLassoCox(theta, "step").fit(X, y), find_support(y)
    levels = np.log(1 + model.predict_cumulative_hazard([X.mean()], np.append(0, support.end))[0])
    centred = (X - X.mean()).to_numpy()
    likelihood = Likelihood(support, levels, centred @ model.coef_)
    assert likelihood.total == pytest.approx(model.log_likelihood_)
    slope = likelihood.derivatives().by_row()[0] @ centred
    pull = slope * np.abs(IntervalCox().fit(X, y).coef_) / (theta / 2)
    kept = model.coef_ != 0
    assert pull[kept] == pytest.approx(np.sign(model.coef_[kept]), abs=1e-4)
    assert (np.abs(pull[~kept]) < 1).all() and not kept.all()


def test_the_path_runs_from_nothing_to_the_unpenalised_fit():
    model = AdaptiveLassoCox().fit(COHORT.X, COHORT.y)
    path = model.path()
    assert path.shape == (101, 5) and path.index[0] / path.index[-1] == pytest.approx(1e4)
    assert not path.iloc[0].any() and path.iloc[1].any()
    assert list(path.iloc[-1]) == pytest.approx(
        IntervalCox().fit(COHORT.X, COHORT.y).coef_, abs=0.01
    )
    assert model.bic_ == model.bic_path_.min() and list(path.loc[model.theta_]) == list(model.coef_)
    assert list(model.coef_ != 0) == list(COEF != 0)


def test_where_no_maximum_exists_ridge_gives_the_weights():
    train, test = (draw("irregular visits", 200, seed) for seed in (0, 1))
    rng = np.random.default_rng(0)
    X, new = (
        np.c_[c.X, c.X["a"], np.ones(200), rng.normal(size=(200, 220))] for c in (train, test)
    )
    model = AdaptiveLassoCox().fit(X, train.y)
    assert model.converged_ and model.pilot_ == "ridge"
    assert model.coef_[0] > 0 > model.coef_[1] and not model.coef_[5:7].any()
    assert np.count_nonzero(model.coef_) < 10
    assert model.score(new, test.y) > Turnbull().fit(X, train.y).score(new, test.y)


def test_it_answers_on_s1_with_300_predictors():
    cohort = ib.simulate("s1", 1000, 300)
    model = AdaptiveLassoCox().fit(cohort.X, cohort.y)
    assert model.converged_ and model.pilot_ == "ridge"
    assert np.isfinite(model.bic_path_).all() and np.count_nonzero(model.coef_path_[-1]) > 50


def test_a_bad_theta_is_refused():
    with pytest.raises(InputError, match="theta must be"):
        AdaptiveLassoCox(-1).fit(COHORT.X, COHORT.y)
