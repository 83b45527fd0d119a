import numpy as np
import pytest

import intervalbench as ib
from inference_cases import cohort
from intervalbench.data.weight_kinds import likely_kind
from intervalbench.data.weights import with_weights
from intervalbench.errors import InputError, UnsupportedDataError
from intervalbench.metrics.evaluation import score_rows
from intervalbench.models import IntervalCox, Turnbull, WeibullAFT, base
from intervalbench.models.registry import make_model

WEIGHING = ["turnbull", "no-predictors", "cox-i", "cox-ridge", "alasso", "weibull"]
TIMES = [0.5, 1.0, 1.5]


@pytest.fixture(scope="module", params=[False, True], ids=["from 0", "delayed"])
def counted(request):
    X, y = cohort(150, delayed=request.param)
    counts = np.random.default_rng(1).integers(0, 8, len(y))
    return X, y, counts, np.repeat(np.arange(len(y)), counts)


def test_a_life_table_gives_the_actuarial_curve():
    y = ib.intervals(range(9), [*range(1, 9), None])
    curve = Turnbull().fit(None, y, sample_weight=[3, 8, 14, 22, 30, 27, 25, 18, 153])
    assert curve.predict_survival(None, [5])[0, 0] == pytest.approx(223 / 300)


@pytest.mark.parametrize("name", WEIGHING)
def test_counts_are_repeated_rows(counted, name, monkeypatch):
    X, y, counts, copies = counted
    repeated = make_model(name).fit(X.iloc[copies], y[copies])
    expected = repeated.predict_survival(X, TIMES)
    model = make_model(name).fit(X, y, sample_weight=counts)
    np.testing.assert_array_equal(model.predict_survival(X, TIMES), expected)

    # Large counts weigh the likelihood instead. Only the smooth baseline's knots then differ.
    monkeypatch.setattr(base, "MOST_REPEATED_CELLS", 0)
    model = make_model(name).fit(X, y, sample_weight=counts)
    np.testing.assert_allclose(model.predict_survival(X, TIMES), expected, atol=0.03)
    for attribute in ("coef_", "standard_error_", "log_likelihood_", "bic_"):
        if hasattr(model, attribute):
            found, wanted = getattr(model, attribute), getattr(repeated, attribute)
            np.testing.assert_allclose(found, wanted, rtol=2e-3, atol=1e-6)
    if name == "cox-ridge":
        assert model.l2_ == pytest.approx(repeated.l2_, rel=0.05)


@pytest.mark.parametrize("kind", [IntervalCox, WeibullAFT])
@pytest.mark.parametrize("weights", [None, np.linspace(1, 2, 50)])
def test_a_table_may_have_no_predictors(kind, weights):
    model = kind().fit(np.empty((50, 0)), cohort(50)[1], sample_weight=weights)
    assert model.converged_ and model.summary().empty and model.joint_tests().empty


def test_a_census_costs_no_more_than_its_table():
    y = ib.intervals([0, 1, 0, 1], [1, None, 1, None], count=np.array([1, 1, 3, 1]) * 10**8)
    model = IntervalCox().fit([[0], [0], [1], [1]], y)
    assert model.coef_[0] == pytest.approx(np.log(2)) and model.standard_error_[0] < 1e-3


def test_every_score_of_counts_is_that_of_repeated_rows(counted):
    X, y, counts, copies = counted
    model = WeibullAFT().fit(X, y)
    expected = ib.evaluate(model, X.iloc[copies], y[copies])
    assert ib.evaluate(model, X, y, sample_weight=counts) == pytest.approx(expected)
    weighted = score_rows(model, X, with_weights(y, counts, "counts"))
    repeated = score_rows(model, X.iloc[copies], y[copies])
    for name in ("nll", "concordance", "d_out"):
        summed = np.bincount(copies, repeated.influence(name), len(y))[counts > 0]
        np.testing.assert_allclose(weighted.influence(name), summed, atol=1e-12)


@pytest.mark.parametrize("kind", [IntervalCox, WeibullAFT])
def test_sampling_weights_have_no_unit_and_get_sandwich_errors(counted, kind):
    X, y, counts, copies = counted
    clustered = kind().fit(X.iloc[copies], y[copies], groups=copies)
    small, large = (kind().fit(X, y, sample_weight=unit * counts) for unit in (0.01, 1234.5))
    np.testing.assert_allclose(small.summary(), clustered.summary(), rtol=1e-3)
    np.testing.assert_allclose(small.predict_survival(X, TIMES), large.predict_survival(X, TIMES))


@pytest.mark.parametrize("name", [*WEIGHING, "xgboost", "icoden-plus"])
def test_sampling_weights_undo_a_case_cohort_design(name):
    X, y = cohort(2500, log_hazard=lambda X: 0.5 * X["x"] - 2)
    chance = np.where(np.isfinite(y["right"]), 1, 0.15)
    taken = np.random.default_rng(0).random(len(y)) < chance
    model = make_model(name, **{"n_estimators": 20} if name == "xgboost" else {})
    model.fit(X[taken], y[taken], sample_weight=1 / chance[taken])
    truth = np.exp(-0.6 * np.exp(0.5 * X["x"] - 2)).mean()
    assert model.predict_survival(X, [1]).mean() == pytest.approx(truth, abs=0.025)


def test_what_cannot_weigh_says_so_and_still_takes_counts():
    X, y = cohort(60)
    forest = make_model("rf-r", n_estimators=3, random_state=0)
    with pytest.raises(UnsupportedDataError, match="RightCensoredForest can't take sampling"):
        forest.fit(X, y, sample_weight=np.linspace(0.5, 2, 60))
    twice = np.arange(60).repeat(2)
    expected = forest.fit(X.iloc[twice], y[twice]).predict_survival(X, TIMES)
    found = forest.fit(X, y, sample_weight=[2] * 60).predict_survival(X, TIMES)
    np.testing.assert_array_equal(found, expected)


def test_the_kind_of_whole_numbers_is_judged_from_the_rows():
    rng = np.random.default_rng(0)
    measured, coded = rng.normal(size=(200, 1)), rng.integers(2, size=(200, 3))
    y, start = cohort(200)[1], np.arange(200) // 2
    assert likely_kind(rng.integers(1, 4, 200), measured, y) == "counts"
    tally = np.arange(200)[:, None] % 2, ib.intervals(start, start + 1)
    assert likely_kind(rng.geometric(0.01, 200), *tally) == "counts"
    assert likely_kind(rng.choice([1, 10], 200), coded, y) == "sampling"
    assert likely_kind(np.where(np.isfinite(y["right"]), 1, 2), measured, y) == "sampling"
    assert likely_kind(1 + 2 * coded[:, 1], coded, y) == "sampling"
    assert likely_kind(rng.integers(1, 40, 200), measured, y) == "sampling"
    assert likely_kind(rng.integers(2000, 90000, 200), measured, y) == "sampling"
    assert likely_kind(rng.integers(2000, 90000, 200), coded, y) is None
    with pytest.warns(UserWarning, match="look like sampling weights"):
        Turnbull().fit(None, cohort(200)[1], sample_weight=rng.choice([1, 10], 200))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "Row 1 .* 0 or more"),
        ([np.nan, 1], "Row 0 .* missing"),
        ([1], "There are 2 rows"),
        (["a", "b"], "must be numbers"),
        ([0, 1], "no events"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        Turnbull().fit(None, ib.intervals([0, 1], [1, None]), sample_weight=weights)
