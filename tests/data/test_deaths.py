import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intervalbench as ib
from intervalbench.data.death_simulations import DEATH_SCENARIOS
from intervalbench.data.outcomes import (
    OUTCOME,
    as_outcomes,
    censoring_counts,
    has_follow_up,
    horizon,
    without_death,
)
from intervalbench.data.states import integration_grid, state_probabilities
from intervalbench.datasets.simulated import SimulateSpec
from intervalbench.errors import InputError, UnsupportedDataError

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("right", "end", "died", "message"),
    [
        (INF, 2.5, 1, "the death is before a visit"),
        (5, 4, 1, "the death is before a visit"),
        (5, 4, 0, "the last news is before a visit"),
        (5, NAN, 1, "the death has no time"),
        (5, INF, 1, "the death has no time"),
        (5, INF, 0, "end is infinite"),
        (5, 6, 2, "died must be 1 or 0"),
        (5, 6, NAN, "end has a time, but died doesn't say"),
        (INF, 1, 1, "the death is at or before the start"),
    ],
)
def test_an_impossible_death_names_its_row(right, end, died, message):
    with pytest.raises(InputError, match=f"Row 1 .*: {message}"):
        ib.intervals([1, 3], [2, right], [0, 1], [2, end], [0, died])


def test_end_and_died_need_each_other():
    with pytest.raises(InputError, match="end needs died"):
        ib.intervals([1], [2], end=[3])
    with pytest.raises(InputError, match=r"Row 0 .*the death has no time"):
        ib.intervals([1], [2], died=[True])


def test_a_blank_end_is_the_last_visit_and_rounding_is_forgiven():
    y = ib.intervals([1, 2, 0], [2, INF, 0.1 + 0.2], None, [NAN, NAN, 0.3], [0, NAN, 1])
    assert y["end"].tolist() == [2, 2, 0.3]
    assert y["died"].tolist() == [False, False, True]


def test_a_death_or_later_news_is_follow_up():
    y = ib.intervals([70] * 3, [INF] * 3, [70] * 3, [75, 72, 70], [1, 0, 0])
    assert has_follow_up(y).tolist() == [True, True, False]
    assert censoring_counts(y)["no follow-up"] == 1
    assert horizon(y) == 75
    assert not has_follow_up(without_death(y)).any()


def test_deaths_are_never_dropped_unless_asked():
    y = ib.intervals([1, 2], [2, INF], None, [3, 4], [1, 0])
    with pytest.raises(UnsupportedDataError, match="can't allow for death"):
        as_outcomes(y)
    assert np.array_equal(as_outcomes(y, with_death=True), y)
    assert without_death(y).dtype == OUTCOME
    assert without_death(y).tobytes() == ib.intervals([1, 2], [2, INF]).tobytes()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.floats(1e-3, 1e3), min_size=3, max_size=3), st.floats(0, 5))
def test_constant_hazards_give_the_closed_form(rates, start):
    a, b, c = rates
    times = np.array([[9.0, 0.0, 0.5, 5.0, 1e4]])
    found = state_probabilities(
        lambda t: np.array(rates)[:, None, None] * t,
        times,
        np.array([start]),
        integration_grid(1, 6),
    )
    wait = (times - start).clip(0)
    healthy = np.exp(-(a + b) * wait)
    assert found.healthy == pytest.approx(healthy, abs=1e-9)
    assert found.risk == pytest.approx(a / (a + b) * (1 - healthy), abs=1e-9)
    assert found.healthy + found.ill + found.dead == pytest.approx(1)
    if abs(a + b - c) > 1e-3:
        assert found.ill == pytest.approx(a * (np.exp(-c * wait) - healthy) / (a + b - c), abs=1e-8)


@pytest.mark.parametrize("scenario", DEATH_SCENARIOS)
def test_a_simulation_follows_its_own_truth(scenario):
    cohort = ib.simulate(scenario, n=6000, p=6)
    y, onset = cohort.y, cohort.event_time
    assert ((y["left"] < onset) & (onset <= y["right"])).all()
    later = y["entry"] + 10
    true = cohort.true_risk(later[:, None], y["entry"])[:, 0]
    for half in (true > np.median(true), true <= np.median(true)):
        assert (onset <= later)[half].mean() == pytest.approx(true[half].mean(), abs=0.025)
    healthy = cohort.true_survival(np.column_stack([y["entry"], later]))
    stayed = (onset > later) & (y["end"] > later)
    assert stayed.mean() == pytest.approx((healthy[:, 1] / healthy[:, 0]).mean(), abs=0.02)
    assert ((onset < y["end"]) & y["died"] & np.isinf(y["right"])).mean() > 0.05


def test_a_study_can_simulate_deaths():
    (dataset,) = SimulateSpec(scenario="death-linear", n=50, p=6).build(None, ("first",), 0)
    train, test = dataset.load("first")
    assert train.y["died"].any()
    assert test.true_risk([90], 70).shape == (50, 1)
