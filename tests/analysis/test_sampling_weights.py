"""Analyses of a biased sample must, with its weights, find what the whole population gives."""

import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from inference_cases import cohort
from intervalbench.analysis.calibration import curve_summary
from intervalbench.analysis.logrank import logrank_test
from intervalbench.analysis.subgroups import find_subgroups
from intervalbench.analysis.validation.measures import MEASURES, RowsAtRisk
from intervalbench.data.cohort import Cohort
from intervalbench.data.weights import with_weights, without_weights
from intervalbench.models import WeibullAFT
from intervalbench.models.stepwise import forward_selection


def sample_of(whole, chance):
    taken = np.random.default_rng(0).random(len(whole)) < chance
    return Cohort(whole.X, with_weights(whole.y, 1 / chance, "sampling")).take(taken)


@pytest.fixture(scope="module")
def population():
    return Cohort(*cohort(3000, log_hazard=lambda X: 0.8 * X["x"] - 2))


@pytest.fixture(scope="module")
def case_cohort(population):
    return sample_of(population, np.where(np.isfinite(population.y["right"]), 0.8, 0.2))


@pytest.fixture(scope="module")
def model():
    return WeibullAFT().fit(*cohort(2000, seed=1, log_hazard=lambda X: 0.8 * X["x"] - 2))


@pytest.mark.parametrize("name", MEASURES)
def test_a_weighted_measure_is_that_of_repeated_rows(name):
    rng = np.random.default_rng(0)
    risk, weight = rng.uniform(0.05, 0.9, 200), rng.integers(1, 5, 200)
    status, copies = 1.0 * (rng.random(200) < risk), np.arange(200).repeat(weight)
    rows = RowsAtRisk(status, risk, rng.uniform(1, 5, 200), np.arange(200) % 2, np.ones(200))
    repeated = MEASURES[name].estimate(RowsAtRisk(*(each[copies] for each in rows)))
    weighted = MEASURES[name].estimate(rows._replace(weight=0.3 * weight))
    assert weighted.value == pytest.approx(repeated.value)
    np.testing.assert_allclose(weighted.by_weight, np.bincount(copies, repeated.by_weight), 1e-5)


def test_a_case_cohort_sample_checks_a_model_as_its_population_would(case_cohort, model):
    found = ib.check(case_cohort, saved=model, times=[1], repeats=1, n_groups=1, quiet=True)
    table = found.performance.set_index("measure")
    risk = 1 - model.predict_survival(cohort(5000, seed=2)[0], [1])[:, 0]
    right = {"brier": (risk * (1 - risk)).mean(), "observed_expected": 1, "calibration_slope": 1}
    for measure, value in right.items():
        assert table.loc[measure, "lower"] < value < table.loc[measure, "upper"]
    for curve in (found.calibration, curve_summary(model, case_cohort).query("group == 0")):
        at_one = curve.loc[curve["time"] == 1, ["predicted", "observed"]]
        assert at_one.squeeze().tolist() == pytest.approx([1 - risk.mean()] * 2, abs=0.02)
    assert found.calibration.eval("low < predicted < high").all()
    assert found.importance["predictor"][0] == "x"


def test_selection_ignores_a_predictor_that_only_the_sampling_depends_on(population):
    is_favoured = np.isfinite(population.y["right"]) & (population.X["site"] == "a")
    sample = sample_of(population, np.where(is_favoured, 1, 0.1))
    assert forward_selection(sample.X, without_weights(sample.y), k=1).measures == ["site"]
    chosen = ib.select(sample, k=1, splits=2, workers=1, quiet=True)
    assert chosen.steps["measure"].tolist() == ["x"]


def test_selection_with_counts_is_that_of_repeated_rows():
    X, y = cohort(80)
    counts = np.random.default_rng(0).integers(1, 4, 80)
    copies = np.arange(80).repeat(counts)
    counted = forward_selection(X, with_weights(y, counts, "counts"))
    repeated = forward_selection(X.iloc[copies], y[copies])
    pd.testing.assert_frame_equal(counted.steps, repeated.steps, atol=1e-3)


def test_subgroups_are_the_populations(population, model):
    # This sample's own risks have two peaks, although the population's have one.
    sample = sample_of(population, np.where(population.X["x"].abs() > 0.6, 1, 0.15))
    plain = Cohort(sample.X, without_weights(sample.y))
    assert find_subgroups(model, plain, 1, n_groups=1).peaks == 2
    found = find_subgroups(model, sample, 1, n_groups=2)
    assert found.peaks == 1 and found.logrank.p_value < 1e-6
    high = (found.rows["subgroup"] == "high risk").to_numpy()
    mean = np.average(sample.X["x"][high], weights=sample.y["sampling_weight"][high])
    assert found.differences.set_index("predictor").loc["x", "high risk"] == pytest.approx(mean)


def test_the_log_rank_test_counts_a_weighted_row_as_one_person():
    X, y = cohort(100)
    weights = np.random.default_rng(0).integers(1, 4, 100)
    copies = np.arange(100).repeat(weights)
    weighted = logrank_test(with_weights(y, 7.5 * weights, "sampling"), X["site"])
    clustered = logrank_test(y[copies], X["site"].to_numpy()[copies], groups=copies)
    assert weighted.statistic == pytest.approx(clustered.statistic, rel=1e-3)


def test_weights_are_not_dropped_from_the_test_of_proportional_hazards():
    (X, y), weights = cohort(150), np.linspace(1, 5, 150)
    fitted = WeibullAFT().fit(X, y, sample_weight=weights)
    with pytest.warns(UserWarning, match="fitted with weights"):
        ib.check_proportional_hazards(fitted, X, y)
    given = ib.check_proportional_hazards(fitted, X, y, sample_weight=weights)
    in_y = ib.check_proportional_hazards(fitted, X, with_weights(y, weights, "sampling"))
    pd.testing.assert_frame_equal(given.tests, in_y.tests)
