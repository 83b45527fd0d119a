import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import intervalbench as ib
from intervalbench.models import AdaptiveLassoCox, WeibullAFT


@pytest.fixture(scope="module")
def doubled_hazard():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(4000, 2))
    left = np.floor(rng.exponential(4 / (1 + X[:, 0])))
    return X, ib.intervals(left, left + 1)


def test_alasso_lists_only_what_it_kept(doubled_hazard):
    summary = AdaptiveLassoCox().fit(*doubled_hazard).summary()
    assert summary["hazard_ratio"].to_dict() == {"x0": pytest.approx(2, rel=0.1)}


def test_weibull_gives_both_ratios(doubled_hazard):
    row = WeibullAFT().fit(*doubled_hazard).summary().loc["x0"]
    assert (row["time_ratio"], row["hazard_ratio"]) == pytest.approx((0.5, 2), rel=0.1)


def test_weibull_warns_of_a_level_with_no_events():
    y = ib.intervals([1, 2, 1, 3, 2, 2], [2, 4, 3, np.inf, np.inf, np.inf])
    with pytest.warns(ConvergenceWarning, match="no maximum"):
        assert not WeibullAFT().fit([[0], [0], [0], [0], [1], [1]], y).converged_
