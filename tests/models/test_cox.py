import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

import intervalbench as ib
from intervalbench.errors import InputError
from intervalbench.models import IntervalCox, Turnbull
from intervalbench.models.npmle.model import NotIdentifiedWarning
from npmle_support import COEF, ICENREG_FILES, INF, as_r_saw_it, direct_maximum, draw, outcomes

COHORT = draw("irregular visits", 300)


def test_the_small_case_has_a_hazard_ratio_of_two():
    y = outcomes((0, 1), (1, INF), (0, 1), (0, 1), (0, 1), (1, INF))
    model = IntervalCox(baseline="step").fit([[0], [0], [1], [1], [1], [1]], y)
    assert model.coef_ == pytest.approx([np.log(2)])
    assert model.predict_survival([[0], [1]], [1])[:, 0] == pytest.approx([0.5, 0.25])
    # Two binomials, through the complementary log-log link.
    variance = sum((1 - s) / (n * s * np.log(s) ** 2) for n, s in [(2, 0.5), (4, 0.25)])
    assert model.summary()["se"].item() == pytest.approx(np.sqrt(variance))


@pytest.mark.parametrize("name", ICENREG_FILES)
def test_fit_and_curves_match_icenreg(name):
    X, y, results = as_r_saw_it(name)
    model, expected = IntervalCox(baseline="step").fit(X, y), results["ic_sp_ph"]
    assert model.converged_
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], abs=1e-6)
    assert model.coef_ == pytest.approx(list(expected["coef"].values()), abs=1e-5)
    curves = expected["predictions"]
    rows = X.loc[curves["rows"]]
    survival = model.predict_survival(rows, curves["times"])
    assert survival == pytest.approx(np.array(curves["survival"]), abs=1e-5)
    assert model.predict_median(rows) == pytest.approx(np.array(curves["median"], float), rel=1e-4)


@pytest.mark.parametrize(("name", "maximum"), [("ex_iclt", -98.96), ("paq1000", -578.24)])
def test_with_entry_times_it_reaches_the_maximum_that_r_stops_short_of(name, maximum):
    X, y, results = as_r_saw_it(name)
    model = IntervalCox().fit(X, y)
    assert model.converged_
    assert model.log_likelihood_ > results["unpencoxIC_tight"]["loglik_reported"]
    assert model.log_likelihood_ == pytest.approx(maximum, abs=0.005)


def test_with_entry_times_it_matches_direct_optimisation():
    X, y, _ = as_r_saw_it("ex_iclt")
    assert IntervalCox().fit(X, y).coef_ == pytest.approx(direct_maximum(X, y)[0], abs=1e-3)


def test_standard_errors_match_r_on_areds():
    X, y, results = as_r_saw_it("areds")
    expected = list(results["unpencoxIC"]["se"].values())
    assert list(IntervalCox().fit(X, y).summary()["se"]) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("shape", ["irregular visits", "two alike rows a person"])
def test_intervals_cover(shape):
    covered = []
    for seed in range(150):
        cohort = draw(shape, 600, seed)
        table = IntervalCox().fit(cohort.X, cohort.y, cohort.groups).summary()
        covered.append((table["lower"] < np.exp(COEF)) & (np.exp(COEF) < table["upper"]))
    assert 0.93 <= np.mean(covered) <= 0.97


def test_copying_each_person_does_not_shrink_the_errors():
    twice = COHORT.take(np.arange(300).repeat(2))
    once = IntervalCox().fit(COHORT.X, COHORT.y).summary()["se"]
    clustered = IntervalCox().fit(twice.X, twice.y, twice.groups).summary()["se"]
    assert (clustered / once).mean() == pytest.approx(1, abs=0.08)


def test_columns_that_add_nothing_are_left_out():
    X = COHORT.X.assign(same=0.1, copy=COHORT.X["a"], total=COHORT.X["b"] - 2 * COHORT.X["c"])
    model, plain = IntervalCox().fit(X, COHORT.y), IntervalCox().fit(COHORT.X, COHORT.y)
    assert model.converged_
    pd.testing.assert_frame_equal(model.summary()[:5], plain.summary())
    assert list(model.coef_[5:]) == [0, 0, 0]
    assert model.summary()["p_value"][5:].isna().all()


def test_units_of_time_and_of_predictors_do_not_matter():
    y = ib.intervals(COHORT.y["left"] * 365, COHORT.y["right"] * 365)
    X = COHORT.X * 1e6 + 1e9
    expected = IntervalCox().fit(COHORT.X, COHORT.y).predict_survival(COHORT.X, [0.5, 1])
    assert IntervalCox().fit(X, y).predict_survival(X, [182.5, 365]) == pytest.approx(expected)


def no_maximum(case):
    if case == "a level without events":
        return COHORT.X.assign(rare=np.isinf(COHORT.y["right"]) & (COHORT.X["a"] > 0)), COHORT.y
    cohort = ib.simulate("s1", *((1000, 300) if case == "separation" else (40, 60)))
    return cohort.X, cohort.y


@pytest.mark.parametrize(
    ("case", "cause"),
    [("separation", "separate"), ("a level without events", "'rare'"), ("p > n", "for 40 rows")],
)
def test_a_missing_maximum_is_flagged_and_still_predicts(case, cause):
    X, y = no_maximum(case)
    with pytest.warns(ConvergenceWarning, match=f"doesn't exist.*{cause}"):
        model = IntervalCox().fit(X, y)
    assert not model.converged_
    assert model.summary()["se"].isna().all()
    assert model.coef_ == pytest.approx(IntervalCox(l2=1).fit(X, y).coef_)
    assert ib.evaluate(model, X, y)["concordance"] > 0.7


@pytest.mark.parametrize(("baseline", "within"), [("step", 0.01), ("smooth", 0.02)])
def test_a_lone_early_entrant_does_not_end_every_curve(baseline, within):
    y = outcomes(*((left + 10, right + 10, 10) for left, right, _ in COHORT.y), (8, 9, 8))
    X = pd.concat([COHORT.X, COHORT.X[:1]])
    with pytest.warns(NotIdentifiedWarning):
        model = IntervalCox(baseline=baseline).fit(X, y)
    expected = IntervalCox(baseline=baseline).fit(COHORT.X, COHORT.y).predict_survival(X, [1.0])
    assert model.predict_survival(X, [11.0]) == pytest.approx(expected, abs=within)


def test_ridge_with_more_columns_than_rows_solves_the_whole_problem():
    cohort = ib.simulate("s1", 40, 60, calibrated=True)
    wide = IntervalCox(l2=5).fit(cohort.X, cohort.y)
    doubled = cohort.take(np.arange(40).repeat(2))
    assert wide.converged_
    assert wide.coef_ == pytest.approx(IntervalCox(l2=10).fit(doubled.X, doubled.y).coef_, abs=1e-5)


def test_tuned_ridge_is_about_as_good_as_the_best_penalty():
    train, test = (ib.simulate("s1", n, 100, seed, True) for n, seed in [(500, 0), (2000, 1)])
    scores = [
        IntervalCox(l2).fit(train.X, train.y).score(test.X, test.y)
        for l2 in ("cv", 1, 30, 100, 300, 1000)
    ]
    assert scores[0] > max(scores) - 0.01
    assert scores[0] > Turnbull().fit(train.X, train.y).score(test.X, test.y)


def test_tuning_leaves_out_whole_people():
    noise = np.random.default_rng(0).normal(size=(300, 80)).repeat(2, axis=0)
    y, person = COHORT.y.repeat(2), np.arange(300).repeat(2)
    by_row, by_person = (IntervalCox("cv").fit(noise, y, groups).l2_ for groups in (None, person))
    assert by_person > 5 * by_row


def test_only_ridge_has_a_search_space():
    assert IntervalCox().search_space() == {}
    assert list(IntervalCox("cv").search_space()) == ["l2"]


@pytest.mark.parametrize("l2", [-1, "auto", None, np.nan])
def test_a_bad_penalty_is_refused(l2):
    with pytest.raises(InputError, match="l2 must be"):
        IntervalCox(l2).fit(COHORT.X, COHORT.y)


def test_memory_stays_in_proportion_with_thousands_of_jumps():
    cohort = draw("80% exact", 20_000)
    tracemalloc.start()
    model = IntervalCox().fit(cohort.X, cohort.y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.converged_ and len(model.baseline_["end"]) > 10_000
    assert peak < 50e6


def test_the_model_needs_no_compiler():
    code = "import sys, intervalbench.models.cox; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
