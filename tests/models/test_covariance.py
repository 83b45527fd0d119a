import numpy as np
import pytest
from scipy.differentiate import hessian

import intervalbench as ib
from intervalbench.models import IntervalCox, WeibullAFT


@pytest.fixture(scope="module")
def mixed():
    """Exact, interval-censored and right-censored rows, half of them with entry times."""
    rng = np.random.default_rng(0)
    X = rng.normal([5, 0], [2, 1], (300, 2))
    time = 1 + rng.weibull(1.5, 300) * np.exp(X @ [0.2, -0.4])
    left = np.where(np.arange(300) < 50, time, np.floor(time).clip(max=6))
    right = np.where(left == time, time, np.where(left < 6, left + 1, np.inf))
    return X, ib.intervals(left, right, rng.choice([0, 0.5], 300))


def test_weibull_covariance_inverts_the_numerical_hessian(mixed):
    X, y = mixed
    model = WeibullAFT().fit(X, y)

    def log_likelihood(theta):
        location, shape = X @ theta[:2] + theta[2], np.exp(theta[3])
        entry, left, right = (
            (y[k] / np.exp(location)) ** shape for k in ("entry", "left", "right")
        )
        exact = y["left"] == y["right"]
        chance = np.where(exact, shape * left * np.exp(-left), np.exp(-left) - np.exp(-right))
        return (np.log(chance) + entry).sum()

    best = np.array([*model.coef_, model.intercept_, np.log(model.shape_)])
    found = hessian(
        lambda t: np.apply_along_axis(log_likelihood, 0, t), best, initial_step=0.01, maxiter=1
    )
    expected = np.linalg.inv(-found.ddf)
    np.testing.assert_allclose(model.full_covariance_, expected, rtol=1e-3, atol=1e-7)
    gradient = -model.shape_ * np.array([1, 0, 0, model.coef_[0]])
    row = model.summary().iloc[0]
    margin = np.log(row["upper"] / row["hazard_ratio"])
    assert margin == pytest.approx(1.96 * np.sqrt(gradient @ expected @ gradient), rel=1e-3)


@pytest.mark.parametrize("kind", [IntervalCox, WeibullAFT])
def test_a_copy_of_each_person_adds_no_information(mixed, kind):
    X, y = mixed
    twice = np.tile(np.arange(len(y)), 2)
    once, clustered = kind().fit(X, y), kind().fit(X[twice], y[twice], groups=twice)
    np.testing.assert_allclose(clustered.standard_error_, once.standard_error_, rtol=0.15)
    np.testing.assert_allclose(once.covariance_.diagonal(), once.summary()["se"] ** 2)


@pytest.mark.parametrize("kind", [IntervalCox, WeibullAFT])
def test_no_covariance_is_given_where_none_is_known(mixed, kind):
    X, y = mixed
    assert kind(l2=1).fit(X, y).covariance_ is None
    constant = kind().fit(np.column_stack([np.ones(len(y)), X]), y).covariance_
    assert np.isnan(constant[0]).all()
    np.testing.assert_allclose(constant[1:, 1:], kind().fit(X, y).covariance_)
