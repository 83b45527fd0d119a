import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import intervalbench as ib
from intervalbench.analysis.calibration import calibration, curve_summary, round_times
from intervalbench.analysis.checks import brier_over_time, permutation_importance
from intervalbench.analysis.cross_fitting import cross_fit
from intervalbench.data.cohort import Cohort
from intervalbench.errors import InputError
from intervalbench.models import IntervalForest, Turnbull, WeibullAFT
from intervalbench.models.registry import make_model


class Exponential:
    """The true model of `cohort`, with its hazard multiplied by ``factor``."""

    def __init__(self, factor=1.0):
        self.factor = factor

    def predict_survival(self, X, times):
        return np.exp(-self.factor * np.exp(X[["x"]].to_numpy()) * times)


def cohort(n=3000, delayed=False):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=n), "noise": rng.integers(3, size=n)})
    time = rng.exponential(np.exp(-X["x"]))
    entry = rng.uniform(0.1, 1, n) * delayed
    left = np.minimum(entry + (time - entry) // 0.1 * 0.1, 3).round(9).clip(entry)
    seen = time > entry
    y = ib.intervals(left[seen], np.where(left < 3, left + 0.1, np.inf)[seen], entry[seen])
    return Cohort(X[seen].reset_index(drop=True), y)


@pytest.mark.parametrize("delayed", [False, True])
def test_the_true_model_is_calibrated_and_a_hasty_one_is_not(delayed):
    rows = cohort(6000 if delayed else 3000, delayed)
    true, hasty = (calibration(Exponential(f), rows.X, rows.y, [1.0], 3) for f in (1, 2))
    assert list(true["group"]) == [1, 2, 3]
    assert true["rows"].sum() == len(rows)
    assert true["predicted"].is_monotonic_decreasing
    np.testing.assert_allclose(true["observed"], true["predicted"], atol=0.06)
    assert true["predicted"].between(true["low"] - 0.01, true["high"] + 0.01).all()
    assert (hasty["predicted"] < hasty["low"]).all()


def test_bootstrap_intervals_count_people_not_rows():
    rows = cohort(300)
    twice = rows.take(np.arange(300).repeat(2))
    widths = [
        calibration(Exponential(), each.X, each.y, [1.0], 1, people).eval("high - low")[0]
        for each, people in [(rows, None), (twice, np.arange(300).repeat(2)), (twice, None)]
    ]
    assert widths[0] == pytest.approx(2 * 1.96 * np.sqrt(0.38 * 0.62 / 300), rel=0.2)
    assert widths[1] == pytest.approx(widths[0], rel=0.01)
    assert widths[2] < 0.85 * widths[0]


def test_equal_predictions_make_one_group_and_times_past_follow_up_are_refused():
    rows = cohort(200)
    model = Turnbull().fit(rows.X, rows.y)
    table = calibration(model, rows.X, rows.y)
    assert set(table["group"]) == {1}
    np.testing.assert_allclose(table["predicted"], table["observed"])
    assert set(calibration(cross_fit(model, rows), rows.X, rows.y)["group"]) == {1}
    with pytest.raises(InputError, match="end of follow-up"):
        calibration(model, rows.X, rows.y, [50])


def test_a_curve_summary_holds_no_small_group():
    simulated = ib.simulate("s1", n=70)
    model = WeibullAFT(l2=1).fit(simulated.X, simulated.y)
    table = curve_summary(model, simulated)
    assert table["rows"].min() >= 20
    assert set(table["reference"]) == {"truth"}
    mean = table[table["kind"] == "survival"]
    np.testing.assert_allclose(mean["observed"], simulated.true_survival(mean["time"]).mean(axis=0))
    assert curve_summary(model, simulated.take(np.arange(19))).empty


@given(start=st.floats(0, 100), span=st.floats(1e-4, 1e6))
def test_round_times_cover_any_span(start, span):
    times = round_times(start, start + span, 40)
    assert 15 <= len(times) <= 41
    assert (np.diff([start, *times]) > 0).all()
    assert times[-1] <= start + span


def test_brier_by_hand_and_against_its_closed_form():
    X, y = pd.DataFrame({"x": [0.0, 0.0]}), ib.intervals([0, 3], [1, np.inf])
    at_two = brier_over_time(Exponential(), X, y, [2])["brier"][0]
    assert at_two == pytest.approx((np.exp(-2) ** 2 + (1 - np.exp(-2)) ** 2) / 2)
    rows = cohort()
    curve = brier_over_time(Exponential(), rows.X, rows.y)
    survival = Exponential().predict_survival(rows.X, curve["time"].to_numpy())
    np.testing.assert_allclose(curve["brier"], (survival * (1 - survival)).mean(axis=0), atol=0.012)


def test_importance_finds_the_signal_and_leaves_the_table_alone():
    rows = cohort(600)
    rows.X["site"] = pd.Categorical.from_codes(rows.X["noise"], ["a", "b", "c"])
    rows.X["noise"] = rows.X["noise"].where(rows.X["noise"] > 0)
    before = rows.X.copy()
    table = permutation_importance(Exponential(), rows.X, rows.y).set_index("predictor")
    assert table.index[0] == "x"
    assert table.loc["x", "low"] > 0.3
    np.testing.assert_allclose(table.loc[["noise", "site"]], 0, atol=1e-12)
    pd.testing.assert_frame_equal(rows.X, before)


def test_cross_fitting_keeps_a_persons_twin_row_out_of_training():
    rows = cohort(150).take(np.arange(150).repeat(2))
    rows.X["x"] = np.random.default_rng(1).normal(size=150).repeat(2)
    forest, scores = IntervalForest(10, min_samples_leaf=1), {}
    for name, groups in {"person": np.arange(150).repeat(2), "row": None}.items():
        held_out = cross_fit(forest, Cohort(rows.X, rows.y, groups))
        scores[name] = ib.evaluate(held_out, rows.X, rows.y)["concordance"]
    assert scores["person"] < 0.55 < 0.6 < scores["row"]


@pytest.mark.parametrize("name", ["cox-i", "alasso", "weibull"])
@pytest.mark.parametrize("crossed", [False, True])
def test_shuffling_by_hazard_ratio_matches_predicting_again(name, crossed, monkeypatch):
    drawn = ib.simulate("s1", 400, seed=3)
    site = pd.Categorical.from_codes(drawn.X["x20"].astype(int), ["a", "b", "c"])
    X = drawn.X.iloc[:, :4].assign(site=site, x1=drawn.X["x1"].mask(drawn.X["x2"] > 1))
    y = ib.intervals(drawn.y["left"], drawn.y["right"], drawn.y["left"] * (X["x3"] > 0) / 2)
    model = cross_fit(make_model(name), Cohort(X, y), 3) if crossed else make_model(name).fit(X, y)
    quick = permutation_importance(model, X.assign(unused=1.0), y, repeats=2)
    monkeypatch.setattr("intervalbench.analysis.validation.shuffling.LOG_HAZARD_RATIOS", {})
    slow = permutation_importance(model, X.assign(unused=1.0), y, repeats=2)
    pd.testing.assert_frame_equal(quick, slow, atol=1e-9)
