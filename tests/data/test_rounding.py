import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import intervalbench as ib
from intervalbench.data.outcomes import as_outcomes, has_delayed_entry, is_exact
from intervalbench.errors import InputError

STEPS = np.arange(1, 40)


@pytest.mark.parametrize(
    "right",
    [
        np.cumsum(np.full(39, 0.1)),
        (71.3 + STEPS / 10) - 71.3,
        (STEPS / 10).astype(np.float32),
        (STEPS / 10).astype(np.float32) * np.float32(7) / np.float32(7),
    ],
    ids=["sums", "ages less the age at baseline", "single precision", "single arithmetic"],
)
def test_a_visit_is_one_time_however_it_was_computed(right):
    y = ib.intervals((STEPS - 1) / 10, right)
    assert (y["right"][:-1] == y["left"][1:]).all()
    assert y["right"] == pytest.approx(STEPS / 10, rel=3e-7)


def test_rounding_makes_no_row_invalid_and_no_entry_delayed():
    noise = 0.1 + 0.2 - 0.3
    y = ib.intervals([0.1 + 0.2, 0.3, -noise, noise], [0.3, 1, 1, 1], [0, 0.1 + 0.2, 0, noise])
    assert y.tolist() == [(0.3, 0.3, 0), (0.3, 1, 0.3), (0, 1, 0), (0, 1, 0)]
    assert not has_delayed_entry(y[2:])


@pytest.mark.parametrize("row", [(1 + 1e-7, 1, 0), (-1e-7, 1, 0), (1, 2, 1 + 1e-7), (1, 1, 1)])
def test_a_fault_larger_than_rounding_is_still_refused(row):
    with pytest.raises(InputError, match="Row 1"):
        ib.intervals(*zip((0, 5, 0), row, strict=True))


@pytest.mark.parametrize("left", [0, 2, 2 + 1e-12])
def test_an_event_just_after_entry_stays_after_it(left):
    y = ib.intervals([left, 1], [2 + 1e-12, 3], [2, 0])
    assert y[0].tolist() == (2 + 1e-12, 2 + 1e-12, 2)
    assert np.array_equal(as_outcomes(y), y)


@pytest.mark.parametrize(("width", "exact"), [(1e-12, True), (1e-6, True), (1e-4, False)])
def test_an_interval_too_narrow_to_resolve_is_an_exact_time(width, exact):
    y = ib.intervals([1 - width, 2, 3], [1, 4, np.inf])
    assert is_exact(y).tolist() == [exact, False, False]
    assert y["right"][0] == pytest.approx(1, abs=2e-12)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (2000 + STEPS / 365, 2000 + (STEPS + 1) / 365),
        (1.7e9 + STEPS, 1.7e9 + STEPS + 1),
        (10.0**-STEPS, 10.0**-STEPS),
        (STEPS * 1e-30, (STEPS + 1.5) * 1e-30),
        (1 + STEPS * 5e-10, np.full(39, 3.0)),
    ],
    ids=["days as years", "seconds since 1970", "forty decades", "a tiny unit", "dense times"],
)
def test_times_that_really_differ_are_left_alone(left, right):
    y = ib.intervals(left, right)
    assert np.array_equal(y["left"], left) and np.array_equal(y["right"], right)


@given(seed=st.integers(0, 2**31), unit=st.floats(1e-9, 1e9), noise=st.floats(0, 1e-11))
def test_noisy_visits_keep_their_order_and_settle_in_one_pass(seed, unit, noise):
    rng = np.random.default_rng(seed)
    entry = rng.integers(0, 3, 50)
    left = entry + rng.integers(0, 4, 50)
    visits = np.array([left, left + rng.integers(left == entry, 3), entry])
    y = ib.intervals(*(visits * unit * (1 + noise * rng.uniform(-1, 1, visits.shape))))
    found = np.array([y["left"], y["right"], y["entry"]])
    ranks = [np.unique(times, return_inverse=True)[1] for times in (found, visits)]
    assert np.array_equal(*ranks)
    assert np.array_equal(as_outcomes(y), y)
