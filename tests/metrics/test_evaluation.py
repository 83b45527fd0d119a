import itertools
import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import intervalbench as ib
from intervalbench.data.cohort import Cohort
from intervalbench.data.simulations import WeibullTruth
from intervalbench.errors import InputError
from intervalbench.metrics.catalogue import METRICS
from intervalbench.metrics.concordance import concordance, concordance_influence
from intervalbench.metrics.likelihood import common_knots
from intervalbench.metrics.medians import unbounded_median
from intervalbench.models import IntervalCox, WeibullAFT
from support import reference

INF = np.inf


class Formula:
    """A model whose curve is a formula in time and a row's one predictor."""

    def __init__(self, survival):
        self.survival = survival

    def predict_survival(self, X, times):
        x = np.asarray(X, dtype=float)
        return self.survival(np.asarray(times), x) * np.ones((len(x), 1))


LINE = Formula(lambda t, end: np.clip(1 - t / end, 0, 1))
EXPONENTIAL = Formula(lambda t, rate: np.exp(-rate * t))


def scores(model, x, left, right, entry=None, **options):
    X = np.broadcast_to(x, len(left))[:, None]
    return ib.evaluate(model, X, ib.intervals(left, right, entry), **options)


def random_rows(seed, n=30):
    rng = np.random.default_rng(seed)
    entry = rng.integers(0, 2, n) * rng.integers(0, 3, n)
    left = entry + rng.integers(0, 5, n)
    right = np.maximum(left + rng.choice([0, 1, 2, INF], n), entry + 1)
    return rng.uniform(0.1, 1, n), left, right, entry


def test_nll_of_each_kind_of_row_by_hand():
    # On S = 1 - t/10: left-censored, interval, right-censored, and exact (u = 5, slope 0.1).
    got = scores(LINE, 10, [0, 1, 5, 3], [2, 4, INF, 3])["nll"]
    assert got == approx(-np.log([0.2, 0.3, 0.5, 0.5]).mean())


def test_nll_is_conditional_on_entry_and_floored():
    assert scores(LINE, 10, [6], [8], [5])["nll"] == approx(-math.log(0.2 / 0.5))
    assert scores(LINE, 1, [2, 2], [3, 3])["nll"] == approx(-math.log(1e-6))


def test_nll_reads_a_step_function_at_the_knots_only():
    left = np.arange(1.0, 101)
    steps = Formula(lambda t, end: 1 - np.floor(t / 2) * 2 / end)
    smooth = scores(LINE, 200, left, left + 0.5)["nll"]
    assert scores(steps, 200, left, left + 0.5)["nll"] == approx(smooth, abs=0.05)


def test_knots_are_twentieths_of_the_positive_finite_endpoints():
    _, left, right, _ = random_rows(0, 57)
    right = right + 0.5
    ends = np.concatenate([left, right]) * 1.0
    expected = np.quantile(ends[(ends > 0) & np.isfinite(ends)], np.arange(1, 21) / 20)
    assert common_knots(ib.intervals(left, right)) == approx(np.unique(expected.round(9)))


def test_tied_exact_times_give_a_step_function_no_edge_over_the_same_smooth_curve():
    times = np.repeat(np.arange(1.0, 11), 7)
    steps = Formula(lambda t, end: 1 - np.floor(t) / end)
    assert scores(steps, 10, times, times)["nll"] == approx(scores(LINE, 10, times, times)["nll"])


def test_ibs_matches_exact_quadrature_of_the_reference_case():
    case = reference("sbrier_small")
    weibull = Formula(lambda t, scale: np.exp(-((t / scale) ** 1.5)))
    got = scores(weibull, case["scale"], case["left"], list(map(float, case["right"])))
    assert got["ibs"] == approx(case["ibs_by_exact_quadrature_on_0_5_not_from_ICcforest"])


def test_ibs_by_hand():
    # Exact at 1, censored at 2, on S = 1 - t/2: the integrals are 1/12 + 1/12, and 2/3.
    assert scores(LINE, 2, [1, 2], [1, INF])["ibs"] == approx((1 / 6 + 2 / 3) / 2 / 2)
    # Flat at 1, the status falls linearly over (1, 2]. Flat at 0, a censored row's stays 1.
    flat = Formula(lambda t, level: level + 0 * t)
    assert scores(flat, [1, 0], [1, 1], [2, INF])["ibs"] == approx((1 / 3 + 2) / 2 / 2)
    # Entering at 2, S = 1 - t/4 becomes a line from 1 to 0 over [2, 4].
    assert scores(LINE, 4, [4], [INF], [2])["ibs"] == approx(1 / 3)


def test_mse_against_a_closed_form():
    y, event_time = ib.intervals([0, 1], [2, 3]), np.array([1.0, 2.0])
    truth = Cohort(
        pd.DataFrame(index=[0, 1]), y, None, event_time, WeibullTruth(np.zeros(2), np.ones(2))
    )

    def mean_decay(rate):
        return (1 - np.exp(-rate * event_time)) / (rate * event_time)

    got = ib.evaluate(EXPONENTIAL, [[2], [2]], y, truth=truth)
    assert got["mse"] == approx((mean_decay(2) - 2 * mean_decay(3) + mean_decay(4)).mean())
    assert list(got) == [name for name, metric in METRICS.items() if not metric.with_death]


def test_median_metrics_by_hand():
    medians = np.array([2, 1, 7, 50, 3, 4, 50])
    left = [1, 2.5, 1, 6, 8, 5, 2]
    right = [3, 4, 4, INF, INF, 5, 3]
    got = scores(LINE, 2 * medians, left, right)
    assert got["p_within"] == approx(2 / 6) == 1 - got["p_out"]
    assert (got["p_within_event"], got["p_within_censored"], got["p_before"]) == (
        1 / 4,
        1 / 2,
        1 / 4,
    )
    # The last median is capped at u = 8, and the exact time is missed by 1.
    assert got["d_out"] == approx((1.5 + 3 + 5 + 1 + 5) / 5, abs=8e-4)
    assert got["d_out_all"] == approx(15.5 / 7, abs=8e-4)


def test_a_median_on_an_end_is_inside_on_the_right_and_outside_on_the_left():
    step = Formula(lambda t, at: np.where(t >= at, 0.5, 1.0))
    got = scores(step, 2.1, [1, 2.1], [2.1, 3.7])
    assert (got["p_within"], got["p_before"]) == (0.5, 0.5)


def test_medians_are_followed_past_the_usual_span_but_never_invented():
    rates = np.array([[1e-3], [1], [1e3], [0]])
    got = unbounded_median(lambda t: np.exp(-rates * t), np.zeros(4), 1.0)
    assert got == approx([math.log(2) * 1e3, math.log(2), math.log(2) / 1e3, INF], rel=1e-5)


def test_concordance_by_hand():
    # (0,1] precedes (1,2] and (3,inf); (1,2] precedes (3,inf); (0,4] overlaps them all.
    got = scores(EXPONENTIAL, [3, 1, 1, 9], [0, 1, 3, 0], [1, 2, INF, 4])
    assert got["concordance"] == approx(2.5 / 3)


@given(st.integers(0, 10**6))
def test_without_predictors_concordance_is_one_half_whatever_the_entry_times(seed):
    rising = Formula(lambda t, x: np.exp(-((t / 3) ** 3)))
    _, left, right, entry = random_rows(seed)
    assert scores(rising, 0, left, right, entry)["concordance"] == 0.5


def test_people_who_were_never_at_risk_together_are_not_compared():
    # The last row enters after the first two have had their events.
    got = scores(EXPONENTIAL, [2, 1, 9], [0, 2, 6], [1, 3, 7], [0, 0, 5])
    assert got["concordance"] == 1


@given(st.integers(0, 10**6))
def test_concordance_and_each_row_s_influence_equal_counting_every_pair(seed):
    rate, left, right, entry = random_rows(seed)
    survival, y = rate.round(1), ib.intervals(left, right, entry)
    wins = {
        (i, j): (np.sign(survival[j] - survival[i]) + 1) / 2
        for i, j in itertools.permutations(range(len(left)), 2)
        if (right[i] < left[j] or right[i] == left[j] < right[j]) and entry[j] < right[i]
    }
    share = np.mean(list(wins.values()))
    assert concordance(survival, y) == approx(share)
    moved = [sum(win - share for pair, win in wins.items() if k in pair) for k in range(len(y))]
    assert concordance_influence(survival, y) == approx(np.array(moved) / len(wins), abs=1e-12)


@given(st.integers(0, 10**6), st.sampled_from([1 / 365.25, 12, 1e4]))
def test_no_metric_depends_on_the_unit_of_time(seed, unit):
    rate, left, right, entry = random_rows(seed)
    expected = scores(EXPONENTIAL, rate, left, right, entry)
    expected |= {name: expected[name] * unit for name in ("d_out", "d_out_all")}
    got = scores(EXPONENTIAL, rate / unit, left * unit, right * unit, entry * unit)
    assert got == approx(expected, nan_ok=True)


@given(st.integers(0, 10**6))
def test_only_the_curve_given_entry_matters(seed):
    rate, left, right, entry = random_rows(seed)
    rows = (left + 1, right + 1, entry + 1)
    early_deaths = Formula(lambda t, rate: np.exp(-rate * t - 3 * np.minimum(t, 1) ** 2))
    assert scores(early_deaths, rate, *rows) == approx(
        scores(EXPONENTIAL, rate, *rows), nan_ok=True
    )


def test_rows_without_follow_up_change_nothing():
    expected = scores(EXPONENTIAL, [1, 2], [1, 2], [2, INF], [0, 1])
    got = scores(EXPONENTIAL, [5, 1, 5, 2], [0, 1, 9, 2], [INF, 2, INF, INF], [0, 0, 9, 1])
    assert got == approx(expected)


def test_a_pipeline_is_scored_like_its_last_step():
    cohort = ib.simulate("s1", n=200)
    piped = make_pipeline(StandardScaler(), IntervalCox()).fit(cohort.X, cohort.y)
    alone = IntervalCox().fit(cohort.X, cohort.y)
    expected = ib.evaluate(alone, cohort.X, cohort.y)
    assert ib.evaluate(piped, cohort.X, cohort.y) == approx(expected, abs=1e-4)


def test_a_distribution_function_is_not_taken_for_survival():
    with pytest.raises(InputError, match="rises"):
        scores(Formula(lambda t, rate: -np.expm1(-rate * t)), 1, [1, 2], [2, 3])


@pytest.mark.parametrize("value", [np.nan, 1.5, -0.1])
def test_impossible_curves_are_refused(value):
    with pytest.raises(InputError, match="predict_survival returned"):
        scores(Formula(lambda t, x: value + 0 * t), 1, [1], [2])


@pytest.mark.parametrize("as_array", [False, True])
def test_scoring_in_blocks_changes_no_score(monkeypatch, as_array):
    cohort = ib.simulate("s3", 300, seed=4)
    left, right = cohort.y["left"].copy(), cohort.y["right"].copy()
    left[40:90], right[40:90] = 0, np.inf
    y = ib.intervals(left, right, left / 2 * (np.arange(300) > 200))
    X = cohort.X.to_numpy() if as_array else cohort.X
    model = WeibullAFT().fit(X, y)
    whole = ib.evaluate(SimpleNamespace(predict_survival=model.predict_survival), X, y, cohort)
    monkeypatch.setattr("intervalbench.metrics.held_out.ROWS_A_BLOCK", 40)
    assert ib.evaluate(model, X, y, cohort) == pytest.approx(whole, rel=1e-12)


def test_a_subclass_is_scored_on_its_own_predict_survival():
    class Gloomy(WeibullAFT):
        def predict_survival(self, X, times):
            return super().predict_survival(X, times) ** 5

    cohort = ib.simulate("s1", 200)
    gloomy, plain = (kind().fit(cohort.X, cohort.y) for kind in (Gloomy, WeibullAFT))
    assert gloomy.score(cohort.X, cohort.y) < plain.score(cohort.X, cohort.y) - 0.2
