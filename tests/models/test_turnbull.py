import numpy as np
import pytest
from hypothesis import given

import intervalbench as ib
from intervalbench.models import Turnbull
from intervalbench.models.npmle.model import NotIdentifiedWarning
from npmle_support import ICENREG_FILES, INF, as_r_saw_it, outcomes, small_outcomes


def fitted(*rows):
    return Turnbull().fit(None, outcomes(*rows))


def survival(model, times):
    return model.predict_survival(None, times)[0]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(0, 1), *[(1, 2)] * 3], {1: 0.75, 2: 0}),
        ([(1, 7), (2, 8), (3, INF)], {3: 1, 5: 0.5, 7: 0}),
        ([(0, 2, 0), (2, 4, 0), (2, 4, 0), (4, INF, 0)], {2: 0.75, 4: 0.25}),
        ([(0, 1), *[(2, INF)] * 4], {2: 0.8, 99: 0.8}),
        # Kaplan-Meier, then the same with the last row entering late.
        ([(1, 1), (2, INF), (3, 3), (4, INF)], {0.999: 1, 1: 3 / 4, 3: 3 / 8}),
        ([(1, 1, 0), (2, INF, 0), (3, 3, 0), (4, INF, 1.5)], {1: 2 / 3, 3: 1 / 3}),
    ],
)
def test_small_cases(rows, expected):
    model = fitted(*rows)
    assert model.converged_
    assert survival(model, list(expected)) == pytest.approx(list(expected.values()), abs=1e-7)


def test_one_interval_that_suits_every_row_has_likelihood_one():
    assert fitted((1, 7), (2, 8), (3, INF)).log_likelihood_ == 0


def test_a_curve_that_stays_above_one_half_has_no_median():
    assert fitted((0, 1), *[(2, INF)] * 4).predict_median(None) == [INF]


def test_a_row_past_the_end_of_training_is_scored():
    assert fitted((0, 1), (2, INF)).score([[0]], outcomes((3, INF))) == pytest.approx(np.log(0.5))


@pytest.mark.parametrize("early", [[(0, 1, 0)], [(0, 1, 0), (1, INF, 0)]])
def test_a_stretch_that_nobody_is_known_to_survive_is_reported(early):
    with pytest.warns(NotIdentifiedWarning, match="not identified"):
        model = fitted(*early, (5, 6, 4), (6, INF, 4))
    assert not model.converged_
    assert model.band([5])[0] == [0]
    at_entry, later = survival(model, [4, 6])
    assert later / at_entry == pytest.approx(0.5)


def test_the_band_opens_only_where_the_curve_is_not_unique():
    low, high = fitted((0, 1), (2, 4), (5, 5), (6, INF)).band([0, 0.5, 1, 2, 3, 4, 5, 6, 7])
    assert 4 * low == pytest.approx([4, 3, 3, 3, 2, 2, 1, 1, 0])
    assert 4 * high == pytest.approx([4, 4, 3, 3, 3, 2, 1, 1, 1])


def test_the_band_spans_jumps_that_delayed_entry_makes_interchangeable():
    # The event costs the one row at risk the same in (0, 1] as in (2, 3]. Between, two are.
    low, high = fitted((0, 3, 0), (2, INF, 0), (4, INF, 1)).band([0.5, 1.5, 2.5, 3])
    assert low == pytest.approx([0.5] * 4)
    assert high == pytest.approx([1, 1, 1, 0.5])


@given(small_outcomes())
def test_the_curve_falls_inside_its_band_and_has_the_stated_likelihood(y):
    model, times = Turnbull().fit(None, y), np.arange(0, 9, 0.25)
    (low, high), curve = model.band(times), survival(model, times)
    assert (np.diff(curve) <= 0).all() and (low <= curve).all() and (curve <= high).all()
    left = y["left"] - 1e-9 * (y["left"] == y["right"])
    probability = survival(model, left) - survival(model, y["right"])
    assert np.log(probability).sum() == pytest.approx(model.log_likelihood_, abs=1e-6)


def test_predictors_are_ignored():
    cohort = ib.simulate("s1", 50)
    model = Turnbull().fit(cohort.X.assign(unusable=INF), cohort.y)
    expected = survival(Turnbull().fit(None, cohort.y), [1.0])
    assert (model.predict_survival(np.zeros((3, 1)), [1.0]) == [expected] * 3).all()


@pytest.mark.parametrize("name", ICENREG_FILES)
def test_masses_match_icenreg(name):
    X, y, results = as_r_saw_it(name)
    model, expected = Turnbull().fit(X, y), results["ic_np"]
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], abs=1e-6)
    theirs = np.array([expected[k] for k in ("turnbull_left", "turnbull_right", "mass")], float).T
    theirs = theirs[(theirs[:, 2] > 1e-6) & np.isfinite(theirs[:, 1])]
    ours = model.masses().query("mass > 1e-6")[["left", "right", "mass"]]
    assert ours.to_numpy() == pytest.approx(theirs, abs=1e-5)
