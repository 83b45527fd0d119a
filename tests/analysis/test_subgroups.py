import numpy as np
import pandas as pd
import pytest
from scipy import stats

import intervalbench as ib
from intervalbench.analysis.subgroups import find_subgroups
from intervalbench.analysis.subgroups.group_differences import compare_predictors
from intervalbench.analysis.subgroups.mixtures import smallest_peak
from intervalbench.analysis.subgroups.peaks import find_valleys
from intervalbench.data.cohort import Cohort
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import InputError
from intervalbench.models import IntervalCox, Turnbull
from support import shared


class Exponential:
    def predict_survival(self, X, times):
        return np.exp(-np.exp(X[["x"]].to_numpy()) * times)


def clusters(centres, n=450):
    rng = np.random.default_rng(0)
    which = np.arange(n) % len(centres)
    X = pd.DataFrame({"noise": rng.normal(size=n), "x": rng.normal(np.take(centres, which), 0.2)})
    y = observe_at_visits(rng.exponential(np.exp(-X["x"])), np.full(n, 10), 0.2, rng)
    return Cohort(X, y), which


def test_planted_groups_are_recovered():
    cohort, which = clusters([-2, -0.5, 1])
    found = find_subgroups(Exponential(), cohort, time=1.0)
    assert list(found.summary.index) == ["low risk", "medium risk", "high risk"]
    assert (found.rows["subgroup"].cat.codes == which).mean() > 0.99
    np.testing.assert_allclose(found.summary["mean"], [-2, -0.5, 1], atol=0.05)
    np.testing.assert_allclose(found.summary["survival"], np.exp(-np.exp([-2, -0.5, 1])), atol=0.1)
    assert found.logrank.df == 2
    assert found.logrank.p_value < 1e-20
    assert found.differences["predictor"][0] == "x"
    bands = found.bands
    assert bands["survival"].between(bands["low"] - 1e-12, bands["high"] + 1e-12).all()
    assert (bands["high"] > bands["low"]).any()


def test_one_cluster_is_one_group_unless_more_are_asked_for():
    cohort, _ = clusters([0])
    assert find_subgroups(Exponential(), cohort, 1.0).logrank is None
    halves = find_subgroups(Exponential(), cohort, 1.0, n_groups=2).rows
    assert halves.sort_values("log_cumulative_hazard")["subgroup"].is_monotonic_increasing
    assert halves["subgroup"].nunique() == 2


def with_scores(x, groups=None):
    rng = np.random.default_rng(0)
    y = observe_at_visits(rng.exponential(np.exp(-x)), np.full(len(x), 5), 0.2, rng)
    return Cohort(pd.DataFrame({"x": x}), y, groups)


def test_a_skewed_peak_is_one_group_though_bic_prefers_more():
    cohort = with_scores(np.random.default_rng(0).gamma(3, 0.4, 600))
    found = find_subgroups(Exponential(), cohort, 1.0)
    assert found.bic.idxmin() > 1
    assert (found.peaks, list(found.summary.index)) == (1, ["all"])
    assert "one peak" in found.verdict
    assert "not distinct" in find_subgroups(Exponential(), cohort, 1.0, n_groups=2).verdict


def test_skewed_peaks_are_parted_at_their_valley():
    which = np.arange(1000) % 2
    x = 0.3 * (np.random.default_rng(0).exponential(size=1000) + 4 * which)
    found = find_subgroups(Exponential(), with_scores(x), 1.0)
    assert found.peaks == 2
    assert (found.rows["subgroup"].cat.codes == which).mean() > 0.95


@pytest.mark.parametrize(
    ("draw", "peaks", "least"),
    [
        (lambda rng: rng.random(300), 1, 0.9),
        (lambda rng: rng.lognormal(size=300), 1, 0.97),
        (lambda rng: 1.0 * rng.poisson(6, 3000), 1, 0.97),
        (lambda rng: rng.poisson(6, 3000) + 0.1 * rng.integers(2, size=3000), 1, 0.97),
        (lambda rng: 1.0 * rng.binomial(2, 0.4, 300), 3, 1),
        (lambda rng: rng.normal(4 * rng.integers(2, size=300)), 2, 0.9),
    ],
    ids=["flat", "skewed", "whole numbers", "split steps", "a genotype", "two peaks"],
)
@pytest.mark.parametrize("eyes", [1, 2])
def test_peaks_are_counted_with_few_false_alarms_or_misses(draw, peaks, least, eyes):
    rng = np.random.default_rng(0)

    def count(score):
        person = np.arange(len(score)).repeat(eyes)
        return 1 + len(find_valleys(score[person], person, smallest_peak(len(person)), 5))

    assert np.mean([count(draw(rng)) == peaks for _ in range(60)]) >= least


def test_what_cannot_be_grouped_is_refused():
    cohort, _ = clusters([-1, 1], n=30)
    with pytest.raises(InputError, match="same risk"):
        find_subgroups(Turnbull().fit(cohort.X, cohort.y), cohort, 1.0)
    with pytest.raises(InputError, match="fewer groups"):
        find_subgroups(Exponential(), cohort, 1.0, n_groups=4)


@pytest.mark.parametrize(("name", "leading"), [("areds", "SevScaleBL"), ("paquid", "age")])
def test_real_cohorts_fall_into_ordered_groups(name, leading):
    table = pd.read_csv(shared(f"data/{name}.csv"))
    X = table.drop(columns=["id", "eye", "left", "right"], errors="ignore")
    cohort = Cohort(X, ib.intervals(table["left"], table["right"]), table["id"].to_numpy())
    train, test = (cohort.take(cohort.groups % 2 == half) for half in (0, 1))
    found = find_subgroups(IntervalCox().fit(train.X, train.y), test, 10, n_groups=2)
    assert found.summary["survival"].is_monotonic_decreasing
    assert found.logrank.p_value < 1e-3
    assert found.differences.set_index("predictor").loc[leading, "p_adjusted"] < 1e-6


def test_each_kind_of_predictor_gets_its_test():
    rng = np.random.default_rng(0)
    group = np.arange(200) % 2
    X = pd.DataFrame(
        {
            "age": rng.normal(group),
            "snp": rng.binomial(2, 0.4 + 0.2 * group),
            "sex": np.where(rng.random(200) < 0.4 + 0.1 * group, "f", "m"),
            "constant": 1.0,
            "blank": pd.Categorical([None] * 200, ["yes"]),
        }
    )
    label = pd.Categorical.from_codes(group, ["low", "high"])
    table = compare_predictors(X, label).set_index("predictor")
    expected = [
        stats.kruskal(X["age"][group == 0], X["age"][group == 1]).pvalue,
        *(stats.chi2_contingency(pd.crosstab(X[c], group), False).pvalue for c in ("snp", "sex")),
    ]
    tested = table.loc[["age", "snp", "sex"]]
    np.testing.assert_allclose(tested["p_value"], expected)
    np.testing.assert_allclose(tested["p_adjusted"], stats.false_discovery_control(expected))
    assert table.loc["snp", "high"] == pytest.approx(X["snp"][group == 1].mean())
    assert np.isnan(table.loc["constant", "p_adjusted"])
    assert table.loc["blank", ["low", "high", "p_value"]].isna().all()

    twice = np.arange(200).repeat(2)
    both_eyes = compare_predictors(X.iloc[twice], label[twice], groups=twice)
    np.testing.assert_allclose(both_eyes["p_value"], table["p_value"])
