import numpy as np
import pytest

import intervalbench as ib
from inference_cases import cohort
from intervalbench.errors import InputError
from intervalbench.models import IntervalCox, WeibullAFT, base


def p_values(model, X, y, groups=None):
    found = ib.check_proportional_hazards(model, X, y, groups)
    return found.tests.set_index("predictor")["p_value"]


@pytest.fixture(scope="module")
def crossing():
    """The hazard ratio of z is 2 t exp(-0.5). Those of x and site are constant."""
    return cohort(1000, shape=lambda X: 1 + X["z"])


def test_p_values_are_uniform_with_entry_times():
    model = WeibullAFT().fit(*cohort(150))
    found = np.array([p_values(model, *cohort(150, seed, delayed=True)) for seed in range(40)])
    assert (found < 0.05).mean() < 0.1 and 0.42 < found.mean() < 0.58


def test_a_rising_hazard_ratio_is_found_and_traced(crossing):
    X, y = crossing
    found = ib.check_proportional_hazards(WeibullAFT(splines="x").fit(X, y), X, y)
    tests = found.tests.set_index("predictor")
    assert tests["df"].to_dict() == {"x": 1, "site": 2, "z": 1, "(all)": 4}
    assert tests["p_value"]["z"] < 1e-8 and tests["p_value"]["site"] > 0.01
    curve = found.curves.query("effect == 'z'")[10:-5]
    np.testing.assert_allclose(curve["hazard_ratio"], 2 * curve["time"] * np.exp(-0.5), rtol=0.3)


def test_strata_cure_the_violation(crossing):
    X, y = crossing
    cured = p_values(IntervalCox(strata="z", baseline="step").fit(X, y), X, y)
    assert list(cured.index) == ["x", "site", "(all)"] and (cured > 0.01).all()


def test_units_copies_and_counts_are_allowed_for(monkeypatch):
    X, y = cohort(200)
    model, copies = WeibullAFT().fit(X, y), np.arange(200).repeat(4)
    expected = p_values(model, X, y)
    in_days = ib.intervals(y["left"] * 365, y["right"] * 365)
    np.testing.assert_allclose(p_values(model, X.assign(x=X["x"] * 9), in_days), expected, 1e-3)
    np.testing.assert_allclose(p_values(model, X.iloc[copies], y[copies], copies), expected, 0.05)
    monkeypatch.setattr(base, "MOST_REPEATED_CELLS", 0)
    counted = ib.intervals(y["left"], y["right"], count=[4] * 200)
    repeated = p_values(model, X.iloc[copies], y[copies])
    np.testing.assert_allclose(p_values(model, X, counted), repeated, atol=0.01)


def test_what_cannot_be_tested_says_so():
    X, y = cohort(100)
    one_visit = ib.intervals(1.0 * (y["right"] > 1), np.where(y["right"] > 1, np.inf, 1))
    assert p_values(WeibullAFT().fit(X, y), X, one_visit).isna().all()
    with pytest.raises(InputError, match="Give X and y"):
        ib.check_proportional_hazards(WeibullAFT().fit(X, y))
    X["ill"] = 1.0 * np.isfinite(y["right"])
    with pytest.raises(InputError, match="no maximum"):
        p_values(IntervalCox(l2=1).fit(X, y), X, y)


def test_the_plot_has_the_unit_and_the_numbers_at_risk():
    cohort = ib.simulate("s1", n=150)
    fitted = ib.fit(cohort, "cox-i", columns=["x1"], time_unit="years", quiet=True)
    charts, y = fitted.charts(), fitted.cohort.y
    (panel,) = charts["hazard_ratios_over_time"].panels
    assert panel.x_title.startswith("Time (years)") and len(panel.x_ticks) > 1
    assert charts["survival"].panels[0].x_title == "Time (years)"
    until = np.where(np.isfinite(y["right"]), (y["left"] + y["right"]) / 2, y["left"])
    for time, label in panel.x_ticks.items():
        assert label == f"{time:g}\n({(until >= time).sum()})"
