import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import intervalbench as ib
from intervalbench.data.folds import person_folds
from intervalbench.data.outcomes import has_event
from intervalbench.data.simulations import SCENARIOS, correlated_normals
from intervalbench.errors import InputError


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_event_times_follow_the_true_curves_and_lie_in_their_intervals(scenario):
    cohort = ib.simulate(scenario, n=4000, seed=1)
    at_event = cohort.true_survival(cohort.event_time[:, None])[:, 0]
    assert stats.kstest(at_event, "uniform").pvalue > 0.001
    assert ((cohort.y["left"] < cohort.event_time) & (cohort.event_time <= cohort.y["right"])).all()


def test_the_example_has_the_papers_crossing_curves():
    cohort, t = ib.simulate("example", n=50), np.array([0.5, 2.0])
    expected = np.where(cohort.X.to_numpy() == 1, np.exp(-2 * t**2), np.exp(-2 * t))
    assert cohort.true_survival(t) == approx(expected)


def test_predictors_are_correlated_and_cut_as_printed():
    correlation = np.corrcoef(correlated_normals(50_000, 3, np.random.default_rng(0)).T)[0]
    assert correlation == approx(np.exp([0, -1, -2]), abs=0.02)
    assert ib.simulate("s1", n=500, p=50).X.nunique().tolist() == [500] * 10 + [2] * 10 + [3] * 30


def test_the_scenarios_follow_the_printed_formulas_with_coefficients_that_the_seed_leaves_alone():
    def coefficients(scenario, seed):
        cohort = ib.simulate(scenario, n=200, seed=seed)
        x = cohort.X.to_numpy()
        design = np.column_stack([np.ones(200), x, x[:, 0] ** 2, x[:, 1] ** 2, x[:, 2] * x[:, 3]])
        assert (cohort.truth.shape == np.where(x[:, 4] * (scenario > "s2"), 5, 10)).all()
        return np.linalg.lstsq(design, cohort.truth.log_rate)[0]

    linear, non_linear = coefficients("s1", 0), coefficients("s4", 1)
    assert linear[:9] == approx([np.log(0.01)] + [0.2] * 8)
    assert non_linear[:21] == approx(linear[:21])
    assert (linear[21:], non_linear[21:]) == (approx([0, 0, 0]), approx([1, 1, 1]))


def test_a_draw_with_no_information_names_the_cure():
    with pytest.raises(InputError, match="calibrated"):
        ib.simulate("s1", n=300, p=1497)
    wide, narrow = ib.simulate("s1", p=1497, calibrated=True), ib.simulate("s1", p=20)
    assert wide.truth.log_rate.std() == approx(narrow.truth.log_rate.std(), rel=0.1)
    assert has_event(wide.y).mean() == approx(has_event(narrow.y).mean(), abs=0.06)


@given(st.lists(st.integers(0, 30), min_size=5, unique=True), st.integers(2, 5), st.integers(0, 99))
def test_folds_keep_each_person_whole_and_are_balanced(people, n_folds, seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(people, rng.integers(1, 4, len(people))))
    y = ib.intervals(np.ones(len(groups)), rng.choice([2, np.inf], len(groups)))
    placed = set(zip(groups, person_folds(y, groups, n_folds, seed), strict=True))
    assert len(placed) == len(people)
    assert np.ptp(np.bincount([fold for _, fold in placed], minlength=n_folds)) <= 1
