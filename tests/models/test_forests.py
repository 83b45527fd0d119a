import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

import intervalbench as ib
from intervalbench.data.outcomes import endpoints
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import InputError, UnsupportedDataError
from intervalbench.metrics.held_out import held_out_rows
from intervalbench.metrics.squared_error import expected_status
from intervalbench.models import IntervalForest, NoPredictors, RightCensoredForest, Turnbull
from intervalbench.models.forests.cuts import BinnedPredictors
from intervalbench.models.forests.trees import concatenate_trees, find_leaves
from intervalbench.models.forests.weighted_turnbull import (
    find_cells,
    survival_at,
    weighted_curves,
)
from intervalbench.models.npmle.baseline import fitted_baseline, hazard_at
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.support import find_support
from support import reference, shared

FORESTS = [RightCensoredForest, IntervalForest]


def ibs_by_fold_as_in_r(model, name):
    """ICcforest's rule: the trapezoid rule over the held-out fold's own endpoints."""
    expected = reference("heldout_ibs")[name]
    table = pd.read_csv(shared(f"data/{name}.csv")).drop(index=expected["dropped_rows"])
    X, y = table[list(expected["covariate_coding"])], ib.intervals(table["left"], table["right"])
    scores = []
    for fold in range(5):
        test = (table["id"] % 5 == fold).to_numpy()
        times = np.unique(np.append(0, endpoints(y[test])))
        rows = held_out_rows(model.fit(X[~test], y[~test]), X[test], y[test])
        predicted = rows.survival(times)
        brier = np.mean((expected_status(rows.y, rows.ends, times, predicted) - predicted) ** 2, 0)
        scores.append(np.trapezoid(brier, times) / times[-1])
    return np.mean(scores), expected["mean"]


@pytest.mark.parametrize("name", ["areds", "paquid"])
def test_held_out_ibs_is_within_three_percent_of_rs(name):
    ours, theirs = ibs_by_fold_as_in_r(Turnbull(), name)
    assert ours == pytest.approx(theirs["turnbull"], rel=0.005), "the rule itself must be R's"
    assert ibs_by_fold_as_in_r(RightCensoredForest(), name)[0] <= 1.03 * theirs["rfsrc"]
    assert ibs_by_fold_as_in_r(IntervalForest(), name)[0] <= 1.03 * theirs["ICcforest"]


def test_rf_r_without_splits_is_kaplan_meier_at_the_right_ends():
    y = ib.intervals([0, 1, 2, 1, 3, 5], [1, 2, np.inf, 2, 4, np.inf])
    model = RightCensoredForest(3, max_samples=1.0, baseline="step").fit(np.zeros((6, 1)), y)
    survival = model.predict_survival([[0]], [0.99, 1, 2, 3.9, 4, 100])[0]
    np.testing.assert_allclose(survival, [1, 5 / 6, 1 / 2, 1 / 2, 1 / 4, 1 / 4])


@pytest.mark.parametrize(
    ("left", "right", "entry", "times", "expected"),
    [
        ([0, 1, 1, 1], [1, 2, 2, 2], None, [1, 2], [0.75, 0]),
        ([1, 2, 3], [7, 8, np.inf], None, [3, 7], [1, 0]),
        ([0, 2, 2, 4], [2, 4, 4, np.inf], [0] * 4, [2, 4], [0.75, 0.25]),
        ([0, 2, 2, 2, 2], [1, *[np.inf] * 4], None, [2, 50], [0.8, 0.8]),
        ([1, 2, 3, 4], [1, 2, 3, np.inf], [0, 0, 1.5, 1.5], [1, 2, 3], [1 / 2, 1 / 3, 1 / 6]),
    ],
)
def test_rf_i_without_splits_is_turnbull(left, right, entry, times, expected):
    model = IntervalForest(3, max_samples=1.0, tol=1e-9, baseline="step")
    model.fit(np.zeros((len(left), 1)), ib.intervals(left, right, entry))
    np.testing.assert_allclose(model.predict_survival([[0]], times)[0], expected, atol=1e-6)


@pytest.mark.parametrize("forest", FORESTS)
@pytest.mark.parametrize("visits", [[1], [1, 2, 3]])
def test_smooth_curves_are_right_at_visits_that_all_rows_share(forest, visits):
    rng = np.random.default_rng(0)
    x, ends = rng.integers(2, size=(3000, 1)), np.array([0, *visits, np.inf])
    after = np.searchsorted(ends, rng.exponential(1 / (0.3 + 1.2 * x[:, 0])))
    model = forest(20).fit(x, ib.intervals(ends[after - 1], ends[after]))
    truth = np.exp(-np.outer([0.3, 1.5], visits))
    np.testing.assert_allclose(model.predict_survival([[0], [1]], visits), truth, atol=0.03)


@given(seed=st.integers(0, 1000), delayed=st.booleans())
def test_weighted_curves_agree_with_the_newton_solver(seed, delayed):
    rng = np.random.default_rng(seed)
    y = observe_at_visits(rng.exponential(size=60), np.full(60, 4), 0.4, rng)
    y["entry"] = delayed * y["left"] * rng.random(60) * (np.arange(60) % 2)
    weight, times = rng.uniform(0.1, 1, 60), np.unique(endpoints(y))
    support = find_support(y, weight)
    exact = fitted_baseline(support, maximise(support, np.empty((60, 0))))
    cells, pattern = find_cells(find_support(y))
    curves = weighted_curves(cells, np.bincount(pattern, weight)[None], 1e-9)
    ours = survival_at(cells, curves, times[None])[0]
    np.testing.assert_allclose(ours, np.exp(-hazard_at(exact, times)), atol=2e-3)


@pytest.mark.parametrize("trees", [3, 9])
def test_full_and_sparse_leaves_are_averaged_alike(trees, monkeypatch):
    cohort = ib.simulate("s1", n=100)
    model = IntervalForest(trees, baseline="step").fit(cohort.X, cohort.y)
    curves = []
    for share in (0, 1):
        monkeypatch.setattr("intervalbench.models.forests.trees.DENSE_FROM", share)
        curves.append(model.predict_survival(cohort.X, [0.8, 1, 1.2]))
    np.testing.assert_allclose(*curves, atol=1e-9)


def test_joining_intervals_into_cells_barely_moves_the_curve():
    rng = np.random.default_rng(0)
    time = rng.exponential(size=4000)
    y = observe_at_visits(time, np.full(4000, 8), 0.2, rng)
    y["left"][:1000] = y["right"][:1000] = time[:1000]
    model = IntervalForest(1, max_samples=1.0, tol=1e-6, baseline="step")
    model.fit(np.zeros((4000, 1)), y)
    times = np.linspace(0.05, 3, 40)
    patterns = model.cells_["patterns"]
    assert len(np.unique(patterns[patterns[:, 2] > 0, 1:], axis=0)) <= 1000
    assert len(model.cells_["end"]) < len(model.cells_["detail"]["end"]) <= 151
    expected = Turnbull().fit(None, y).predict_survival(None, times)
    np.testing.assert_allclose(model.predict_survival([[0]], times), expected, atol=0.01)


@given(seed=st.integers(0, 1000), levels=st.sampled_from([2, 3, 32, 33, 1000]))
def test_copied_trees_send_rows_where_the_originals_do(seed, levels):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(300, 3)) * [1e-9, 1.0, 1e9] * (rng.random((300, 3)) < 0.7)
    cuts, rows = BinnedPredictors(X), np.arange(300)
    shift = cuts.draw_shift(rng)
    tree = DecisionTreeRegressor().fit(cuts.binned(rows, shift), rng.normal(size=300))
    trees = concatenate_trees([tree.tree_], [cuts.thresholds(tree.tree_, shift)])
    expected = tree.apply(cuts.binned(rows, shift))
    np.testing.assert_array_equal(find_leaves(trees, X, rows[None])[0], expected)


def test_a_rare_value_keeps_its_own_bin():
    column = np.repeat([0.0, 1.0, 2.0], [990, 6, 4])[:, None]
    for shift in np.arange(8, dtype=np.uint8):
        assert len(np.unique(BinnedPredictors(column).binned(np.arange(1000), shift))) == 3


@pytest.mark.parametrize("forest", FORESTS)
def test_crossing_curves_are_learnt_in_any_unit_of_time(forest):
    cohort, times = ib.simulate("example", n=1500), np.array([0.3, 1.4])
    predicted = forest(20).fit(cohort.X, cohort.y).predict_survival(cohort.X, times)
    exposed = cohort.X["x1"] == 1
    gap = predicted[exposed][0] - predicted[~exposed][0]
    assert gap[0] > 0.2
    assert gap[-1] < 0
    days = ib.intervals(cohort.y["left"] * 512, cohort.y["right"] * 512)
    again = forest(20).fit(cohort.X, days).predict_survival(cohort.X, times * 512)
    np.testing.assert_allclose(again, predicted, atol=1e-9)


@pytest.mark.parametrize(("baseline", "alone"), [("smooth", NoPredictors), ("step", Turnbull)])
def test_rf_i_corrects_for_delayed_entry(baseline, alone):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=6000)
    time, entry = rng.exponential(1 / (1 + x)), rng.uniform(-0.2, 1, 6000).clip(0)
    seen = time > entry
    left = entry + (time - entry) // 0.25 * 0.25
    y = ib.intervals(left[seen], left[seen] + 0.25, entry[seen])
    forest = IntervalForest(20, baseline=baseline).fit(x[seen, None], y)
    predicted = forest.predict_survival([[0], [1]], [0.7])
    apart = [alone().fit(None, y[x[seen] == k]).predict_survival(None, [0.7]) for k in (0, 1)]
    np.testing.assert_allclose(predicted, np.vstack(apart), atol=0.03)
    with pytest.raises(UnsupportedDataError, match="entry times"):
        RightCensoredForest().fit(x[seen, None], y)


@pytest.mark.parametrize("forest", FORESTS)
def test_rows_changed_in_place_get_their_own_curves(forest):
    cohort = ib.simulate("s1", n=200)
    model, X = forest(10).fit(cohort.X, cohort.y), cohort.X.to_numpy(copy=True)
    first = model.predict_survival(X, [1.0])
    X[:] = X[::-1].copy()
    np.testing.assert_array_equal(model.predict_survival(X, [1.0]), first[::-1])


@pytest.mark.parametrize(
    "setting",
    [{"n_estimators": 0}, {"max_features": "most"}, {"min_samples_leaf": 1.5}, {"max_depth": 0}],
)
def test_a_bad_setting_is_named(setting):
    cohort = ib.simulate("example", n=50)
    with pytest.raises(InputError, match=next(iter(setting))):
        IntervalForest(**setting).fit(cohort.X, cohort.y)


@pytest.mark.parametrize("forest", FORESTS)
@pytest.mark.parametrize(
    ("part", "place", "value"),
    [("positions", 0, 10**6), ("positions", 0, -1), ("starts", 1, 10**9), ("starts", -1, 0)],
)
def test_leaves_that_point_outside_their_arrays_are_refused(forest, part, place, value):
    cohort = ib.simulate("example", n=50)
    model = forest(3, baseline="step").fit(cohort.X, cohort.y)
    model.leaves_[part][place] = value
    with pytest.raises(ValueError, match=r"indices|indptr|don't belong"):
        model.predict_median(cohort.X)


def test_scikit_survival_is_not_imported_before_a_fit():
    code = "import sys, intervalbench.models as m; m.RightCensoredForest(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "intervalbench.models.forests.right_censored" in modules
    assert "sksurv" not in modules
