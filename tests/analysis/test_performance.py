"""`performance` against known onset times and against other libraries' formulas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.metrics import brier_score_loss, roc_auc_score

import intervalbench as ib
from intervalbench.analysis.checks import brier_over_time
from intervalbench.analysis.cross_fitting import cross_fit
from intervalbench.analysis.validation.measures import MEASURES, RowsAtRisk
from intervalbench.analysis.validation.performance import performance
from intervalbench.analysis.validation.reference import fit_reference
from intervalbench.errors import InputError
from intervalbench.models import Turnbull
from known_onsets import RIGHT, Weibull, known_onsets, true_scores

MODELS = [RIGHT, Weibull({"a": 1.5, "b": 1.2}, 12), Weibull({"a": 0.7}), Weibull({"noise": 0.7})]


def measures(model, cohort, time, column="estimate", **options):
    table = performance(model, cohort.X, cohort.y, [time], **options)
    return table.set_index("measure")[column]


@pytest.mark.parametrize("delayed", [False, True])
def test_brier_and_auc_are_within_a_hundredth_of_known_onsets(delayed):
    cohort = known_onsets(12_000, delayed=delayed)
    reference = fit_reference(cohort.X, cohort.y)
    for model in MODELS:
        for time in (5, 10, 15):
            found = measures(model, cohort, time, reference=reference)
            np.testing.assert_allclose(
                found[["brier", "auc"]], true_scores(model, cohort, time), atol=0.01
            )
    right = measures(RIGHT, cohort, 10, reference=reference)
    np.testing.assert_allclose(right[["calibration_slope", "observed_expected"]], 1, atol=0.06)
    no_predictors = measures(Weibull({}, 16), cohort, 10, reference=reference)
    assert no_predictors["scaled_brier"] == pytest.approx(0, abs=0.01)


def test_with_every_status_seen_the_measures_are_the_textbook_ones():
    cohort = known_onsets(600)
    onset, model = cohort.event_time, MODELS[1]
    y = ib.intervals(np.minimum(onset, 20), np.where(onset < 20, onset, np.inf))
    table = performance(model, cohort.X, y, [10]).set_index("measure")
    status, risk = onset <= 10, 1 - model.predict_survival(cohort.X, np.array([10]))[:, 0]
    brier = brier_score_loss(status, risk)
    expected = {
        "brier": brier,
        "scaled_brier": 1 - brier / status.var(),
        "auc": roc_auc_score(status, risk),
        "observed_expected": status.sum() / risk.sum(),
    }
    assert table["estimate"][list(expected)].to_dict() == pytest.approx(expected)
    assert table.loc["calibration_slope", "lower"] < 0.52 < table.loc["calibration_slope", "upper"]
    width = 2 * 1.96 * np.std((status - risk) ** 2) / np.sqrt(len(y))
    assert table.eval("upper - lower")["brier"] == pytest.approx(width, rel=0.02)


@pytest.mark.parametrize("name", MEASURES)
def test_each_measures_derivatives_match_finite_differences(name):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.05, 0.9, 300).round(2)
    chance = (risk + rng.normal(0, 0.3, 300)).clip(0.01, 0.99)
    rows, estimate = (
        RowsAtRisk(
            chance, risk, rng.uniform(1, 5, 300), np.zeros(300, int), rng.uniform(0.5, 2, 300)
        ),
        MEASURES[name][0],
    )
    found = estimate(rows)

    def with_first_chances(values):
        return estimate(rows._replace(chance=np.append(values, chance[5:]))).value

    numerical = approx_fprime(chance[:5], with_first_chances, 1e-5)
    np.testing.assert_allclose(found.by_chance[:5], numerical, atol=0.05 * found.by_chance.std())
    without = [
        estimate(RowsAtRisk(*(each[np.arange(300) != i] for each in rows))) for i in range(5)
    ]
    jackknife = [found.value - each.value for each in without]
    np.testing.assert_allclose(found.by_weight[:5], jackknife, atol=0.15 * found.by_weight.std())


def test_intervals_cover_although_most_statuses_are_unseen():
    truth, covered = true_scores(MODELS[2], known_onsets(100_000), 15), []
    for seed in range(1, 31):
        table = measures(MODELS[2], known_onsets(200, seed), 15, ["lower", "upper"])
        table = table.loc[["brier", "auc"]]
        covered.append((table["lower"] <= truth) & (truth <= table["upper"]))
    assert np.mean(covered, axis=0).min() >= 0.85


def test_two_identical_eyes_count_as_one_person():
    cohort, person = known_onsets(500), np.arange(400).repeat(2)
    once, twice = cohort.take(np.arange(400)), cohort.take(person)
    widths = [
        measures(RIGHT, rows, 8, ["lower", "upper"], groups=groups).eval("upper - lower")
        for rows, groups in [(once, None), (twice, person), (twice, None)]
    ]
    np.testing.assert_allclose(widths[1], widths[0], rtol=0.12)
    assert (widths[2] < 0.8 * widths[1]).all()


def test_a_judged_model_that_knows_more_than_the_reference_is_not_marked_down():
    cohort = known_onsets(8000)
    blind = fit_reference(cohort.X[["noise"]], cohort.y)
    found = measures(RIGHT, cohort, 12, reference=blind)[["brier", "auc"]]
    np.testing.assert_allclose(found, true_scores(RIGHT, cohort, 12), atol=0.01)


def test_cross_fitting_alone_gives_no_discrimination():
    cohort = known_onsets(150)
    found = measures(cross_fit(Turnbull(), cohort), cohort, 8)
    assert found["auc"] == pytest.approx(0.5)
    assert np.isnan(found["calibration_slope"])


def test_the_curve_is_the_same_brier_score_and_is_blank_outside_follow_up():
    cohort = known_onsets(300, delayed=True)
    times = [0, 10, 99]
    table = performance(RIGHT, cohort.X, cohort.y, times)
    curve = brier_over_time(RIGHT, cohort.X, cohort.y, times)
    assert list(table.columns) == ["time", "measure", "estimate", "lower", "upper"]
    assert list(table.dropna()["time"]) == [10] * 5
    np.testing.assert_allclose(curve["brier"], table.query("measure == 'brier'")["estimate"])
    assert list(curve["rows"]) == [0, len(cohort), len(cohort)]


def test_the_reference_takes_wide_tables_and_columns_that_no_model_could():
    cohort = known_onsets(400)
    n, rng = len(cohort), np.random.default_rng(1)
    noise = pd.DataFrame(rng.integers(3, size=(n, 6000))).add_prefix("snp")
    odd = {"name": list(map(str, range(n))), "day": pd.Timestamp(0), "ratio": np.inf}
    wide = pd.concat([noise, cohort.X.assign(**odd)], axis=1)
    found = performance(RIGHT, wide, cohort.y, [8]).set_index("measure")["estimate"]
    np.testing.assert_allclose(found, measures(RIGHT, cohort, 8), atol=0.05)


def test_bad_input_is_named():
    cohort = known_onsets(60)
    for times in ([], [-1], [np.nan], "soon"):
        with pytest.raises(InputError, match="times must"):
            performance(RIGHT, cohort.X, cohort.y, times)
    with pytest.raises(InputError, match="rows"):
        performance(RIGHT, cohort.X[1:], cohort.y)
    with pytest.raises(InputError, match="other rows"):
        performance(RIGHT, cohort.X, cohort.y, reference=fit_reference(cohort.X[1:], cohort.y[1:]))


@settings(max_examples=25, deadline=None)
@given(n=st.integers(1, 50), seed=st.integers(0, 999), delayed=st.booleans(), exact=st.booleans())
def test_tiny_cohorts_give_values_in_range_or_none(n, seed, delayed, exact):
    cohort = known_onsets(150, seed, delayed).take(np.arange(n))
    y = ib.intervals(cohort.event_time, cohort.event_time, cohort.y["entry"]) if exact else cohort.y
    table = performance(MODELS[1], cohort.X, y)
    shares = table[table["measure"].isin(["brier", "auc"])].iloc[:, 2:]
    assert not ((shares < 0) | (shares > 1)).any(axis=None)
    assert not np.isinf(table.iloc[:, 2:]).any(axis=None)
    limited = table.dropna()
    assert limited["estimate"].between(limited["lower"] - 1e-9, limited["upper"] + 1e-9).all()
