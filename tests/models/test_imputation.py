import pickle

import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from inference_cases import cohort
from intervalbench.models import IntervalCox, WeibullAFT


@pytest.fixture(scope="module")
def incomplete():
    """Values go missing far more often after an early onset, which biases simpler methods."""
    X, y = cohort(800, log_hazard=lambda X: X["x"] - X["z"] + 0.8 * (X["site"] == "b"))
    rng, gappy = np.random.default_rng(0), X.copy()
    for name in X:
        gappy.loc[rng.random(len(y)) < np.where(y["right"] < 1, 0.45, 0.1), name] = np.nan
    return X, gappy, y


@pytest.mark.parametrize("kind", [IntervalCox, WeibullAFT])
def test_pooled_estimates_recover_those_of_the_complete_rows(incomplete, kind):
    X, gappy, y = incomplete
    full, pooled = kind().fit(X, y).summary(), kind(imputations=10).fit(gappy, y).summary()
    filled = kind(imputations=0).fit(gappy, y).summary()
    assert ((pooled["coef"] - full["coef"]).abs() < 1.5 * pooled["se"]).all()
    assert abs(filled["coef"]["x"] - full["coef"]["x"]) > 2 * pooled["se"]["x"]
    assert (pooled["se"] > full["se"]).all()


def test_imputations_leave_predictions_alone_and_no_row_in_a_file(incomplete, tmp_path):
    _, gappy, y = incomplete
    settings = {"splines": "x", "imputations": 3}
    model = WeibullAFT(**settings).fit(gappy, y)
    ib.save_model(model, tmp_path / "weibull.model")
    pickled = pickle.dumps(WeibullAFT(**settings).fit(gappy, y))
    assert len(pickled) < 8 * len(y)
    for other in (ib.load_model(tmp_path / "weibull.model"), pickle.loads(pickled)):
        assert other.pooled_estimates()["imputations"] == 3
        pd.testing.assert_frame_equal(other.joint_tests(), model.joint_tests())
    np.testing.assert_array_equal(model.coef_, WeibullAFT(0, "x", 4, 0).fit(gappy, y).coef_)


def test_strata_weights_entry_and_an_empty_column_are_imputed_together():
    X, y = cohort(200, delayed=True)
    weights = np.random.default_rng(0).uniform(1, 3, len(y))
    gappy = X.assign(x=X["x"].mask(X.index % 10 == 0), empty=np.nan)
    model = IntervalCox(strata="site", imputations=3)
    full, pooled = (model.fit(each, y, sample_weight=weights).summary() for each in (X, gappy))
    np.testing.assert_allclose(pooled["coef"][:2], full["coef"], atol=0.15)
    assert np.isnan(pooled["se"]["empty"])
